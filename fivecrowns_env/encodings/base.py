"""What an encoding is."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from fivecrowns_env._core.intrinsics import call
from fivecrowns_env._core.jit import address_of, compiled
from fivecrowns_env._core.state import RULES, TABLE, Array
from fivecrowns_env.encodings.slots import Slots
from fivecrowns_env.errors import FiveCrownsError

LIMIT = 32.0  # every slot of every float32 encoding lies between 0 and this


@compiled
def _write_one(writer: int, tables: Array, seat: int, out: Array, packed: Array) -> None:
    call(writer, (tables[0], seat, out, packed[0]))


@compiled
def _write_rows(
    writer: int, tables: Array, rows: Array, seats: Array, out: Array, packed: Array, kinds: Array
) -> None:
    for place, row in enumerate(rows):
        call(writer, (tables[row], seats[place], out[place], packed[kinds[place]]))


@dataclass(frozen=True)
class Encoding:
    """A way to write a view as a flat array of numbers, which are called slots.

    `fivecrowns_env.encoding(name)` returns an encoding.

    Attributes:
        name: The encoding's name, such as "features-v1".
        slots: The named parts of an observation, each with its place and its description.
        dtype: The type of an observation's numbers, which is float32 or uint8.
    """

    name: str
    slots: Slots
    # The compiled `writer(table, seat, out, rules)` gets the whole table, and may read only what
    # the seat knows. It sets every slot of `out`, and returns their number.
    writer: Callable[..., int]
    dtype: type[np.float32 | np.uint8] = np.float32

    @property
    def size(self) -> int:
        """The number of slots in one observation."""
        return self.slots.size

    def space(self) -> spaces.Box:
        """Describe one observation as a Gymnasium space.

        Returns:
            A box of shape (size,). Its numbers lie from 0 to 32, or from 0 to 255 for uint8.
        """
        return spaces.Box(0, 255 if self.dtype == np.uint8 else LIMIT, (self.size,), self.dtype)

    def split(self, observations: Any) -> dict[str, Any]:
        """Split an observation, or a batch of them, into its named parts. Nothing is copied.

        Args:
            observations: An array of shape (..., size).

        Returns:
            Each part by its name, as `Slots.split` gives them.

        Raises:
            FiveCrownsError: If the last axis does not have the encoding's size.
        """
        observations = np.asarray(observations)
        if observations.shape[-1:] != (self.size,):
            raise FiveCrownsError(
                f"{self.name} has {self.size} slots, but the array's shape is {observations.shape}"
            )
        return self.slots.split(observations)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_address"}

    @functools.cached_property
    def _address(self) -> int:
        table, rules = np.zeros(1, TABLE)[0], np.zeros(1, RULES)[0]
        return address_of(self.writer, table, 0, np.zeros(self.size, self.dtype), rules)

    def _write(self, table: np.ndarray, seat: int, packed: np.ndarray) -> np.ndarray:
        observation = np.empty(self.size, self.dtype)
        _write_one(self._address, table, seat, observation, packed)
        return observation

    def _write_rows(
        self,
        tables: np.ndarray,
        rows: np.ndarray,
        seats: np.ndarray,
        packed: np.ndarray,
        kinds: np.ndarray | None = None,
    ) -> np.ndarray:
        """An observation for each of the rows, by its seat and under the rules `packed[kind]`."""
        observations = np.empty((len(rows), self.size), self.dtype)
        kinds = np.zeros(len(rows), np.int64) if kinds is None else kinds
        seats = seats.astype(np.int64)
        _write_rows(self._address, tables, rows, seats, observations, packed, kinds)
        return observations
