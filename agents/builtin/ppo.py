"""`ppo`: the shipped policy for whichever preset is being played."""

import numpy as np

from fivecrowns_env.agents.networks.model_file import shipped_network
from fivecrowns_env.agents.networks.policy import NetworkAgent
from fivecrowns_env.rules import Rules


class PretrainedAgent(NetworkAgent):
    built_in_name = "ppo"
    weights = ("{preset}",)

    def __init__(self) -> None:
        super().__init__(None)

    def parameters(self, rules: Rules) -> np.ndarray:
        return shipped_network(rules.full_game)
