"""Find an equilibrium by discounted counterfactual regret minimisation (DCFR)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.state import DRAW, TAKE
from fivecrowns_env.errors import FileError
from fivecrowns_env.exact.response import Follower
from fivecrowns_env.exact.strategy import (
    Moves,
    Strategy,
    discard_chances,
    discard_shape,
    full_weights,
    weights_from,
)
from fivecrowns_env.exact.tree import PICKS, PublicTree, Turns
from fivecrowns_env.exact.walk import margin_of

_GAIN_POWER = 1.5  # an iteration t keeps t^1.5 / (t^1.5 + 1) of the regrets above zero
_LOSS_SHARE = 0.5  # and this share of those below
_AVERAGE_POWER = 4  # it counts t^4 in the average, so that the poor early ones soon fade


class _Shares(NamedTuple):
    """A number for each move at some turns, in proportion to which the moves are played.

    Attributes:
        pick: `[pick, node, hand]`.
        discard: `[node, pick, slot, full hand]`, or an empty array at a final turn.
    """

    pick: np.ndarray
    discard: np.ndarray

    @classmethod
    def zeros(cls, turns: Turns) -> "_Shares":
        """Make the shares of some turns, all 0."""
        pick = np.zeros((PICKS, len(turns), len(turns.hands.points)), np.float32)
        return cls(pick, np.zeros(0 if turns.is_final else discard_shape(turns), np.float32))

    def moves(self, turns: Turns) -> Moves:
        """Play each move in proportion to its share, with a share below 0 counted as 0."""
        pick = np.maximum(self.pick, 0, dtype=np.float64)
        total = pick[DRAW] + pick[TAKE]
        take = np.divide(pick[TAKE], total, out=np.full_like(total, 0.5), where=total > 0)
        if turns.is_final:
            return Moves(take, None, turns.hands.fewest_points)
        discard = np.maximum(self.discard, 0, dtype=np.float64)
        return Moves(take, discard_chances(turns, discard), None)


class _Learner(Follower):
    """A `Player` that adds up its regrets, and then plays each move in proportion to them."""

    def __init__(
        self, moves: dict[Turns, Moves], regrets: dict[Turns, _Shares], iteration: int
    ) -> None:
        super().__init__(moves)
        self._regrets = regrets
        self._gain_share = np.float32(iteration**_GAIN_POWER / (iteration**_GAIN_POWER + 1))

    def _add(self, regrets: np.ndarray, new_regrets: np.ndarray) -> None:
        """Add to some regrets in place, and then discount them."""
        regrets += new_regrets
        regrets *= np.where(regrets > 0, self._gain_share, np.float32(_LOSS_SHARE))

    def discard(self, turns: Turns, values: np.ndarray) -> np.ndarray:
        """Get the mean value of the present discards, and note how much better each would be."""
        mean = super().discard(turns, values)
        self._add(self._regrets[turns].discard, values - mean[:, :, None])
        return mean

    def pick(self, turns: Turns, draw_values: np.ndarray, take_values: np.ndarray) -> np.ndarray:
        """Do the same for the picks. That finishes these turns, so their moves are renewed."""
        mean = super().pick(turns, draw_values, take_values)
        regrets = self._regrets[turns]
        self._add(regrets.pick[DRAW], draw_values - mean)
        self._add(regrets.pick[TAKE], take_values - mean)
        self.moves[turns] = regrets.moves(turns)
        return mean


class Solver:
    """Improves a strategy for both seats, whose average tends to an equilibrium.

    Args:
        tree: The game.
        threads: The number of threads to work on. The result does not depend on it.

    Attributes:
        iterations: The number of iterations so far.
    """

    def __init__(self, tree: PublicTree, threads: int = 1) -> None:
        self.tree = tree
        self.iterations = 0
        self._threads = threads
        self._regrets = {turns: _Shares.zeros(turns) for turns in tree.all_turns()}
        self._played = {turns: _Shares.zeros(turns) for turns in tree.all_turns()}
        self._moves = _moves_by(self._regrets)

    def iterate(self) -> None:
        """Improve each seat's moves once. If this is interrupted, load a checkpoint to go on."""
        self.iterations += 1
        self.tree.for_each_root(self._iterate_at, self._threads)

    def _iterate_at(self, root: Turns) -> None:
        """Improve both seats in turn, in the game of one first discard, and add to the average."""
        learner = _Learner(self._moves, self._regrets, self.iterations)
        for seat in range(2):
            margin_of(root, seat, learner, self._moves)
        for turns, movers_weights, _ in weights_from(root, self._moves):
            weights = movers_weights * float(self.iterations**_AVERAGE_POWER)
            moves = self._moves[turns]
            picks, discards = self._played[turns]
            picks[DRAW] += weights * (1 - moves.take)
            picks[TAKE] += weights * moves.take
            if moves.discard is not None:
                discards += full_weights(turns, moves, weights)[:, :, None] * moves.discard

    def strategy(self) -> Strategy:
        """Return the average strategy so far."""
        return Strategy(self.tree, _moves_by(self._played))

    def _tables(self) -> dict[str, np.ndarray]:
        """Name the arrays that hold all that the solver has learned."""
        tables = {}
        for number, turns in enumerate(self.tree.all_turns()):
            for name, shares in (("regrets", self._regrets), ("played", self._played)):
                tables[f"{name}.pick.{number}"] = shares[turns].pick
                tables[f"{name}.discard.{number}"] = shares[turns].discard
        return tables

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the solver's own arrays by name, for a checkpoint. They change as it goes on."""
        return self._tables() | {"iterations": np.array([self.iterations])}

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Carry on from the arrays of a checkpoint.

        Args:
            arrays: What `to_arrays` gave.

        Raises:
            FileError: An array is missing, or does not fit this game.
        """
        for name, wanted in self.to_arrays().items():
            is_sound = name in arrays and arrays[name].shape == wanted.shape
            if not is_sound or not np.isfinite(arrays[name]).all():
                raise FileError(f"its table {name} is missing, damaged or for other rules")
        for name, table in self._tables().items():
            table[...] = arrays[name]
        self.iterations = int(arrays["iterations"][0])
        self._moves = _moves_by(self._regrets)


def _moves_by(shares: Mapping[Turns, _Shares]) -> dict[Turns, Moves]:
    """Turn the shares at all the turns into the chances of the moves."""
    return {turns: turns_shares.moves(turns) for turns, turns_shares in shares.items()}
