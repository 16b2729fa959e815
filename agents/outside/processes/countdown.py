"""The time that a bot's process has for one reply, in which waiting for a core does not count."""

import time
from collections.abc import Iterator

from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.agents.outside.processes.core_waits import WaitMeter

# A quicker reply is not measured. The meter's first figure may include waits from before the
# request, so this is also about the most that a bot can gain from those.
FIRST_MEASUREMENT_SECONDS = 0.025
_LONGEST_INTERVAL_SECONDS = 0.2  # between later measurements
_CEILING_FACTOR = 10
_CEILING_EXTRA_SECONDS = 10.0


def ceiling(limit_seconds: float) -> float:
    """Return the longest wait by the clock for a reply with this limit, however busy the cores."""
    return _CEILING_FACTOR * limit_seconds + _CEILING_EXTRA_SECONDS


class BotStarved(HarnessError):
    """A bot waited so long for a core that its reply's ceiling was reached before its limit."""


class Countdown:
    """Times one request, and sets `bot_clock` back by the time that the bot waits for a core.

    Args:
        meter: The meter of the bot's process.
        asked_at: When the request was made, by `time.perf_counter`.
    """

    def __init__(self, meter: WaitMeter, asked_at: float) -> None:
        self._meter = meter
        already_passed = bot_clock.counted_part(time.perf_counter() - asked_at)
        self._started = bot_clock.seconds() - already_passed
        self._asked_at = asked_at
        self._lost = 0.0  # the sum of the meter's figures, which its errors can make negative
        self._excused = 0.0  # how far the clock has been set back
        self._measured_after = 0.0  # the `_passed` seconds at the last measurement

    def _passed(self) -> float:
        """Return the seconds since the request, including those that have been excused."""
        return bot_clock.seconds() - self._started + self._excused

    def _excuse_waits(self, *, has_replied: bool) -> None:
        """Measure the waits since the last measurement, and set the bot's clock back by them."""
        waits = self._meter.measure()
        lost = waits.bots
        if has_replied:  # the reply may have lain unread while we waited for a core ourselves
            lost += waits.ours
        passed = self._passed()
        self._lost += min(lost, passed - self._measured_after)
        self._measured_after = passed
        excused = max(self._lost, 0.0)
        bot_clock.excuse(excused - self._excused)
        self._excused = excused

    def waits(self, limit_seconds: float) -> Iterator[float]:
        """Split the wait for the reply into short waits, until the bot has used up its time.

        Args:
            limit_seconds: How much time of its own the bot may take.

        Yields:
            The seconds that the caller should wait for output next.

        Raises:
            BotStarved: If the ceiling is reached while the bot still has time of its own left.
        """
        interval = min(limit_seconds / 4, _LONGEST_INTERVAL_SECONDS)
        measure_after = min(interval, FIRST_MEASUREMENT_SECONDS)
        while True:
            passed = self._passed()
            if passed >= measure_after or passed - self._excused >= limit_seconds:
                self._excuse_waits(has_replied=False)
                measure_after = passed + interval
            seconds_left = limit_seconds - (passed - self._excused)
            if seconds_left <= 0:
                yield 0.0  # the reply may have come while we were not running
                return
            if passed > ceiling(limit_seconds):
                raise BotStarved(
                    f"this machine is too busy: a bot with {limit_seconds:g} s to reply spent "
                    f"{self._excused:.0f} s waiting for a core. Stop the machine's other work, "
                    "or use fewer --workers."
                )
            yield min(seconds_left, measure_after - passed, bot_clock.TICK_SECONDS)

    def finish(self) -> None:
        """Excuse the last waits for a core once the reply has come, to record a fair time."""
        if time.perf_counter() - self._asked_at >= FIRST_MEASUREMENT_SECONDS:
            self._excuse_waits(has_replied=True)
