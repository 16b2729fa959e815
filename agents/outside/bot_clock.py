"""The clock that outside bots play against. It stops while this process is suspended.

No system reports both Ctrl-Z and sleep, so they are inferred: whoever waits for a bot reads the
clock at every tick, and a long gap between two readings is time in which we did not run.
"""

import threading
import time
from collections.abc import Iterator

TICK_SECONDS = 0.05
_LONGEST_GAP_NANOSECONDS = 250_000_000
_COUNTED_NANOSECONDS = 10_000_000  # of a longer gap, so that a starved process still gives up


class _Readings(threading.local):
    last = 0
    skipped = 0


_readings = _Readings()


def nanoseconds() -> int:
    """Differences between readings hold only around waits that use `waits`."""
    now = time.perf_counter_ns()
    gap, _readings.last = now - _readings.last, now
    if gap > _LONGEST_GAP_NANOSECONDS:
        _readings.skipped += gap - _COUNTED_NANOSECONDS
    return now - _readings.skipped


def seconds() -> float:
    return nanoseconds() / 1e9


def waits(deadline: float) -> Iterator[float]:
    """Short timeouts to wait for, one after another, until `seconds()` reaches the deadline."""
    while (left := deadline - seconds()) > 0:
        yield min(left, TICK_SECONDS)
