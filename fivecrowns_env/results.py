"""What happens in a round: its public events, and how it ended."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fivecrowns_env.cards import Card
from fivecrowns_env.rules import Rules
from fivecrowns_env.scoring import Layout, lay_out


class Event(NamedTuple):
    """A public move. `kind` is draw, take, discard or declare; a draw's `card` is None."""

    seat: int
    kind: str
    card: Card | None


@dataclass(frozen=True)
class RoundResult:
    """A finished round. Each tuple is by seat; a seat outside a tie-break has an empty hand."""

    rules: Rules
    wild: int
    hands: tuple[tuple[Card, ...], ...]
    scores: tuple[int, ...]  # with any points for false declarations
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
