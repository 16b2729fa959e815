"""The part of a store that picks out a few of one entrant's games."""

import json
from collections.abc import Sequence

import numpy as np

from fivecrowns_env.eval.runs.storage.games import GameQueries


class EntrantQueries(GameQueries):
    """Finds the numbers of one entrant's games in the seated schedule."""

    def _lineups_as_json(self, entrant: int) -> str:
        """List the places of an entrant's line-ups as JSON, which SQL reads with `json_each`."""
        has_entrant = (self._members == entrant).any(axis=1)
        return json.dumps(np.flatnonzero(has_entrant).tolist())

    def _tables_of(self, entrant: int, deals: int, most: int = -1) -> list[tuple[int, int]]:
        """List the deal and line-up of an entrant's stored tables on the first `deals` deals.

        They come in the order of the games. A negative `most` puts no limit on their number.
        """
        query = """
            SELECT deal, place FROM deals JOIN seated USING (lineup)
            WHERE deal < ? AND place IN (SELECT value FROM json_each(?))
            ORDER BY deal, place LIMIT ?
        """
        return self.database.rows(query, deals, self._lineups_as_json(entrant), most)

    def _games_in_order(self, entrant: int, most: int) -> list[int]:
        """List the numbers of an entrant's first `most` stored games, which may share deals."""
        games = [
            self.schedule.game_number(deal, lineup, rotation)
            for deal, lineup in self._tables_of(entrant, min(most, self.schedule.deals), most)
            for rotation in range(self.schedule.players)
        ]
        return games[:most]

    def first_games(self, entrant: int, most: int) -> list[int]:
        """List one game from each of an entrant's first deals, and then more games of those deals.

        Args:
            entrant: The entrant's number.
            most: The most games to list.

        Returns:
            The games' numbers.
        """
        games = self.first_games_of_deals(entrant, most) + self._games_in_order(entrant, most)
        return list(dict.fromkeys(games))[:most]

    def first_games_of_deals(self, entrant: int, most: int) -> list[int]:
        """List one game from each of an entrant's first deals, so that no two share their cards.

        The rivals and the seat vary from deal to deal, and a game without a fault is preferred.
        Where deals are fresh, every game is a deal of its own.

        Args:
            entrant: The entrant's number.
            most: The most games to list.

        Returns:
            The games' numbers, in rising order.
        """
        schedule = self.schedule
        if schedule.fresh:
            return self._games_in_order(entrant, most)
        lineups_by_deal: dict[int, list[int]] = {}
        for deal, lineup in self._tables_of(entrant, min(most, schedule.deals)):
            lineups_by_deal.setdefault(deal, []).append(lineup)
        return [self._game_of_deal(deal, lineups) for deal, lineups in lineups_by_deal.items()]

    def _game_of_deal(self, deal: int, lineups: list[int]) -> int:
        """Choose one of these line-ups' games on a deal: one without a fault, if there is any.

        The search starts at a line-up and a rotation that both move on with the deal's number.
        """
        players = self.schedule.players
        laps, first_place = divmod(deal, len(lineups))
        first_rotation = (laps + first_place) % players
        for lineup in np.roll(lineups, -first_place).tolist():
            fault_flags = self.table(lineup, deal).outcomes["faulted"][0]
            for rotation in np.roll(range(players), -first_rotation).tolist():
                if not fault_flags[rotation]:
                    return self.schedule.game_number(deal, lineup, rotation)
        return self.schedule.game_number(deal, lineups[first_place], first_rotation)

    def first_fault(self, entrant: int, but: Sequence[str]) -> list[int]:
        """Find the first game in which an entrant faulted.

        Args:
            entrant: The entrant's number.
            but: The kinds of fault to pass over.

        Returns:
            A list of that game's number, which is empty if there is no such game.
        """
        query = """
            SELECT deal, place, rotation, seat, kind FROM faults JOIN seated USING (lineup)
            WHERE place IN (SELECT value FROM json_each(?)) ORDER BY deal, place, rotation
        """
        faults_at_its_tables = self.database.rows(query, self._lineups_as_json(entrant))
        for deal, lineup, rotation, seat, kind in faults_at_its_tables:
            if kind in but:
                continue
            if self.seated_at(self.table(lineup, deal))[rotation, seat] == entrant:
                return [self.schedule.game_number(deal, lineup, rotation)]
        return []
