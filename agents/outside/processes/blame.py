"""Decide whether a bot's failure was the doing of a full disk, or of a lack of memory.

The test is the same for both: by our own measurement, what is free plus what the bot holds is
less than the bot's allowance. A bot cannot bring that about by going over its allowance, and
nothing that it says can replace the measurement.
"""

from collections.abc import Iterable

from fivecrowns_env.agents.outside.faults import HarnessError, disk_is_full
from fivecrowns_env.agents.outside.processes import machine
from fivecrowns_env.agents.outside.processes.usage import MEGABYTE, Usage
from fivecrowns_env.agents.outside.workspace import MOST_WRITTEN

# With less than this free, any failure may have come of it.
_FULL_DISK_BYTES = 8 * MEGABYTE
_FULL_MEMORY_BYTES = 64 * MEGABYTE


def raise_if_disk_was_full(
    folders: Iterable[str], usage: Usage | None, processes: list[int], *, says_no_space: bool
) -> None:
    """Stop the run if a bot that has just failed could not have written what it is allowed to.

    Args:
        folders: A folder on each disk that the bot works on.
        usage: What a confined bot has used, or None for a bot whose writing is not counted.
        processes: The ids of the bot's living processes.
        says_no_space: Whether the bot's error speaks of a full disk. A disk that is merely small
            is suspected only then, since the file that filled it may have been deleted again.

    Raises:
        HarnessError: If one of the disks is to blame.
    """
    for folder in folders:
        free_bytes = machine.free_disk_bytes(folder)
        if free_bytes >= _FULL_DISK_BYTES and not says_no_space:
            continue
        written_bytes = usage.written_bytes(processes) if usage else 0
        if free_bytes + written_bytes < MOST_WRITTEN * MEGABYTE:
            raise disk_is_full(folder)


def raise_if_memory_was_full(
    allowed_megabytes: int, held_megabytes: float, *, was_killed_for_memory: bool
) -> None:
    """Stop the run if a bot that has just failed could not have had the memory that it is allowed.

    Args:
        allowed_megabytes: The bot's allowance.
        held_megabytes: What the bot's living processes hold.
        was_killed_for_memory: Whether the system killed the bot for lack of memory, and so has
            more free now than it had then.

    Raises:
        HarnessError: If the machine's memory is to blame.
    """
    free_bytes = machine.free_memory_bytes()
    if free_bytes >= _FULL_MEMORY_BYTES and not was_killed_for_memory:
        return
    room_megabytes = free_bytes / MEGABYTE + held_megabytes
    if room_megabytes < allowed_megabytes:
        raise HarnessError(
            f"this machine is short of memory: a bot failed with room for {room_megabytes:,.0f} "
            f"MB, and may use {allowed_megabytes:,} MB. Fewer --workers need less."
        )
