"""Agents that ask to be told how each round and game ended."""

from dataclasses import dataclass

from fivecrowns_env.agents.base import ManagedAgent
from fivecrowns_env.results import Event, RoundResult


@dataclass(frozen=True)
class Ending:
    """How a round ended. All of it is public, and it says nothing of the next deal."""

    seat: int  # the listener's seat
    round: int  # the round's number, counted from 0
    history: tuple[Event, ...]  # the round's moves, with the last ones, which no view shows
    result: RoundResult  # the round's `RoundResult`, with every hand
    totals: tuple[int, ...]  # each seat's points after the round
    winners: tuple[int, ...]  # the winning seats, which are none until the game is over


class Listener:
    """An agent is told if it has either method. It need not inherit this."""

    def round_over(self, ending: Ending) -> None:
        """Called after each round, including the last and any tie-break."""

    def game_over(self, ending: Ending) -> None:
        """Called after the last `round_over`, with the same ending."""


class Relay(ManagedAgent, Listener):
    """One of our agents that stands for a user's. It has both methods, though the user's may not.

    Attributes:
        listens: Whether the user's agent wants to be told.
    """

    listens: bool


def listens(agent: object) -> bool:
    """Say whether an agent wants to be told how rounds or games end."""
    if isinstance(agent, Relay):
        return agent.listens
    hears_rounds = callable(getattr(agent, "round_over", None))
    hears_games = callable(getattr(agent, "game_over", None))
    return hears_rounds or hears_games


def tell(listener: object, news: str, ending: Ending) -> None:
    """Pass an ending to one of a listener's methods, if the listener has that method.

    Args:
        listener: The agent.
        news: The method's name, which is "round_over" or "game_over".
        ending: How the round ended.
    """
    method = getattr(listener, news, None)
    if callable(method):
        method(ending)
