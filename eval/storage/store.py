"""Results on disk, in SQLite: a row for each deal of each line-up, written whole or not at all."""

import contextlib
import math
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.settings import MAX_AGENTS, TournamentSettings
from fivecrowns_env.eval.storage.outcomes import Fault, Played, luck_type, outcome_type, with_luck
from fivecrowns_env.game import Game, NamedGame
from fivecrowns_env.records import SeatFault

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


class StoredDeal(NamedTuple):
    """One line-up's games on one deal. The arrays have a row for each rotation."""

    first_game: int  # its number
    deal: int
    lineup: int
    seeds: np.ndarray
    outcomes: np.ndarray
    actions: bytes  # of the games, one after another
    faults: list[Fault]
    luck: np.ndarray | None


class Store:
    """Games are numbered from 0: by deal, then line-up, then rotation.

    With no folder, the results go to a temporary file, so that memory stays flat all the same.
    """

    def __init__(self, settings: TournamentSettings, folder: Path | None) -> None:
        self._take(settings)
        self.critic: str | None = None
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

    def _take(self, settings: TournamentSettings) -> None:
        self.settings, self.lineups = settings, settings.lineups()
        self._dealing, self._entrants = settings.dealing(), len(settings.specs())

    # A league overrides these three, since its line-ups and entrants move between runs.
    def _stored_as(self, lineup: int) -> int:
        return lineup

    def _current(self, table: str) -> str:
        """A table's rows for today's line-ups, each with the line-up's number as `place`."""
        return f"(SELECT *, lineup AS place FROM {table})"

    def _renumbered(self, outcomes: np.ndarray, lineups: Sequence[int]) -> np.ndarray:
        """`[deal, lineup, rotation]` outcomes, with today's numbers for their entrants."""
        return outcomes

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
        lineup, faulty = self._stored_as(played.lineup), {fault.deal for fault in played.faults}
        faults = [fault._replace(lineup=lineup) for fault in played.faults]
        rows = (
            (
                deal,
                lineup,
                outcomes.tobytes(),
                actions if self._path or deal in faulty else b"",
            )
            for deal, outcomes, actions in zip(
                played.deals, played.outcomes, played.actions, strict=True
            )
        )
        with self._explaining(), self._database:
            self._database.executemany("INSERT INTO deals VALUES (?, ?, ?, ?)", rows)
            self._database.executemany("INSERT INTO faults VALUES (?,?,?,?,?,?,?,?)", faults)
            self._insert_luck(played)

    def add_luck(self, played: Played) -> None:
        with self._explaining(), self._database:
            self._insert_luck(played)

    def _insert_luck(self, played: Played) -> None:
        if played.luck is not None:
            rows = (
                (deal, self._stored_as(played.lineup), self.critic, luck.tobytes())
                for deal, luck in zip(played.deals, played.luck, strict=True)
            )
            self._database.executemany("INSERT OR REPLACE INTO luck VALUES (?, ?, ?, ?)", rows)

    def games_stored(self) -> int:
        return self._rows("SELECT COUNT(*) FROM deals")[0][0] * self.settings.players

    def games_wanted(self) -> int:
        return self.settings.deals * len(self.lineups) * self.settings.players

    def games_done(self) -> int:
        query = f"SELECT COUNT(*) FROM {self._current('deals')} WHERE deal < ?"
        return self._rows(query, self.settings.deals)[0][0] * self.settings.players

    def games_without_luck(self) -> int:
        if self.critic is None:
            return 0
        query = f"""
            SELECT COUNT(*) FROM {self._current("deals")} LEFT JOIN luck USING (deal, lineup)
            WHERE deal < ? AND critic IS NOT ?
        """
        return self._rows(query, self.settings.deals, self.critic)[0][0] * self.settings.players

    def deals_due(self, lineup: int) -> Iterator[int]:
        return self._deals_where(f"NOT {_IS_PLAYED}", self._stored_as(lineup))

    def deals_without_luck(self, lineup: int) -> Iterator[int]:
        stored = self._stored_as(lineup)
        return self._deals_where(f"{_IS_PLAYED} AND NOT {_HAS_LUCK}", stored, stored, self.critic)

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
        rows = [row for deal in deals for row in self._rows(query, deal, self._stored_as(lineup))]
        if len(rows) < len(deals):
            raise KeyError(deals)
        outcomes = self._decode(b"".join(row[0] for row in rows), len(deals), [lineup])
        return Played(lineup, deals, outcomes, [row[1] for row in rows], [], {})

    def stored_deals(self) -> Iterator[StoredDeal]:
        """All that is stored, in the order of the games, whether or not the run has finished."""
        has_luck = self._rows("SELECT 1 FROM sqlite_master WHERE name = 'luck'")
        for deal, lineup in self._stored_keys():
            played, key = self.games_of(lineup, [deal]), (deal, self._stored_as(lineup))
            outcomes, where = played.outcomes[0], "WHERE deal = ? AND lineup = ?"
            luck = has_luck and self._rows(f"SELECT luck FROM luck {where}", *key)
            yield StoredDeal(
                self._dealing.game_number(deal, lineup, 0),
                deal,
                lineup,
                self._dealing.seeds(lineup, [deal])[0],
                outcomes,
                played.actions[0],
                self._faults_of(deal, lineup, outcomes),
                self._decode_luck(luck[0][0], len(outcomes)) if luck else None,
            )

    def _stored_keys(self) -> Iterator[tuple[int, int]]:
        """A window at a time, since an open cursor would lock out a run that is still playing."""
        query = f"""
            SELECT deal, place FROM {self._current("deals")} WHERE deal >= ? AND deal < ?
            ORDER BY deal, place
        """
        deals = self._rows("SELECT IFNULL(MAX(deal) + 1, 0) FROM deals")[0][0]
        size = max(1, _WINDOW_GAMES // len(self.lineups))
        for start in range(0, deals, size):
            yield from self._rows(query, start, start + size)

    def _faults_of(self, deal: int, lineup: int, outcomes: np.ndarray) -> list[Fault]:
        if not outcomes["faulted"].any():
            return []
        # Naming every entrant lets the table's key find the rows.
        query = f"""
            SELECT * FROM faults WHERE entrant IN ({",".join(map(str, range(MAX_AGENTS)))})
            AND deal = ? AND lineup = ? ORDER BY rotation, move
        """
        faults = [Fault(*row) for row in self._rows(query, deal, self._stored_as(lineup))]
        return [
            each._replace(lineup=lineup, entrant=int(outcomes["entrant"][each.rotation, each.seat]))
            for each in faults
        ]

    def windows(self) -> Iterator[np.ndarray]:
        """All outcomes as `[deal, game]` arrays, cut the same way on every reading."""
        games = len(self.lineups) * self.settings.players
        size = max(1, _WINDOW_GAMES // games)
        for start in range(0, self.settings.deals, size):
            stop = min(start + size, self.settings.deals)
            content = self._joined("outcomes", "deals", start, stop)
            outcomes, luck = self._decode(content, stop - start, range(len(self.lineups))), None
            if self.critic is not None:
                content = self._joined("luck", "luck", start, stop)
                luck = self._decode_luck(content, outcomes.size).reshape(outcomes.shape)
            yield with_luck(outcomes, luck)

    def _joined(self, column: str, table: str, start: int, stop: int) -> bytes:
        query = f"""
            SELECT {column} FROM {self._current(table)} WHERE deal >= ? AND deal < ?
            ORDER BY deal, place
        """
        return b"".join(blob for (blob,) in self._rows(query, start, stop))

    def _decode_luck(self, content: bytes, games: int) -> np.ndarray:
        kind = luck_type(self.settings.players)
        if len(content) != games * kind.itemsize or not np.isfinite(np.frombuffer(content)).all():
            raise FileError(f"{self._path} is damaged: some luck cannot be read. Try --no-luck.")
        return np.frombuffer(content, kind)

    def _decode(self, content: bytes, deals: int, lineups: Sequence[int]) -> np.ndarray:
        """`[deal, game]` outcomes."""
        shape = deals, len(lineups), self.settings.players
        if len(content) == math.prod(shape) * self._type.itemsize:
            outcomes = self._renumbered(np.frombuffer(content, self._type).reshape(shape), lineups)
            entrants = outcomes["entrant"]
            if entrants.min() >= 0 and entrants.max() < self._entrants:
                return outcomes.reshape(deals, -1)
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
        try:
            played = self.games_of(lineup, [deal])
        except KeyError:
            raise FileError(f"{self._path} holds no game {number}") from None
        outcomes = played.outcomes[0]
        start, outcome = outcomes["moves"][:rotation].sum(), outcomes[rotation]
        seed = int(self._dealing.seeds(lineup, [deal])[0, rotation])
        game = Game(settings.rules, settings.players, seed)
        for action in played.actions[0][start : start + outcome["moves"].sum()][:moves]:
            game.apply(action)
        if moves is None and not np.array_equal(game.round_scores, outcome["scores"]):
            raise FileError(f"{self._path} is damaged: game {number} does not give its scores")
        names = settings.names()
        return game, [names[entrant] for entrant in outcome["entrant"]]

    def named_game(self, number: int, moves: int | None = None) -> NamedGame:
        """What `replay` gives, with the faults up to that move."""
        game, names = self.replay(number, moves)
        table, rotation = divmod(number, self.settings.players)
        deal, lineup = divmod(table, len(self.lineups))
        faults = self._faults_of(deal, lineup, self.games_of(lineup, [deal]).outcomes[0])
        own = (f for f in faults if f.rotation == rotation and f.move <= len(game.actions))
        return NamedGame(game, names, {f.seat: SeatFault(f.move, f.kind, f.cause) for f in own})
