"""Positions that belong to no game in play, in each of the forms in which agents take them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fivecrowns_env._core.state import DECLARE, DECLARED, DISCARD, DRAW, NO_CARD, TABLE, TAKE, TOOK
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.exact._core.turns import write_positions
from fivecrowns_env.exact.tree import Turns, table_rows
from fivecrowns_env.results import Event, event_of
from fivecrowns_env.rules import Rules, packed_rules
from fivecrowns_env.view import View, action_mask


@dataclass(frozen=True)
class Positions:
    """Some positions, with nothing hidden from the mover in them.

    Attributes:
        rules: The game's rules.
        tables: `[row]`: the engine's tables, as the mover sees them.
        masks: `[row, action]`: the legal actions, as int8.
        histories: `[row]`: objects, each of which is the tuple of the public moves so far. With
            None, a view has the latest moves that its table has logged.
        players: The number of seats.
        round_results: `[row]`: objects, each of which is the tuple of the earlier rounds' results.
            With None, a view has none.
    """

    rules: Rules
    tables: np.ndarray
    masks: np.ndarray
    histories: np.ndarray | None
    players: int = 2
    round_results: np.ndarray | None = None

    @classmethod
    def to_pick(cls, rules: Rules, turns: Turns, nodes: np.ndarray, hands: np.ndarray) -> Self:
        """Make positions in which the mover has yet to pick a card up.

        Args:
            rules: The game's rules.
            turns: The turns that the positions are in.
            nodes: `[row]`: each position's node.
            hands: `[row]`: the mover's hand.

        Returns:
            The positions.
        """
        no_picks = np.zeros_like(nodes)
        no_cards = np.full_like(nodes, NO_CARD)
        cards = turns.hands.hand_cards[hands]
        tables, masks = _written(rules, turns, nodes, no_picks, no_cards, cards)
        return cls(rules, tables, masks, turns.histories[nodes])

    @classmethod
    def to_discard(
        cls,
        rules: Rules,
        turns: Turns,
        nodes: np.ndarray,
        full_hands: np.ndarray,
        picks: np.ndarray,
        picked: np.ndarray,
    ) -> Self:
        """Make positions in which the mover has picked a card up.

        Args:
            rules: The game's rules.
            turns: The turns that the positions are in.
            nodes: `[row]`: each position's node.
            full_hands: `[row]`: the mover's full hand.
            picks: `[row]`: how the mover picked the card up.
            picked: `[row]`: the card's kind.

        Returns:
            The positions.
        """
        cards = turns.hands.full_cards[full_hands]
        tables, masks = _written(rules, turns, nodes, picks, turns.hands.cards[picked], cards)
        return cls(rules, tables, masks, turns.histories_with_picks[nodes, picks])

    @classmethod
    def of_views(cls, views: Sequence[View]) -> Self:
        """Make positions from one or more views, each of which is that of the seat to move."""
        tables = np.frombuffer(bytearray().join(view._table.tobytes() for view in views), TABLE)
        masks = np.array([action_mask(view) for view in views])
        histories = np.fromiter((view.history for view in views), object, len(views))
        return cls(views[0].rules, tables, masks, histories)

    def __len__(self) -> int:
        return len(self.tables)

    def __getitem__(self, rows: slice | np.ndarray) -> "Positions":
        """Return some of the positions, by a slice or by an array of rows."""
        tables = table_rows(self.tables, rows)
        histories = None if self.histories is None else self.histories[rows]
        results = None if self.round_results is None else self.round_results[rows]
        return Positions(self.rules, tables, self.masks[rows], histories, self.players, results)

    @property
    def packed(self) -> np.ndarray:
        """The rules as compiled code reads them."""
        return packed_rules(self.rules, self.players)

    def observations(self, encoding: Encoding) -> np.ndarray:
        """Return the `[row, slot]` observations in an encoding."""
        rows = np.arange(len(self))
        return encoding._write_rows(self.tables, rows, self.tables["seat"], self.packed)

    def view(self, row: int) -> View:
        """Return the mover's view of one position."""
        return next(self[row : row + 1].views())

    def views(self) -> Iterator[View]:
        """Yield the mover's view of each position."""
        packed = self.packed
        content = self.tables.tobytes()
        seats = self.tables["seat"].tolist()
        histories = _logged_histories(self.tables) if self.histories is None else self.histories
        for row, (seat, history) in enumerate(zip(seats, histories, strict=True)):
            start = row * TABLE.itemsize
            table = np.frombuffer(bytearray(content[start : start + TABLE.itemsize]), TABLE)
            results = () if self.round_results is None else self.round_results[row]
            yield View._around(self.rules, self.players, seat, history, results, table, packed)


def _logged_histories(tables: np.ndarray) -> Iterator[tuple[Event, ...]]:
    """Yield the public moves in each table's log of turns, which counts seats and cards from 1."""
    fields = ("turn_seat", "turn_offered", "turn_move", "turn_thrown")
    most_turns = int(tables["turns"].max(initial=0)) + 1
    columns = [tables[field][:, :most_turns].tolist() for field in fields]
    for log in zip(*columns, strict=True):
        events = []
        for seat, offered, move, thrown in zip(*log, strict=True):
            has_declared = move > TOOK
            if move:
                pick_up = TAKE if move in (TOOK, TOOK + DECLARED) else DRAW
                events.append(event_of(seat - 1, pick_up, offered - 1))
            if thrown:
                first_action = DECLARE if has_declared else DISCARD
                events.append(event_of(seat - 1, first_action + thrown - 1, NO_CARD))
        yield tuple(events)


def _written(
    rules: Rules,
    turns: Turns,
    nodes: np.ndarray,
    picks: np.ndarray,
    picked_cards: np.ndarray,
    cards: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Have the engine write the tables and the masks of some positions."""
    tables = np.empty(len(nodes), TABLE)
    masks = np.empty((len(nodes), rules.action_count), np.int8)
    nodes = np.ascontiguousarray(nodes)
    picks = np.ascontiguousarray(picks)
    write_positions(turns.tables, nodes, picks, picked_cards, cards, tables, masks, turns.packed)
    return tables, masks
