"""The SQLite file of a run's games. Each change is written whole or not at all."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fivecrowns_env.errors import FileError

DATABASE = "results.sqlite"
VERSION = 2  # which stored a tournament's games under their players, as a league's were
_TABLES = {
    "deals": "deal INTEGER, lineup INTEGER, outcomes BLOB NOT NULL, actions BLOB NOT NULL, "
    "PRIMARY KEY (deal, lineup)",
    "faults": "deal INTEGER, lineup INTEGER, rotation INTEGER, seat INTEGER, entrant INTEGER, "
    "move INTEGER, kind TEXT, cause TEXT, PRIMARY KEY (entrant, deal, lineup, rotation)",
    "luck": "deal INTEGER, lineup INTEGER, critic TEXT NOT NULL, luck BLOB NOT NULL, "
    "PRIMARY KEY (deal, lineup)",
    "lineups": "lineup INTEGER PRIMARY KEY, label BLOB UNIQUE NOT NULL",
    "schedules": "entrants TEXT NOT NULL, lineups TEXT NOT NULL, progress TEXT NOT NULL",
    "standings": "time TEXT NOT NULL, standings TEXT NOT NULL",
    "witnesses": "entrant TEXT PRIMARY KEY, games TEXT NOT NULL",
    "drawn": "names TEXT PRIMARY KEY",
    "key_check": "digest BLOB NOT NULL",
}


class Database:
    """With no folder it is a temporary file, so that memory stays flat all the same."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder and folder / DATABASE
        with self._explaining():
            self._connection = sqlite3.connect(self.path or "", timeout=60, isolation_level=None)
        self.version: int = self.rows("PRAGMA user_version")[0][0]
        if self.version > VERSION:
            raise FileError(
                f"{self.path} has format version {self.version}; this release reads up to version "
                f"{VERSION}. Upgrade fivecrowns-env."
            )

    def complete(self, *, lasting: bool) -> None:
        """Add the tables that the file lacks. A reader's last only as long as its connection."""
        present = {name for (name,) in self.rows("SELECT name FROM sqlite_master")}
        for name in _TABLES.keys() - present:
            self.rows(f"CREATE {'' if lasting else 'TEMP'} TABLE {name} ({_TABLES[name]})")
        if lasting and self.version != VERSION:
            self.rows(f"PRAGMA user_version = {VERSION}")

    def damaged(self, how: object) -> FileError:
        return FileError(
            f"{self.path} is damaged: {how}. Restore it from a backup, or choose another --out."
        )

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise FileError(
                f"cannot use {self.path or 'the temporary folder'}: {error}. If the disk is full, "
                "make room and run the same command to carry on."
            ) from None
        except sqlite3.DatabaseError as error:
            raise self.damaged(error) from None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explaining(), self._connection:
            self._connection.execute("BEGIN")
            yield

    def rows(self, query: str, *values: Any) -> list[Any]:
        with self._explaining():
            return self._connection.execute(query, values).fetchall()

    def documents(self, query: str, *values: Any) -> list[list[Any]]:
        """Rows whose columns are JSON."""
        try:
            return [list(map(json.loads, row)) for row in self.rows(query, *values)]
        except (TypeError, json.JSONDecodeError) as error:
            raise self.damaged(error) from None

    def write(self, statement: str, rows: Iterable[Any]) -> None:
        with self._explaining():
            self._connection.executemany(statement, rows)

    def close(self) -> None:
        self._connection.close()
