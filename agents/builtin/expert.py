"""`expert`: the compiled heuristic, with a switch for each of its ideas."""

from typing import Any

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import PackedRules, Table, record
from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents._core.expert import IDEAS, expert_action
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.compiled import CompiledAgent
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules

_PARAMETERS = record(ideas="i8")  # a bit for each one that is on


@compiled
def _move(parameters: Any, player: Player, table: Table, rules: PackedRules) -> int:
    return expert_action(table, parameters.ideas, rules)


class ExpertAgent(CompiledAgent):
    built_in_name = "expert"
    move = _move

    def __init__(
        self,
        counting: bool = True,
        lookahead: bool = True,
        risk: bool = True,
        wilds: bool = True,
        defence: bool = True,
        last_turn: bool = True,
    ) -> None:
        switches = (counting, lookahead, risk, wilds, defence, last_turn)
        for name, switch in zip(IDEAS, switches, strict=True):
            if switch not in (True, False):
                raise AgentError(f"{name} must be true or false, not {brief(switch)}")
        super().__init__()
        ideas = sum(int(switch) << bit for bit, switch in enumerate(switches))
        self._parameters = np.array([(ideas,)], _PARAMETERS)

    def parameters(self, rules: Rules) -> np.ndarray:
        return self._parameters
