"""`random`: the weakest yardstick."""

from typing import Any

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.random_play import random_action
from fivecrowns_env._core.state import PackedRules, Table
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.compiled import CompiledAgent


@compiled
def _move(parameters: Any, player: Player, table: Table, rules: PackedRules) -> int:
    return random_action(table, player.seed, player.moves, rules)


class RandomAgent(CompiledAgent):
    """Plays each legal action with equal chance."""

    built_in_name = "random"
    move = _move
