"""Saved tables of a `BatchEnv`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fivecrowns_env._core.state import TABLE
from fivecrowns_env._table_bytes import TABLE_LAYOUT, table_from
from fivecrowns_env._util.checks import brief
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, checked_view


def checked_rows(rows: Any, count: int) -> np.ndarray:
    """Row numbers from a number, a list of them, a slice, or a flag for each of `count` rows."""
    if rows is None or isinstance(rows, slice):
        return np.arange(count)[rows or slice(None)]
    given = np.atleast_1d(rows)
    if given.dtype == np.bool_:
        if given.shape != (count,):
            raise FiveCrownsError(
                f"flags for rows must have the shape ({count},), not {given.shape}"
            )
        return np.flatnonzero(given)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise FiveCrownsError(f"rows must be a list of row numbers or of flags, not {brief(rows)}")
    if (outside := (given < 0) | (given >= count)).any():
        raise RowError(f"a row must be from 0 to {count - 1}, not {given[outside][0]}")
    return given.astype(np.int64)


class RowError(FiveCrownsError, IndexError):
    """As an `IndexError`, it also ends a loop over a snapshot."""


class Snapshot:
    """Whole tables, with their hidden cards and later deals. `saved[rows]` selects and repeats."""

    def __init__(self, rules: Rules, players: int, tables: np.ndarray, rows: np.ndarray) -> None:
        self._rules, self._players = rules, players
        self._tables, self._rows = tables, rows  # so that selecting copies no table

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> "Snapshot":
        chosen = self._rows[checked_rows(rows, len(self))]
        return Snapshot(self._rules, self._players, self._tables, chosen)

    def __repr__(self) -> str:
        return f"<Snapshot of {len(self):,} tables of {self._rules.name}, {self._players} players>"

    def __reduce__(self) -> tuple[Any, ...]:
        kept, rows = np.unique(self._rows, return_inverse=True)
        contents = [self._tables[row : row + 1].tobytes() for row in kept.tolist()]
        return _unpickled, (self._rules, self._players, contents, TABLE_LAYOUT, rows)


def _joined(tables: Iterable[np.ndarray]) -> np.ndarray:
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), TABLE)


def _unpickled(
    rules: Rules, players: int, contents: list[bytes], layout: str, rows: np.ndarray
) -> Snapshot:
    return Snapshot(rules, players, _joined(table_from(each, layout) for each in contents), rows)


def snapshot_of_views(views: Iterable[View]) -> Snapshot:
    """Tables that lack their hidden cards, and so must be resampled before any move."""
    views = [views] if isinstance(views, View) else list(map(checked_view, views))
    if not views:
        raise FiveCrownsError("give at least one view")
    rules, players = views[0].rules, views[0].players
    for index, view in enumerate(views):
        if (view.rules, view.players) != (rules, players):
            raise FiveCrownsError(f"view {index} has other rules or players than the first")
        if view.over or view.player != view.seat:
            raise FiveCrownsError(f"view {index} is not of a seat that is to move")
    return Snapshot(rules, players, _joined(view._table for view in views), np.arange(len(views)))
