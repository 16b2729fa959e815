"""The players that are fast enough to sit inside a compiled loop."""

from typing import Any, TypeAlias

from fivecrowns_env._core.batch import random_action
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import Array, PackedRules, Table, record
from fivecrowns_env.agents._core.expert import expert_action
from fivecrowns_env.agents._core.greedy import greedy_action
from fivecrowns_env.agents._core.network import network_action

Player: TypeAlias = Any

RANDOM, GREEDY, EXPERT, POLICY = range(4)

# `setting` is the expert's ideas as bits, or the policy's place among the networks.
PLAYER = record(kind="i8", setting="i8", seed="i8", moves="i8")


@compiled
def choose(player: Player, table: Table, networks: Array | None, rules: PackedRules) -> int:
    """The player's move. With None for `networks`, only random and greedy are compiled."""
    if player.kind == RANDOM:
        player.moves += 1
        return random_action(table, player.seed, player.moves, rules)
    if networks is not None:
        if player.kind == EXPERT:
            return expert_action(table, player.setting, rules)
        if player.kind == POLICY:
            return network_action(networks[player.setting], table, rules)
    return greedy_action(table, rules)


@compiled
def choose_for_view(players: Array, tables: Array, networks: Array | None, packed: Array) -> int:
    """`choose` for Python."""
    return choose(players[0], tables[0], networks, packed[0])
