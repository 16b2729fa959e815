"""What any set of a hand's plain cards costs, by tables. Adding them up would slow the search.

A set is a mask of 14 bits. Each half of it has a table of 128 entries, stored as 8 rows of 16.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.jit import inlined
from fivecrowns_env._core.simd import higher, load, lower, store, where
from fivecrowns_env._core.state import Array, record

SubsetPoints: TypeAlias = Any

_HALF, _LANE_BITS, _ROWS = 7, 4, 8
_LANES_WITH_BIT = 0xAAAA, 0xCCCC, 0xF0F0, 0xFF00
_TABLE = ("i2", (2 * _ROWS, 1 << _LANE_BITS))
SUBSET_POINTS = record(total=_TABLE, dearest=_TABLE, second=_TABLE)


@inlined
def _put_row(tables: SubsetPoints, row: int, source: int, points: Any) -> None:
    """The sets of the row `source`, each with one more card."""
    dearest = load(tables.dearest, source)
    store(tables.total, row, load(tables.total, source) + points)
    store(tables.second, row, higher(load(tables.second, source), lower(dearest, points)))
    store(tables.dearest, row, higher(dearest, points))


@inlined
def tabulate(tables: SubsetPoints, points: Array) -> None:
    for half in range(2):
        first = half * _ROWS
        store(tables.total, first, 0)
        store(tables.dearest, first, 0)
        store(tables.second, first, 0)
        nothing = load(tables.total, first)
        for bit in range(_LANE_BITS):
            card = where(_LANES_WITH_BIT[bit], nothing + points[half * _HALF + bit], 0)
            _put_row(tables, first, first, card)
        for bit in range(_HALF - _LANE_BITS):
            card = nothing + points[half * _HALF + _LANE_BITS + bit]
            for row in range(first, first + (1 << bit)):
                _put_row(tables, row + (1 << bit), row, card)


@inlined
def _halves(table: Array, cards: int) -> tuple[int, int]:
    return table.flat[cards & (1 << _HALF) - 1], table.flat[1 << _HALF | cards >> _HALF]


@inlined
def total_points(tables: SubsetPoints, cards: int) -> int:
    low, high = _halves(tables.total, cards)
    return low + high


@inlined
def dearest_points(tables: SubsetPoints, cards: int) -> int:
    low, high = _halves(tables.dearest, cards)
    return max(low, high)


@inlined
def second_dearest_points(tables: SubsetPoints, cards: int) -> int:
    (low, high), (low_second, high_second) = (
        _halves(tables.dearest, cards),
        _halves(tables.second, cards),
    )
    return max(min(low, high), low_second, high_second)
