"""One table of a vector environment, for `call`, `get_attr` and rendering."""

from typing import Any, NoReturn

import gymnasium
import numpy as np

from fivecrowns_env._core.state import DRAW
from fivecrowns_env.envs.gymnasium.seat import SeatEnv
from fivecrowns_env.envs.gymnasium.seat_tables import SeatTables
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import Game
from fivecrowns_env.render import modes
from fivecrowns_env.view import View, action_mask


class OneTable(gymnasium.Env):
    """A table that can be looked at as a single environment can, but moves only with the others.

    Args:
        tables: All the vector environment's tables.
        row: This table's number.
        observation_space: The space of one table's observations.
        action_space: The space of one table's actions.
    """

    metadata = SeatEnv.metadata

    def __init__(
        self,
        tables: SeatTables,
        row: int,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
    ) -> None:
        self._tables = tables
        self._row = row
        self.observation_space = observation_space
        self.action_space = action_space
        self.render_mode = tables.options.render_mode
        self.rules = tables.variant(row).rules

    @property
    def game(self) -> Game:
        """A copy of the whole game, hidden cards too: for saving a record, and not for agents."""
        self._tables.check_started()
        return self._tables.game(self._row).clone()

    @property
    def np_random_seed(self) -> int:
        """The seed that this table was last reset with."""
        self._tables.check_started()
        return int(self._tables.reset_seeds[self._row])

    @property
    def np_random(self) -> np.random.Generator:
        """A generator for Gymnasium's wrappers. It has no say in the deals, and cannot be set."""
        if self._np_random is None:
            self._np_random = np.random.default_rng(self.np_random_seed)
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        raise FiveCrownsError("set np_random on the vector environment, or reset it with seeds")

    def view(self) -> View:
        """Return what the learner's seat at this table knows."""
        self._tables.check_started()
        return self._tables.game(self._row).view(self._tables.seat(self._row))

    def action_masks(self) -> np.ndarray:
        """Return an int8 flag for each legal action. A finished game allows `draw` alone."""
        view = self.view()
        mask = action_mask(view)
        if view.over:
            mask[DRAW] = 1
        return mask

    def render(self) -> Any:
        """Show the learner's view as `render_mode` says: print it, or return text or pixels."""
        return modes.render(self.view(), self.render_mode)

    def step(self, action: Any) -> NoReturn:
        """Raise `FiveCrownsError`, since only the vector environment can be stepped."""
        raise FiveCrownsError("one table cannot be stepped alone: step the vector environment")

    def reset(self, **_: Any) -> NoReturn:
        """Raise `FiveCrownsError`, since only the vector environment can be reset."""
        raise FiveCrownsError("reset the vector environment, with options={'reset_mask': ...}")
