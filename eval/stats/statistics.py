"""The figures that describe a run's games, but do not rank. The deal is each interval's unit."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.stats.figures import ZERO, Figure
from fivecrowns_env.eval.stats.intervals import NO_VARIANCE, Estimate, adjusted_rate_interval
from fivecrowns_env.eval.stats.means import pair_keys
from fivecrowns_env.eval.stats.notable_games import NotableGames
from fivecrowns_env.eval.stats.ratings import Ratings
from fivecrowns_env.eval.stats.result_types import (
    HeadToHead,
    RatingBound,
    RoundFigures,
    SeatFigures,
    Timing,
)
from fivecrowns_env.eval.stats.samples import Samples
from fivecrowns_env.eval.stats.tallies import (
    Counts,
    LuckMeans,
    MarginMeans,
    PairMeans,
    PlayedMeans,
    RoundMeans,
)


class AgentFigures(NamedTuple):
    """One agent's figures over a whole run. `Standing` describes each, under the same name.

    Those that need luck are None if luck was not measured.
    """

    win_rate: Figure
    mean_points: Figure
    margin: Figure
    counted_margin: Figure
    rating: Figure
    rating_bound: RatingBound | None
    in_rating_centre: bool
    adjusted_margin: Figure | None = None
    adjusted_win_rate: Figure | None = None
    luck: Figure | None = None


class Statistics:
    """All the descriptive figures of a run.

    The games are read twice, because some errors need figures of the whole run.

    Args:
        schedule: The run's schedule.
        windows: A function that gives the run's `[deal, game]` arrays of games, in order.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether luck was measured.

    Attributes:
        counts: The numbers of games, faults, moves and capped rounds.
        notable_games: Each agent's worst losses and first faults.
    """

    def __init__(
        self,
        schedule: Schedule,
        windows: Callable[[], Iterable[np.ndarray]],
        forfeit: float,
        *,
        adjusted: bool,
    ) -> None:
        entrants = len(schedule.entrants)
        # With fresh deals each line-up is a stratum. Otherwise all share their cards, and are one.
        members = np.array(schedule.lineups if schedule.fresh else [range(entrants)])
        self._schedule = schedule
        self._adjusted = adjusted
        self._members = members

        self.counts = Counts(members, entrants)
        self.notable_games = NotableGames(entrants)
        self._played = PlayedMeans(members, entrants)
        self._rounds = RoundMeans(members, entrants)
        self._luck = LuckMeans(members, entrants)
        self._counted_margins = MarginMeans(members, entrants, forfeit, adjusted=False)
        self._adjusted_margins = MarginMeans(members, entrants, forfeit, adjusted=True)
        self._pairs = PairMeans(members, entrants, forfeit, adjusted=adjusted)
        for outcomes in windows():
            self._read_first(outcomes)

        self._is_rated_pair = ~(schedule.is_withdrawn[:, None] | schedule.is_withdrawn)
        self._ratings = Ratings(np.where(self._is_rated_pair, self._pairs.wins, 0.0), members)
        for outcomes in windows():
            self._read_again(outcomes)

    def _read_first(self, outcomes: np.ndarray) -> None:
        """Add a `[deal, game]` window of games to every running sum."""
        samples = Samples(outcomes, self._members)
        self.notable_games.add(outcomes)
        self.counts.add(samples)
        self._played.add(samples)
        self._rounds.add(samples)
        self._counted_margins.add(samples)
        self._pairs.add(samples)
        if self._adjusted:
            self._luck.add(samples)
            self._adjusted_margins.add(samples)

    def _read_again(self, outcomes: np.ndarray) -> None:
        """Add a `[deal, game]` window to the ratings' errors, and charge its faults to margins."""
        samples = Samples(outcomes, self._members)
        pairs = pair_keys(self._members, len(self._schedule.entrants))  # [stratum, member, member]
        wins = samples.pair_wins().reshape(-1, *pairs.shape)
        self._ratings.add_deals(np.where(self._is_rated_pair.ravel()[pairs], wins, 0.0))
        if self.counts.faults.any():
            self._counted_margins.add_charges(samples, self.counts.games)
            if self._adjusted:
                self._adjusted_margins.add_charges(samples, self.counts.games)

    def _is_mirrored(self, margin: Estimate, entrants: list[int]) -> bool:
        """Tell whether these entrants' margin cancelled to the point on every deal.

        That happens between copies of one fixed player, and then no other result can come up.
        """
        if self._schedule.fresh or self.counts.faults[entrants].any():
            return False
        return abs(margin.mean) + margin.variance < NO_VARIANCE

    def figures(self, entrant: int) -> AgentFigures:
        """Read one agent's figures over the whole run.

        Args:
            entrant: The agent's number.

        Returns:
            The figures, each with its interval.
        """
        win_rate = self._played.win_rate.of(entrant)
        margin = self._played.margin.of(entrant)
        mirrored = self._is_mirrored(margin, [entrant])
        rating = self._ratings.rating(entrant)
        figures = AgentFigures(
            win_rate=win_rate.rate_figure(mirrored=mirrored),
            mean_points=self._played.points.of(entrant).figure(),
            margin=margin.figure(),
            counted_margin=self._counted_margins.of(entrant).figure(),
            rating=rating.elo,
            rating_bound=rating.bound,
            in_rating_centre=bool(self._ratings.centre[entrant]),
        )
        if not self._adjusted:
            return figures
        adjusted_wins = self._luck.adjusted_win_rate.of(entrant)
        adjusted_interval = adjusted_rate_interval(adjusted_wins, win_rate, mirrored=mirrored)
        return figures._replace(
            adjusted_margin=self._adjusted_margins.of(entrant).figure(),
            adjusted_win_rate=Figure.of(adjusted_wins.mean, adjusted_interval),
            luck=self._luck.luck.of(entrant).figure(),
        )

    def rounds(self, entrant: int) -> tuple[RoundFigures, ...]:
        """Read one agent's figures for each round.

        Args:
            entrant: The agent's number.

        Returns:
            The figures of the games in which the agent did not fault, in the rounds' order.
        """
        return tuple(
            RoundFigures(
                cards=cards,
                mean_points=self._rounds.points.of(entrant, index).figure(),
                went_out_rate=self._rounds.went_out_rate.of(entrant, index).rate_figure(),
                zero_rate=self._rounds.zero_rate.of(entrant, index).rate_figure(),
            )
            for index, cards in enumerate(self._schedule.rules.rounds)
        )

    def seats(self, entrant: int) -> tuple[SeatFigures, ...]:
        """Read one agent's figures for each seat.

        Args:
            entrant: The agent's number.

        Returns:
            The figures as played, in the seats' order.
        """
        return tuple(
            SeatFigures(
                seat=seat,
                win_rate=self._played.seat_win_rate.of(entrant, seat).rate_figure(),
                mean_points=self._played.seat_points.of(entrant, seat).figure(),
                margin=self._played.seat_margin.of(entrant, seat).figure(),
            )
            for seat in range(self._schedule.players)
        )

    def adjusted_gap(self, entrant: int, rival: int) -> Figure | None:
        """Read one agent's lead over another, without the luck and with each paying for its faults.

        Args:
            entrant: The number of the agent whose lead is wanted.
            rival: The other agent's number.

        Returns:
            The gap in the games that they shared, or None if luck was not measured.
        """
        if not self._adjusted:
            return None
        if entrant == rival:
            return ZERO
        return self._pairs.adjusted_gap.of(entrant, rival).figure()

    def head_to_head(self, order: Sequence[int]) -> tuple[HeadToHead, ...]:
        """Read the figures of each pair that met, from both sides.

        Args:
            order: The agents' numbers, in the order in which to list them.

        Returns:
            A row for each agent and each of its opponents.
        """
        names = self._schedule.names
        meetings = self._pairs.wins + self._pairs.wins.T
        rows = []
        for entrant, rival in itertools.permutations(order, 2):
            if meetings[entrant, rival] == 0:
                continue
            margin = self._pairs.margin.of(entrant, rival)
            mirrored = self._is_mirrored(margin, [entrant, rival])
            row = HeadToHead(
                agent=names[entrant],
                opponent=names[rival],
                games=int(meetings[entrant, rival]),
                score=self._pairs.score.of(entrant, rival).rate_figure(mirrored=mirrored),
                margin=margin.figure(),
                adjusted_margin=self.adjusted_gap(entrant, rival),
            )
            rows.append(row)
        return tuple(rows)

    def timing(self, entrant: int) -> Timing:
        """Read how fast one agent moved.

        Args:
            entrant: The agent's number.

        Returns:
            The mean time of a move, with an interval that does not go below zero.
        """
        seconds = self._played.seconds_per_move.of(entrant).figure()
        if seconds.low is not None and seconds.low < 0:
            seconds = Figure(seconds.value, 0.0, seconds.high)
        return Timing(seconds_per_move=seconds)
