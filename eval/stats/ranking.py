"""The one ranking: margins fitted to all head-to-head results, each weighted by its precision.

It is weighted least squares on the pairs of seats in which neither faulted. Each agent then pays
its own forfeits. Errors come from leaving out each group of games in turn (the jackknife).
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fivecrowns_env.eval.runs.outcomes import faulted, leads, losses, sound_pairs
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.stats.intervals import Interval, critical_value
from fivecrowns_env.eval.stats.means import pair_keys

_CELLS = 100_000  # groups times pairs, which bounds the memory and the time
_FEWEST_GROUPS = 30  # however many the pairs
_IMAGINED_DEALS = 1  # of the median pair's variance, that each pair's own estimate gets
_UNSEEN_POINTS = 0.25  # for each card dealt: a deal on which near twins have yet to differ
_TIE = 9  # decimal places


class Gap(NamedTuple):
    """A figure whose error is NaN if the games cannot measure it."""

    mean: float
    error: float
    samples: int
    skew: float = 0.0  # the points that one more fault would add

    def interval(self, rivals: int = 2) -> Interval:
        """A score interval, as for a Poisson count, which is Student's if there are no faults.

        The best of several close `rivals` is flattered by the choice, so the low end allows for it.
        """
        if math.isnan(self.error):
            return [None, None]
        sides = -critical_value(self.samples, 0.1 / rivals), critical_value(self.samples)
        return [
            self.mean + t * t * self.skew / 2 + t * math.hypot(self.error, t * self.skew / 2)
            for t in sides
        ]


class Ranking:
    """`order` has the best first, and the withdrawn last."""

    def __init__(self, schedule: Schedule, windows: Iterable[np.ndarray], forfeit: float) -> None:
        self._schedule, size, lineups = schedule, len(schedule.entrants), len(schedule.lineups)
        possible = math.comb(size - len(schedule.withdrawn), schedule.players)
        self._is_drawn = bool(schedule.key) and schedule.playing.sum() < possible
        tables = lineups if self._is_drawn else schedule.deals * (lineups if schedule.fresh else 1)
        self._groups = min(tables, max(_FEWEST_GROUPS, _CELLS // size**2))
        self._pairs, self._own = (
            np.zeros((6, self._groups, size**2)),
            np.zeros((3, self._groups, size)),
        )
        deal = 0
        for outcomes in windows:
            self._add(deal, outcomes, forfeit)
            deal += len(outcomes)
        # The first fit has every game, and each other lacks one group.
        pairs, own = (_less_each_group(each) for each in (self._pairs, self._own))
        self._fit(pairs.reshape(6, -1, size, size), *own)
        keys = -self._margins[0].round(_TIE), self._own[0].sum(axis=0) == 0, schedule.is_withdrawn
        self.order: list[int] = np.lexsort(keys).tolist()

    def _add(self, first_deal: int, outcomes: np.ndarray, forfeit: float) -> None:
        schedule, size = self._schedule, len(self._schedule.entrants)
        lineups = len(schedule.lineups)
        outcomes = outcomes.reshape(len(outcomes), lineups, -1)
        deals, places = np.indices(outcomes.shape[:2])
        if self._is_drawn:  # the draw is then part of the error
            groups = places % self._groups
        else:
            splits = math.ceil(self._groups / schedule.deals)
            groups = ((first_deal + deals) * splits + places % splits) % self._groups
        seated, counts = outcomes["entrant"], outcomes["counts"]
        cells = groups[..., None, None] * size + seated
        for sums, values in zip(
            self._own, (1, faulted(outcomes), losses(outcomes, forfeit)), strict=True
        ):
            sums += np.bincount(cells.ravel(), (values * counts).ravel(), sums.size).reshape(
                sums.shape
            )

        active = ~schedule.is_withdrawn[seated]
        sound = sound_pairs(outcomes) & active[..., :, None] & active[..., None, :]
        samples = deals * lineups + places * schedule.fresh  # games that share cards are one
        cells = (samples[..., None, None, None] * size**2 + pair_keys(seated, size))[sound]
        keys, inverse, games = np.unique(cells, return_inverse=True, return_counts=True)
        points = np.bincount(inverse, leads(outcomes, adjusted=True)[sound])
        cells = groups.ravel()[keys // size**2] * size**2 + keys % size**2
        terms = np.ones(len(keys)), games, points, games**2, games * points, points**2
        for sums, values in zip(self._pairs, terms, strict=True):
            sums += np.bincount(cells, values, sums.size).reshape(sums.shape)

    def _fit(
        self, pairs: np.ndarray, games: np.ndarray, faults: np.ndarray, lost: np.ndarray
    ) -> None:
        weights, means = _precisions(*pairs)
        size = weights.shape[-1]
        laplacian = weights.sum(axis=-1)[..., None] * np.eye(size) - weights
        inverse = np.linalg.pinv(laplacian, rcond=1e-11, hermitian=True)
        strengths = (inverse @ (weights * means).sum(axis=-1)[..., None])[..., 0]
        # A fault also costs the strongest its lead. Over the field's mean, that would grow with
        # every weak entry.
        runner_up = np.sort(np.where(weights.any(axis=-1), strengths, -np.inf))[:, -2:-1]
        lead = np.where(weights.any(axis=-1), strengths - runner_up, 0).clip(0)
        self._margins = strengths - (lost + faults * lead) / np.maximum(games, 1)
        # Two agents that no chain of sound games links differ in this row.
        self._links = np.eye(size) - inverse @ laplacian
        self._only_faults = (faults == games).all(axis=0) & (games[0] > 0)

    def are_linked(self, first: int, second: int) -> bool:
        """Whether a chain of sound games joins them. One that only faults needs none."""
        return bool(self._only_faults[[first, second]].any()) or np.allclose(
            self._links[:, first], self._links[:, second], atol=1e-3
        )

    def _estimate(self, weights: np.ndarray) -> Gap:
        agents = np.flatnonzero(weights)
        samples = int((self._own[0][:, agents] > 0).sum(axis=0).min())
        mean, left_out = np.split(self._margins[:, agents] @ weights[agents], [1])
        if samples < 2 or not self.are_linked(agents[0], agents[-1]):
            return Gap(float(mean[0]), math.nan, samples)
        pulls = (left_out.mean() - left_out) * math.sqrt(1 - 1 / samples)
        deals = self._own[0][:, agents].sum(axis=0).min() / self._schedule.players
        unseen = _UNSEEN_POINTS * sum(self._schedule.rules.rounds) / deals
        variance = max(pulls @ pulls, unseen**2)
        skew = (pulls**3).sum() / variance if self._own[1][:, agents].any() else 0.0
        return Gap(float(mean[0]), math.sqrt(variance), samples, float(skew))

    def margin(self, agent: int) -> Gap:
        return self._estimate(np.eye(len(self.order))[agent])

    def gap(self, upper: int, lower: int) -> Gap:
        weights = np.zeros(len(self.order))
        weights[[upper, lower]] = 1, -1
        return self._estimate(weights)


def is_clear(interval: Interval) -> bool:
    return interval[0] is not None and interval[0] > 0


def _less_each_group(sums: np.ndarray) -> np.ndarray:
    whole = sums.sum(axis=1, keepdims=True)
    return np.concatenate([whole, whole - sums], axis=1)


def _precisions(
    samples: np.ndarray,
    games: np.ndarray,
    points: np.ndarray,
    game_squares: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's weight and mean lead. A few like results must not look precise."""
    means, freedom = points / np.maximum(games, 1), np.maximum(samples - 1, 0)
    residuals = (squares - 2 * means * products + means**2 * game_squares).clip(0)
    residuals *= samples / np.maximum(games, 1)  # so that their mean is the variance of one game
    variances = residuals[0] / np.maximum(freedom[0], 1)
    typical = np.median(variances[variances > 1e-6]) if (variances > 1e-6).any() else 1.0
    weights = games * (freedom + _IMAGINED_DEALS) / (residuals + _IMAGINED_DEALS * typical)
    return weights, means
