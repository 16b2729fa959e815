"""Our own networks, which are saved as model files."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.networks.graph_network import GraphNetwork, RuleGraphNetwork
from fivecrowns_env.agents.networks.kinds import ARCHITECTURES
from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.errors import FileError
from fivecrowns_env.train.checkpoint import CHECKPOINT
from fivecrowns_env.train.network_settings import NetworkSettings
from fivecrowns_env.train.networks.cards import CardNetwork
from fivecrowns_env.train.networks.trainee import Trainee

_CLASSES: dict[str, Any] = {
    "cards": CardNetwork,
    "graph": GraphNetwork,
    "rule-graph": RuleGraphNetwork,
}


class BuiltInTrainee(Trainee):
    """The network that `settings.network` names, with the weights of `start_from` if given."""

    # None of them reads the totals or the rounds to come.
    needs_whole_games = False

    def __init__(self, settings: NetworkSettings) -> None:
        self._settings = settings
        self._network = _CLASSES[settings.network](settings.action_count)
        super().__init__(self._network)
        if settings.start_from is not None:
            self._network.adopt(self._first_weights(settings.start_from))

    @property
    def saved_part(self) -> nn.Module:
        """The layers, under whose names checkpoints store the weights."""
        return self._network.layers

    def weights(self) -> np.ndarray:
        """Copy the present weights into an array of one record."""
        return self._network.export()

    def agent(self, weights: np.ndarray, temperature: float) -> Agent:
        """Make an agent that reads these weights in place."""
        return ARCHITECTURES[self._settings.network].agent(weights, None, temperature)

    def write(self, path: Path, temperature: float, training: dict[str, Any]) -> None:
        """Write the model file."""
        model = self._settings.model(self.weights(), training)
        write_model(path, model._replace(temperature=temperature))

    def _first_weights(self, path: str) -> np.ndarray:
        """Read a model file's weights, or raise `FileError` if they are another network's."""
        if Path(path).name == CHECKPOINT:
            raise FileError(
                f"start_from is a checkpoint, but the network is {self._settings.network}. "
                "For your own network, give --network again. For ours, give a model file."
            )
        first = read_model(path)
        if first.encoding not in ENCODINGS:
            raise FileError(f"{path} was made by another learner than ppo, distill or selfplay")
        if first.encoding != self.encoding:
            raise FileError(
                f"{path} reads {first.encoding}, but this run's encoding is {self.encoding}. "
                "Give the run the same encoding."
            )
        return first.network
