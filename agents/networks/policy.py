"""A policy on `features-v1` as an agent. It needs no torch."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import Array, PackedRules, Table, record
from fivecrowns_env.agents._core.choices import CHOICES
from fivecrowns_env.agents._core.drawing import draw_choice, write_logits
from fivecrowns_env.agents._core.network import Network, network_action, network_choices
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.base import check_turn
from fivecrowns_env.agents.compiled import CompiledAgent, CompiledMove
from fivecrowns_env.agents.networks.temperature import probabilities_at
from fivecrowns_env.agents.networks.tensor_file import shipped_name
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

if TYPE_CHECKING:
    from fivecrowns_env.exact.positions import Positions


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


@compiled
def _drawn_move(sampler: Any, player: Player, table: Table, rules: PackedRules) -> int:
    choices = scratch(CHOICES)
    network_choices(sampler.network, table, choices, rules)
    return draw_choice(choices, sampler.temperature, player)


@compiled
def _write_logits(networks: Array, tables: Array, logits: Array, packed: Array) -> None:
    choices = scratch(CHOICES)
    for row in range(len(tables)):
        network_choices(networks[0], tables[row], choices, packed[0])
        write_logits(choices, logits[row])


class NetworkAgent(CompiledAgent):
    """Plays a network in compiled code.

    Args:
        network: An array of one record of weights. At temperature 0 it is read in place.
        origin: The file that the network came from, if any.
        temperature: What the logits are divided by before a move is drawn. 0 plays the best move.
    """

    move = _move
    drawn_move: ClassVar[Callable[..., int]] = _drawn_move  # at a temperature above 0
    write_logits: ClassVar[Callable[..., None]] = _write_logits

    def __init__(self, network: Any, origin: Origin | None = None, temperature: float = 0) -> None:
        super().__init__()
        self.network = network
        self.temperature = temperature
        self._origin = origin

    @functools.cached_property
    def built_in_name(self) -> str | None:
        """`ppo` or `master` if the network is that agent's, whichever file it came from."""
        return shipped_name(self.network)

    def parameters(self, rules: Rules) -> np.ndarray:
        """Return the network's weights, or raise `AgentError` if it cannot play these rules."""
        if self._origin:
            self._origin.check(rules)
        return self.network

    def compiled_move(self, rules: Rules) -> CompiledMove:
        """Return the function that a loop calls for the agent's move, with its parameters."""
        if self.temperature == 0:
            return super().compiled_move(rules)
        self.check_rules(rules)
        return CompiledMove(type(self).drawn_move, self._sampler)

    def probabilities(self, view: View) -> np.ndarray:
        """Return the chance of each action at the agent's temperature, for the seat to move."""
        check_turn(view)
        if self.temperature == 0:
            return np.eye(view.rules.action_count)[self.act(view)]
        return self._probabilities(view.rules, view._table, view._packed)[0]

    def answers(self, positions: "Positions") -> np.ndarray:
        """Return the agent's action in each position, or its probabilities if it samples."""
        if self.temperature == 0:
            return super().answers(positions)
        return self._probabilities(positions.rules, positions.tables, positions.packed)

    @functools.cached_property
    def _sampler(self) -> np.ndarray:
        """The parameters of `drawn_move`: a copy of the weights, and the temperature."""
        sampler = np.zeros(1, record(network=self.network.dtype, temperature="f8"))
        sampler["network"] = self.network
        sampler["temperature"] = self.temperature
        return sampler

    def _probabilities(self, rules: Rules, tables: np.ndarray, packed: np.ndarray) -> np.ndarray:
        """Return the `[table, action]` probabilities of the seats that are to move."""
        self.note_call()
        logits = np.full((len(tables), rules.action_count), -np.inf)
        type(self).write_logits(self.parameters(rules), tables, logits, packed)
        return probabilities_at(logits, self.temperature)
