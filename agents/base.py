"""What an agent is."""

import copy
from typing import Any, Protocol, runtime_checkable

from fivecrowns_env._util import call_tally
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, checked_view


@runtime_checkable
class Agent(Protocol):
    """The protocol of an agent, which any object with the method `act` follows.

    A class need not inherit from `Agent`. An agent may also have `reset(seed)`, which the commands
    and the environments call before each game with a seed for the agent's random choices.
    """

    def act(self, view: View) -> int:
        """Choose a move. A turn has two calls: one to draw or take, and one to discard.

        Args:
            view: All that the seat to move knows.

        Returns:
            The number of a legal action. A bot may return the action's text instead, such as
                `"draw"` or `"discard QH"`.
        """


class ManagedAgent:
    """The base of our own agents. A user's class may use these names for anything else."""

    version = 1  # raise it whenever the agent's code comes to choose other moves
    weights: tuple[str, ...] = ()  # the names of the files in agents/weights that it reads

    @property
    def built_in_name(self) -> str | None:
        """The name of the built-in agent that this is, with any options, or None if it is none."""
        return None

    def note_call(self) -> None:
        """Tell the host of any bot that is choosing a move that the bot has called this agent."""
        if call_tally.is_counting():
            call_tally.note_call(self.built_in_name)

    def check_rules(self, rules: Rules) -> None:
        """Raise `AgentError` if the agent cannot play these rules."""

    def check_players(self, players: int) -> None:
        """Raise `AgentError` if the agent cannot play at a table with this many seats."""


def reset_agent(agent: Agent, seed: int) -> None:
    """Tell an agent that a game begins, by calling its `reset(seed)` if it has that method."""
    reset = getattr(agent, "reset", None)
    if reset is not None:
        reset(seed)


def copied_agent(agent: Agent, memo: dict[int, Any] | None = None) -> Agent:
    """Make a deep copy of an agent, so that the copy has a memory of its own.

    Args:
        agent: The agent.
        memo: The memo of `copy.deepcopy`. Calls that share one make only one copy of each object.

    Returns:
        The copy.

    Raises:
        AgentError: If the agent holds something that cannot be copied, such as a lock.
    """
    try:
        return copy.deepcopy(agent, memo)
    except (TypeError, RuntimeError) as error:
        users_object = getattr(agent, "inner", agent) if isinstance(agent, ManagedAgent) else agent
        name = users_object.__class__.__name__
        message = f"{name} plays more than one seat, but cannot be copied: {error}"
        raise AgentError(message) from None


def check_agent(agent: Agent, rules: Rules, players: int | None = None) -> None:
    """Check now that an agent can play a game, if the agent is one of ours.

    Args:
        agent: The agent.
        rules: The game's rules.
        players: The number of seats, or None if that is not known yet.

    Raises:
        AgentError: If the agent cannot play these rules, or with so many seats.
    """
    if not isinstance(agent, ManagedAgent):
        return
    agent.check_rules(rules)
    if players is not None:
        agent.check_players(players)


def check_turn(view: View) -> None:
    """Check that an agent has been given a view in which it has a move to choose.

    Raises:
        TypeError: If `view` is not a `View`.
        IllegalAction: If the game is over, or it is another seat's turn.
    """
    if checked_view(view).over:
        raise IllegalAction("there is no move to choose: the game is over")
    if view.player != view.seat:
        raise IllegalAction(f"there is no move to choose: it is not the turn of seat {view.seat}")
