"""Wait for a quick reply without sleeping, because waking a core takes longer than a move."""

import time
from collections.abc import Callable

_SPIN_SECONDS = 100e-6
_CALLS_TO_SKIP = 16  # after a spin in vain, as when both ends share a core


def spinner(wait: Callable[[float], object]) -> Callable[[], bool]:
    """Make a function that polls a file in a busy loop, for a tenth of a millisecond.

    Args:
        wait: The file's `platforms.waiter`.

    Returns:
        A function that says whether the file became ready. If the file did not, the next few
        calls say no at once.
    """
    calls_to_skip = 0
    clock = time.perf_counter

    def spin() -> bool:
        """Poll the file for a moment unless that failed lately, and say whether it is ready."""
        nonlocal calls_to_skip
        if calls_to_skip:
            calls_to_skip -= 1
            return False
        deadline = clock() + _SPIN_SECONDS
        while not wait(0):
            if clock() > deadline:
                calls_to_skip = _CALLS_TO_SKIP
                return False
        return True

    return spin
