"""One table of a vector environment, for `call`, `get_attr` and rendering."""

from collections.abc import Sequence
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
    """It can be looked at as a single environment can, but it moves only with the others."""

    metadata = SeatEnv.metadata

    def __init__(self, tables: SeatTables, row: int, spaces: Sequence[gymnasium.Space]) -> None:
        self._tables, self._row = tables, row
        self.observation_space, self.action_space = spaces
        self.render_mode = tables.options.render_mode
        self.rules = tables.variant(row).rules

    @property
    def game(self) -> Game:
        """A copy of the whole game, hidden cards too: for saving a record, and not for agents."""
        self._tables.check_started()
        return self._tables.game(self._row).clone()

    @property
    def np_random_seed(self) -> int:
        self._tables.check_started()
        return int(self._tables.reset_seeds[self._row])

    @property
    def np_random(self) -> np.random.Generator:
        self._np_random = self._np_random or np.random.default_rng(self.np_random_seed)
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        raise FiveCrownsError("set np_random on the vector environment, or reset it with seeds")

    def view(self) -> View:
        self._tables.check_started()
        return self._tables.game(self._row).view(self._tables.seat(self._row))

    def action_masks(self) -> np.ndarray:
        mask = action_mask(view := self.view())
        mask[DRAW] |= view.over
        return mask

    def render(self) -> Any:
        return modes.render(self.view(), self.render_mode)

    def step(self, action: Any) -> NoReturn:
        raise FiveCrownsError("one table cannot be stepped alone: step the vector environment")

    def reset(self, **_: Any) -> NoReturn:
        raise FiveCrownsError("reset the vector environment, with options={'reset_mask': ...}")
