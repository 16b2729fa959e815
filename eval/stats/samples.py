"""What each sample of games says about each entrant in it."""

from typing import Any

import numpy as np

from fivecrowns_env.eval.runs.outcomes import standings
from fivecrowns_env.eval.stats.means import pair_keys


def _sum_by(keys: np.ndarray, values: Any, size: int) -> np.ndarray:
    """`[sample, key]` sums of values whose first axis is the sample."""
    samples = len(keys)
    cells = keys.astype(np.int64) + size * np.arange(samples).reshape(-1, *[1] * (keys.ndim - 1))
    weights = np.broadcast_to(values, keys.shape).ravel()
    return np.bincount(cells.ravel(), weights, samples * size).reshape(samples, size)


class Samples:
    """A `[deal, game]` array of outcomes, cut into the games of each deal and stratum.

    `members[stratum]` lists its entrants in rising order, and figures are by place in that list.
    """

    def __init__(self, outcomes: np.ndarray, members: np.ndarray) -> None:
        strata, self._size = members.shape
        self.outcomes = outcomes.reshape(len(outcomes) * strata, -1)
        seated = self.outcomes["entrant"]
        self._places = seated if strata == 1 else seated.argsort(axis=-1).argsort(axis=-1)
        self.games = self.total(1)

    def total(self, by_seat: Any) -> np.ndarray:
        """Over the games that count."""
        return _sum_by(self._places, by_seat * self.outcomes["counts"], self._size)

    def stacked(
        self, by_kind_and_seat: np.ndarray, chosen: Any = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chosen seats' totals of several kinds of value, such as rounds, and their counts."""
        totals = [self.total(each * chosen) for each in np.moveaxis(by_kind_and_seat, 2, 0)]
        return np.stack(totals, axis=2), self.total(chosen)[..., None]

    def in_each_seat(self, by_seat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        players = by_seat.shape[-1]
        totals, games = self.stacked(by_seat[..., None, :] * np.eye(players))
        return totals, games / players  # everyone has each seat equally often

    def pair_totals(self, by_seat_pair: Any) -> np.ndarray:
        """Over the games that count for both."""
        size, counts = self._size, self.outcomes["counts"]
        values = by_seat_pair * (counts[..., :, None] & counts[..., None, :])
        totals = _sum_by(pair_keys(self._places, size), values, size**2)
        return totals.reshape(-1, size, size) * (1 - np.eye(size))

    def pair_wins(self) -> np.ndarray:
        order = standings(self.outcomes)
        mine, theirs = order[..., :, None], order[..., None, :]
        return self.pair_totals((mine < theirs) + 0.5 * (mine == theirs))
