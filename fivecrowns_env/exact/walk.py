"""Find what each of one seat's hands is worth, against a strategy in the other seat.

A *value* is a margin times the chance of the cards and of the rival's moves. It leaves out the
seat's own weight, so it says which move is best even where the seat never comes.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from fivecrowns_env._core.state import DRAW, TAKE
from fivecrowns_env.exact.hands import gather
from fivecrowns_env.exact.strategy import Moves, full_weights, weights_after
from fivecrowns_env.exact.tree import PICKS, Turns


class Player(Protocol):
    """Makes the moves of the seat whose values are being found, from the last turn backwards."""

    def final_points(self, turns: Turns) -> np.ndarray:
        """Return the points that the seat is left with at a final turn, as in `Moves`."""

    def discard(self, turns: Turns, values: np.ndarray) -> np.ndarray:
        """Take `[node, pick, slot, full hand]` values, and return what the seat gets of them."""

    def pick(self, turns: Turns, draw_values: np.ndarray, take_values: np.ndarray) -> np.ndarray:
        """Take the `[node, hand]` values of both picks, and return what the seat gets of them."""


class Rival(NamedTuple):
    """What the waiting seat may hold, beside each of the mover's `[node, pick, full hand]`.

    Attributes:
        chance: The chance of the cards and of the waiting seat's moves, over all its hands.
        points: The same sum, with each hand's share multiplied by its points.
    """

    chance: np.ndarray
    points: np.ndarray


def waiting_rival(turns: Turns, weights: np.ndarray) -> Rival:
    """Sum up the hands of the seat that waits at some turns, from its `[node, hand]` weights."""
    hands = turns.hands
    weighted = np.stack([weights, weights * hands.points], axis=1)  # [node, sum, hand]
    sums = np.empty((len(turns) * PICKS, 2, len(hands.full_cards)))
    for pile, rows in turns.rows_by_pile:
        flat = weighted[rows // PICKS].reshape(2 * len(rows), -1)
        sums[rows] = (flat @ hands.chances(pile).T).reshape(len(rows), 2, -1)
    by_node = sums.reshape(len(turns), PICKS, 2, -1)
    return Rival(chance=by_node[:, :, 0], points=by_node[:, :, 1])


def margin_of(root: Turns, seat: int, player: Player, rivals_moves: Mapping[Turns, Moves]) -> float:
    """Walk the game of one first discard.

    Args:
        root: The round's first turn.
        seat: The player's seat.
        player: Makes that seat's moves.
        rivals_moves: How the other seat plays.

    Returns:
        That game's share of the seat's mean margin.
    """
    dealt = root.hands.orders
    values = _Walk(seat, player, rivals_moves).values(root, dealt[None])
    return float(values[0] @ dealt)


class _Walk(NamedTuple):
    """One seat's walk through the tree. Its fields are the arguments of `margin_of`."""

    seat: int
    player: Player
    rivals_moves: Mapping[Turns, Moves]

    def values(self, turns: Turns, rivals_weights: np.ndarray) -> np.ndarray:
        """Return the seat's `[node, hand]` values, given the rival's `[node, hand]` weights."""
        if turns.mover == self.seat:
            return self._values_when_moving(turns, rivals_weights)
        return self._values_when_waiting(turns, rivals_weights)

    def _values_when_moving(self, turns: Turns, rivals_weights: np.ndarray) -> np.ndarray:
        """Let the player choose a discard for each full hand, and then a pick for each hand."""
        hands = turns.hands
        rival = waiting_rival(turns, rivals_weights)
        if turns.is_final:
            full_values = rival.points - rival.chance * self.player.final_points(turns)
        else:
            discard_values = self._discard_values(turns, rivals_weights, rival)
            full_values = self.player.discard(turns, discard_values)
        draw_values = full_values[:, DRAW] @ hands.drawing.T
        take_values = gather(full_values[:, TAKE], hands.with_card[turns.tops])
        return self.player.pick(turns, draw_values, take_values)

    def _discard_values(self, turns: Turns, rivals_weights: np.ndarray, rival: Rival) -> np.ndarray:
        """Return the `[node, pick, slot, full hand]` values of the seat's discards."""
        hands = turns.hands
        points_left = hands.points[hands.slot_hands]
        margins = rival.points[:, :, None] - rival.chance[:, :, None] * points_left
        values = margins * turns.ends[hands.slot_hands]
        for child in turns.children:
            origin = child.origin
            assert origin is not None
            later = self.values(child, rivals_weights[origin.nodes])
            later = _by_discard(child, later * origin.hand_groups[origin.groups])
            values += later[:, :, hands.slot_kinds, hands.slot_hands]
        return values

    def _values_when_waiting(self, turns: Turns, rivals_weights: np.ndarray) -> np.ndarray:
        """Add up the seat's values over all that the rival may do in this turn."""
        hands = turns.hands
        moves = self.rivals_moves[turns]
        holding = full_weights(turns, moves, rivals_weights)
        if moves.discard is None:
            return _values_of_endings(turns, holding, holding * moves.final_points)
        discarding = holding[:, :, None] * moves.discard
        ending = discarding * turns.ends[hands.slot_hands]
        ending_points = ending * hands.points[hands.slot_hands]
        values = _values_of_endings(turns, ending.sum(axis=2), ending_points.sum(axis=2))
        for child in turns.children:
            later = self.values(child, weights_after(child, discarding))
            values += _by_discard(child, later).sum(axis=(1, 2))
        return values


def _by_discard(child: Turns, values: np.ndarray) -> np.ndarray:
    """Add up a child's `[node, hand]` values into its parent's `[node, pick, kind, hand]`."""
    return (child.adding_up @ values).reshape(-1, PICKS, *child.hands.with_card.shape)


def _values_of_endings(turns: Turns, weights: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Work out what the waiting seat gets from the rounds that end with the mover's turn.

    Args:
        turns: The turns.
        weights: `[node, pick, full hand]`: the mover's weight that ends the round.
        points: The same, multiplied by the points that the mover is left with.

    Returns:
        `[node, hand]`: the waiting seat's values.
    """
    hands = turns.hands
    weighted = np.stack([weights, points], axis=2).reshape(len(turns) * PICKS, 2, -1)
    sums = np.empty((len(weighted), 2, len(hands.points)))
    for pile, rows in turns.rows_by_pile:
        flat = weighted[rows].reshape(2 * len(rows), -1)
        sums[rows] = (flat @ hands.chances(pile)).reshape(len(rows), 2, -1)
    sums = sums.reshape(len(turns), PICKS, 2, -1).sum(axis=1)
    chance, movers_points = sums[:, 0], sums[:, 1]
    return movers_points - chance * hands.points
