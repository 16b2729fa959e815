"""From outcomes to figures. Each deal gives one value of each, and intervals come from those."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fivecrowns_env._util.running import RunningMoments
from fivecrowns_env.eval.stats.intervals import Interval, mean_interval, rate_interval
from fivecrowns_env.eval.stats.ratings import Ratings
from fivecrowns_env.eval.storage.outcomes import (
    counted_margins,
    margins,
    seat_flags,
    standings,
    win_shares,
)


def _sum_by(keys: np.ndarray, values: Any, size: int) -> np.ndarray:
    """`[deal, key]` sums of values whose first axis is the deal."""
    deals = len(keys)
    cells = keys.astype(np.int64) + size * np.arange(deals).reshape(-1, *[1] * (keys.ndim - 1))
    weights = np.broadcast_to(values, keys.shape).ravel()
    return np.bincount(cells.ravel(), weights, deals * size).reshape(deals, size)


class _Deals:
    """What each deal of a `[deal, game]` array of outcomes says about each entrant."""

    def __init__(self, outcomes: np.ndarray, entrants: int) -> None:
        self.outcomes, self._entrants = outcomes, entrants
        self.games = self.total(1)

    def total(self, by_seat: Any) -> np.ndarray:
        return _sum_by(self.outcomes["entrant"], by_seat, self._entrants)

    def mean(self, by_seat: Any) -> np.ndarray:
        return self.total(by_seat) / self.games

    def by_round(self, by_round_and_seat: np.ndarray) -> np.ndarray:
        return np.stack([self.mean(each) for each in np.moveaxis(by_round_and_seat, 2, 0)], axis=2)

    def pair_totals(self, by_seat_pair: np.ndarray) -> np.ndarray:
        seated, count = self.outcomes["entrant"].astype(np.int64), self._entrants
        pairs = seated[..., :, None] * count + seated[..., None, :]
        return _sum_by(pairs, by_seat_pair, count**2).reshape(-1, count, count) * (
            1 - np.eye(count)
        )

    def pair_wins(self) -> np.ndarray:
        order = standings(self.outcomes)
        mine, theirs = order[..., :, None], order[..., None, :]
        return self.pair_totals((mine < theirs) + 0.5 * (mine == theirs))


class Statistics:
    """Reads the outcomes twice: the ratings' errors need the ratings."""

    def __init__(
        self,
        windows: Callable[[], Iterable[np.ndarray]],
        entrants: int,
        *,
        by_rating: bool,
        fault_cost: int,
    ) -> None:
        self._by_rating, self._fault_cost = by_rating, fault_cost
        self._means: dict[str, RunningMoments] = defaultdict(RunningMoments)
        self._totals: dict[str, Any] = defaultdict(int)
        self.worst_losses: list[tuple[float, int] | None] = [None] * entrants  # margin, game
        self.games = self.deals = 0
        for outcomes in windows():
            self._add(_Deals(outcomes, entrants))
        self._ratings = Ratings(self._totals["pair_wins"])
        first = self._ratings.elo if by_rating else self._means["win_rate"].mean
        keys = -self._means["counted_margin"].mean.round(9), -first.round(9)
        self.order: list[int] = np.lexsort(keys).tolist()
        for outcomes in windows():
            deals = _Deals(outcomes, entrants)
            self._ratings.add_deals(deals.pair_wins())
            counted = counted_margins(outcomes, fault_cost)
            for name, by_seat in (("win_lead", win_shares(outcomes)), ("margin_lead", counted)):
                self._means[name].add(-np.diff(deals.mean(by_seat)[:, self.order]))

    def _add(self, deals: _Deals) -> None:
        outcomes = deals.outcomes
        players = outcomes["entrant"].shape[-1]
        points, shares, margin = (
            outcomes["scores"].sum(axis=2),
            win_shares(outcomes),
            margins(outcomes),
        )
        pair_wins = deals.pair_wins()
        meetings = pair_wins + pair_wins.transpose(0, 2, 1)
        gaps = deals.pair_totals(points[..., None, :] - points[..., :, None])
        by_deal = {
            "win_rate": deals.mean(shares),
            "mean_points": deals.mean(points),
            "margin": deals.mean(margin),
            "counted_margin": deals.mean(counted_margins(outcomes, self._fault_cost)),
            "round_points": deals.by_round(outcomes["scores"]),
            "round_out": deals.by_round(outcomes["went_out"][..., None] == np.arange(players)),
            "round_zero": deals.by_round(outcomes["scores"] == 0),
            "pair_score": pair_wins / np.maximum(meetings, 1),
            "pair_margin": gaps / np.maximum(meetings, 1),
            "seconds": deals.total(outcomes["nanoseconds"] / 1e9),
        }
        for name, values in by_deal.items():
            self._means[name].add(values)
        sums = {
            "games": deals.games,
            "pair_wins": pair_wins,
            "faults": deals.total(seat_flags(outcomes["faulted"], players)),
            "capped_rounds": deals.total(outcomes["capped"][..., None]),
            "timed_moves": deals.total(outcomes["timed_moves"]),
            "all_capped": outcomes["capped"].sum(axis=1),
            "all_moves": outcomes["moves"].sum(axis=(1, 2)),
        }
        for name, values in sums.items():
            self._totals[name] = self._totals[name] + values.sum(axis=0)
        for entrant, worst in enumerate(self.worst_losses):
            lost = np.where(
                (outcomes["entrant"] == entrant) & (shares == 0), margin, np.inf
            ).ravel()
            if lost.min() < (worst[0] if worst else np.inf):
                self.worst_losses[entrant] = lost.min(), self.games + int(lost.argmin()) // players
        self.games += outcomes.size
        self.deals += len(outcomes)

    def total(self, name: str, *index: int) -> int:
        return int(self._totals[name][index])

    def _mean(self, name: str, *index: int) -> tuple[float, Interval]:
        means = self._means[name]
        mean = float(means.mean[index])
        return mean, mean_interval(mean, float(means.variance[index]), self.deals)

    def _rate(self, name: str, *index: int, mirrored: bool = False) -> tuple[float, Interval]:
        means = self._means[name]
        rate = min(1.0, max(0.0, float(means.mean[index])))
        return rate, rate_interval(
            rate, float(means.variance[index]), self.deals, mirrored=mirrored
        )

    def _is_mirrored(self, margin: str, *index: int) -> bool:
        """Whether every deal cancelled to the point, as between copies of one fixed player."""
        means, faults = self._means[margin], self._totals["faults"][list(index)]
        return abs(means.mean[index]) + means.variance[index] < 1e-12 and not faults.any()

    def _is_clear_of_next(self, rank: int) -> bool:
        """Whether it leads in rating, wins or margin. The tests share the 5% (Bonferroni)."""
        upper, lower = self.order[rank : rank + 2]
        if self._by_rating and 0 in (upper, lower):  # a gauntlet's first agent has other opponents
            return _is_above(self._ratings.gap_interval(upper, lower, 0.05), 0)
        error, wins, margin = 0.05 / 3, self._means["win_lead"], self._means["margin_lead"]
        # A lead in wins is from -1 to 1, so a rate once it is halved about 0.5.
        by_wins = rate_interval(
            (1 + wins.mean[rank]) / 2, wins.variance[rank] / 4, self.deals, error
        )
        by_margin = mean_interval(margin.mean[rank], margin.variance[rank], self.deals, error)
        return (
            _is_above(self._ratings.gap_interval(upper, lower, error), 0)
            or _is_above(by_wins, 0.5)
            or (bool(margin.variance[rank] > 1e-12) and _is_above(by_margin, 0))
        )

    def standing(self, rank: int, rounds: Sequence[int]) -> dict[str, Any]:
        entrant = self.order[rank]
        rating, mirrored = self._ratings.rating(entrant), self._is_mirrored("margin", entrant)
        return {
            "games": self.total("games", entrant),
            **_with_intervals(
                win_rate=self._rate("win_rate", entrant, mirrored=mirrored),
                mean_points=self._mean("mean_points", entrant),
                margin=self._mean("margin", entrant),
                rating=(rating.elo, rating.interval),
            ),
            "clear_of_next": self._is_clear_of_next(rank) if rank + 1 < len(self.order) else None,
            "faults": self.total("faults", entrant),
            "capped_rounds": self.total("capped_rounds", entrant),
            **_with_intervals(counted_margin=self._mean("counted_margin", entrant)),
            "rating_bound": rating.bound,
            "in_rating_centre": bool(self._ratings.centre[entrant]),
            "rounds": [
                {"cards": cards}
                | _with_intervals(
                    mean_points=self._mean("round_points", entrant, index),
                    went_out_rate=self._rate("round_out", entrant, index),
                    zero_rate=self._rate("round_zero", entrant, index),
                )
                for index, cards in enumerate(rounds)
            ],
        }

    def head_to_head(self, names: Sequence[str]) -> list[dict[str, Any]]:
        wins = self._totals["pair_wins"]
        return [
            {"agent": names[a], "opponent": names[b], "games": int(wins[a, b] + wins[b, a])}
            | _with_intervals(
                score=self._rate(
                    "pair_score", a, b, mirrored=self._is_mirrored("pair_margin", a, b)
                ),
                margin=self._mean("pair_margin", a, b),
            )
            for a, b in itertools.permutations(self.order, 2)
            if wins[a, b] + wins[b, a]
        ]

    def timing(self, entrant: int) -> dict[str, Any]:
        """Seconds a move. The interval is for the time that a deal takes, over its mean moves."""
        moves = self.total("timed_moves", entrant) / self.deals
        seconds, interval = self._mean("seconds", entrant)
        per_move = [
            None if each is None or not moves else max(0.0, each / moves)
            for each in (seconds, *interval)
        ]
        return {"seconds_per_move": per_move[0], "seconds_per_move_ci": per_move[1:]}


def _is_above(interval: Interval, value: float) -> bool:
    return interval[0] is not None and bool(interval[0] > value)


def _with_intervals(**figures: tuple[float, Interval]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, (value, interval) in figures.items():
        fields |= {name: value, f"{name}_ci": interval}
    return fields
