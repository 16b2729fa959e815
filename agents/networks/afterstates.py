"""The network of `master` and of the guided learner, which rates the position after each move."""

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import PackedRules, Table
from fivecrowns_env.agents._core.action_values import value_view
from fivecrowns_env.agents._core.master import Master, master_action
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.base import check_turn
from fivecrowns_env.agents.move_value import MoveValue
from fivecrowns_env.agents.networks.policy import NetworkAgent
from fivecrowns_env.view import View


@compiled
def _move(master: Master, player: Player, table: Table, rules: PackedRules) -> int:
    return master_action(master, table, rules)


class AfterstateAgent(NetworkAgent):
    move = _move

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
