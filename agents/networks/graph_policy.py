"""Policies trained on `raw-v1` or `history-v2`, as batched agents. They need torch."""

from typing import Any

import numpy as np

from fivecrowns_env.agents.base import check_turn
from fivecrowns_env.agents.networks.graph_layers import encoding_of
from fivecrowns_env.agents.networks.logit_agent import LogitAgent
from fivecrowns_env.agents.networks.policy import Origin
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View


class GraphAgent(LogitAgent):
    """Plays a graph network.

    Args:
        network: An array of one record of weights, which is read in place.
        origin: The file that the network came from, if any.
        temperature: What the logits are divided by before a move is drawn. 0 plays the best move.
    """

    def __init__(
        self, network: np.ndarray, origin: Origin | None = None, temperature: float = 0
    ) -> None:
        self.encoding = encoding_of(network)
        try:  # here, so that no other agent waits for torch
            from fivecrowns_env.agents.networks.graph_network import FrozenGraphNetwork
        except ModuleNotFoundError as error:
            if error.name != "torch":
                raise
            raise AgentError(
                f"a {self.encoding} model needs torch to play. Run: pip install torch"
            ) from None
        self.network = network
        self.temperature = temperature
        self._origin = origin
        self._frozen = FrozenGraphNetwork(network)

    def check_rules(self, rules: Rules) -> None:
        """Raise `AgentError` if the network's file is for other rules."""
        if self._origin:
            self._origin.check(rules)

    def act(self, view: View) -> int:
        """Return the agent's action for the view of the seat to move."""
        check_turn(view)
        self.check_rules(view.rules)
        return super().act(view)

    def _legal_logits(
        self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        return self._current().logits(observations, masks), states

    def _best_actions(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._current().best_actions(observations, masks)

    def _current(self) -> Any:
        """Return the frozen network, which is made again if the weights have been written to."""
        if not self._frozen.holds(self.network):
            self._frozen = type(self._frozen)(self.network)
        return self._frozen
