"""Write down any agent's strategy, by asking it about every position that it can reach."""

import threading
from collections.abc import Callable, Iterator

import numpy as np

from fivecrowns_env._core.state import DISCARD, DRAW, TAKE
from fivecrowns_env.errors import AgentError
from fivecrowns_env.exact.hands import NONE
from fivecrowns_env.exact.positions import Positions
from fivecrowns_env.exact.strategy import (
    Moves,
    Strategy,
    discard_chances,
    discard_shape,
    weights_from,
)
from fivecrowns_env.exact.tree import PublicTree, Turns

Ask = Callable[[Positions], np.ndarray]  # gives `[row, action]` chances, or `[row]` actions
_ROWS_A_CALL = 4096
_ROUNDING = 1e-4  # by which a network's chances may miss a total of 1


def strategy_of(
    tree: PublicTree,
    ask: Ask,
    threads: int = 1,
    on_progress: Callable[[float], None] | None = None,
) -> Strategy:
    """Find how an agent plays both seats of a small game.

    The agent sees which card it has just picked up, though a best response gains nothing by that.
    So its discards from one full hand are averaged, by how often each card is the new one. It may
    also be asked about a few positions that no game reaches, which then count for nothing.

    Args:
        tree: The game.
        ask: Gives the agent's answers for some positions. Several threads call it at once.
        threads: The number of threads.
        on_progress: Hears the share of the work that is done.

    Returns:
        The strategy.

    Raises:
        AgentError: An answer has the wrong shape, is illegal, or is no set of probabilities.
    """
    interview = _Interview(tree, ask, on_progress)
    try:
        tree.for_each_root(interview.ask_from, threads, on_stop=interview.stopped.set)
    except _Stopped:  # another thread's failure is the cause
        raise interview.failure from None
    return Strategy(tree, interview.moves)


class _Stopped(Exception):
    """Ends one thread's work, because another thread has failed or the caller was interrupted."""


