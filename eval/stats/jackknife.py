"""The sums that the ranking needs, kept for groups of games so that each can be left out."""

import math
from typing import NamedTuple

import numpy as np

from fivecrowns_env.eval.runs.outcomes import faulted, leads, margins
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.stats.margins import charge_for
from fivecrowns_env.eval.stats.means import RatioSums, pair_keys

_MOST_CELLS = 100_000  # groups times pairs, which bounds the memory and the time
_FEWEST_GROUPS = 30  # however many the pairs


class _Faults(NamedTuple):
    """Some of a run's faults, each with what is needed to charge it.

    Attributes:
        groups: `[fault]`: the group of the game.
        agents: `[fault]`: the agent that faulted.
        margins: `[fault]`: that agent's margin in the game, as played.
        tables: `[fault, seat]`: all the agents in the game.
    """

    groups: np.ndarray
    agents: np.ndarray
    margins: np.ndarray
    tables: np.ndarray


class GroupSums:
    """A run's games, split into groups that are independent of each other, and summed in each.

    Args:
        schedule: The run's schedule.

    Attributes:
        pairs: `[group, agent, rival]`: sums of the agent's lead over the rival, as played but
            without the luck, and of their games.
        games: `[group, agent]`: the games that count for the agent.
        has_faulted: `[agent]`: whether the agent faulted in any of those games.
    """

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._agents = len(schedule.entrants)
        self._lineups_were_drawn = _lineups_were_drawn(schedule)
        self._group_count = self._count_groups()
        self._deals_added = 0
        self.pairs = RatioSums.zeros((self._group_count, self._agents, self._agents))
        self.games = np.zeros((self._group_count, self._agents))
        self.has_faulted = np.zeros(self._agents, bool)
        self._faults: list[_Faults] = []

    def add(self, outcomes: np.ndarray) -> None:
        """Take in the run's next deals.

        Args:
            outcomes: `[deal, game]`: all the games of those deals.
        """
        tables = outcomes.reshape(len(outcomes), len(self._schedule.lineups), -1)
        groups = self._groups_of_next(len(outcomes))
        self._add_games(tables, groups)
        self._add_faults(tables, groups)
        self._add_pairs(tables, groups)
        self._deals_added += len(outcomes)

    def charges(self, strengths: np.ndarray, forfeit: float) -> np.ndarray:
        """Add up what each agent pays in the ranking for its own faults.

        The lead that a fault gives up is restated as a lead over the agent's strongest rival in
        the field. Otherwise each weak entry would make everyone's faults dearer.

        Args:
            strengths: `[agent]`: the fitted strengths, in points a game.
            forfeit: The least that a fault costs, in points.

        Returns:
            `[group, agent]`: the charges, in points.
        """
        strongest_rivals = _strongest_rivals(strengths, ~self._schedule.is_withdrawn)
        rivals_at_a_table = self._schedule.players - 1
        charges = np.zeros_like(self.games)
        for faults in self._faults:
            table_strengths = strengths[faults.tables].sum(axis=1)
            rivals_met = (table_strengths - strengths[faults.agents]) / rivals_at_a_table
            lead = faults.margins + rivals_met - strongest_rivals[faults.agents]
            np.add.at(charges, (faults.groups, faults.agents), charge_for(lead, forfeit))
        return charges

    def _count_groups(self) -> int:
        """Give each independent part of the run a group, as far as the memory allows."""
        schedule = self._schedule
        if self._lineups_were_drawn:
            independent_parts = len(schedule.lineups)
        elif schedule.fresh:
            independent_parts = schedule.deals * len(schedule.lineups)
        else:
            independent_parts = schedule.deals
        most_groups = max(_FEWEST_GROUPS, _MOST_CELLS // self._agents**2)
        return min(independent_parts, most_groups)

    def _groups_of_next(self, deal_count: int) -> np.ndarray:
        """Give the `[deal, lineup]` group of each table of the next deals."""
        deals, lineups = np.indices((deal_count, len(self._schedule.lineups)))
        if self._lineups_were_drawn:  # the draw is then part of the error
            return lineups % self._group_count
        groups_per_deal = math.ceil(self._group_count / self._schedule.deals)
        first_groups = (self._deals_added + deals) * groups_per_deal
        return (first_groups + lineups % groups_per_deal) % self._group_count

    def _add_games(self, tables: np.ndarray, groups: np.ndarray) -> None:
        """Count each agent's games among `[deal, lineup, rotation]` games, in their groups."""
        counts = tables["counts"]  # [deal, lineup, rotation, seat]
        cells = (groups[..., None, None] * self._agents + tables["entrant"])[counts]
        _add_to_cells(self.games, cells, np.ones(len(cells)))

    def _add_faults(self, tables: np.ndarray, groups: np.ndarray) -> None:
        """Keep the faults in `[deal, lineup, rotation]` games, to be charged after the fit."""
        deals, lineups, rotations, seats = np.nonzero(faulted(tables) & tables["counts"])
        games = tables[deals, lineups, rotations]  # [fault]
        own_seats = (np.arange(len(games)), seats)
        faults = _Faults(
            groups=groups[deals, lineups],
            agents=games["entrant"][own_seats],
            margins=margins(games)[own_seats],
            tables=games["entrant"].copy(),  # a view would keep the whole games in memory
        )
        self._faults.append(faults)
        self.has_faulted[faults.agents] = True

    def _add_pairs(self, tables: np.ndarray, groups: np.ndarray) -> None:
        """Add each pair's leads from `[deal, lineup, rotation]` games.

        Games that share their cards are not independent, so a pair's leads in them are first
        added up into one sample.
        """
        pair_count = self._agents**2
        is_ranked_pair = self._ranked_pairs(tables)  # [deal, lineup, rotation, seat, rival]
        samples = self._samples_of(groups.shape)[..., None, None, None]
        sample_and_pair = samples * pair_count + pair_keys(tables["entrant"], self._agents)

        keys, key_of_game, games = np.unique(
            sample_and_pair[is_ranked_pair], return_inverse=True, return_counts=True
        )
        points = np.bincount(key_of_game, leads(tables, adjusted=True)[is_ranked_pair])

        sample_of_key, pair_of_key = np.divmod(keys, pair_count)
        cells = groups.ravel()[sample_of_key] * pair_count + pair_of_key
        for sums, terms in zip(self.pairs, RatioSums.terms(points, games), strict=True):
            _add_to_cells(sums, cells, terms)

    def _ranked_pairs(self, tables: np.ndarray) -> np.ndarray:
        """Mark each `[..., seat, rival]` pair for which the game counts, with neither withdrawn."""
        is_ranked = tables["counts"] & ~self._schedule.is_withdrawn[tables["entrant"]]
        are_different_seats = ~np.eye(self._schedule.players, dtype=bool)
        return is_ranked[..., :, None] & is_ranked[..., None, :] & are_different_seats

    def _samples_of(self, shape: tuple[int, ...]) -> np.ndarray:
        """Give each `[deal, lineup]` table the flat index of the first table with its cards."""
        deals, lineups = np.indices(shape)
        first_tables = deals * len(self._schedule.lineups)
        if self._schedule.fresh:
            return first_tables + lineups
        return first_tables


def whole_and_left_out(by_group: np.ndarray) -> np.ndarray:
    """Add up the groups' sums: once in full, and then once without each group in turn.

    Args:
        by_group: `[group, ...]`: the sums of each group.

    Returns:
        `[fit, ...]`: row 0 has all the groups, and row `1 + g` lacks group `g`.
    """
    whole = by_group.sum(axis=0, keepdims=True)
    return np.concatenate([whole, whole - by_group])


def _strongest_rivals(strengths: np.ndarray, is_ranked: np.ndarray) -> np.ndarray:
    """Give each agent the greatest of the other ranked agents' strengths, or 0 with no others."""
    ranked_agents = np.flatnonzero(is_ranked)
    strongest = []
    for agent in range(len(strengths)):
        rivals = ranked_agents[ranked_agents != agent]
        strongest.append(max(strengths[rivals], default=0.0))
    return np.array(strongest)


def _lineups_were_drawn(schedule: Schedule) -> bool:
    """Tell whether the run is a league that plays only some of its possible line-ups."""
    is_league = bool(schedule.key)
    ranked_agents = len(schedule.entrants) - len(schedule.withdrawn)
    return is_league and schedule.playing.sum() < math.comb(ranked_agents, schedule.players)


def _add_to_cells(sums: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
    """Add each value to `sums`, in place, at the flat index that `cells` gives for it."""
    sums += np.bincount(cells, values, minlength=sums.size).reshape(sums.shape)
