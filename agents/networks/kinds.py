"""Every architecture that a model file can hold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fivecrowns_env.agents._core.exploiter import EXPLOITER
from fivecrowns_env.agents._core.master import MASTER
from fivecrowns_env.agents._core.network import NETWORK
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.agents.networks.exploiter import ExploiterAgent
from fivecrowns_env.agents.networks.graph_layers import GRAPH_NETWORKS
from fivecrowns_env.agents.networks.graph_policy import GraphAgent
from fivecrowns_env.agents.networks.policy import NetworkAgent


class Architecture(NamedTuple):
    """One of our own networks.

    Attributes:
        encoding: The name of what the network reads.
        weights: The record that holds the network's weights.
        agent: Makes the agent from an array of one such record, and perhaps an `Origin` and a
            temperature.
    """

    encoding: str
    weights: np.dtype
    agent: Callable[..., Agent]


ARCHITECTURES: dict[str, Architecture] = {
    "cards": Architecture("features-v1", NETWORK, NetworkAgent),
    "graph": Architecture("raw-v1", GRAPH_NETWORKS["raw-v1"], GraphAgent),
    "rule-graph": Architecture("history-v2", GRAPH_NETWORKS["history-v2"], GraphAgent),
    "afterstates": Architecture("afterstates-v1", MASTER, AfterstateAgent),
    "exploiter": Architecture("afterstates-v2", EXPLOITER, ExploiterAgent),
}
# Version 1 of the model file named only the encoding, and each encoding had one architecture.
FIRST_ARCHITECTURE_OF = {
    "features-v1": "cards",
    "raw-v1": "graph",
    "history-v2": "rule-graph",
    "afterstates-v1": "afterstates",
}
