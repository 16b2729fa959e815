import pickle

import numpy as np
from helpers import dealt, play

from fivecrowns_env import _table_bytes
from fivecrowns_env._core.state import TABLE, record


def test_a_table_of_another_layout_is_read_by_field_name():
    old = np.zeros(1, record(wild="i4", gone="i8", totals=("i2", 3), seed="i8"))
    old["wild"], old["totals"], old["seed"] = 7, [5, 6, 8], 99
    table = _table_bytes.table_from(old.tobytes(), "wild:i4 gone:i8 totals:i2*3 seed:i8")[0]
    assert (table["wild"], table["seed"], table["turns"]) == (7, 99, 0)
    assert table["totals"].tolist() == [5, 6, 8, 0, 0, 0, 0, 0]


def test_pickles_open_after_the_table_has_grown(monkeypatch):
    game = play(dealt("4S 8H KD", "5S 9H QD", then="JS"), "take, discard KD")
    stored = pickle.dumps((game, game.view()))
    grown = record(added="i8", **{name: TABLE[name] for name in TABLE.names})
    monkeypatch.setattr(_table_bytes, "TABLE", grown)
    monkeypatch.setattr(_table_bytes, "TABLE_LAYOUT", f"added:i8 {_table_bytes.TABLE_LAYOUT}")
    opened, view = pickle.loads(stored)
    assert (view.hand, view.discards) == (("5S", "9H", "QD"), ("KD",))
    assert opened._table.dtype == grown and opened._table["discard_size"] == 1
