"""Rules that end a match before its deals run out."""

import time

import numpy as np


class Stop:
    """Hears a match's deals in order, and may end the match. This base class never does."""

    def after(self, start: int, outcomes: np.ndarray) -> int | None:
        """Hear the next deals that every line-up has finished.

        Args:
            start: The number of the first of these deals.
            outcomes: `[deal, game]`, their figures.

        Returns:
            None to play on. To stop, the number of deals that count, from the match's start.
        """
        return None

    def share_done(self) -> float:
        """Return how near the match is to being stopped, from 0 to 1, for the progress bar."""
        return 0.0


class TimeLimit(Stop):
    """Ends a match after a time. The clock starts with the first results, after any compiling.

    Args:
        seconds: How long to play.
        fewest_deals: The deals to play even if the time is up.
    """

    def __init__(self, seconds: float, fewest_deals: int) -> None:
        self._seconds = seconds
        self._fewest_deals = fewest_deals
        self._began: float | None = None

    def after(self, start: int, outcomes: np.ndarray) -> int | None:
        """Return the number of deals so far if they are enough and the time is up, or else None."""
        if self._began is None:
            self._began = time.monotonic()
        deals = start + len(outcomes)
        if self.share_done() >= 1 and deals >= self._fewest_deals:
            return deals
        return None

    def share_done(self) -> float:
        """Return the share of the time that has been spent, from 0 to 1."""
        if self._began is None:
            return 0.0
        spent = time.monotonic() - self._began
        return 1.0 if spent >= self._seconds else spent / self._seconds
