"""The network of `master` and of the guided learner, which rates the position after each move."""

from typing import Any

import numpy as np

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import Array, PackedRules, Table
from fivecrowns_env.agents._core.action_values import value_view
from fivecrowns_env.agents._core.choices import CHOICES
from fivecrowns_env.agents._core.drawing import draw_choice, write_logits
from fivecrowns_env.agents._core.master import Master, master_action, master_choices
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.base import check_turn
from fivecrowns_env.agents.move_value import MoveValue
from fivecrowns_env.agents.networks.policy import NetworkAgent
from fivecrowns_env.view import View


@compiled
def _move(master: Master, player: Player, table: Table, rules: PackedRules) -> int:
    return master_action(master, table, rules)


@compiled
def _drawn_move(sampler: Any, player: Player, table: Table, rules: PackedRules) -> int:
    choices = scratch(CHOICES)
    master_choices(sampler.network, table, choices, rules)
    return draw_choice(choices, sampler.temperature, player)


@compiled
def _write_logits(masters: Array, tables: Array, logits: Array, packed: Array) -> None:
    choices = scratch(CHOICES)
    for row in range(len(tables)):
        master_choices(masters[0], tables[row], choices, packed[0])
        write_logits(choices, logits[row])


class AfterstateAgent(NetworkAgent):
    """Chooses among the expert's likely moves, whose logits are their ratings in points."""

    move = _move
    drawn_move = _drawn_move
    write_logits = _write_logits

    def analyse(self, view: View, *, thorough: bool = False) -> list[MoveValue]:
        """The value of every legal action, best first. Nothing is sampled.

        With `thorough`, the network also rates the moves that the expert rules out.
        """
        check_turn(view)
        self.note_call()
        worth, network = np.empty(view.rules.action_count), self.parameters(view.rules)
        played = value_view(network, view._table, bool(thorough), worth, view._packed)
        values = worth.tolist()
        order = sorted(view.legal_actions, key=lambda a: (a != played, -values[a], -a))
        return [MoveValue(action, values[action], 0, 0.0) for action in order]
