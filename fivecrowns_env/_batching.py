"""What the batched environments share: checks on a batch of actions, and threads."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from fivecrowns_env._checks import whole_number
from fivecrowns_env.errors import IllegalAction

MAX_TABLES = 2**20


def checked_threads(threads: int | str) -> int:
    if threads == "all":
        from joblib import cpu_count  # slow to import; it knows of container limits

        return cpu_count()
    return whole_number("threads, unless it is 'all',", threads, 1, 1024)


def checked_actions(actions: Any, tables: int, action_count: int) -> np.ndarray:
    """A private int64 copy of one action for each table, all within the action space."""
    given = np.asarray(actions)
    if given.dtype.kind not in "iu":
        raise IllegalAction(f"actions must be integers, not {given.dtype}")
    if given.shape != (tables,):
        raise IllegalAction(f"actions must have the shape ({tables},), not {given.shape}")
    copied = given.astype(np.int64)
    unsigned = copied.view(np.uint64)  # a negative action is then a huge one
    if unsigned.max() >= action_count:
        row = int(np.argmax(unsigned >= action_count))
        raise IllegalAction(
            f"table {row}: an action must be from 0 to {action_count - 1}, not {given[row]}"
        )
    return copied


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
