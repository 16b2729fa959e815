"""A policy on `features-v1` as an agent. It needs no torch."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import PackedRules, Table
from fivecrowns_env.agents._core.network import Network, network_action
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.compiled import CompiledAgent
from fivecrowns_env.agents.networks.tensor_file import shipped_name
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules


class Origin(NamedTuple):
    """A model file. It plays any table size and house rules of its own presets.

    A model of a full game also plays the small games that are cut from it.
    """

    path: str
    presets: tuple[str, ...]

    def check(self, rules: Rules) -> None:
        if rules.name not in self.presets and rules.full_game not in self.presets:
            own = " and ".join(self.presets)
            raise AgentError(f"{self.path} was trained for {own}, not for {rules.name}")


@compiled
def _move(network: Network, player: Player, table: Table, rules: PackedRules) -> int:
    return network_action(network, table, rules)


class NetworkAgent(CompiledAgent):
    """Plays the move that a network rates highest. It reads `network` in place."""

    move = _move

    def __init__(self, network: Any, origin: Origin | None = None) -> None:
        super().__init__()
        self.network, self._origin = network, origin

    @functools.cached_property
    def built_in_name(self) -> str | None:
        """`ppo` or `master` if the network is that agent's, whichever file it came from."""
        return shipped_name(self.network)

    def parameters(self, rules: Rules) -> np.ndarray:
        if self._origin:
            self._origin.check(rules)
        return self.network
