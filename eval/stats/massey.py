"""Margins that allow for who met whom, by least squares (Massey's method)."""

import numpy as np

from fivecrowns_env.eval.stats.intervals import Estimate
from fivecrowns_env.eval.storage.outcomes import has_luck, margins, seat_flags


class Meetings:
    """Sums over clusters of games, each of one line-up. `members[cluster]` is in rising order."""

    def __init__(self, members: np.ndarray) -> None:
        self.members, self.games = members, np.zeros(len(members))
        self.pairs = np.zeros((*members.shape, members.shape[1]))  # games that both played through
        self.leads = np.zeros(members.shape)  # in points, over every such opponent
        self.faults = np.zeros(members.shape)

    def add(self, clusters: np.ndarray, outcomes: np.ndarray) -> None:
        players, order = self.members.shape[1], outcomes["entrant"].argsort(axis=-1)
        by_seat = margins(outcomes) - (outcomes["luck"]["margin"] if has_luck(outcomes) else 0)
        points = np.take_along_axis(by_seat, order, -1) * (1 - 1 / players)
        faulted = np.take_along_axis(seat_flags(outcomes["faulted"], players), order, -1)
        pairs = ~faulted[:, :, None] & ~faulted[:, None, :] & ~np.eye(players, dtype=bool)
        leads = (pairs * (points[:, :, None] - points[:, None, :])).sum(axis=-1)
        np.add.at(self.games, clusters, 1)
        np.add.at(self.pairs, clusters, pairs)
        np.add.at(self.leads, clusters, leads)
        np.add.at(self.faults, clusters, faulted)


class FittedMargins:
    """Each entrant's margin if it met all the others equally, and paid only for its own faults.

    The lead of one seat over another is taken to be the gap between their strengths. The errors
    come from leaving out each cluster in turn (the jackknife).
    """

    def __init__(self, meetings: Meetings, entrants: int, fault_cost: int) -> None:
        members, (_, players) = meetings.members, meetings.members.shape

        def total(by_member: np.ndarray) -> np.ndarray:
            weights = np.broadcast_to(by_member, members.shape).ravel()
            return np.bincount(members.ravel(), weights, entrants)

        met = meetings.pairs.sum(axis=-1)
        laplacians = met[..., None] * np.eye(players) - meetings.pairs
        normal = _scattered(laplacians, members, entrants)
        inverse = np.linalg.pinv(normal, rcond=1e-11, hermitian=True)
        measured = int((total(met) > 0).sum())  # the others faulted in every game, or met such
        scale = measured / max(1, measured - 1)
        strengths, games = inverse @ total(meetings.leads), total(meetings.games[:, None])
        fault_rates = total(meetings.faults) / games
        self.means = (1 - fault_rates) * scale * strengths - fault_rates * fault_cost

        residuals = meetings.leads[..., None] - laplacians @ strengths[members][..., None]
        leverage = laplacians @ inverse[members[:, :, None], members[:, None, :]]
        left_out = np.linalg.pinv(np.eye(players) - leverage, rcond=1e-6) @ residuals
        surplus = meetings.faults - meetings.games[:, None] * fault_rates[members]
        pulls = np.hstack([left_out[..., 0], surplus / games[members]])
        keys = np.hstack([members, members + entrants])
        spread = _scattered(pulls[:, :, None] * pulls[:, None, :], keys, 2 * entrants)
        by_play = (1 - fault_rates)[:, None] * scale * inverse
        slopes = np.hstack([by_play, -np.diag(fault_cost + scale * strengths)])
        self._covariance = slopes @ spread @ slopes.T
        # Between groups that never met, nothing measures the error.
        is_linked = np.linalg.matrix_rank(normal, hermitian=True) >= measured - 1
        self._clusters = total(np.ones(1)) if is_linked else np.ones(entrants)

    def _estimate(self, entrants: list[int], weights: list[int]) -> Estimate:
        count = int(self._clusters[entrants].min())
        variance = max(0.0, weights @ self._covariance[np.ix_(entrants, entrants)] @ weights)
        mean = float(self.means[entrants] @ weights)
        return Estimate(mean, float(variance * count), count, count - 1)

    def of(self, entrant: int) -> Estimate:
        return self._estimate([entrant], [1])

    def lead(self, upper: int, lower: int) -> Estimate:
        return self._estimate([upper, lower], [1, -1])


def _scattered(squares: np.ndarray, keys: np.ndarray, size: int) -> np.ndarray:
    """The sum of small square matrices, each placed at its keys' rows and columns."""
    sums = np.zeros((size, size))
    np.add.at(sums, (keys[:, :, None], keys[:, None, :]), squares)
    return sums
