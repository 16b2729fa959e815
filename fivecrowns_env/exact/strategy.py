"""How an agent plays a small game, as tables of probabilities, and the weights that follow."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np

from fivecrowns_env._core.state import DISCARD, DRAW, TAKE
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.exact.tree import PICKS, PublicTree, Turns
from fivecrowns_env.view import View


class Moves(NamedTuple):
    """How the mover plays at some turns.

    Attributes:
        take: `[node, hand]`: the chance of taking the top discard.
        discard: `[node, pick, slot, full hand]`: the chance of each discard. It is None at a final
            turn, where only the points that are left matter.
        final_points: The mean of those points, in an array that broadcasts to
            `[node, pick, full hand]`. It is None at any other turn.
    """

    take: np.ndarray
    discard: np.ndarray | None
    final_points: np.ndarray | None


def discard_shape(turns: Turns) -> tuple[int, ...]:
    """Return the shape `[node, pick, slot, full hand]` for some turns."""
    return (len(turns), PICKS, *turns.hands.slot_kinds.shape)


def full_weights(turns: Turns, moves: Moves, weights: np.ndarray) -> np.ndarray:
    """Carry the mover's `[node, hand]` weights to `[node, pick, full hand]`, by its moves."""
    taking = weights * moves.take
    return turns.pick_up(weights - taking, taking)


def weights_after(child: Turns, discarding: np.ndarray) -> np.ndarray:
    """Carry the weights of the seat that has just moved to the next turns.

    Args:
        child: The next turns.
        discarding: `[parent's node, pick, slot, full hand]`: the weight that throws each card.

    Returns:
        `[node, hand]`: the weights at the next turns.
    """
    assert child.origin is not None
    hands, origin = child.hands, child.origin
    by_discard = np.zeros((len(origin.parent), PICKS, *hands.with_card.shape))  # [..., kind, hand]
    slots = hands.is_first_copy
    by_discard[:, :, hands.slot_kinds[slots], hands.slot_hands[slots]] = discarding[:, :, slots]
    weights = by_discard[origin.nodes, origin.picks, origin.discards]
    return weights * origin.hand_groups[origin.groups]


class Weights(NamedTuple):
    """Both seats' weights at some turns, each of which is a `[node, hand]` array."""

    turns: Turns
    mover: np.ndarray
    waiter: np.ndarray


def weights_from(root: Turns, moves: Mapping[Turns, Moves]) -> Iterator[Weights]:
    """Walk down a tree, with both seats playing by the same tables.

    Args:
        root: The round's first turn.
        moves: The tables. Those of each turns are read only after the turns have been yielded.

    Yields:
        The weights at all the turns, each before its children.
    """
    dealt = root.hands.orders[None]
    waiting = [Weights(root, dealt, dealt)]
    while waiting:
        weights = waiting.pop()
        yield weights
        turns = weights.turns
        discard = moves[turns].discard
        if discard is None:
            continue
        discarding = full_weights(turns, moves[turns], weights.mover)[:, :, None] * discard
        for child in turns.children:
            assert child.origin is not None
            next_mover = weights.waiter[child.origin.nodes]
            waiting.append(Weights(child, next_mover, weights_after(child, discarding)))


class Strategy(NamedTuple):
    """How one agent plays both seats of a small game.

    Attributes:
        tree: The game.
        moves: The tables for all of the tree's turns.
    """

    tree: PublicTree
    moves: dict[Turns, Moves]

    def probabilities(self, view: View) -> np.ndarray:
        """Look up the chance of each action. A final turn's discard leaves the fewest points.

        Args:
            view: The view of the seat to move.

        Returns:
            `[action]`: the chances.

        Raises:
            AgentError: The view is not from a whole game with the tree's rules.
        """
        hands = self.tree.hands
        try:
            turns, node = self.tree.locate(view)
            hand = hands.number_of([card.number for card in view.hand])
        except LookupError as error:
            raise AgentError(f"this position is not in the solved game: {error}") from None
        moves = self.moves[turns]
        chances = np.zeros(view.rules.action_count)
        if view.phase == "draw":
            chances[TAKE] = moves.take[node, hand]
            chances[DRAW] = 1 - chances[TAKE]
            return chances
        actions = DISCARD + hands.cards[hands.slot_kinds[:, hand]]
        if moves.discard is None:
            chances[actions[0]] = 1
        else:
            pick = DRAW if view.history[-1].kind == "draw" else TAKE
            np.add.at(chances, actions, moves.discard[node, pick, :, hand])
        return chances

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return a solver's tables by name, as float32, for a file."""
        arrays = {}
        for number, turns in enumerate(self.tree.all_turns()):
            take, discard, _ = self.moves[turns]
            arrays[f"take.{number}"] = take.astype(np.float32)
            if discard is not None:
                arrays[f"discard.{number}"] = discard.astype(np.float32)
        return arrays

    @classmethod
    def from_arrays(cls, tree: PublicTree, arrays: Mapping[str, np.ndarray]) -> Self:
        """Read the tables that `to_arrays` gave.

        Args:
            tree: The game.
            arrays: The tables by name.

        Returns:
            The strategy.

        Raises:
            FileError: A table is missing, has another shape, or holds no probabilities.
        """
        hands = tree.hands
        moves = {}
        for number, turns in enumerate(tree.all_turns()):
            take = _probabilities_in(arrays, f"take.{number}", (len(turns), len(hands.points)))
            if turns.is_final:
                moves[turns] = Moves(take, None, hands.fewest_points)
            else:
                discard = _probabilities_in(arrays, f"discard.{number}", discard_shape(turns))
                moves[turns] = Moves(take, discard_chances(turns, discard), None)
        return cls(tree, moves)


def discard_chances(turns: Turns, shares: np.ndarray) -> np.ndarray:
    """Turn shares, none of which is below 0, into the chance of each discard.

    Args:
        turns: The turns.
        shares: `[node, pick, slot, full hand]`. A slot that repeats a card is passed over.

    Returns:
        The chances, in that shape. A hand with no shares throws what leaves the fewest points.
    """
    shares = shares * turns.hands.is_first_copy
    totals = shares.sum(axis=2)
    has_no_shares = totals == 0
    shares[:, :, 0] += has_no_shares
    shares /= (totals + has_no_shares)[:, :, None]
    return shares


def _probabilities_in(
    arrays: Mapping[str, np.ndarray], name: str, shape: tuple[int, ...]
) -> np.ndarray:
    """Return a stored table as float64, or raise `FileError` if it is not what it should be."""
    if name not in arrays or arrays[name].shape != shape:
        raise FileError(f"its table {name} is missing, or does not fit its rules")
    table = arrays[name].astype(np.float64)
    if not ((table >= 0) & (table <= 1)).all():
        raise FileError(f"its table {name} holds numbers that are no probabilities")
    return table
