"""`expert`: the compiled heuristic, with a switch for each of its ideas."""

import numpy as np

from fivecrowns_env._checks import brief
from fivecrowns_env.agents._core.expert import IDEAS
from fivecrowns_env.agents._core.network import NETWORK
from fivecrowns_env.agents._core.players import EXPERT
from fivecrowns_env.agents.base import CompiledAgent
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules

NO_NETWORKS = np.zeros(0, NETWORK)


class ExpertAgent(CompiledAgent):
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
        super().__init__(EXPERT, sum(int(switch) << bit for bit, switch in enumerate(switches)))

    def _networks(self, rules: Rules) -> np.ndarray:
        return NO_NETWORKS
