"""The figures that describe a run's games. The deal is the unit of each interval."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fivecrowns_env.eval.runs.outcomes import (
    adjusted_win_shares,
    counted_margins,
    faulted,
    leads,
    margins,
    sound_pairs,
    win_shares,
)
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.stats.intervals import (
    ZERO,
    Interval,
    adjusted_rate_interval,
    with_intervals,
)
from fivecrowns_env.eval.stats.means import Means, pair_keys, sum_by_key
from fivecrowns_env.eval.stats.ratings import Ratings
from fivecrowns_env.eval.stats.samples import Samples

GAMES_SHOWN = 3  # of each agent's worst losses, and of its first faults
_NO_VARIANCE = 1e-12


class Statistics:
    """Reads the outcomes twice, since the ratings' errors need the ratings."""

    def __init__(
        self,
        schedule: Schedule,
        windows: Callable[[], Iterable[np.ndarray]],
        forfeit: float,
        *,
        adjusted: bool,
    ) -> None:
        self._schedule, self._forfeit, self._adjusted = schedule, forfeit, adjusted
        self._size = size = len(schedule.entrants)
        self._members = members = np.array(schedule.lineups if schedule.fresh else [range(size)])
        self._pair_keys = pairs = pair_keys(members, size)
        self._own: dict[str, Means] = defaultdict(lambda: Means(members, (size,)))
        self._pairs: dict[str, Means] = defaultdict(lambda: Means(pairs, (size, size)))
        self._totals: dict[str, Any] = defaultdict(int)
        # By entrant: the margin and number of games without a fault, and the game and seat of
        # faults.
        self.worst_losses: list[list[tuple[float, int]]] = [[] for _ in range(size)]
        self.first_faults: list[list[tuple[int, int]]] = [[] for _ in range(size)]
        first_game = 0
        for outcomes in windows():
            self._add(Samples(outcomes, members))
            self._pick_games(first_game, outcomes.ravel())
            first_game += outcomes.size
        self._active = ~(schedule.is_withdrawn[:, None] | schedule.is_withdrawn)
        self._ratings = Ratings(self._totals["pair_wins"] * self._active, members)
        for outcomes in windows():
            wins = Samples(outcomes, members).pair_wins().reshape(-1, *pairs.shape)
            self._ratings.add_deals(wins * self._active.ravel()[pairs])

    def _add(self, samples: Samples) -> None:
        outcomes, games, total = samples.outcomes, samples.games, samples.total
        seats, points = np.arange(self._schedule.players), outcomes["scores"].sum(axis=2)
        shares, margin = win_shares(outcomes), margins(outcomes)
        pair_wins, meetings = samples.pair_wins(), samples.pair_totals(1)
        sound = ~faulted(outcomes)  # after a fault, it is `random` that plays the rounds

        def counted(adjusted: bool) -> tuple[np.ndarray, np.ndarray]:
            values, has_one = counted_margins(outcomes, self._forfeit, adjusted=adjusted)
            return total(values * has_one), total(has_one)

        own = {
            "win_rate": (total(shares), games),
            "mean_points": (total(points), games),
            "margin": (total(margin), games),
            "counted_margin": counted(False),
            "round_points": samples.stacked(outcomes["scores"], sound),
            "round_out": samples.stacked(outcomes["went_out"][..., None] == seats, sound),
            "round_zero": samples.stacked(outcomes["scores"] == 0, sound),
            "seat_win_rate": samples.in_each_seat(shares),
            "seat_points": samples.in_each_seat(points),
            "seat_margin": samples.in_each_seat(margin),
            "seconds": (total(outcomes["nanoseconds"] / 1e9), total(outcomes["timed_moves"])),
        }
        pairs = {
            "score": (pair_wins, meetings),
            "margin": (samples.pair_totals(leads(outcomes, adjusted=False)), meetings),
        }
        if self._adjusted:
            own["adjusted_margin"] = counted(True)
            own["adjusted_win_rate"] = total(adjusted_win_shares(outcomes)), games
            own["luck"] = total(outcomes["luck"]["margin"]), games
            both = sound_pairs(outcomes)
            gaps = samples.pair_totals(leads(outcomes, adjusted=True) * both)
            pairs["adjusted_margin"] = gaps, samples.pair_totals(both)
        for means, figures in ((self._own, own), (self._pairs, pairs)):
            for name, values in figures.items():
                means[name].add(*values)
        capped, failed = total(outcomes["capped"][..., None]), total(faulted(outcomes))
        sums = {"games": games, "pair_wins": pair_wins, "faults": failed, "capped_rounds": capped}
        for name, each in sums.items():
            keys = self._pair_keys if name == "pair_wins" else self._members
            by_stratum = each.reshape(-1, *keys.shape).sum(axis=0)
            self._totals[name] += sum_by_key(keys, by_stratum, (self._size,) * (keys.ndim - 1))
        played = outcomes[outcomes["counts"].any(axis=-1)]
        self._totals["all_games"] += np.int64(len(played))
        self._totals["all_capped"] += played["capped"].sum()
        self._totals["all_moves"] += played["moves"].sum()

    def _pick_games(self, first_game: int, outcomes: np.ndarray) -> None:
        margin, failed = margins(outcomes), faulted(outcomes)
        lost = (win_shares(outcomes) == 0) & ~failed.any(axis=-1, keepdims=True)
        for entrant in range(self._size):
            own = (outcomes["entrant"] == entrant) & outcomes["counts"]
            games, seats = np.nonzero(own & lost)
            found = zip(margin[games, seats].tolist(), (games + first_game).tolist(), strict=True)
            self.worst_losses[entrant] = heapq.nsmallest(
                GAMES_SHOWN, [*self.worst_losses[entrant], *found]
            )
            room = GAMES_SHOWN - len(faults := self.first_faults[entrant])
            faults += [
                (first_game + game, seat)
                for game, seat in np.argwhere(own & failed)[:room].tolist()
            ]

    def total(self, name: str, *index: int) -> int:
        return int(self._totals[name][index])

    def _rate(self, means: Means, *index: int, mirrored: bool = False) -> tuple[float, Interval]:
        estimate = means.of(*index)
        return estimate.rate, estimate.rate_interval(mirrored=mirrored)

    def _is_mirrored(self, margins: Means, *index: int) -> bool:
        """Whether every deal cancelled to the point, as between copies of one fixed player."""
        margin, faults = margins.of(*index), self._totals["faults"][list(index)]
        cancelled = abs(margin.mean) + margin.variance < _NO_VARIANCE
        return cancelled and not faults.any() and not self._schedule.fresh

    def _without_luck(self, entrant: int, mirrored: bool) -> dict[str, Any]:
        wins, played = (self._own[name].of(entrant) for name in ("adjusted_win_rate", "win_rate"))
        return with_intervals(
            adjusted_margin=self._own["adjusted_margin"].of(entrant),
            adjusted_win_rate=(wins.mean, adjusted_rate_interval(wins, played, mirrored=mirrored)),
            luck=self._own["luck"].of(entrant),
        )

    def lead_over_first(self, entrant: int) -> dict[str, Any]:
        lead = self._pairs["adjusted_margin"].of(entrant, 0)
        return with_intervals(adjusted_lead=lead if entrant else ZERO)

    def standing(self, entrant: int) -> dict[str, Any]:
        own, rating = self._own, self._ratings.rating(entrant)
        mirrored = self._is_mirrored(own["margin"], entrant)
        return {
            **{name: self.total(name, entrant) for name in ("games", "faults", "capped_rounds")},
            **with_intervals(
                win_rate=self._rate(own["win_rate"], entrant, mirrored=mirrored),
                **{
                    name: own[name].of(entrant)
                    for name in ("mean_points", "margin", "counted_margin")
                },
                rating=(rating.elo, rating.interval),
            ),
            "rating_bound": rating.bound,
            "in_rating_centre": bool(self._ratings.centre[entrant]),
            **(self._without_luck(entrant, mirrored) if self._adjusted else {}),
            "rounds": [
                {"cards": cards}
                | with_intervals(
                    mean_points=own["round_points"].of(entrant, index),
                    went_out_rate=self._rate(own["round_out"], entrant, index),
                    zero_rate=self._rate(own["round_zero"], entrant, index),
                )
                for index, cards in enumerate(self._schedule.rules.rounds)
            ],
            "seats": [
                {"seat": seat}
                | with_intervals(
                    win_rate=self._rate(own["seat_win_rate"], entrant, seat),
                    mean_points=own["seat_points"].of(entrant, seat),
                    margin=own["seat_margin"].of(entrant, seat),
                )
                for seat in range(self._schedule.players)
            ],
        }

    def head_to_head(self, order: Sequence[int]) -> list[dict[str, Any]]:
        wins, pairs, names = self._totals["pair_wins"], self._pairs, self._schedule.names
        return [
            {"agent": names[a], "opponent": names[b], "games": int(wins[a, b] + wins[b, a])}
            | with_intervals(
                score=self._rate(
                    pairs["score"], a, b, mirrored=self._is_mirrored(pairs["margin"], a, b)
                ),
                **{name: pairs[name].of(a, b) for name in pairs if name != "score"},
            )
            for a, b in itertools.permutations(order, 2)
            if wins[a, b] + wins[b, a]
        ]

    def timing(self, entrant: int) -> dict[str, Any]:
        seconds = self._own["seconds"].of(entrant)
        interval = [None if end is None else max(0.0, end) for end in seconds.interval()]
        return with_intervals(seconds_per_move=(seconds.mean, interval))
