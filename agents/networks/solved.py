"""The agent that `solve` leaves, which plays from tables of probabilities."""

import copy
import random
from typing import Any, Self

import numpy as np

from fivecrowns_env._util.checks import brief, seed_word
from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.agents.networks.temperature import probabilities_at
from fivecrowns_env.errors import AgentError
from fivecrowns_env.exact.strategy import Strategy
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

PLAYERS = 2
SOLVED_TEMPERATURE = 1.0  # at which the agent plays just as the solver found
_SLOT_AXIS = 2  # of a table of discards


def _every_rule(rules: Rules) -> dict[str, Any]:
    """Give the preset and the value of each rule, with the pack's even where `to_dict` omits it."""
    return rules.to_dict() | {"suits": rules.suits, "ranks": list(rules.ranks)}


def _sharpened(probabilities: np.ndarray, temperature: float, axis: int) -> np.ndarray:
    """Return what the probabilities along one axis become at a temperature."""
    with np.errstate(divide="ignore"):  # a move that is never played stays so
        logits = np.log(np.moveaxis(probabilities, axis, -1))
    return np.moveaxis(probabilities_at(logits, temperature), -1, axis)


def _at_temperature(strategy: Strategy, temperature: float) -> Strategy:
    """Return a strategy whose logits are the logarithms of this one's, over a temperature."""
    if temperature == SOLVED_TEMPERATURE:
        return strategy
    tables = {}
    for turns, moves in strategy.moves.items():
        _, take = _sharpened(np.stack([1 - moves.take, moves.take]), temperature, axis=0)
        tables[turns] = moves._replace(take=take)
        if moves.discard is not None:
            discard = _sharpened(moves.discard, temperature, axis=_SLOT_AXIS)
            tables[turns] = tables[turns]._replace(discard=discard)
    return Strategy(strategy.tree, tables)


class SolvedAgent(ManagedAgent):
    """Draws each move by the probabilities of a solved game. It plays no other game.

    Args:
        strategy: How to play both seats.
        name: What messages call the agent, such as its file's path.
        temperature: 1 plays the strategy as it is, and 0 its likeliest move.

    Attributes:
        strategy: How the agent plays both seats, at its temperature. Copies of the agent share it.
        rules: The rules that were solved.
    """

    def __init__(
        self, strategy: Strategy, name: str, temperature: float = SOLVED_TEMPERATURE
    ) -> None:
        self.strategy = _at_temperature(strategy, temperature)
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
