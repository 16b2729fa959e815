"""Results on disk, in SQLite: a row for each deal of each line-up, written whole or not at all."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.settings import TournamentSettings
from fivecrowns_env.eval.storage.outcomes import Fault, Played, luck_type, outcome_type, with_luck
from fivecrowns_env.game import Game

DATABASE = "results.sqlite"
VERSION = 1
_WINDOW_GAMES = 10_000
_SCHEMA = f"""
BEGIN;
CREATE TABLE deals (
    deal INTEGER, lineup INTEGER, outcomes BLOB NOT NULL, actions BLOB NOT NULL,
    PRIMARY KEY (deal, lineup)
);
CREATE TABLE faults (
    deal INTEGER, lineup INTEGER, rotation INTEGER, seat INTEGER,
    entrant INTEGER, move INTEGER, kind TEXT, cause TEXT,
    PRIMARY KEY (entrant, deal, lineup, rotation)
);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# Beside format version 1, which does without it: luck can always be measured again.
_LUCK_SCHEMA = """
CREATE TABLE IF NOT EXISTS luck (
    deal INTEGER, lineup INTEGER, critic TEXT NOT NULL, luck BLOB NOT NULL,
    PRIMARY KEY (deal, lineup)
)
"""
_IS_PLAYED = "EXISTS (SELECT 1 FROM deals WHERE deal = wanted.deal AND lineup = ?)"
_HAS_LUCK = "EXISTS (SELECT 1 FROM luck WHERE deal = wanted.deal AND lineup = ? AND critic = ?)"


