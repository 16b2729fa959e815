"""What compiled loops share when they pause a table for an agent outside them."""

from typing import NamedTuple

import numpy as np

from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents.batched import ROWS, Batched
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.game import why_illegal
from fivecrowns_env.play._core.games import first_illegal, write_masks
from fivecrowns_env.rules import Rules

_FIRST_LENGTH = 256


class ActionLog:
    """Each table's actions so far. A loop pauses a table whose row is full."""

    def __init__(self, tables: int) -> None:
        self._actions = np.zeros((tables, _FIRST_LENGTH), np.uint8)
        self.lengths = np.zeros(tables, np.int64)

    def with_room(self) -> tuple[np.ndarray, np.ndarray]:
        """The arrays for a loop to write to, in which no row is full."""
        if self.lengths.max() == self._actions.shape[1]:
            self._actions = np.hstack([self._actions, np.zeros_like(self._actions)])
        return self._actions, self.lengths

    def of(self, table: int, start: int = 0) -> bytes:
        return self._actions[table, start : self.lengths[table]].tobytes()


class Waiting(NamedTuple):
    """Some tables at which one agent is to move."""

    tables: np.ndarray  # all of them
    rows: np.ndarray  # those that wait
    rules: Rules
    packed: np.ndarray
    kinds: np.ndarray  # each waiting table's place in `packed`

    def question(
        self, agent: Batched, numbers: np.ndarray, players: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The arguments of `act_rows`, for seats with these table numbers and `PLAYER` records."""
        masks = np.empty((len(self.rows), self.rules.action_count), np.int8)
        seats = np.empty(len(self.rows), np.int64)
        write_masks(self.tables, self.rows, masks, seats, self.packed, self.kinds)
        observations = agent.encoding._write_rows(
            self.tables, self.rows, seats, self.packed, self.kinds
        )
        rows = np.zeros(len(self.rows), ROWS)
        rows["table"], rows["new_game"], rows["seed"] = (
            numbers,
            players["moves"] == 0,
            players["seed"],
        )
        return observations, masks, rows

    def first_illegal(self, actions: np.ndarray) -> int:
        """Its place among the waiting tables, or -1."""
        return first_illegal(self.tables, self.rows, actions, self.packed, self.kinds)


def why_refused(table: np.ndarray, action: int, rules: Rules) -> str:
    """As `Game.apply` would put it, for any integer."""
    try:
        return why_illegal(table, checked_action(int(action)), rules.declare == "manual")
    except IllegalAction as error:
        return str(error)
