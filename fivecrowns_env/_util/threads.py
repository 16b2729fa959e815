"""Run a compiled loop on several threads."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fivecrowns_env._util.checks import whole_number


def checked_threads(threads: int | str) -> int:
    if threads == "all":
        from joblib import cpu_count  # slow to import; it knows of container limits

        return cpu_count()
    return whole_number("threads, unless it is 'all',", threads, 1, 1024)


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed on the process, because a fork inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="fivecrowns")


def run_in_slices(kernel: Callable[..., None], rows: int, threads: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` over all rows. Compiled code releases the GIL."""
    if threads == 1:
        kernel(0, rows, *arguments)
        return
    edges = [rows * part // threads for part in range(threads + 1)]
    pool = _pool(threads - 1, os.getpid())
    others = [
        pool.submit(kernel, *edges[part : part + 2], *arguments) for part in range(1, threads)
    ]
    try:
        kernel(0, edges[1], *arguments)
    finally:
        for other in others:
            other.result()
