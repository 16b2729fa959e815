"""Refuse a job that cannot fit in memory, before it starts."""

import psutil

from fivecrowns_env.errors import FiveCrownsError


def check_memory(needed: int, job: str, cure: str) -> None:
    if needed > (available := psutil.virtual_memory().available):
        raise FiveCrownsError(
            f"{job} would need about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is available. {cure}"
        )
