"""Every kind of network that a model file can hold, by the name of what it reads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fivecrowns_env.agents._core.master import MASTER
from fivecrowns_env.agents._core.network import NETWORK
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.agents.networks.graph_layers import GRAPH_NETWORKS
from fivecrowns_env.agents.networks.graph_policy import GraphAgent
from fivecrowns_env.agents.networks.policy import NetworkAgent


class Kind(NamedTuple):
    weights: np.dtype  # the record that holds them
    agent: Callable[..., Agent]  # given an array of one such record, and perhaps its `Origin`


KINDS = {
    "features-v1": Kind(NETWORK, NetworkAgent),
    "afterstates-v1": Kind(MASTER, AfterstateAgent),
    **{name: Kind(weights, GraphAgent) for name, weights in GRAPH_NETWORKS.items()},
}
