"""What a learner needs of the network that it trains, whoever wrote that network."""

import abc
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from fivecrowns_env.agents.base import Agent


class Trainee(abc.ABC):
    """A network in training, and the way to make an agent and a file of it.

    Args:
        network: A module with the attributes and the `forward` that `--network` asks for.

    Attributes:
        network: That module.
        encoding: The name of the encoding that the network reads.
        state_size: How many numbers the network carries from one move to the next, or 0.
        needs_whole_games: Whether the network may use what changes from one round to the next.
            Trained on single rounds, it would first meet a total or a memory in real play.
    """

    needs_whole_games = True

    def __init__(self, network: Any) -> None:
        self.network: nn.Module = network
        self.encoding: str = network.encoding
        self.state_size: int = getattr(network, "state_size", 0)

    @property
    def saved_part(self) -> nn.Module:
        """The module whose weights a checkpoint holds."""
        return self.network

    @abc.abstractmethod
    def weights(self) -> np.ndarray:
        """Copy the present weights into an array of one record."""

    @abc.abstractmethod
    def agent(self, weights: np.ndarray, temperature: float) -> Agent:
        """Make an agent that reads such an array in place, and plays at this temperature."""

    @abc.abstractmethod
    def write(self, path: Path, temperature: float, training: dict[str, Any]) -> None:
        """Write the agent's file. `training` says how the network was made."""
