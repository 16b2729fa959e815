"""The positions in which an agent loses most to its best response."""

from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.state import DISCARD, DRAW, TAKE
from fivecrowns_env.exact.hands import gather
from fivecrowns_env.exact.positions import Positions
from fivecrowns_env.exact.response import BestResponse, Follower
from fivecrowns_env.exact.strategy import Moves, Strategy, full_weights, weights_from
from fivecrowns_env.exact.tree import Turns
from fivecrowns_env.exact.walk import margin_of, waiting_rival
from fivecrowns_env.view import View

_LEAST_COST = 1e-12  # in points a game; anything less is rounding


class Loss(NamedTuple):
    """A position in which an agent could do better against its best response.

    Attributes:
        view: The position. After a draw, it has one of the cards that the agent may have drawn.
        chance: How often the position arises, in the games in which the agent has that seat.
        points: What the agent gives up each time, if it plays its best from then on.
        better: The best action there.
    """

    view: View
    chance: float
    points: float
    better: int


def worst_positions(strategy: Strategy, count: int = 5, threads: int = 1) -> list[Loss]:
    """Find the positions that cost an agent the most points a game against its best response.

    Args:
        strategy: How the agent plays.
        count: The most positions that are wanted.
        threads: The number of threads to work on.

    Returns:
        The positions, with the costliest first.
    """

    def losses_at(root: Turns) -> list[Loss]:
        responder = _RecordedResponse()
        for seat in range(2):
            margin_of(root, seat, responder, strategy.moves)
        finder = _LossFinder(strategy, responder.moves, root, count)
        for seat in range(2):
            margin_of(root, seat, finder, responder.moves)
        return finder.losses

    by_root = strategy.tree.for_each_root(losses_at, threads)
    losses = [loss for roots_losses in by_root for loss in roots_losses]
    return sorted(losses, key=lambda loss: -loss.chance * loss.points)[:count]


class _RecordedResponse(BestResponse):
    """A best response that writes its moves into `moves`. Of equal discards, it keeps least."""

    def __init__(self) -> None:
        self.moves: dict[Turns, Moves] = {}
        self._discards: dict[Turns, np.ndarray] = {}

    def discard(self, turns: Turns, values: np.ndarray) -> np.ndarray:
        """Note the best discards, and get their values."""
        slots = np.arange(values.shape[2])[:, None]
        self._discards[turns] = values.argmax(axis=2)[:, :, None] == slots
        return super().discard(turns, values)

    def pick(self, turns: Turns, draw_values: np.ndarray, take_values: np.ndarray) -> np.ndarray:
        """Note the better picks, and get their values."""
        take = (take_values > draw_values).astype(np.float64)
        if turns.is_final:
            self.moves[turns] = Moves(take, None, self.final_points(turns))
        else:
            self.moves[turns] = Moves(take, self._discards.pop(turns), None)
        return super().pick(turns, draw_values, take_values)


class _LossFinder(BestResponse):
    """Plays the agent's seat as well as can be, and notes in `losses` what the agent gives up."""

    def __init__(
        self, strategy: Strategy, responders_moves: dict[Turns, Moves], root: Turns, count: int
    ) -> None:
        self.losses: list[Loss] = []
        self._rules = strategy.tree.rules
        self._agent = Follower(strategy.moves)
        self._count = count
        self._own_weights = {at.turns: at.mover for at in weights_from(root, strategy.moves)}
        self._rivals_weights = {at.turns: at.waiter for at in weights_from(root, responders_moves)}

    def _rivals_chance(self, turns: Turns) -> np.ndarray:
        """Return the `[node, pick, full hand]` chance of the cards and the responder's moves."""
        return waiting_rival(turns, self._rivals_weights[turns]).chance

    def _costliest(self, costs: np.ndarray) -> list[tuple[int, ...]]:
        """Return the indices of the few largest costs that are above nothing."""
        places = np.flatnonzero(costs > _LEAST_COST)
        places = places[np.argsort(-costs.ravel()[places])[: self._count]]
        return list(zip(*np.unravel_index(places, costs.shape), strict=True))

    def final_points(self, turns: Turns) -> np.ndarray:
        """Keep the fewest points, and note where the agent keeps more."""
        fewest = super().final_points(turns)
        regrets = self._rivals_chance(turns) * (self._agent.final_points(turns) - fewest)
        self._note_discards(turns, regrets, best_slots=np.zeros(regrets.shape, np.int64))
        return fewest

    def discard(self, turns: Turns, values: np.ndarray) -> np.ndarray:
        """Get the best discards' values, and note where the agent's are lower."""
        best = super().discard(turns, values)
        self._note_discards(turns, best - self._agent.discard(turns, values), values.argmax(axis=2))
        return best

    def _note_discards(self, turns: Turns, regrets: np.ndarray, best_slots: np.ndarray) -> None:
        """Note the costliest of some `[node, pick, full hand]` regrets, with the better discard."""
        hands = turns.hands
        moves = self._agent.moves[turns]
        weights = full_weights(turns, moves, self._own_weights[turns])
        costliest = self._costliest(weights * regrets)
        if not costliest:
            return
        rivals_chance = self._rivals_chance(turns)
        for place in costliest:
            node, pick, full_hand = place
            picked = turns.tops[node]
            if pick == DRAW:
                drawing = self._own_weights[turns][node] * (1 - moves.take[node])
                by_card = gather(drawing[None], hands.without_card[None, :, full_hand])
                picked = by_card.argmax()
            row = np.array([[node], [full_hand], [pick], [picked]])
            view = Positions.to_discard(self._rules, turns, *row).view(0)
            better = DISCARD + hands.cards[hands.slot_kinds[best_slots[place], full_hand]]
            self._note(view, weights[place], rivals_chance[place], regrets[place], better)

    def pick(self, turns: Turns, draw_values: np.ndarray, take_values: np.ndarray) -> np.ndarray:
        """Get the better picks' values, and note where the agent's are lower."""
        best = super().pick(turns, draw_values, take_values)
        regrets = best - self._agent.pick(turns, draw_values, take_values)
        weights = self._own_weights[turns]
        # Taking a card only moves it, so it leaves the chance of the cards as it was.
        after_taking = self._rivals_chance(turns)[:, TAKE]
        rivals_chance = gather(after_taking, turns.hands.with_card[turns.tops])
        for place in self._costliest(weights * regrets):
            node, hand = place
            view = Positions.to_pick(self._rules, turns, np.array([node]), np.array([hand])).view(0)
            better = TAKE if take_values[place] > draw_values[place] else DRAW
            self._note(view, weights[place], rivals_chance[place], regrets[place], better)
        return best

    def _note(
        self, view: View, weight: float, rivals_chance: float, regret: float, better: int
    ) -> None:
        """Add a loss. The regret is a value, so it still holds the rival's chance."""
        chance = float(weight * rivals_chance)
        self.losses.append(Loss(view, chance, float(regret / rivals_chance), int(better)))
