"""Policies trained on `raw-v1`, as batched agents. They need torch."""

import pkgutil

import numpy as np

from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.agents.builtin.model_file import Model, check_preset
from fivecrowns_env.encodings.registry import observe
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, action_mask

# Named as text, because only training may import torch, and no other agent should wait for it.
_NETWORK = "fivecrowns_env.train.learners.ppo.graph_network:FrozenGraphNetwork"


class GraphAgent(ManagedAgent):
    """Plays the move that a network rates highest. It reads `network` in place."""

    encoding = "raw-v1"

    def __init__(self, network: np.ndarray) -> None:
        self.network = network
        self._frozen = pkgutil.resolve_name(_NETWORK)(network)

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if not self._frozen.holds(self.network):
            self._frozen = type(self._frozen)(self.network)
        return self._frozen.best_actions(observations, masks)

    def act(self, view: View) -> int:
        check_turn(view)
        self.check_rules(view.rules)
        return int(self.act_batch(observe(view, self.encoding)[None], action_mask(view)[None])[0])


class GraphFileAgent(GraphAgent):
    def __init__(self, path: PathLike, model: Model) -> None:
        try:
            super().__init__(model.network)
        except ModuleNotFoundError as error:
            if error.name != "torch":
                raise
            raise AgentError(
                f"{path} is a raw-v1 model, which needs torch to play. Run: pip install torch"
            ) from None
        self._path, self._preset = path, model.rules.name

    def check_rules(self, rules: Rules) -> None:
        check_preset(self._path, self._preset, rules)
