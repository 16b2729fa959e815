"""Estimate how long a match has left, and find the entrant that holds it up."""

import time

import numpy as np

from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Forecast, SlowEntrant

_SLOW_FACTOR = 5  # a slow entrant's games take this many times as long as the median entrant's
_SLOW_SECONDS = 0.1  # and at least this long each


class Pace:
    """What a game of each entrant has cost so far, and how many games each has left.

    Line-ups play in waves, so the share of games that are done says little about the time that is
    left. Every outside bot is tried at the start, though, which shows what its games will cost.

    Args:
        entrants: The number of entrants.
    """

    def __init__(self, entrants: int) -> None:
        # These three have the shape `[entrant]`.
        self._seconds = np.zeros(entrants)
        self._games = np.zeros(entrants, int)
        self._games_left = np.zeros(entrants, int)
        self._counted_at = time.monotonic()
        self._seconds_when_counted = 0.0

    def count_games_left(self, store: Store) -> None:
        """Note how many games each entrant has yet to play, and start the clock.

        Args:
            store: The run's store, with its schedule seated.
        """
        schedule = store.schedule
        deals_done = store.deals_done_by_lineup()
        self._games_left[:] = 0
        for place in np.flatnonzero(schedule.playing).tolist():
            deals_left = schedule.deals - deals_done.get(place, 0)
            self._games_left[list(schedule.lineups[place])] += deals_left * schedule.players
        self._counted_at = time.monotonic()
        self._seconds_when_counted = self._seconds.sum()

    def add(self, played: Played) -> None:
        """Charge each entrant of a job its own thinking, and an equal share of the other time.

        Args:
            played: The finished job's games.
        """
        seated = played.outcomes["entrant"]
        members = seated[0, 0]
        seconds_by_seat = played.outcomes["nanoseconds"] / 1e9
        other_seconds = max(0.0, played.seconds - seconds_by_seat.sum())
        np.add.at(self._seconds, seated, seconds_by_seat)
        self._seconds[members] += other_seconds / len(members)
        self._games[members] += played.outcomes.size
        self._games_left[members] -= played.outcomes.size

    def forecast(self, names: list[str]) -> Forecast | None:
        """Estimate the rest of the match.

        Args:
            names: The entrants' names.

        Returns:
            The estimate, or None if no job has finished since the games were counted.
        """
        work_done = self._seconds.sum() - self._seconds_when_counted
        if work_done <= 0:
            return None
        has_played = self._games > 0
        seconds_a_game = self._seconds / np.maximum(self._games, 1)
        usual_seconds = np.quantile(seconds_a_game[has_played], 0.5, method="lower")
        seconds_a_game[~has_played] = usual_seconds
        work_left = seconds_a_game * self._games_left
        # This ratio covers the number of workers, and all that happens between jobs.
        clock_by_work = (time.monotonic() - self._counted_at) / work_done
        busiest = int(work_left.argmax())
        slow = None
        if work_left[busiest] > 0 and _is_slow(seconds_a_game[busiest], usual_seconds):
            slow = SlowEntrant(names[busiest], float(seconds_a_game[busiest]))
        return Forecast(float(work_left.sum() * clock_by_work), slow)


def _is_slow(seconds_a_game: float, usual_seconds: float) -> bool:
    """Say whether an entrant's games take long, and much longer than usual."""
    return seconds_a_game >= max(_SLOW_SECONDS, _SLOW_FACTOR * usual_seconds)
