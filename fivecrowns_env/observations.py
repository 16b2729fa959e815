"""Observations: the encodings' names and spaces, and `observe`."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from fivecrowns_env._checks import one_of
from fivecrowns_env._core.features import FEATURES_SIZE, fill_observation
from fivecrowns_env._core.raw import LIMIT, RAW_SIZE
from fivecrowns_env.view import View, checked_view

DEFAULT_ENCODING = "features-v1"


class Encoding(NamedTuple):
    size: int
    features: bool | None  # as `write_observation` takes it

    def space(self) -> spaces.Box:
        return spaces.Box(0, LIMIT, (self.size,), np.float32)

    def write(self, table: np.ndarray, seat: int, packed: np.ndarray) -> np.ndarray:
        observation = np.empty(self.size, np.float32)
        fill_observation(table, seat, observation, self.features, packed)
        return observation


ENCODINGS = {"features-v1": Encoding(FEATURES_SIZE, True), "raw-v1": Encoding(RAW_SIZE, None)}


def encoding_named(name: str) -> Encoding:
    return ENCODINGS[one_of("encoding", name, ENCODINGS)]


def observe(view: View, encoding: str = DEFAULT_ENCODING) -> np.ndarray:
    """The view as a float32 array, exactly as the environments give it."""
    return encoding_named(encoding).write(checked_view(view)._table, view.seat, view._packed)
