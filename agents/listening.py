"""Agents that ask to be told how each round and game ended."""

from dataclasses import dataclass

from fivecrowns_env.agents.base import ManagedAgent
from fivecrowns_env.results import Event, RoundResult


@dataclass(frozen=True)
class Ending:
    """How a round ended, as a `Listener` is told.

    All of an ending is public, and it says nothing of the next deal.

    Attributes:
        seat: The listener's own seat.
        round: The round's number, counted from 0.
        history: All the round's moves, including the last ones, which the listener's views did not
            show.
        result: The round's result, with every seat's hand and points.
        totals: Each seat's total points after the round.
        winners: The seats that have won the game. The tuple is empty until the game is over.
    """

    seat: int
    round: int
    history: tuple[Event, ...]
    result: RoundResult
    totals: tuple[int, ...]
    winners: tuple[int, ...]


class Listener:
    """The two methods by which an agent may hear how each round and game ended.

    An agent that has either method is told, and need not inherit from `Listener`. If you drive a
    `Game` yourself, nothing calls these methods.
    """

    def round_over(self, ending: Ending) -> None:
        """Hear how a round ended. It is called after every round, including any tie-break.

        Args:
            ending: The round's moves and its result.
        """

    def game_over(self, ending: Ending) -> None:
        """Hear how the game ended. It is called after the last `round_over`.

        Args:
            ending: The last round's ending, whose `totals` and `winners` are final.
        """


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
