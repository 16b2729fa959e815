"""Tell the agents that ask for it how each round and game ended."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fivecrowns_env.agents.base import ManagedAgent
from fivecrowns_env.game import Game
from fivecrowns_env.results import Event, RoundResult


@dataclass(frozen=True)
class Ending:
    """How a round ended. All of it is public, and it says nothing of the next deal."""

    seat: int  # the listener's seat
    round: int
    history: tuple[Event, ...]  # the round's moves, with the last ones, which no view shows
    result: RoundResult  # the round's `RoundResult`, with every hand
    totals: tuple[int, ...]
    winners: tuple[int, ...]  # the winning seats, which are none until the game is over


class Listener:
    """An agent is told if it has either method. It need not inherit this."""

    def round_over(self, ending: Ending) -> None:
        """Called after each round, including the last and any tie-break."""

    def game_over(self, ending: Ending) -> None:
        """Called after the last `round_over`, with the same ending."""


class Relay(ManagedAgent, Listener):
    """One of our agents that stands for a user's, which may not listen."""

    listens: bool


def listens(agent: object) -> bool:
    return (
        agent.listens
        if isinstance(agent, Relay)
        else any(callable(getattr(agent, news, None)) for news in ("round_over", "game_over"))
    )


def tell(listener: object, news: str, ending: Ending) -> None:
    if callable(method := getattr(listener, news, None)):
        method(ending)


def listeners_among(seated: Mapping[int, Any]) -> dict[int, Listener]:
    return {seat: agent for seat, agent in seated.items() if listens(agent)}


class RoundWatch:
    """Make it during a round, since the game drops the round's history as it deals the next."""

    def __init__(self, game: Game) -> None:
        self._game, self._round, self._history = game, len(game.round_results), game._history

    @property
    def ended(self) -> bool:
        return len(self._game.round_results) > self._round

    def tell(self, seat: int, listener: Listener) -> None:
        """Call it after the move that ended the round, and before any other."""
        game, history = self._game, tuple(self._history)
        result = game.round_results[self._round]
        ending = Ending(seat, self._round, history, result, game.totals, game.winners)
        tell(listener, "round_over", ending)
        if game.over:
            tell(listener, "game_over", ending)

    def tell_if_ended(self, listeners: Mapping[int, Listener]) -> None:
        if self.ended:
            for seat, listener in listeners.items():
                self.tell(seat, listener)
