"""Trained policies as agents. They need no torch."""

import functools
from pathlib import Path

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import PackedRules, Table
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents._core.network import Network, network_action
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.builtin.model_file import Model, check_preset, read_model
from fivecrowns_env.agents.compiled import CompiledAgent
from fivecrowns_env.rules import Rules

WEIGHTS = Path(__file__).parent.parent / "weights"


@compiled
def _move(network: Network, player: Player, table: Table, rules: PackedRules) -> int:
    return network_action(network, table, rules)


class NetworkAgent(CompiledAgent):
    """Plays the move that a network rates highest."""

    move = _move

    def __init__(self, network: np.ndarray) -> None:
        super().__init__()
        self.network = network

    def parameters(self, rules: Rules) -> np.ndarray:
        return self.network


class FromFile(CompiledAgent):
    """A network from a model file. It plays any table size and house rules of its own preset."""

    def __init__(self, path: PathLike, model: Model) -> None:
        super().__init__()
        self.network, self._path, self._preset = model.network, path, model.rules.name

    def parameters(self, rules: Rules) -> np.ndarray:
        check_preset(self._path, self._preset, rules)
        return self.network


class PolicyAgent(FromFile):
    move = _move


@functools.cache
def shipped_network(name: str) -> np.ndarray:
    return read_model(WEIGHTS / f"{name}.safetensors").network


def pretrained_network(rules: Rules) -> np.ndarray:
    return shipped_network(rules.name)


class PretrainedAgent(CompiledAgent):
    """`ppo`: the shipped policy for whichever preset is being played."""

    move = _move

    def parameters(self, rules: Rules) -> np.ndarray:
        return pretrained_network(rules)
