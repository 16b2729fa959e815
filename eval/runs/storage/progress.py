"""The part of a store that says which games are played, and which are still due."""

from collections.abc import Iterator
from typing import Any

from fivecrowns_env.eval.runs.storage.schedules import SEATED_DEALS, WINDOW_GAMES, ScheduleStore

_IS_PLAYED = "EXISTS (SELECT 1 FROM deals WHERE deal = wanted.deal AND lineup = ?1)"
_HAS_LUCK = "EXISTS (SELECT 1 FROM luck WHERE deal = wanted.deal AND lineup = ?1 AND critic = ?2)"
_FEWEST_DEALS_A_QUERY = 16


class ProgressQueries(ScheduleStore):
    """How far the seated schedule has been played."""

    def games_wanted(self) -> int:
        """Return the number of games in the schedule, without the line-ups that no longer play."""
        lineups = int(self.schedule.playing.sum())
        return self.schedule.deals * lineups * self.schedule.players

    def games_done(self) -> int:
        """Return how many of the wanted games are stored."""
        return self._count_games("plays")

    def games_without_luck(self) -> int:
        """Return how many stored games the store's critic, if it has one, has yet to measure."""
        if not self.critic:
            return 0
        return self._count_games("critic IS NOT ?", self.critic)

    def _count_games(self, condition: str, *values: Any) -> int:
        """Count the schedule's stored games that meet an SQL condition, given its `?` values."""
        query = f"SELECT COUNT(*) FROM {SEATED_DEALS} WHERE deal < ? AND {condition}"
        tables = self.database.value(query, self.schedule.deals, *values)
        return tables * self.schedule.players

    def deals_stored(self) -> int:
        """Return the number of deals that line-ups have played in the folder, in all its runs."""
        return self.database.value("SELECT COUNT(*) FROM deals")

    def entrants_with_games(self) -> set[int]:
        """Return the numbers of the entrants that have at least one stored game."""
        places = self.database.column(f"SELECT DISTINCT place FROM {SEATED_DEALS}")
        return {entrant for place in places for entrant in self.schedule.lineups[place]}

    def deals_due(self, lineup: int) -> Iterator[int]:
        """Yield, in order, the deals that a line-up has yet to play.

        Args:
            lineup: The line-up's place in the schedule.
        """
        if self.schedule.playing[lineup]:
            yield from self._deals_where(f"NOT {_IS_PLAYED}", lineup)

    def deals_without_luck(self, lineup: int) -> Iterator[int]:
        """Yield, in order, a line-up's stored deals that the store's critic has not measured.

        Args:
            lineup: The line-up's place in the schedule.
        """
        yield from self._deals_where(f"{_IS_PLAYED} AND NOT {_HAS_LUCK}", lineup)

    def _deals_where(self, condition: str, lineup: int) -> Iterator[int]:
        """Yield the schedule's deals that meet an SQL condition for one line-up.

        In the condition, `wanted.deal` is the deal, `?1` the line-up's row and `?2` the critic.
        """
        # Each deal is looked up by its key, since a range of deals holds every line-up's rows.
        query = f"""
            WITH RECURSIVE wanted(deal) AS (
                SELECT ?3 UNION ALL SELECT deal + 1 FROM wanted WHERE deal + 1 < ?4
            )
            SELECT deal FROM wanted WHERE {condition}
        """
        # Every line-up holds a batch of deals at once, so they share the window.
        batch = max(_FEWEST_DEALS_A_QUERY, WINDOW_GAMES // len(self._lineup_rows))
        for start in range(0, self.schedule.deals, batch):
            stop = min(start + batch, self.schedule.deals)
            row = self._lineup_rows[lineup]
            yield from self.database.column(query, row, self.critic, start, stop)

    def first_unfinished(self, deal: int) -> int:
        """Find the first deal that some line-up has yet to play.

        Args:
            deal: The deal at which to start looking.

        Returns:
            That deal's number, or the schedule's number of deals if all are played.
        """
        query = f"SELECT deal, COUNT(*) FROM {SEATED_DEALS} WHERE deal >= ? AND plays GROUP BY deal"
        lineups_done = dict(self.database.rows(query, deal))
        lineups_wanted = self.schedule.playing.sum()
        while deal < self.schedule.deals and lineups_done.get(deal) == lineups_wanted:
            deal += 1
        return deal

    def deals_done_by_lineup(self) -> dict[int, int]:
        """Count the stored deals of each playing line-up that has any, by the line-up's place."""
        query = (
            f"SELECT place, COUNT(*) FROM {SEATED_DEALS} WHERE deal < ? AND plays GROUP BY place"
        )
        return dict(self.database.rows(query, self.schedule.deals))
