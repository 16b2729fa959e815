"""What the user has entered of one round, turn by turn, and how it is corrected."""

from dataclasses import dataclass, field, replace
from typing import Literal

from fivecrowns_env.app.companion.record import Part
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import CardError, IllegalAction

PickUp = Literal["draw", "take", "missed"]


@dataclass(frozen=True)
class Turn:
    """One turn, which may be unfinished. A card that the user did not see is None.

    Attributes:
        seat: Whose turn it is.
        pick_up: How the turn began.
        picked_up: The card that was taken, or that the user drew.
        held: What the user then knew of that hand.
        is_finished: Whether a card has been thrown.
        thrown: That card.
        lays_down: Whether the player then declared, or was a rival who went out.
        shown: The cards that a rival then laid down, beside those already known.
    """

    seat: int
    pick_up: PickUp
    picked_up: Card | None = None
    held: tuple[Card, ...] = ()
    is_finished: bool = False
    thrown: Card | None = None
    lays_down: bool = False
    shown: tuple[Card, ...] = ()


@dataclass
class Entries:
    """One round so far.

    Attributes:
        dealt: The user's cards, in the order in which they were entered.
        is_turned_up: Whether the first discard has been entered.
        turned_up: That card, or None if the user did not see it.
        turns: The turns since.
    """

    dealt: list[Card] = field(default_factory=list)
    is_turned_up: bool = False
    turned_up: Card | None = None
    turns: list[Turn] = field(default_factory=list)

    def copy(self) -> "Entries":
        """Return entries that can be changed without changing these."""
        return replace(self, dealt=list(self.dealt), turns=list(self.turns))

    def corrected(
        self, part: Part, turn: int | None, place: int | None, card: Card | None
    ) -> "Entries":
        """Return these entries with one part changed. Nothing checks yet that they can be played.

        Args:
            part: What to change. `lay_down` is switched on or off, and `draw`, `take` and `missed`
                each become the turn's pick-up.
            turn: The turn's place in `turns`, unless the part is `dealt` or `turned_up`.
            place: The card's place among those `dealt` or `shown`.
            card: The right card, or None if the user did not see it.

        Raises:
            FiveCrownsError: If there is no such entry.
        """
        entries = self.copy()
        if part == "dealt":
            entries.dealt = _with_card(self.dealt, place, card)
        elif part == "turned_up" and self.is_turned_up:
            entries.turned_up = card
        elif turn is None or turn >= len(self.turns):
            raise IllegalAction("there is no such entry in this round")
        else:
            entries.turns[turn] = _corrected_turn(self.turns[turn], part, place, card)
        return entries


def _with_card(cards: list[Card], place: int | None, card: Card | None) -> list[Card]:
    if place is None or place >= len(cards):
        raise IllegalAction("there is no such entry in this round")
    if card is None:
        raise CardError("this card cannot be left unknown")
    return [*cards[:place], card, *cards[place + 1 :]]


def _corrected_turn(turn: Turn, part: Part, place: int | None, card: Card | None) -> Turn:
    if part == "draw" or part == "take" or part == "missed":
        return replace(turn, pick_up=part, picked_up=card)
    if not turn.is_finished:
        raise IllegalAction("that turn has no discard yet")
    if part == "thrown":
        return replace(turn, thrown=card)
    if part == "lay_down":
        return replace(turn, lays_down=not turn.lays_down, shown=())
    return replace(turn, shown=tuple(_with_card(list(turn.shown), place, card)))
