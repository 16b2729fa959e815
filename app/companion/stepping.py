"""Hand a step to the method that takes it, and say what it did."""

import inspect
from typing import Any, NamedTuple

from fivecrowns_env.app.companion.record import Step
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import IllegalAction


class Deed(NamedTuple):
    """What a step entered, as Undo tells it.

    Attributes:
        seat: The seat whose name goes before the words, or None.
        words: A phrase, in which a card is its code in square brackets.
    """

    seat: int | None
    words: str


def card_words(card: Card | None) -> str:
    """Name a card in a deed."""
    return f"[{card}]" if card else "an unseen card"


def take_step(taker: Any, step: Step) -> Deed:
    """Call the method that is named after a step's kind, with the step's other fields.

    Raises:
        FiveCrownsError: If the fields do not suit the kind, or the method refuses the step.
    """
    method = getattr(taker, f"_{step.kind}")
    fields = step.model_dump(exclude={"kind"}, exclude_none=True)
    try:
        inspect.signature(method).bind(**fields)
    except TypeError as error:
        raise IllegalAction(f"{step.kind!r}: {error}") from None
    if step.card is not None:
        fields["card"] = Card(step.card)
    if step.cards is not None:
        fields["cards"] = [Card(card) for card in step.cards]
    return method(**fields)
