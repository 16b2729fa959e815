"""`random`: the weakest yardstick."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.random_play import random_action
from fivecrowns_env._core.state import PackedRules, Table
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.base import check_turn
from fivecrowns_env.agents.compiled import CompiledAgent
from fivecrowns_env.view import View, action_mask

if TYPE_CHECKING:
    from fivecrowns_env.exact.positions import Positions


@compiled
def _move(parameters: Any, player: Player, table: Table, rules: PackedRules) -> int:
    return random_action(table, player.seed, player.moves, rules)


class RandomAgent(CompiledAgent):
    """Plays each legal action with equal chance."""

    built_in_name = "random"
    move = _move

    def probabilities(self, view: View) -> np.ndarray:
        """Return the chance of each action, for the view of the seat to move."""
        check_turn(view)
        mask = action_mask(view)
        return mask / mask.sum()

    def answers(self, positions: "Positions") -> np.ndarray:
        """Return a row with the chance of each action, for each position."""
        return positions.masks / positions.masks.sum(axis=1, keepdims=True)
