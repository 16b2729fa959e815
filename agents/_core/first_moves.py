"""Which moves are a seat's first of a round, for `rows.new_round`."""

from fivecrowns_env._core.intrinsics import bit_count
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import NO_CARD, Array


@compiled
def write_first_moves(tables: Array, rows: Array, out: Array) -> None:
    """Write to `out` whether the mover has yet to move in this round, at the tables `rows`."""
    for index, row in enumerate(rows):
        table = tables[row]
        is_first_lap = table.turns < bit_count(table.playing)
        out[index] = is_first_lap and table.drawn == NO_CARD
