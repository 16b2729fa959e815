"""`master`: the shipped afterstate network for whichever preset is being played."""

import numpy as np

from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.agents.networks.model_file import shipped_network
from fivecrowns_env.rules import Rules


def master_network(rules: Rules) -> np.ndarray:
    return shipped_network(f"master-{rules.full_game}")


class MasterAgent(AfterstateAgent):
    built_in_name = "master"
    version = 2
    weights = ("master-{preset}",)

    def __init__(self) -> None:
        super().__init__(None)

    def parameters(self, rules: Rules) -> np.ndarray:
        return master_network(rules)
