"""Run compiled work on several threads."""

import contextlib
import functools
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fivecrowns_env._util.checks import whole_number

_SLICES_A_THREAD = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def checked_threads(threads: int | str) -> int:
    if threads == "all":
        from joblib import cpu_count  # slow to import; it knows of container limits

        return cpu_count()
    return whole_number("threads, unless it is 'all',", threads, 1, 1024)


@contextlib.contextmanager
def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Iterator[Result]]:
    """Apply a function to some items, and drop those that have not begun when the block ends.

    Args:
        function: Work that is mostly compiled, and so releases the GIL. Ctrl-C waits for it.
        items: Its arguments, which are read in the calling thread.
        threads: How many items to work on at once, or None for one on every core.

    Yields:
        The results, in the items' order.
    """
    if threads == 1:
        yield map(function, items)
        return
    pool = ThreadPoolExecutor(threads or checked_threads("all"))
    try:
        yield pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed on the process, because a fork inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="fivecrowns")


def run_in_slices(kernel: Callable[..., None], rows: int, threads: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` over all rows. Compiled code releases the GIL."""
    if threads == 1:
        kernel(0, rows, *arguments)
        return
    parts = threads * _SLICES_A_THREAD
    slices = [*itertools.pairwise(rows * part // parts for part in range(parts + 1))]
    shares = [deque(slices[at : at + _SLICES_A_THREAD]) for at in range(0, parts, _SLICES_A_THREAD)]

    def work(thread: int) -> None:
        """Its own share first, which is in its cache, and then what slower threads have left."""
        for take in (shares[thread].popleft, *(share.pop for share in shares if share)):
            while True:
                try:
                    start, stop = take()
                except IndexError:
                    break
                if start < stop:
                    kernel(start, stop, *arguments)

    pool = _pool(threads - 1, os.getpid())
    others = [pool.submit(work, thread) for thread in range(1, threads)]
    try:
        work(0)
    finally:
        for other in others:
            other.result()
