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
    "files_beside": "entrant TEXT PRIMARY KEY, files TEXT NOT NULL",
    "uses": "entrant TEXT PRIMARY KEY, names TEXT NOT NULL",
    "tracebacks": "deal INTEGER, lineup INTEGER, rotation INTEGER, seat INTEGER, "
    "text TEXT NOT NULL, PRIMARY KEY (deal, lineup, rotation, seat)",
    "drawn": "names TEXT PRIMARY KEY",
    "key_check": "digest BLOB NOT NULL",
}


class Database:
    """A connection to a run's SQLite file. Its methods report every failure as a `FileError`.

    Args:
        folder: The run's folder. With None the file is temporary, so memory still stays flat.

    Attributes:
        path: The file, or None if it is temporary.
        version: The format version that the file had when it was opened. A new file has 0.

    Raises:
        FileError: The file cannot be opened, or is from a later release.
    """

    def __init__(self, folder: Path | None) -> None:
        self.path = None if folder is None else folder / DATABASE
        with self._explaining_errors():
            self._connection = sqlite3.connect(self.path or "", timeout=60, isolation_level=None)
        self.version: int = self.value("PRAGMA user_version")
        if self.version > VERSION:
            raise FileError(
                f"{self.path} has format version {self.version}; this release reads up to version "
                f"{VERSION}. Upgrade fivecrowns-env."
            )

    def add_missing_tables(self, *, lasting: bool) -> None:
        """Create the tables that the file lacks.

        Args:
            lasting: Whether to write them to the file, which then has the present version.
                Otherwise they last only as long as the connection, as a reader needs.
        """
        present = self.column("SELECT name FROM sqlite_master")
        create = "CREATE TABLE" if lasting else "CREATE TEMP TABLE"
        for name, columns in _TABLES.items():
            if name not in present:
                self.rows(f"{create} {name} ({columns})")
        if lasting and self.version != VERSION:
            self.rows(f"PRAGMA user_version = {VERSION}")

    def damaged(self, how: object) -> FileError:
        """Make the error for a file whose content is wrong.

        Args:
            how: What is wrong, as text or an exception.

        Returns:
            The error, for the caller to raise.
        """
        return FileError(
            f"{self.path} is damaged: {how}. Restore it from a backup, or choose another --out."
        )

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Turn SQLite's errors inside the block into a `FileError` that says what to do."""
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
        """Write all the changes made inside the block, or none of them if it raises."""
        with self._explaining_errors(), self._connection:
            self._connection.execute("BEGIN")
            yield

    def rows(self, query: str, *values: Any) -> list[Any]:
        """Run one SQL statement.

        Args:
            query: The statement.
            *values: A value for each `?` in the statement.

        Returns:
            A tuple for each row of the result.
        """
        with self._explaining_errors():
            return self._connection.execute(query, values).fetchall()

    def column(self, query: str, *values: Any) -> list[Any]:
        """Run a query that selects one column.

        Args:
            query: The query.
            *values: A value for each `?` in the query.

        Returns:
            The column's value in each row.
        """
        return [value for (value,) in self.rows(query, *values)]

    def value(self, query: str, *values: Any) -> Any:
        """Run a query that gives a single value, such as a count.

        Args:
            query: The query.
            *values: A value for each `?` in the query.

        Returns:
            That value.
        """
        return self.column(query, *values)[0]

    def documents(self, query: str, *values: Any) -> list[list[Any]]:
        """Run a query whose columns all hold JSON.

        Args:
            query: The query.
            *values: A value for each `?` in the query.

        Returns:
            For each row, a list of its parsed columns.

        Raises:
            FileError: A column is not JSON.
        """
        try:
            return [[json.loads(text) for text in row] for row in self.rows(query, *values)]
        except (TypeError, json.JSONDecodeError) as error:
            raise self.damaged(error) from None

    def write(self, statement: str, rows: Iterable[Any]) -> None:
        """Run one SQL statement many times.

        Args:
            statement: The statement.
            rows: For each time, the values for the statement's `?`s.
        """
        with self._explaining_errors():
            self._connection.executemany(statement, rows)

    def close(self) -> None:
        """Close the connection, which deletes a temporary file."""
        self._connection.close()
