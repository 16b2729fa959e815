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
    """A public move. `kind` is draw, take, discard or declare; a draw's `card` is None."""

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
    """A finished round. Each tuple is by seat; a seat outside a tie-break has an empty hand."""

    rules: Rules
    wild: int
    hands: tuple[tuple[Card, ...], ...]
    scores: tuple[int, ...]  # each seat's points, with any for false declarations
    went_out: int | None
    tie_break: bool

    @property
    def capped(self) -> bool:
        """Whether the round ran into `max_turns`."""
        return self.went_out is None

    @cached_property
    def layouts(self) -> tuple[Layout, ...]:
        numbers = ([card.number for card in hand] for hand in self.hands)
        return tuple(lay_out(hand, self.wild, self.rules) for hand in numbers)
