"""The best response to a strategy, and the true margin between two strategies."""

from typing import NamedTuple

import numpy as np

from fivecrowns_env.exact.strategy import Moves, Strategy
from fivecrowns_env.exact.tree import Turns
from fivecrowns_env.exact.walk import margin_of


class BestResponse:
    """A `Player` that always makes its best move."""

    def final_points(self, turns: Turns) -> np.ndarray:
        """Keep the fewest points, since nothing else matters at a final turn."""
        return turns.hands.fewest_points

    def discard(self, turns: Turns, values: np.ndarray) -> np.ndarray:
        """Get the value of the best discard."""
        return values.max(axis=2)

    def pick(self, turns: Turns, draw_values: np.ndarray, take_values: np.ndarray) -> np.ndarray:
        """Get the value of the better pick."""
        return np.maximum(draw_values, take_values)


class Follower:
    """A `Player` that plays by given tables, which it keeps as `moves`."""

    def __init__(self, moves: dict[Turns, Moves]) -> None:
        self.moves = moves

    def final_points(self, turns: Turns) -> np.ndarray:
        """Keep the points that the tables give."""
        points = self.moves[turns].final_points
        assert points is not None
        return points

    def discard(self, turns: Turns, values: np.ndarray) -> np.ndarray:
        """Get the mean value of the tables' discards."""
        return (values * self.moves[turns].discard).sum(axis=2)

    def pick(self, turns: Turns, draw_values: np.ndarray, take_values: np.ndarray) -> np.ndarray:
        """Get the mean value of the tables' picks."""
        return draw_values + self.moves[turns].take * (take_values - draw_values)


class Exploitation(NamedTuple):
    """What a best response wins from an agent.

    Attributes:
        margins: The best response's mean margin in seat 0, and in seat 1, in points.
    """

    margins: tuple[float, float]

    @property
    def exploitability(self) -> float:
        """The mean of the two margins, which is half of NashConv, and 0 at an equilibrium."""
        return sum(self.margins) / 2


def best_response(strategy: Strategy, threads: int = 1) -> Exploitation:
    """Work out the most that any player can win from a strategy.

    Args:
        strategy: How the agent plays.
        threads: The number of threads to work on.

    Returns:
        A best response's margin in each seat.
    """

    def margins_at(root: Turns) -> list[float]:
        return [margin_of(root, seat, BestResponse(), strategy.moves) for seat in range(2)]

    first, second = np.sum(strategy.tree.for_each_root(margins_at, threads), axis=0).tolist()
    return Exploitation((first, second))


def expected_margin(first: Strategy, second: Strategy) -> float:
    """Work out the true mean margin of one strategy over another.

    Args:
        first: How seat 0 plays.
        second: How seat 1 plays. Its tree must have the same rules.

    Returns:
        Seat 0's mean margin, in points.

    Raises:
        ValueError: The two strategies are for different rules.
    """
    if first.tree.rules != second.tree.rules:
        raise ValueError("the two strategies are for different rules")
    same_turns = zip(first.tree.all_turns(), second.tree.all_turns(), strict=True)
    rivals_moves = {turns: second.moves[twin] for turns, twin in same_turns}
    player = Follower(first.moves)
    return sum(margin_of(root, 0, player, rivals_moves) for root in first.tree.roots)
