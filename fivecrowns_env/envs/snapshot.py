"""Saved tables of a `BatchEnv`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fivecrowns_env._core.state import TABLE
from fivecrowns_env._table_bytes import TABLE_LAYOUT, table_from
from fivecrowns_env._util.checks import brief
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, checked_view

Variant = tuple[Rules, int]  # with the number of players


def checked_rows(rows: Any, count: int) -> np.ndarray:
    """Row numbers from a number, a list of them, a slice, or a flag for each of `count` rows."""
    if rows is None or isinstance(rows, slice):
        return np.arange(count)[rows or slice(None)]
    given = np.atleast_1d(np.asarray(rows))  # a masked array would hide rows from the check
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

    def __init__(
        self, variants: Sequence[Variant], tables: np.ndarray, kinds: np.ndarray, rows: np.ndarray
    ) -> None:
        self._variants, self._kinds = variants, kinds  # each table's place among them
        self._tables, self._rows = tables, rows  # so that selecting copies no table

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> "Snapshot":
        chosen = self._rows[checked_rows(rows, len(self))]
        return Snapshot(self._variants, self._tables, self._kinds, chosen)

    def _kinds_among(self, variants: Sequence[Variant]) -> np.ndarray:
        """Each row's place among a batch's variants, or -1."""
        places = {each: place for place, each in enumerate(variants)}
        return np.array([places.get(each, -1) for each in self._variants])[self._kinds[self._rows]]

    def __repr__(self) -> str:
        (rules, players), *others = self._variants
        what = "mixed rules or sizes" if others else f"{rules.name}, {players} players"
        return f"<Snapshot of {len(self):,} tables of {what}>"

    def __reduce__(self) -> tuple[Any, ...]:
        kept, rows = np.unique(self._rows, return_inverse=True)
        contents = [self._tables[row : row + 1].tobytes() for row in kept.tolist()]
        first, *others = self._variants
        return _unpickled, (*first, contents, TABLE_LAYOUT, rows, others, self._kinds[kept])


def _joined(tables: Iterable[np.ndarray]) -> np.ndarray:
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), TABLE)


def _unpickled(
    rules: Rules,
    players: int,
    contents: list[bytes],
    layout: str,
    rows: np.ndarray,
    others: Sequence[Variant] = (),
    kinds: np.ndarray | None = None,
) -> Snapshot:
    """Pickles from before batches were mixed have only one variant."""
    tables = _joined(table_from(each, layout) for each in contents)
    kinds = np.zeros(len(tables), np.int64) if kinds is None else kinds
    return Snapshot([(rules, players), *others], tables, kinds, rows)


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
    tables, rows = _joined(view._table for view in views), np.arange(len(views))
    return Snapshot([(rules, players)], tables, np.zeros_like(rows), rows)
