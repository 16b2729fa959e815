"""Policies trained on `raw-v1` or `history-v2`, as batched agents. They need torch."""

import numpy as np

from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.agents.networks.graph_layers import encoding_of
from fivecrowns_env.agents.networks.policy import Origin
from fivecrowns_env.encodings.registry import observe
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, action_mask


class GraphAgent(ManagedAgent):
    """Plays the move that a network rates highest. It reads `network` in place."""

    def __init__(self, network: np.ndarray, origin: Origin | None = None) -> None:
        self.encoding = encoding_of(network)
        try:  # here, so that no other agent waits for torch
            from fivecrowns_env.agents.networks.graph_network import FrozenGraphNetwork
        except ModuleNotFoundError as error:
            if error.name != "torch":
                raise
            raise AgentError(
                f"a {self.encoding} model needs torch to play. Run: pip install torch"
            ) from None
        self.network, self._origin, self._frozen = network, origin, FrozenGraphNetwork(network)

    def check_rules(self, rules: Rules) -> None:
        if self._origin:
            self._origin.check(rules)

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if not self._frozen.holds(self.network):
            self._frozen = type(self._frozen)(self.network)
        return self._frozen.best_actions(observations, masks)

    def act(self, view: View) -> int:
        check_turn(view)
        self.check_rules(view.rules)
        return int(self.act_batch(observe(view, self.encoding)[None], action_mask(view)[None])[0])
