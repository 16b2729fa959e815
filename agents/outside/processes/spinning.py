"""Wait for a quick reply without sleeping, because waking a core takes longer than a move."""

import time
from collections.abc import Callable

_SPIN_SECONDS = 100e-6
_REST = 16  # waits without spinning after a vain one, as when both ends share a core


def spinner(wait: Callable[[float], object]) -> Callable[[], bool]:
    """From a `platforms.waiter`, a function that says whether its file was soon ready."""
    rest, clock = 0, time.perf_counter

    def spin() -> bool:
        nonlocal rest
        if rest:
            rest -= 1
            return False
        deadline = clock() + _SPIN_SECONDS
        while not wait(0):
            if clock() > deadline:
                rest = _REST
                return False
        return True

    return spin
