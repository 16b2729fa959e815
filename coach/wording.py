"""How the coach writes cards and moves. In its sentences, a card is its code in square brackets."""

import re
from collections.abc import Iterable

from fivecrowns_env._core.state import DECLARE, DRAW, TAKE
from fivecrowns_env.actions import action_card
from fivecrowns_env.cards import Card
from fivecrowns_env.view import View


def listed(cards: Iterable[Card]) -> str:
    """Write some cards side by side."""
    return " ".join(f"[{card}]" for card in cards)


def plain(sentence: str) -> str:
    """Rewrite a sentence for a terminal, where a card is its bare code."""
    return re.sub(r"\[(\w+)\]", r"\1", sentence)


def move_words(view: View, action: int) -> str:
    """Name a legal move of the view's seat."""
    if action == DRAW:
        return "draw from the stock"
    if action == TAKE:
        return f"take [{view.discards[-1]}]"
    if action >= DECLARE:
        return f"discard [{action_card(action)}] and declare"
    return f"discard [{action_card(action)}]"