class Store:
    """Games are numbered from 0: by deal, then line-up, then rotation.

    With no folder, the results go to a temporary file, so that memory stays flat all the same.
    """

    def __init__(self, settings: TournamentSettings, folder: Path | None) -> None:
        self.settings, self.lineups = settings, settings.lineups()
        self.critic: str | None = None
        self._dealing = settings.dealing()
        self._path = folder / DATABASE if folder else None
        self._type = outcome_type(settings.players, len(settings.rules.rounds))
        with self._explaining():
            self._database = sqlite3.connect(self._path or "", timeout=60)
            version = self._database.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                self._database.executescript(_SCHEMA)
            elif version != VERSION:
                raise FileError(
                    f"{self._path} has format version {version}; this release reads {VERSION}"
                )

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise FileError(
                f"cannot use {self._path or 'the temporary folder'}: {error}. If the disk is full, "
                "make room and run the same command to carry on."
            ) from None
        except sqlite3.DatabaseError as error:
            raise FileError(f"{self._path} is damaged: {error}") from None

    def _rows(self, query: str, *values: int | str | None) -> list[tuple]:
        with self._explaining():
            return self._database.execute(query, values).fetchall()

    def close(self) -> None:
        self._database.close()

    def keep_luck_of(self, critic: str) -> None:
        """From now on, luck is this critic's. Any other's counts as missing, and is replaced."""
        self._rows(_LUCK_SCHEMA)
        self.critic = critic

    def add(self, played: Played) -> None:
        faulty = {fault.deal for fault in played.faults}
        rows = (
            (
                deal,
                played.lineup,
                outcomes.tobytes(),
                actions if self._path or deal in faulty else b"",
            )
            for deal, outcomes, actions in zip(
                played.deals, played.outcomes, played.actions, strict=True
            )
        )
        with self._explaining(), self._database:
            self._database.executemany("INSERT INTO deals VALUES (?, ?, ?, ?)", rows)
            self._database.executemany("INSERT INTO faults VALUES (?,?,?,?,?,?,?,?)", played.faults)
            self._insert_luck(played)

    def add_luck(self, played: Played) -> None:
        with self._explaining(), self._database:
            self._insert_luck(played)

    def _insert_luck(self, played: Played) -> None:
        if played.luck is not None:
            rows = (
                (deal, played.lineup, self.critic, luck.tobytes())
                for deal, luck in zip(played.deals, played.luck, strict=True)
            )
            self._database.executemany("INSERT OR REPLACE INTO luck VALUES (?, ?, ?, ?)", rows)

    def games_done(self) -> int:
        rows = self._rows("SELECT COUNT(*) FROM deals WHERE deal < ?", self.settings.deals)
        return rows[0][0] * self.settings.players

    def games_without_luck(self) -> int:
        if self.critic is None:
            return 0
        query = """
            SELECT COUNT(*) FROM deals LEFT JOIN luck USING (deal, lineup)
            WHERE deal < ? AND critic IS NOT ?
        """
        return self._rows(query, self.settings.deals, self.critic)[0][0] * self.settings.players

    def deals_due(self, lineup: int) -> Iterator[int]:
        return self._deals_where(f"NOT {_IS_PLAYED}", lineup)

    def deals_without_luck(self, lineup: int) -> Iterator[int]:
        return self._deals_where(f"{_IS_PLAYED} AND NOT {_HAS_LUCK}", lineup, lineup, self.critic)

    def _deals_where(self, condition: str, *values: int | str | None) -> Iterator[int]:
        # Each deal is looked up by its key, since a range of deals holds every line-up's rows.
        query = f"""
            WITH RECURSIVE wanted(deal) AS (
                SELECT ? UNION ALL SELECT deal + 1 FROM wanted WHERE deal + 1 < ?
            )
            SELECT deal FROM wanted WHERE {condition}
        """
        size = max(16, _WINDOW_GAMES // len(self.lineups))  # all line-ups hold a window at once
        for start in range(0, self.settings.deals, size):
            stop = min(start + size, self.settings.deals)
            yield from (deal for (deal,) in self._rows(query, start, stop, *values))

    def games_of(self, lineup: int, deals: list[int]) -> Played:
        """The outcomes and actions of deals that are stored."""
        query = "SELECT outcomes, actions FROM deals WHERE deal = ? AND lineup = ?"
        blobs, actions = zip(*(self._rows(query, deal, lineup)[0] for deal in deals), strict=True)
        outcomes = self._decode(b"".join(blobs), len(deals) * self.settings.players)
        return Played(lineup, deals, outcomes.reshape(len(deals), -1), list(actions), [], {})

    def windows(self) -> Iterator[np.ndarray]:
        """All outcomes as `[deal, game]` arrays, cut the same way on every reading."""
        games = len(self.lineups) * self.settings.players
        size = max(1, _WINDOW_GAMES // games)
        for start in range(0, self.settings.deals, size):
            stop = min(start + size, self.settings.deals)
            count = (stop - start) * games
            outcomes = self._decode(self._joined("outcomes", "deals", start, stop), count)
            yield with_luck(outcomes, self._luck(start, stop, count)).reshape(stop - start, games)

    def _joined(self, column: str, table: str, start: int, stop: int) -> bytes:
        query = f"SELECT {column} FROM {table} WHERE deal >= ? AND deal < ? ORDER BY deal, lineup"
        return b"".join(blob for (blob,) in self._rows(query, start, stop))

    def _luck(self, start: int, stop: int, games: int) -> np.ndarray | None:
        if self.critic is None:
            return None
        content, kind = self._joined("luck", "luck", start, stop), luck_type(self.settings.players)
        if len(content) != games * kind.itemsize or not np.isfinite(np.frombuffer(content)).all():
            raise FileError(f"{self._path} is damaged: some luck cannot be read. Try --no-luck.")
        return np.frombuffer(content, kind)

    def _decode(self, content: bytes, games: int) -> np.ndarray:
        if len(content) == games * self._type.itemsize:
            outcomes = np.frombuffer(content, self._type)
            entrants = outcomes["entrant"]
            if entrants.min() >= 0 and entrants.max() <= self.lineups[-1][-1]:
                return outcomes
        raise FileError(f"{self._path} is damaged: some outcomes cannot be read")

    def first_faults(self, entrant: int, limit: int) -> list[Fault]:
        query = (
            "SELECT * FROM faults WHERE entrant = ? AND deal < ? ORDER BY deal, lineup, rotation"
        )
        rows = self._rows(f"{query} LIMIT ?", entrant, self.settings.deals, limit)
        return [Fault(*row) for row in rows]

    def game_number(self, fault: Fault) -> int:
        return self._dealing.game_number(fault.deal, fault.lineup, fault.rotation)

    def replay(self, number: int, moves: int | None = None) -> tuple[Game, list[str]]:
        """A game and its seats' names: whole and checked, or up to a number of moves."""
        settings = self.settings
        table, rotation = divmod(number, settings.players)
        deal, lineup = divmod(table, len(self.lineups))
        query = "SELECT outcomes, actions FROM deals WHERE deal = ? AND lineup = ?"
        if not (rows := self._rows(query, deal, lineup)):
            raise FileError(f"{self._path} holds no game {number}")
        outcomes = self._decode(rows[0][0], settings.players)
        start, outcome = outcomes["moves"][:rotation].sum(), outcomes[rotation]
        seed = int(self._dealing.seeds(lineup, [deal])[0, rotation])
        game = Game(settings.rules, settings.players, seed)
        for action in rows[0][1][start : start + outcome["moves"].sum()][:moves]:
            game.apply(action)
        if moves is None and not np.array_equal(game.round_scores, outcome["scores"]):
            raise FileError(f"{self._path} is damaged: game {number} does not give its scores")
        names = settings.names()
        return game, [names[entrant] for entrant in outcome["entrant"]]
