"""The clock that outside bots play against. Each thread has its own.

The clock leaves out two kinds of time that are not the bot's.

- Time in which this process was suspended. No system reports both Ctrl-Z and sleep, so they are
  inferred: whoever waits for a bot reads the clock at every tick, and a long gap between two
  readings is time in which we did not run.
- Time in which the bot waited for a core, which `processes.countdown` measures and `excuse`s.
"""

import threading
import time
from collections.abc import Iterator

TICK_SECONDS = 0.05
_LONGEST_GAP_NANOSECONDS = 250_000_000
_COUNTED_NANOSECONDS = 10_000_000  # of a longer gap, so that a starved process still gives up


class _ClockState(threading.local):
    """The real time of this thread's last reading, and all the time left out, in nanoseconds."""

    last_reading = 0
    left_out = 0


_state = _ClockState()


def nanoseconds() -> int:
    """Read the clock.

    Returns:
        The time in nanoseconds from an arbitrary start. The difference between two readings is
        the bot's time only if the clock was also read at every tick in between, as `waits` does.
    """
    now = time.perf_counter_ns()
    gap = now - _state.last_reading
    _state.last_reading = now
    if gap > _LONGEST_GAP_NANOSECONDS:
        _state.left_out += gap - _COUNTED_NANOSECONDS
    return now - _state.left_out


def seconds() -> float:
    """Read the clock, as `nanoseconds` does, and return the time in seconds."""
    return nanoseconds() / 1e9


def counted_part(gap_seconds: float) -> float:
    """Return how many seconds the clock advances by, when two readings lie this far apart."""
    if gap_seconds * 1e9 > _LONGEST_GAP_NANOSECONDS:
        return _COUNTED_NANOSECONDS / 1e9
    return gap_seconds


def excuse(waited_seconds: float) -> None:
    """Set the clock back, so that the bot that is being timed is not charged for a wait.

    Args:
        waited_seconds: How long the wait was. A negative time takes back an earlier excuse.
    """
    _state.left_out += int(waited_seconds * 1e9)


def waits(deadline: float) -> Iterator[float]:
    """Split the wait for a deadline into ticks, between which the clock is read.

    Args:
        deadline: When the wait ends, as a value of `seconds()`.

    Yields:
        The seconds that the caller should wait for next.
    """
    while True:
        seconds_left = deadline - seconds()
        if seconds_left <= 0:
            return
        yield min(seconds_left, TICK_SECONDS)
