"""Opponents that are drawn afresh for each game."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import SEAT, derive, random_fraction
from fivecrowns_env._core.state import Array
from fivecrowns_env._util.checks import brief
from fivecrowns_env.errors import AgentError


@compiled
def _write_fractions(game_seeds: Array, place: int, out: Array) -> None:
    """Write to `out` a number from 0 to 1 for each game, by which this place draws its opponent."""
    for row in range(len(out)):
        out[row] = random_fraction(derive(game_seeds[row], SEAT, 1 + place), 0)


class Pool:
    """A set of opponents, from which one is drawn for each game.

    Give a pool among the `opponents` of a one-seat environment, such as `FiveCrowns-v0`. If the
    pool fills several seats, each seat has a draw of its own.

    Args:
        agents: A list of specs or agents.
        weights: A number for each of them, in proportion to its chance. By default all are equal.

    Attributes:
        agents: The specs or agents, as they were given.

    Raises:
        AgentError: If there are no agents, one is a pool, or the weights do not fit.
    """

    agents: tuple[Any, ...]

    def __init__(self, agents: Sequence[Any], weights: Iterable[float] | None = None) -> None:
        if not isinstance(agents, list | tuple) or not agents:
            raise AgentError(f"a pool takes a list of specs or agents, not {brief(agents)}")
        if any(isinstance(agent, Pool) for agent in agents):
            raise AgentError("a pool cannot hold another pool")
        self.agents = tuple(agents)
        self.weights = [1.0] * len(agents) if weights is None else weights

    @property
    def weights(self) -> np.ndarray:
        """An array with a number for each agent, in proportion to that agent's chance.

        The weights may be changed at any time. A change counts from each table's next game.
        """
        return self._weights

    @weights.setter
    def weights(self, weights: Any) -> None:
        self._weights = self._checked(weights)

    def _checked(self, given: Any) -> np.ndarray:
        """Return the weights as a new array of floats, or raise `AgentError` if they are wrong."""
        try:
            weights = np.array(given, float)
        except (TypeError, ValueError):
            weights = np.zeros(0)
        if (
            weights.shape != (len(self.agents),)
            or not 0 < weights.sum() < np.inf
            or weights.min() < 0
        ):
            raise AgentError(
                f"the pool needs {len(self.agents)} weights, none below zero and not all zero, "
                f"not {brief(given)}"
            )
        return weights

    def _draw(self, game_seeds: np.ndarray, place: int) -> np.ndarray:
        """Draw the opponent in one place, counted from the learner's left, for each of some games.

        Returns:
            A place among `agents` for each game. The same seed and weights draw the same agent.
        """
        running = self._checked(self._weights).cumsum()  # a user may change the array in place
        fractions = np.empty(len(game_seeds))
        _write_fractions(game_seeds, place, fractions)
        return np.searchsorted(running, fractions * running[-1], side="right")
