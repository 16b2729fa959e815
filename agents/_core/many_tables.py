"""One compiled agent's move at each of many tables."""

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import Array
from fivecrowns_env.agents._core.players import choose


@compiled
def choose_at_tables(
    players: Array, tables: Array, roster: Array, packed: Array, actions: Array
) -> None:
    """Fill `actions` with a move for each table. `players` and `packed` are arrays of one."""
    for row in range(len(tables)):
        actions[row] = choose(players[0], tables[row], roster, packed[0])
