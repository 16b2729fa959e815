"""How a compiled loop asks any compiled agent for its move."""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import call
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import Array, PackedRules, Table, record

Player: TypeAlias = Any

# One seat's player: its agent's place in the roster, and the state of its random numbers.
PLAYER = record(agent="i8", seed="i8", moves="i8")
# A row of a roster: the addresses of an agent's function and of its parameters.
ROSTER_ROW = record(function="i8", parameters="i8")
NOT_COMPILED = 0  # both addresses of an agent that moves in Python


@compiled
def choose(player: Player, table: Table, roster: Array, rules: PackedRules) -> int:
    """Return the action of the compiled agent that is to move, and count it among its moves.

    Args:
        player: The mover's `PLAYER` record.
        table: The whole table, of which the agent may read only what the mover knows.
        roster: The `ROSTER_ROW` of each agent.
        rules: The table's packed rules.
    """
    agent = roster[player.agent]
    player.moves += 1
    return call(agent.function, (agent.parameters, player, table, rules))


@compiled
def choose_for_view(players: Array, tables: Array, roster: Array, packed: Array) -> int:
    """Call `choose` from Python, which holds the player, table and rules as arrays of one."""
    return choose(players[0], tables[0], roster, packed[0])
