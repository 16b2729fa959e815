"""What happens in a round: its public events, and how it ended."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from fivecrowns_env._core import state
from fivecrowns_env.actions import action_card
from fivecrowns_env.cards import ALL_CARDS, Card
from fivecrowns_env.rules import Rules
from fivecrowns_env.scoring import Layout, lay_out


class Event(NamedTuple):
    """One move, as everyone at the table sees it. `View.history` lists a round's events.

    Attributes:
        seat: The seat that moved.
        kind: "draw", "take", "discard" or "declare".
        card: The card that was taken or thrown. It is None for a draw, whose card is hidden.
    """

    seat: int
    kind: str
    card: Card | None


class SeatFault(NamedTuple):
    """A bot's failure. From this move on, `random` played its seat."""

    move: int  # how many of the game's actions came before it
    kind: str
    cause: str


def seat_names(players: int) -> tuple[str, ...]:
    return tuple(f"seat {seat}" for seat in range(players))


def event_of(seat: int, action: int, held: int) -> Event:
    """The public side of an action, after which the seat holds the picked-up card `held`."""
    return _shared_event(seat, action, held if action == state.TAKE else state.NO_CARD)


@cache
def _shared_event(seat: int, action: int, taken: int) -> Event:
    if action == state.DRAW:
        return Event(seat, "draw", None)
    if action == state.TAKE:
        return Event(seat, "take", ALL_CARDS[taken])
    return Event(seat, "declare" if action >= state.DECLARE else "discard", action_card(action))


@dataclass(frozen=True)
class RoundResult:
    """How a finished round ended, with every seat's hand.

    Attributes:
        rules: The rules of the game.
        wild: The round's wild rank, which is also the number of cards dealt.
        hands: Each seat's cards at the end of the round. A seat that had no part in a tie-break has
            an empty hand.
        scores: Each seat's points for the round, including any for false declarations.
        went_out: The seat that went out, or None if no seat did.
        tie_break: Whether this was a tie-break round, whose points change no total.
    """

    rules: Rules
    wild: int
    hands: tuple[tuple[Card, ...], ...]
    scores: tuple[int, ...]
    went_out: int | None
    tie_break: bool

    @property
    def capped(self) -> bool:
        """Whether the round ended with nobody out, because it reached the rules' `max_turns`."""
        return self.went_out is None

    @cached_property
    def layouts(self) -> tuple[Layout, ...]:
        """The best layout of each seat's hand, with its melds and its loose cards."""
        numbers = ([card.number for card in hand] for hand in self.hands)
        return tuple(lay_out(hand, self.wild, self.rules) for hand in numbers)
