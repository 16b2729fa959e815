"""What an agent is."""

import copy
from typing import Any, Protocol, runtime_checkable

from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, checked_view


@runtime_checkable
class Agent(Protocol):
    """Any object with `act`. It may also have `reset(seed)`, which is called before each game."""

    def act(self, view: View) -> int: ...


class ManagedAgent:
    """The base of our own agents. A user's class may use these names for anything else."""

    version = 1  # raise it whenever the agent's code comes to choose other moves
    weights: tuple[str, ...] = ()  # the names of the files in agents/weights that it reads

    def check_rules(self, rules: Rules) -> None:
        """Raise `AgentError` if the agent cannot play these rules."""


def reset_agent(agent: Agent, seed: int) -> None:
    if (reset := getattr(agent, "reset", None)) is not None:
        reset(seed)


def copied_agent(agent: Agent, memo: dict[int, Any] | None = None) -> Agent:
    """A copy with a memory of its own."""
    try:
        return copy.deepcopy(agent, memo)
    except (TypeError, RuntimeError) as error:
        kind = type(getattr(agent, "inner", agent) if isinstance(agent, ManagedAgent) else agent)
        raise AgentError(
            f"{kind.__name__} plays more than one seat, but cannot be copied: {error}"
        ) from None


def check_agent(agent: Agent, rules: Rules) -> None:
    """Raise `AgentError` now if one of our agents cannot play these rules."""
    if isinstance(agent, ManagedAgent):
        agent.check_rules(rules)


def check_turn(view: View) -> None:
    if checked_view(view).over:
        raise IllegalAction("there is no move to choose: the game is over")
    if view.player != view.seat:
        raise IllegalAction(f"there is no move to choose: it is not the turn of seat {view.seat}")
