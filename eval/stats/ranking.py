"""The one ranking: a strength fitted to each agent, less what it pays for its own faults.

Errors come from leaving out each group of games in turn (the jackknife).
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.stats.figures import ZERO, Figure
from fivecrowns_env.eval.stats.fitting import fit_strengths
from fivecrowns_env.eval.stats.intervals import critical_value
from fivecrowns_env.eval.stats.jackknife import GroupSums, whole_and_left_out
from fivecrowns_env.eval.stats.means import RatioSums

_UNSEEN_POINTS = 0.25  # for each card dealt: a deal on which near twins have yet to differ
_TIE_DECIMALS = 9  # margins that agree this far differ only by rounding


class FittedValue(NamedTuple):
    """An agent's fitted margin, or the gap between two agents' margins.

    Attributes:
        mean: The value, in points a game.
        error: Its standard error, which is NaN if the games cannot measure that.
        samples: The number of groups of games that the error rests on.
        skew: About how far one more fault would move the value, or 0 with no faults.
    """

    mean: float
    error: float
    samples: int
    skew: float = 0.0

    def figure(self, contenders: int = 2) -> Figure:
        """Give the value with its interval.

        It is a score interval, as for a Poisson count, which is Student's if there are no faults.

        Args:
            contenders: For a gap to the leader, the number of agents that might have come first.
                The best of many close agents is flattered by the choice, so the interval's lower
                end is widened by their number.

        Returns:
            The figure, which has no interval if the error is not known.
        """
        if math.isnan(self.error):
            return Figure(self.mean)
        errors_below = critical_value(self.samples, error=0.1 / contenders)
        errors_above = critical_value(self.samples)
        return Figure(self.mean, self._end(-errors_below), self._end(errors_above))

    def _end(self, errors: float) -> float:
        """Find the true value from which the estimate would lie this many of its errors away."""
        half_skew = errors * self.skew / 2
        return self.mean + errors * (half_skew + math.hypot(self.error, half_skew))


class Place(NamedTuple):
    """One agent's place in the ranking.

    Attributes:
        agent: The agent's number.
        rank: The place, counting from 1. A withdrawn bot has None.
        fitted_margin: The figure that ranks the agents.
        behind_leader: How far that figure lies below the leader's.
        clear_of_next: Whether the agent is clearly ahead of the next one that has a rank, or None
            if there is no such agent.
    """

    agent: int
    rank: int | None
    fitted_margin: Figure
    behind_leader: Figure
    clear_of_next: bool | None


class Ranking:
    """The agents of a run in order, with the gaps between them.

    Args:
        schedule: The run's schedule.
        windows: The run's `[deal, game]` arrays of games, in order.
        forfeit: The least that a fault costs, in points.

    Attributes:
        order: The agents' numbers, with the best first and the withdrawn last.
    """

    def __init__(self, schedule: Schedule, windows: Iterable[np.ndarray], forfeit: float) -> None:
        self._schedule = schedule
        sums = GroupSums(schedule)
        for outcomes in windows:
            sums.add(outcomes)
        self._games = sums.games  # [group, agent]
        self._has_faulted = sums.has_faulted  # [agent]

        fit = fit_strengths(RatioSums(*map(whole_and_left_out, sums.pairs)))
        games = whole_and_left_out(sums.games)
        charges = whole_and_left_out(sums.charges(fit.strengths[0], forfeit))
        # [fit, agent]: fit 0 has every game, and each later fit lacks one group of games.
        self._margins = fit.strengths - charges / np.maximum(games, 1)
        self._group_weights = fit.group_weights

        best_first = -self._margins[0].round(_TIE_DECIMALS)
        has_no_games = games[0] == 0
        # The last key decides first.
        self.order: list[int] = np.lexsort(
            (best_first, has_no_games, schedule.is_withdrawn)
        ).tolist()

    def margin(self, agent: int) -> FittedValue:
        """Read an agent's fitted margin.

        Args:
            agent: The agent's number.

        Returns:
            The margin, with its error.
        """
        return self._with_error(self._margins[:, agent], [agent])

    def gap(self, upper: int, lower: int) -> FittedValue:
        """Read how far one agent's fitted margin lies above another's.

        Args:
            upper: The number of the agent whose lead is wanted.
            lower: The other agent's number.

        Returns:
            The gap, with its error.
        """
        gaps = self._margins[:, upper] - self._margins[:, lower]
        return self._with_error(gaps, [upper, lower])

    def places(self) -> list[Place]:
        """Return every agent's place, with the best first and the withdrawn last."""
        ranked_count = len(self.order) - len(self._schedule.withdrawn)
        behind_leader = self._gaps_to_leader(ranked_count)
        places = []
        for position, agent in enumerate(self.order):
            if position + 1 >= ranked_count:
                clear_of_next = None
            elif position == 0:
                clear_of_next = behind_leader[1].is_above_zero
            else:
                clear_of_next = self.gap(agent, self.order[position + 1]).figure().is_above_zero
            place = Place(
                agent=agent,
                rank=position + 1 if position < ranked_count else None,
                fitted_margin=self.margin(agent).figure(),
                behind_leader=behind_leader[position],
                clear_of_next=clear_of_next,
            )
            places.append(place)
        return places

    def _gaps_to_leader(self, ranked_count: int) -> list[Figure]:
        """Give each agent's gap to the leader, in order, allowing for how the leader was chosen."""
        leader, *others = self.order
        gaps = [self.gap(leader, agent) for agent in others]
        ranked_gaps = gaps[: max(0, ranked_count - 1)]
        close_rivals = [gap for gap in ranked_gaps if not gap.figure().is_above_zero]
        contenders = max(2, 1 + len(close_rivals))
        figures = [ZERO]
        for gap in gaps:
            # Rounding can put a tied agent a hair ahead of the leader.
            figures.append(Figure(max(0.0, gap.mean), *gap.figure(contenders).interval))
        return figures

    def _are_linked(self, first: int, second: int) -> bool:
        """Tell whether a chain of games joins two agents, whichever group of games is left out."""
        weights = self._group_weights
        return np.allclose(weights[:, first], weights[:, second], atol=1e-3)

    def _with_error(self, by_fit: np.ndarray, agents: list[int]) -> FittedValue:
        """Measure a value's error by how it varies over the fits that each lack one group.

        Args:
            by_fit: `[fit]`: the value in the whole run, and then without each group in turn.
            agents: The one or two agents that the value is about.
        """
        mean = float(by_fit[0])
        left_out = by_fit[1:]
        games = self._games[:, agents]  # [group, agent]
        samples = int(np.count_nonzero(games, axis=0).min())
        if samples < 2 or not self._are_linked(agents[0], agents[-1]):
            return FittedValue(mean, math.nan, samples)

        influences = (left_out.mean() - left_out) * math.sqrt(1 - 1 / samples)  # [group]
        # Near twins may not have differed yet, so the error is at least what one deal could add.
        deals = games.sum(axis=0).min() / self._schedule.players
        least_error = _UNSEEN_POINTS * sum(self._schedule.rules.rounds) / deals
        variance = max(influences @ influences, least_error**2)
        skew = 0.0
        if self._has_faulted[agents].any():
            skew = float((influences**3).sum() / variance)
        return FittedValue(mean, math.sqrt(variance), samples, skew)
