"""A table's record as bytes. Pickles hold them, so they are read by field name."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fivecrowns_env._core.state import DECLARED, DREW, LOGGED_TURNS, NO_CARD, TABLE, TOOK, record

# What a pickle holds if it names no layout.
FIRST_TABLE_LAYOUT = (
    "seed:i8 round:i2 wild:i1 seat:i1 starter:i1 drawn:i1 went_out:i1 over:b1 playing:i2 "
    "stock_size:i2 discard_size:i2 turns:i4 reshuffles:i4 totals:i8*8 penalties:i4*8 "
    "hand_size:i1*8 known_size:i1*8 last_thrown:i1*8 hands:i1*8*14 known:i1*8*14 refused:i2*8*5 "
    "discard_counts:i1*66 discards:i1*195 stock:i1*195 last_went_out:i1 last_scores:i4*8 "
    "last_hands:i1*8*14 restocked:i1*66 trail_size:i2 trail_drawn:i1*390 trail_seat:i1*390 "
    "trail_card:i1*390"
)
TABLE_LAYOUT = " ".join(
    "*".join([f"{name}:{TABLE[name].base.str[1:]}", *map(str, TABLE[name].shape)])
    for name in TABLE.names or ()
)


@functools.cache
def _record_type(layout: str) -> np.dtype:
    fields = {}
    for field in layout.split():
        name, _, form = field.partition(":")
        kind, *shape = form.split("*")
        fields[name] = kind, tuple(map(int, shape))
    return record(**fields)


def log_turns(table: np.ndarray, history: Sequence[Any], first_offer: int, untold: int = 0) -> None:
    """Fill in the turn log from the round's events, which follow some `untold` turns."""
    turns, offered = [[0, 0, 0, 0]] * min(untold, LOGGED_TURNS), first_offer + 1
    for seat, kind, card in history:
        if kind == "draw":
            turns.append([seat + 1, offered, DREW, 0])
        elif kind == "take":
            turns.append([seat + 1, card.number + 1, TOOK, 0])
        else:
            turns[-1][2] += DECLARED * (kind == "declare")
            turns[-1][3] = offered = card.number + 1
    for index, turn in enumerate(turns[-LOGGED_TURNS:]):
        for name, value in zip(("seat", "offered", "move", "thrown"), turn, strict=True):
            table[f"turn_{name}"][index] = value


def table_from(
    content: bytes, layout: str = TABLE_LAYOUT, history: Sequence[Any] = ()
) -> np.ndarray:
    """A writable table from its bytes. A field that the layout lacks is zero, but for the log."""
    if layout == TABLE_LAYOUT:
        return np.frombuffer(bytearray(content), TABLE)
    stored, table = np.frombuffer(content, _record_type(layout)), np.zeros(1, TABLE)
    for name in set(stored.dtype.names or ()) & set(TABLE.names or ()):
        table[name][tuple(map(slice, stored[name].shape))] = stored[name]
    if "turn_seat:" not in layout:
        # A reshuffle has lost the first offer.
        log_turns(table[0], history, NO_CARD if table["reshuffles"][0] else table["discards"][0, 0])
    return table
