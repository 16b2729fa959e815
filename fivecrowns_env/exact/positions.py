"""Positions of a small game, in each of the forms in which agents take them."""

import functools
from collections.abc import Iterator

import numpy as np

from fivecrowns_env._core.state import NO_CARD, TABLE
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.exact._core.turns import write_positions
from fivecrowns_env.exact.tree import Turns
from fivecrowns_env.results import Event
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View


class Positions:
    """Some positions at which one seat is to move, with nothing hidden in them.

    Args:
        rules: The game's rules.
        turns: The turns that the positions are in.
        nodes: `[row]`: each position's node.
        hands: `[row]`: the mover's hand, or its full hand if it has picked a card up.
        picks: `[row]`: how it did that, or None if it has yet to.
        picked: `[row]`: the kind that it picked up, or None.

    Attributes:
        tables: `[row]`: the engine's tables, as the mover sees them.
        masks: `[row, action]`: the legal actions, as int8.
        packed: The packed rules.
    """

    def __init__(
        self,
        rules: Rules,
        turns: Turns,
        nodes: np.ndarray,
        hands: np.ndarray,
        picks: np.ndarray | None = None,
        picked: np.ndarray | None = None,
    ) -> None:
        self.rules = rules
        self.packed = turns.packed
        self._turns = turns
        self._nodes = np.ascontiguousarray(nodes)
        self._picks = picks
        self.tables = np.empty(len(nodes), TABLE)
        self.masks = np.empty((len(nodes), rules.action_count), np.int8)
        if picks is None:
            picks = np.zeros_like(self._nodes)
            picked_cards = np.full_like(self._nodes, NO_CARD)
            cards = turns.hands.hand_cards[hands]
        else:
            picks = np.ascontiguousarray(picks)
            picked_cards = turns.hands.cards[picked]
            cards = turns.hands.full_cards[hands]
        write_positions(
            turns.tables,
            self._nodes,
            picks,
            picked_cards,
            cards,
            self.tables,
            self.masks,
            self.packed,
        )

    def __len__(self) -> int:
        return len(self.tables)

    def observations(self, encoding: Encoding) -> np.ndarray:
        """Return the `[row, slot]` observations in an encoding."""
        rows = np.arange(len(self))
        return encoding._write_rows(self.tables, rows, self.tables["seat"], self.packed)

    def view(self, row: int) -> View:
        """Return the mover's view of one position."""
        return self._view(row, self._turns.history(int(self._nodes[row])))

    def views(self) -> Iterator[View]:
        """Yield the mover's view of each position."""
        history_of = functools.cache(self._turns.history)
        for row, node in enumerate(self._nodes.tolist()):
            yield self._view(row, history_of(node))

    def _view(self, row: int, history: tuple[Event, ...]) -> View:
        """Build the view of a row, given the moves before its turn."""
        turns = self._turns
        if self._picks is not None:
            history = (*history, turns.pick_event(self._nodes[row], self._picks[row]))
        table = np.frombuffer(bytearray(self.tables[row : row + 1].tobytes()), TABLE)
        return View._around(self.rules, 2, turns.mover, history, (), table, self.packed)
