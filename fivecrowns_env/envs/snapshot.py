"""Saved tables of a `BatchEnv`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fivecrowns_env._core.state import TABLE
from fivecrowns_env._table_bytes import TABLE_LAYOUT, table_from
from fivecrowns_env._util.checks import brief
from fivecrowns_env.envs._core.batch import STREAM
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, checked_view

Variant = tuple[Rules, int]  # with the number of players


def checked_rows(rows: Any, count: int) -> np.ndarray:
    """Turn a user's choice of rows into an int64 array of row numbers.

    Args:
        rows: A number, a list of them, a slice, a flag for each row, or None for all the rows.
        count: The number of rows to choose from.

    Raises:
        FiveCrownsError: If `rows` has none of those forms, or a row is out of range.
    """
    if rows is None:
        return np.arange(count)
    if isinstance(rows, slice):
        return np.arange(count)[rows]
    given = np.atleast_1d(np.asarray(rows))  # a masked array would hide rows from the check
    if given.dtype == np.bool_:
        if given.shape != (count,):
            raise FiveCrownsError(
                f"flags for rows must have the shape ({count},), not {given.shape}"
            )
        return np.flatnonzero(given)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise FiveCrownsError(f"rows must be a list of row numbers or of flags, not {brief(rows)}")
    outside = (given < 0) | (given >= count)
    if outside.any():
        raise RowError(f"a row must be from 0 to {count - 1}, not {given[outside][0]}")
    return given.astype(np.int64)


class RowError(FiveCrownsError, IndexError):
    """A row is out of range. As an `IndexError`, it also ends a loop over a snapshot."""


class Snapshot:
    """Saved tables of a `BatchEnv`, with their hidden cards and their later deals.

    `BatchEnv.snapshot` makes a snapshot, and `BatchEnv.restore` puts it back. `len(saved)` is the
    number of tables. `saved[rows]` is a snapshot of the chosen tables, and may repeat a table, as
    in `saved[[0, 0, 1]]`. A snapshot can be pickled.
    """

    def __init__(
        self,
        variants: Sequence[Variant],
        tables: np.ndarray,
        kinds: np.ndarray,
        rows: np.ndarray,
        streams: np.ndarray | None = None,
    ) -> None:
        """Wrap some saved tables, without copying them.

        Args:
            variants: The pairs of rules and players that the tables have.
            tables: The `TABLE` records. Snapshots share them, so that selecting copies no table.
            kinds: Each of those tables' place among the variants.
            rows: For each of this snapshot's rows, its place among the tables.
            streams: Each table's `STREAM` of random numbers, if the snapshot has those.
        """
        self._variants = variants
        self._tables = tables
        self._kinds = kinds
        self._rows = rows
        self._streams = streams

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> "Snapshot":
        chosen = self._rows[checked_rows(rows, len(self))]
        return Snapshot(self._variants, self._tables, self._kinds, chosen, self._streams)

    def _kinds_among(self, variants: Sequence[Variant]) -> np.ndarray:
        """Return each row's place among a batch's variants, or -1 where the batch lacks it."""
        places = {variant: place for place, variant in enumerate(variants)}
        place_by_own_kind = np.array([places.get(variant, -1) for variant in self._variants])
        return place_by_own_kind[self._kinds[self._rows]]

    def __repr__(self) -> str:
        (rules, players), *others = self._variants
        what = "mixed rules or sizes" if others else f"{rules.name}, {players} players"
        return f"<Snapshot of {len(self):,} tables of {what}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the tables that the rows use, as bytes that later releases can read."""
        used, rows = np.unique(self._rows, return_inverse=True)
        contents = [self._tables[row : row + 1].tobytes() for row in used.tolist()]
        first, *others = self._variants
        streams = None if self._streams is None else self._streams[used].tolist()
        kinds = self._kinds[used]
        return _unpickled, (*first, contents, TABLE_LAYOUT, rows, others, kinds, streams)


def _joined(tables: Iterable[np.ndarray]) -> np.ndarray:
    """Copy arrays of one `TABLE` record each into one writable array."""
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), TABLE)


def _unpickled(
    rules: Rules,
    players: int,
    contents: list[bytes],
    layout: str,
    rows: np.ndarray,
    others: Sequence[Variant] = (),
    kinds: np.ndarray | None = None,
    streams: list[tuple[int, int]] | None = None,
) -> Snapshot:
    """Rebuild a snapshot from a pickle. Stored pickles name this function and its arguments.

    Args:
        rules: The rules of the first variant.
        players: The number of players of the first variant.
        contents: Each table's bytes.
        layout: The name of the layout that those bytes have.
        rows: For each of the snapshot's rows, its place among the tables.
        others: The further variants, which the oldest pickles lack.
        kinds: Each table's place among the variants, which the oldest pickles lack too.
        streams: Each table's seed of random numbers and how many it has used, if it has those.
    """
    tables = _joined(table_from(content, layout) for content in contents)
    if kinds is None:
        kinds = np.zeros(len(tables), np.int64)
    records = None if streams is None else np.array(streams, STREAM)
    return Snapshot([(rules, players), *others], tables, kinds, rows, records)


def snapshot_of_views(views: Iterable[View]) -> Snapshot:
    """Make a table from each view. It lacks the hidden cards, so resample it before any move.

    Raises:
        FiveCrownsError: If there is no view, the views differ in rules or players, or one is not
            of a seat that is to move.
    """
    views = [views] if isinstance(views, View) else list(map(checked_view, views))
    if not views:
        raise FiveCrownsError("give at least one view")
    rules = views[0].rules
    players = views[0].players
    for index, view in enumerate(views):
        if (view.rules, view.players) != (rules, players):
            raise FiveCrownsError(f"view {index} has other rules or players than the first")
        if view.over or view.player != view.seat:
            raise FiveCrownsError(f"view {index} is not of a seat that is to move")
    tables = _joined(view._table for view in views)
    rows = np.arange(len(views))
    return Snapshot([(rules, players)], tables, np.zeros_like(rows), rows)
