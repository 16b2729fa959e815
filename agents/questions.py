"""Positions that an agent is asked about outside any game."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fivecrowns_env._core.state import TABLE
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.results import Event
from fivecrowns_env.rules import Rules, packed_rules
from fivecrowns_env.view import View, action_mask

if TYPE_CHECKING:
    from fivecrowns_env.exact.positions import Positions

_PLAYERS = 2


@dataclass(frozen=True)
class Questions:
    """Positions in the first round at two seats, which can be sliced, and sent to a bot's process.

    Attributes:
        rules: The game's rules.
        tables: `[row]`: the engine's tables, as the mover sees them.
        masks: `[row, action]`: the legal actions, as int8.
        histories: The public moves that lead to the positions, which many rows may share.
        history_numbers: `[row]`: each position's place in `histories`.
    """

    rules: Rules
    tables: np.ndarray
    masks: np.ndarray
    histories: Sequence[tuple[Event, ...]]
    history_numbers: np.ndarray

    @classmethod
    def of_positions(cls, positions: "Positions") -> "Questions":
        """Ask about positions of a small game's tree."""
        keys = positions._nodes
        if positions._picks is not None:
            keys = 2 * keys + positions._picks
        _, first_rows, numbers = np.unique(keys, return_index=True, return_inverse=True)
        histories = [positions.view(row).history for row in first_rows]
        return cls(positions.rules, positions.tables, positions.masks, histories, numbers)

    @classmethod
    def of_views(cls, views: Sequence[View]) -> "Questions":
        """Ask about one or more views, each of the seat to move."""
        content = bytearray().join(view._table.tobytes() for view in views)
        masks = np.array([action_mask(view) for view in views])
        histories = [view.history for view in views]
        tables = np.frombuffer(content, TABLE)
        return cls(views[0].rules, tables, masks, histories, np.arange(len(views)))

    def __len__(self) -> int:
        return len(self.tables)

    def __getitem__(self, rows: slice | np.ndarray) -> "Questions":
        """Return some of the questions."""
        return replace(
            self,
            tables=self._table_bytes()[rows].reshape(-1).view(TABLE),
            masks=self.masks[rows],
            history_numbers=self.history_numbers[rows],
        )

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the tables as plain bytes, which is much quicker than as records."""
        rest = (self.masks, self.histories, self.history_numbers)
        return _unpickled, (self.rules, self._table_bytes(), *rest)

    @property
    def packed(self) -> np.ndarray:
        """The rules, as compiled code reads them."""
        return packed_rules(self.rules, _PLAYERS)

    def observations(self, encoding: Encoding) -> np.ndarray:
        """Return the `[row, slot]` observations in an encoding."""
        rows = np.arange(len(self))
        return encoding._write_rows(self.tables, rows, self.tables["seat"], self.packed)

    def views(self) -> Iterator[View]:
        """Yield the mover's view of each position."""
        packed = self.packed
        seats = self.tables["seat"].tolist()
        numbers = self.history_numbers.tolist()
        for content, seat, number in zip(self._table_bytes(), seats, numbers, strict=True):
            table = np.frombuffer(bytearray(content), TABLE)
            history = self.histories[number]
            yield View._around(self.rules, _PLAYERS, seat, history, (), table, packed)

    def _table_bytes(self) -> np.ndarray:
        """Return the tables' memory as `[row, byte]`, which copies whole, with its padding."""
        return self.tables.view(np.uint8).reshape(len(self), TABLE.itemsize)


def _unpickled(
    rules: Rules,
    table_bytes: np.ndarray,
    masks: np.ndarray,
    histories: Sequence[tuple[Event, ...]],
    history_numbers: np.ndarray,
) -> Questions:
    """Rebuild pickled questions."""
    return Questions(rules, table_bytes.reshape(-1).view(TABLE), masks, histories, history_numbers)
