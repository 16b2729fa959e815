"""The agent that `solve` leaves, which plays from tables of probabilities."""

import copy
import random
from typing import Any, Self

import numpy as np

from fivecrowns_env._util.checks import brief, seed_word
from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.errors import AgentError
from fivecrowns_env.exact.strategy import Strategy
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

PLAYERS = 2


def _every_rule(rules: Rules) -> dict[str, Any]:
    """Give the preset and the value of each rule, with the pack's even where `to_dict` omits it."""
    return rules.to_dict() | {"suits": rules.suits, "ranks": list(rules.ranks)}


class SolvedAgent(ManagedAgent):
    """Draws each move by the probabilities of a solved game. It plays no other game.

    Args:
        strategy: How to play both seats.
        name: What messages call the agent, such as its file's path.

    Attributes:
        strategy: How the agent plays both seats. Copies of the agent share it.
        rules: The rules that were solved.
    """

    def __init__(self, strategy: Strategy, name: str) -> None:
        self.strategy = strategy
        self.rules: Rules = strategy.tree.rules
        self._name = name
        self._generator = random.Random(0)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copy the random generator, and share the strategy, which is large and never changes."""
        twin = copy.copy(self)
        twin._generator = copy.copy(self._generator)
        return twin

    def check_rules(self, rules: Rules) -> None:
        """Raise `AgentError` unless these are the very rules that were solved."""
        if rules == self.rules:
            return
        solved = _every_rule(self.rules)
        wanted = _every_rule(rules)
        key = next(key for key in solved if solved[key] != wanted[key])
        raise AgentError(
            f"{self._name} was solved for {key} = {brief(solved[key])}, and cannot play "
            f"{key} = {brief(wanted[key])}. Give the rules that it was solved for."
        )

    def check_players(self, players: int) -> None:
        """Raise `AgentError` unless the table has two seats."""
        if players != PLAYERS:
            raise AgentError(f"{self._name} was solved for {PLAYERS} players, not for {players}")

    def reset(self, seed: int) -> None:
        """Begin a new game, in which the agent's random numbers come from `seed`."""
        self._generator.seed(seed_word(seed))

    def probabilities(self, view: View) -> np.ndarray:
        """Give the probability with which the agent plays each action.

        Args:
            view: The view of the seat to move.

        Returns:
            An array with an entry for each action, which is 0 for an illegal one.

        Raises:
            IllegalAction: If the game is over, or it is not the turn of the view's seat.
            AgentError: If the view is not of the game that was solved.
        """
        check_turn(view)
        self.check_rules(view.rules)
        self.check_players(view.players)
        return self.strategy.probabilities(view)

    def act(self, view: View) -> int:
        """Draw an action for the view of the seat to move, by its `probabilities`."""
        probabilities = self.probabilities(view)
        actions = np.flatnonzero(probabilities)
        (action,) = self._generator.choices(actions.tolist(), probabilities[actions].tolist())
        return action
