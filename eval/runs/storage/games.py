"""The part of a store that reads games: in bulk for the statistics, or one at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.errors import FileError, IllegalAction
from fivecrowns_env.eval.runs.outcomes import (
    Fault,
    Played,
    faulted,
    figures_type,
    luck_type,
    outcome_type,
)
from fivecrowns_env.eval.runs.storage.schedules import SEATED_DEALS, WINDOW_GAMES, ScheduleStore
from fivecrowns_env.game import Game
from fivecrowns_env.results import SeatFault


class StoredDeal(NamedTuple):
    """One line-up's games on one deal.

    Attributes:
        first_game: The number of the first rotation's game.
        deal: The deal's number.
        seeds: `[rotation]`, each game's seed.
        outcomes: `[rotation]`, each game's figures, of `figures_type`.
        has_luck: Whether the games' luck was measured.
        actions: The games' actions, one game after another.
        faults: The games' faults.
    """

    first_game: int
    deal: int
    seeds: np.ndarray
    outcomes: np.ndarray
    has_luck: bool
    actions: bytes
    faults: list[Fault]


class _Window(NamedTuple):
    """The games of a run of consecutive deals."""

    figures: np.ndarray  # `[deal, lineup, rotation]`, of `figures_type`
    has_luck: np.ndarray  # `[deal, lineup]`


class GameQueries(ScheduleStore):
    """Reads the games of the seated schedule."""

    def _decode(self, blobs: list[bytes], dtype: np.dtype) -> np.ndarray:
        """Turn one stored blob for each table into a `[table, rotation]` array of this type."""
        content = b"".join(blobs)
        shape = len(blobs), self.schedule.players
        if len(content) != shape[0] * shape[1] * dtype.itemsize:
            raise self.database.damaged("some games cannot be read")
        return np.frombuffer(content, dtype).reshape(shape)

    def _decode_outcomes(self, blobs: list[bytes]) -> np.ndarray:
        """Turn one stored blob for each table into `[table, rotation]` outcomes."""
        rounds = len(self.schedule.rules.rounds)
        return self._decode(blobs, outcome_type(self.schedule.players, rounds))

    def games_of(self, lineup: int, deals: list[int]) -> Played | None:
        """Read a line-up's games as they were stored, with the entrants' numbers of that time.

        Args:
            lineup: The line-up's place in the schedule.
            deals: The deals to read.

        Returns:
            The games without their luck, or None if any of the deals is not stored.

        Raises:
            FileError: The database is damaged.
        """
        query = "SELECT outcomes, actions FROM deals WHERE deal = ? AND lineup = ?"
        rows = []
        for deal in deals:
            rows += self.database.rows(query, deal, self._lineup_rows[lineup])
        if len(rows) < len(deals):
            return None
        outcomes = self._decode_outcomes([blob for blob, _ in rows])
        actions = [blob for _, blob in rows]
        return Played(lineup, deals, outcomes, actions, self._faults(lineup, deals, outcomes), {})

    def _faults(self, lineup: int, deals: list[int], outcomes: np.ndarray) -> list[Fault]:
        """Read the details of each fault that a line-up's `[deal, rotation]` outcomes flag."""
        query = (
            "SELECT * FROM faults WHERE entrant = ? AND deal = ? AND lineup = ? AND rotation = ?"
        )
        faults = []
        for index, rotation, seat in np.argwhere(faulted(outcomes)).tolist():
            entrant = int(outcomes["entrant"][index, rotation, seat])
            key = entrant, deals[index], self._lineup_rows[lineup], rotation
            for row in self.database.rows(query, *key):
                fault = Fault(*row)
                faults.append(fault._replace(lineup=lineup, cause=safe_text(fault.cause)))
        return faults

    def table(self, lineup: int, deal: int) -> Played:
        """Read the games of one line-up on one deal, which must be stored.

        Args:
            lineup: The line-up's place in the schedule.
            deal: The deal's number.

        Returns:
            The games, as `games_of` gives them.

        Raises:
            FileError: The games are not stored, or the database is damaged.
        """
        played = self.games_of(lineup, [deal])
        if played is None:
            raise self.database.damaged(f"deal {deal} is missing")
        return played

    def renumbered(self, seated: np.ndarray, lineups: np.ndarray) -> np.ndarray:
        """Turn stored entrants' numbers into the seated schedule's numbers.

        Numbers shift as entrants come and go, but the order of a line-up's members never changes.

        Args:
            seated: `[table, rotation, seat]`, the entrants' numbers when the games were played.
            lineups: `[table]`, each table's line-up.

        Returns:
            `[table, rotation, seat]`, the same entrants' present numbers.
        """
        member = seated.argsort(axis=-1).argsort(axis=-1)
        return self._members[lineups[:, None, None], member]

    def seated_at(self, table: Played) -> np.ndarray:
        """Say who sat where in one line-up's games on one deal.

        Args:
            table: The stored games.

        Returns:
            `[rotation, seat]`, the entrants' numbers in the seated schedule.
        """
        return self.renumbered(table.outcomes["entrant"], np.array([table.lineup]))[0]

    def _window(self, start: int, stop: int) -> _Window:
        """Read the deals from `start` up to `stop`. A game that is not stored counts for nobody."""
        players = self.schedule.players
        shape = stop - start, len(self._lineup_rows), players
        figures = np.zeros(shape, figures_type(players, len(self.schedule.rules.rounds)))
        figures["entrant"] = self._members[:, None]
        has_luck = np.zeros(shape[:2], bool)
        query = f"SELECT deal, place, outcomes, luck FROM {SEATED_DEALS} WHERE deal BETWEEN ? AND ?"
        rows = self.database.rows(query, start, stop - 1)
        if not rows:
            return _Window(figures, has_luck)

        deal_column, lineup_column, outcome_blobs, luck_blobs = zip(*rows, strict=True)
        deals = np.array(deal_column)
        lineups = np.array(lineup_column)
        tables = deals - start, lineups
        outcomes = self._decode_outcomes(list(outcome_blobs))
        for name in outcomes.dtype.names or ():
            figures[name][tables] = outcomes[name]
        seated = self.renumbered(outcomes["entrant"], lineups)
        figures["entrant"][tables] = seated
        figures["counts"][tables] = self.schedule.counts(deals, lineups, seated)

        is_measured = np.array([bool(blob) for blob in luck_blobs])
        measured_tables = deals[is_measured] - start, lineups[is_measured]
        figures["luck"][measured_tables] = self._decode_luck([blob for blob in luck_blobs if blob])
        has_luck[measured_tables] = True
        return _Window(figures, has_luck)

    def _decode_luck(self, blobs: list[bytes]) -> np.ndarray:
        """Turn one stored blob for each table into `[table, rotation]` luck, and check it."""
        luck = self._decode(blobs, luck_type(self.schedule.players))
        if not np.isfinite(luck.view(float)).all():
            raise self.database.damaged("some luck cannot be read")
        return luck

    def _spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Cut the deals from `start` up to `stop` into the starts and stops of windows.

        Each window is read whole, since an open cursor would lock out a run that is still playing.
        """
        games_a_deal = self._members.size
        size = max(1, WINDOW_GAMES // games_a_deal)
        for first in range(start, stop, size):
            yield first, min(first + size, stop)

    def windows(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """Read the games' figures a few deals at a time, cut the same way on every reading.

        Args:
            start: The first deal.
            stop: The deal before which to stop. The default is the end of the schedule.

        Yields:
            `[deal, game]` arrays of `figures_type`. The luck is zero if the store has no critic.

        Raises:
            FileError: The database is damaged.
        """
        if stop is None:
            stop = self.schedule.deals
        for span in self._spans(start, stop):
            figures = self._window(*span).figures
            if self.critic is None:
                figures["luck"] = 0
            yield figures.reshape(len(figures), -1)

    def counted_deals(self) -> Iterator[StoredDeal]:
        """Read every table that counts for anyone, whether or not the run has finished.

        Yields:
            Each line-up's games on each deal, in the order of the games' numbers.

        Raises:
            FileError: The database is damaged.
        """
        stored_deals = self.database.value("SELECT IFNULL(MAX(deal) + 1, 0) FROM deals")
        for start, stop in self._spans(0, min(stored_deals, self.schedule.deals)):
            window = self._window(start, stop)
            counts_for_anyone = window.figures["counts"].any(axis=(2, 3))
            for index, lineup in np.argwhere(counts_for_anyone).tolist():
                deal = start + index
                table = self.table(lineup, deal)
                yield StoredDeal(
                    first_game=self.schedule.game_number(deal, lineup),
                    deal=deal,
                    seeds=self.schedule.seeds(lineup, [deal])[0],
                    outcomes=window.figures[index, lineup],
                    has_luck=bool(window.has_luck[index, lineup]),
                    actions=table.actions[0],
                    faults=table.faults,
                )

    def game(self, number: int, moves: int | None = None) -> Game:
        """Replay a stored game, and give it its players' names and its faults.

        Args:
            number: The game's number in the schedule.
            moves: How many moves to replay. The default is all, and the scores are then checked.

        Returns:
            The game after those moves.

        Raises:
            FileError: The game is not stored, or the database is damaged.
        """
        schedule = self.schedule
        deal, lineup, rotation = schedule.place_of(number)
        table = self.games_of(lineup, [deal])
        if table is None:
            raise FileError(f"{self.folder} holds no game {number}")
        seed = int(schedule.seeds(lineup, [deal])[0, rotation])
        game = Game(schedule.rules, schedule.players, seed)
        try:
            for action in _actions_of(table, rotation)[:moves]:
                game.apply(action)
        except IllegalAction as error:
            raise self.database.damaged(f"in game {number}, {error}") from None
        stored_scores = table.outcomes["scores"][0, rotation]
        if moves is None and not np.array_equal(game.round_scores, stored_scores):
            raise self.database.damaged(f"game {number} does not give its scores")
        seated = self.seated_at(table)[rotation]
        game.names = tuple(schedule.entrants[entrant].name for entrant in seated)
        game.faults = {
            fault.seat: SeatFault(fault.move, fault.kind, fault.cause)
            for fault in table.faults
            if fault.rotation == rotation and fault.move <= len(game.actions)
        }
        return game

    def entrant_number_when_played(self, game: int, seat: int) -> int:
        """Find the number that a seat's entrant had when it played, from which its seed came.

        Args:
            game: A stored game's number.
            seat: The seat in that game.

        Returns:
            The entrant's number in the run that played the game.
        """
        deal, lineup, rotation = self.schedule.place_of(game)
        return int(self.table(lineup, deal).outcomes["entrant"][0, rotation, seat])


def _actions_of(table: Played, rotation: int) -> bytes:
    """Cut one rotation's actions out of those of a line-up's games on one deal."""
    moves_by_rotation = table.outcomes["moves"][0].sum(axis=-1)
    start = moves_by_rotation[:rotation].sum()
    return table.actions[0][start : start + moves_by_rotation[rotation]]