class _Interview:
    """Asks an agent for its moves, and writes them into `moves`."""

    failure: BaseException

    def __init__(
        self, tree: PublicTree, ask: Ask, on_progress: Callable[[float], None] | None
    ) -> None:
        self.moves: dict[Turns, Moves] = {}
        self.stopped = threading.Event()
        self._rules = tree.rules
        self._ask = ask
        self._on_progress = on_progress
        self._nodes = sum(len(turns) for turns in tree.all_turns())
        self._nodes_done = 0.0

    def ask_from(self, root: Turns) -> None:
        """Ask about the game of one first discard, turn by turn."""
        try:
            for turns, weights, _ in weights_from(root, self.moves):
                self.moves[turns] = self._moves_at(turns, weights)
        except _Stopped:
            raise
        except Exception as error:
            self.failure = error
            self.stopped.set()
            raise

    def _moves_at(self, turns: Turns, weights: np.ndarray) -> Moves:
        """Ask for the moves at some turns, given the mover's `[node, hand]` weights."""
        hands = turns.hands
        possible_hands, possible_full_hands = turns.possible_hands()
        weights = weights * possible_hands
        take = self._ask_picks(turns, weights)
        by_pick = np.stack([weights * (1 - take), weights * take], axis=1)
        shares = self._ask_discards(turns, by_pick, possible_full_hands)
        discard = discard_chances(turns, shares)
        if not turns.is_final:
            return Moves(take, discard, None)
        return Moves(take, None, (discard * hands.points[hands.slot_hands]).sum(axis=2))

    def _ask_picks(self, turns: Turns, weights: np.ndarray) -> np.ndarray:
        """Return the `[node, hand]` chance of taking, which is 0 where the weight is."""
        take = np.zeros_like(weights)
        nodes, hands = np.nonzero(weights)
        for rows in self._slices(len(nodes)):
            positions = Positions.to_pick(self._rules, turns, nodes[rows], hands[rows])
            actions = np.broadcast_to([DRAW, TAKE], (len(positions), 2))
            take[nodes[rows], hands[rows]] = self._chances(positions, actions, True)[:, TAKE]
        return take

    def _ask_discards(self, turns: Turns, weights: np.ndarray, possible: np.ndarray) -> np.ndarray:
        """Add up the weight that throws each card.

        Args:
            turns: The turns.
            weights: `[node, pick, hand]`: the mover's weight that makes each pick.
            possible: `[node, pick, full hand]`: what the mover can then hold.

        Returns:
            `[node, pick, slot, full hand]`: the weights.
        """
        hands = turns.hands
        can_get = np.ones((len(turns), 2, len(hands.cards)), bool)  # [node, pick, kind]
        can_get[:, TAKE] = turns.tops[:, None] == np.arange(len(hands.cards))
        has_room = possible[:, :, hands.with_card] & (hands.with_card != NONE)
        is_reached = (weights > 0)[:, :, None] & can_get[..., None] & has_room
        all_rows = np.nonzero(is_reached)  # of [node, pick, kind, hand]
        shares = np.zeros(discard_shape(turns))
        slots = np.arange(len(hands.slot_kinds))
        slot_actions = DISCARD + hands.cards[hands.slot_kinds.T]  # [full hand, slot]
        for rows in self._slices(len(all_rows[0])):
            nodes, picks, kinds, old_hands = (axis[rows] for axis in all_rows)
            full_hands = hands.with_card[kinds, old_hands]
            positions = Positions.to_discard(self._rules, turns, nodes, full_hands, picks, kinds)
            is_first_copy = hands.is_first_copy.T[full_hands]
            chances = self._chances(positions, slot_actions[full_hands], is_first_copy)
            places = (nodes[:, None], picks[:, None], slots, full_hands[:, None])
            flat_places = np.ravel_multi_index(places, shares.shape).ravel()
            throwing = chances * weights[nodes, picks, old_hands][:, None]
            np.add.at(shares.reshape(-1), flat_places, throwing.ravel())
            self._report(len(turns) * len(nodes) / len(all_rows[0]))
        return shares

    def _slices(self, rows: int) -> Iterator[slice]:
        """Cut some rows into calls, and stop between two calls if the work has been stopped."""
        for start in range(0, rows, _ROWS_A_CALL):
            if self.stopped.is_set():
                raise _Stopped
            yield slice(start, start + _ROWS_A_CALL)

    def _report(self, nodes: float) -> None:
        """Say that the work of so many more nodes is done."""
        self._nodes_done += nodes
        if self._on_progress is not None:
            self._on_progress(min(1.0, self._nodes_done / self._nodes))

    def _chances(
        self, positions: Positions, actions: np.ndarray, counts: np.ndarray | bool
    ) -> np.ndarray:
        """Ask the agent, and check its answer.

        Args:
            positions: The positions.
            actions: `[row, choice]`: all the legal actions.
            counts: `[row, choice]`: False for an action that is listed a second time.

        Returns:
            `[row, choice]`: the chances, which add up to 1 in each row.
        """
        answer = np.asarray(self._ask(positions))
        if answer.shape == (len(positions),) and answer.dtype.kind in "iu":
            chances = ((actions == answer[:, None]) & counts).astype(np.float64)
            is_sound = chances.any(axis=1)
        elif answer.shape == positions.masks.shape:
            chances = np.take_along_axis(answer, actions, axis=1).astype(np.float64) * counts
            is_sound = np.abs(chances.sum(axis=1) - 1) < _ROUNDING
            is_sound &= np.abs(np.abs(answer).sum(axis=1) - 1) < _ROUNDING
        else:
            raise AgentError(
                f"the agent must give actions of the shape ({len(positions)},), or probabilities "
                f"of the shape {positions.masks.shape}, not {answer.dtype} of shape {answer.shape}"
            )
        if not is_sound.all():
            row = int(is_sound.argmin())
            raise AgentError(_unsound_answer(positions, row, answer[row]))
        chances = np.maximum(chances, 0)
        return chances / chances.sum(axis=1, keepdims=True)


def _unsound_answer(positions: Positions, row: int, answer: np.ndarray) -> str:
    """Say what is wrong with the agent's answer for one row."""
    view = positions.view(row)
    where = f"when it is to {view.phase} with {' '.join(view.hand)}"
    if answer.ndim == 0:
        return f"the agent chose the illegal action {answer} {where}"
    return (
        f"the agent's probabilities {where} must add up to 1, with none below 0 and none on an "
        "illegal action"
    )
