"""From outcomes to figures. Each sample gives one value of each, and intervals come from those."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fivecrowns_env.eval.stats.intervals import Estimate, Interval, adjusted_rate_interval
from fivecrowns_env.eval.stats.ratings import Ratings
from fivecrowns_env.eval.stats.samples import Samples
from fivecrowns_env.eval.stats.strata import Leads, Stratified, pair_keys, sum_by_key
from fivecrowns_env.eval.storage.outcomes import (
    adjusted_margins,
    adjusted_win_shares,
    counted_margins,
    has_luck,
    margins,
    seat_flags,
    win_shares,
)

_NO_VARIANCE = 1e-12


class Statistics:
    """Reads the outcomes twice: the ratings' errors need the ratings, and leads need the order.

    Outcomes that carry their luck are ranked by the adjusted margin. `by_rating` is for a gauntlet.
    `fresh_lineups` are the line-ups, if no two games share a deal.
    """

    def __init__(
        self,
        windows: Callable[[], Iterable[np.ndarray]],
        entrants: int,
        *,
        by_rating: bool,
        fault_cost: int,
        fresh_lineups: Sequence[Sequence[int]] | None = None,
    ) -> None:
        self._by_rating, self._fault_cost = by_rating, fault_cost
        self._entrants, self._fresh = entrants, fresh_lineups is not None
        self._members = members = np.array(fresh_lineups or [range(entrants)])
        self._pair_keys = pairs = pair_keys(members, entrants)
        self._own: dict[str, Stratified] = defaultdict(lambda: Stratified(members, (entrants,)))
        self._pairs: dict[str, Stratified] = defaultdict(lambda: Stratified(pairs, (entrants,) * 2))
        self._totals: dict[str, Any] = defaultdict(int)
        self.worst_losses: list[tuple[float, int] | None] = [None] * entrants  # margin, game
        self.games = self.deals = 0
        self._adjusted = False
        for outcomes in windows():
            self._adjusted = has_luck(outcomes)
            self._add(Samples(outcomes, members))
            self.games += outcomes.size
            self.deals += len(outcomes)
        self._ratings = Ratings(self._totals["pair_wins"], members)
        first = self._ratings.elo if by_rating else self._own["win_rate"].means
        keys = [self._own["counted_margin"].means, first]
        if self._adjusted:
            keys.append(self._own["merit"].means)
        self.order: list[int] = np.lexsort([-key.round(9) for key in keys]).tolist()
        self._leads: dict[str, Leads] = defaultdict(lambda: Leads(members, self.order))
        for outcomes in windows():
            self._add_errors(Samples(outcomes, members))

    def _merits(self, outcomes: np.ndarray) -> np.ndarray:
        """The adjusted margins that rank. In a gauntlet only the first agent meets everyone."""
        adjusted = adjusted_margins(outcomes, self._fault_cost)
        if self._by_rating:
            first = (adjusted * (outcomes["entrant"] == 0)).sum(axis=-1, keepdims=True)
            return _as_points(adjusted - first)
        return adjusted

    def _add(self, samples: Samples) -> None:
        outcomes = samples.outcomes
        players = outcomes["entrant"].shape[-1]
        points = outcomes["scores"].sum(axis=2)
        shares, margin = win_shares(outcomes), margins(outcomes)
        pair_wins = samples.pair_wins()
        meetings = np.maximum(pair_wins + pair_wins.transpose(0, 2, 1), 1)
        own = {
            "win_rate": samples.mean(shares),
            "mean_points": samples.mean(points),
            "margin": samples.mean(margin),
            "counted_margin": samples.mean(counted_margins(outcomes, self._fault_cost)),
            "round_points": samples.by_round(outcomes["scores"]),
            "round_out": samples.by_round(outcomes["went_out"][..., None] == np.arange(players)),
            "round_zero": samples.by_round(outcomes["scores"] == 0),
            "seat_win_rate": samples.in_each_seat(shares),
            "seat_points": samples.in_each_seat(points),
            "seat_margin": samples.in_each_seat(margin),
            "seconds": samples.total(outcomes["nanoseconds"] / 1e9),
        }
        pairs = {"score": pair_wins, "margin": samples.pair_totals(_gaps(-points))}
        if self._adjusted:
            adjusted = adjusted_margins(outcomes, self._fault_cost)
            own |= {
                "adjusted_margin": samples.mean(adjusted),
                "adjusted_win_rate": samples.mean(adjusted_win_shares(outcomes)),
                "luck": samples.mean(outcomes["luck"]["margin"]),
                "merit": samples.mean(self._merits(outcomes)),
            }
            pairs["adjusted_margin"] = samples.pair_totals(_as_points(_gaps(adjusted)))
        for name, values in own.items():
            self._own[name].add(values)
        for name, values in pairs.items():
            self._pairs[name].add(values / meetings)
        self._add_totals(samples, pair_wins)
        for entrant, worst in enumerate(self.worst_losses):
            lost = np.where(
                (outcomes["entrant"] == entrant) & (shares == 0), margin, np.inf
            ).ravel()
            if lost.min() < (worst[0] if worst else np.inf):
                self.worst_losses[entrant] = lost.min(), self.games + int(lost.argmin()) // players

    def _add_totals(self, samples: Samples, pair_wins: np.ndarray) -> None:
        outcomes = samples.outcomes
        sums = {
            "games": samples.games,
            "pair_wins": pair_wins,
            "faults": samples.total(seat_flags(outcomes["faulted"], outcomes["entrant"].shape[-1])),
            "capped_rounds": samples.total(outcomes["capped"][..., None]),
            "timed_moves": samples.total(outcomes["timed_moves"]),
        }
        for name, values in sums.items():
            keys = self._pair_keys if name == "pair_wins" else self._members
            by_stratum = values.reshape(-1, *keys.shape).sum(axis=0)
            self._totals[name] += sum_by_key(keys, by_stratum, (self._entrants,) * (keys.ndim - 1))
        self._totals["all_capped"] += outcomes["capped"].sum()
        self._totals["all_moves"] += outcomes["moves"].sum()

    def _add_errors(self, samples: Samples) -> None:
        outcomes = samples.outcomes
        self._ratings.add_deals(samples.pair_wins())
        if self._adjusted:
            self._leads["margin"].add(samples.mean(self._merits(outcomes)))
        else:
            self._leads["margin"].add(samples.mean(counted_margins(outcomes, self._fault_cost)))
            self._leads["wins"].add(samples.mean(win_shares(outcomes)))

    def total(self, name: str, *index: int) -> int:
        return int(self._totals[name][index])

    def _mean(self, name: str, *index: int) -> tuple[float, Interval]:
        return _as_mean(self._own[name].mean(*index))

    def _rate(self, name: str, *index: int, mirrored: bool = False) -> tuple[float, Interval]:
        return _as_rate(self._own[name].mean(*index), mirrored)

    def _is_mirrored(self, margins: Stratified, *index: int) -> bool:
        """Whether every deal cancelled to the point, as between copies of one fixed player."""
        margin, faults = margins.mean(*index), self._totals["faults"][list(index)]
        cancelled = abs(margin.mean) + margin.variance < _NO_VARIANCE
        return cancelled and not faults.any() and not self._fresh

    def _leads_in_margin(self, rank: int, error: float) -> bool:
        lead = self._leads["margin"].of(rank)
        return lead.variance > _NO_VARIANCE and _is_above(lead.interval(error), 0)

    def _is_clear_of_next(self, rank: int) -> bool:
        """Whether it leads in the adjusted margin, or without luck in rating, wins or margin."""
        if self._adjusted:
            return self._leads_in_margin(rank, 0.05)
        upper, lower = self.order[rank : rank + 2]
        if self._by_rating and 0 in (upper, lower):  # a gauntlet's first agent has other opponents
            return _is_above(self._ratings.gap_interval(upper, lower, 0.05), 0)
        error = 0.05 / 3  # the three tests share the 5% (Bonferroni)
        # A lead in wins is from -1 to 1, so a rate once it is halved about 0.5.
        wins = self._leads["wins"].of(rank)
        by_wins = wins._replace(mean=1 + wins.mean).over(2).rate_interval(error)
        return (
            _is_above(self._ratings.gap_interval(upper, lower, error), 0)
            or _is_above(by_wins, 0.5)
            or self._leads_in_margin(rank, error)
        )

    def _without_luck(self, entrant: int, mirrored: bool) -> dict[str, Any]:
        wins, played = (self._own[name].mean(entrant) for name in ("adjusted_win_rate", "win_rate"))
        return _with_intervals(
            adjusted_margin=self._mean("adjusted_margin", entrant),
            adjusted_win_rate=(wins.mean, adjusted_rate_interval(wins, played, mirrored=mirrored)),
            luck=self._mean("luck", entrant),
            **({"adjusted_lead": self._mean("merit", entrant)} if self._by_rating else {}),
        )

    def standing(self, rank: int, rounds: Sequence[int]) -> dict[str, Any]:
        entrant = self.order[rank]
        rating = self._ratings.rating(entrant)
        mirrored = self._is_mirrored(self._own["margin"], entrant)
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
            **(self._without_luck(entrant, mirrored) if self._adjusted else {}),
            "rounds": [
                {"cards": cards}
                | _with_intervals(
                    mean_points=self._mean("round_points", entrant, index),
                    went_out_rate=self._rate("round_out", entrant, index),
                    zero_rate=self._rate("round_zero", entrant, index),
                )
                for index, cards in enumerate(rounds)
            ],
            "seats": [
                {"seat": seat}
                | _with_intervals(
                    win_rate=self._rate("seat_win_rate", entrant, seat),
                    mean_points=self._mean("seat_points", entrant, seat),
                    margin=self._mean("seat_margin", entrant, seat),
                )
                for seat in range(self._own["seat_margin"].means.shape[1])
            ],
        }

    def head_to_head(self, names: Sequence[str]) -> list[dict[str, Any]]:
        wins, pairs = self._totals["pair_wins"], self._pairs
        return [
            {"agent": names[a], "opponent": names[b], "games": int(wins[a, b] + wins[b, a])}
            | _with_intervals(
                score=_as_rate(pairs["score"].mean(a, b), self._is_mirrored(pairs["margin"], a, b)),
                **{name: _as_mean(pairs[name].mean(a, b)) for name in pairs if name != "score"},
            )
            for a, b in itertools.permutations(self.order, 2)
            if wins[a, b] + wins[b, a]
        ]

    def timing(self, entrant: int) -> dict[str, Any]:
        """Seconds a move. The interval is for the time that a deal takes, over its mean moves."""
        moves = self.total("timed_moves", entrant) / self.deals
        seconds, interval = _as_mean(self._own["seconds"].total(entrant))
        per_move = [
            None if each is None or not moves else max(0.0, each / moves)
            for each in (seconds, *interval)
        ]
        return {"seconds_per_move": per_move[0], "seconds_per_move_ci": per_move[1:]}


def _gaps(by_seat: np.ndarray) -> np.ndarray:
    return by_seat[..., :, None] - by_seat[..., None, :]


def _as_points(gaps: np.ndarray) -> np.ndarray:
    """From gaps between seats' margins, in which a point between two seats counts for both."""
    return gaps * (1 - 1 / gaps.shape[-1])


def _as_mean(estimate: Estimate) -> tuple[float, Interval]:
    return estimate.mean, estimate.interval()


def _as_rate(estimate: Estimate, mirrored: bool) -> tuple[float, Interval]:
    return estimate.rate, estimate.rate_interval(mirrored=mirrored)


def _is_above(interval: Interval, value: float) -> bool:
    return interval[0] is not None and bool(interval[0] > value)


def _with_intervals(**figures: tuple[float, Interval]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, (value, interval) in figures.items():
        fields |= {name: value, f"{name}_ci": interval}
    return fields
