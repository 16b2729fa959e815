"""`greedy`: the fixed yardstick."""

from typing import Any

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import PackedRules, Table
from fivecrowns_env.agents._core.greedy import greedy_action
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.compiled import CompiledAgent


@compiled
def _move(parameters: Any, player: Player, table: Table, rules: PackedRules) -> int:
    return greedy_action(table, rules)


class GreedyAgent(CompiledAgent):
    """Makes its score as low as it can, now."""

    built_in_name = "greedy"
    move = _move
