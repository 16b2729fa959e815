"""The pairs in a hand: two plain cards that one more would meld, as a book or as a run."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from fivecrowns_env._core.melds import MIN_MELD
from fivecrowns_env.cards import Card
from fivecrowns_env.coach.counting import drawable_copies, without
from fivecrowns_env.coach.wording import listed
from fivecrowns_env.rules import Rules
from fivecrowns_env.scoring import Layout, lay_out, score
from fivecrowns_env.view import View


class Pairing(NamedTuple):
    """What one card of a hand adds to the hand's pairs.

    Attributes:
        words: The pairs that need the card, such as "the pair [9S] [9H]". It is empty for none.
        outs: How many of the cards that could be drawn would complete one of them, without wilds.
    """

    words: str
    outs: int


def plain_cards(cards: Sequence[Card], wild: int) -> list[Card]:
    """Return those that are not wild."""
    return [card for card in cards if not card.is_wild(wild)]


def meld_with(layout: Layout, card: Card) -> tuple[Card, ...]:
    """Return the meld that holds a card, or nothing if none does or a copy is loose."""
    if card in layout.loose:
        return ()
    return next((meld for meld in layout.melds if card in meld), ())


@functools.lru_cache(maxsize=1 << 14)
def _third_cards(first: Card, second: Card, wild: int, rules: Rules) -> frozenset[Card]:
    """Return the plain cards that would meld with these two."""
    if first.rank != second.rank and first.suit != second.suit:
        return frozenset()
    alike = {card for card in rules.pack() if card.rank == first.rank or card.suit == first.suit}
    return frozenset(
        card
        for card in plain_cards(list(alike), wild)
        if not lay_out([first.number, second.number, card.number], wild, rules).loose
    )


def _open_cards(hand: Sequence[Card], view: View) -> list[Card]:
    """Return the plain cards that are loose, or are in a meld only thanks to a wild."""
    layout = score(hand, view.wild, view.rules)
    cards = plain_cards(layout.loose, view.wild)
    for meld in layout.melds:
        plain = plain_cards(meld, view.wild)
        if len(plain) < MIN_MELD:
            cards += plain
    return cards


def _pair_words(card: Card, partner: Card, rules: Rules) -> str:
    cards = listed(sorted([card, partner], key=lambda each: each.number))
    if card.rank == partner.rank:
        return f"the pair {cards}"
    if rules.flush:
        return f"the suited pair {cards}"
    is_adjacent = card.rank is not None and partner.rank in (card.rank - 1, card.rank + 1)
    return f"the open run {cards}" if is_adjacent else f"the gapped run {cards}"


def pairing_of(card: Card, hand: Sequence[Card], view: View) -> Pairing:
    """Find the pairs that a hand would lose with one of its cards."""
    cards, wild, rules = _open_cards(hand, view), view.wild, view.rules
    if card not in cards:
        return Pairing("", 0)
    others, copies = without(cards, card), drawable_copies(view)
    pairs, completing = [], set[Card]()
    for partner in dict.fromkeys(others):
        thirds = {third for third in _third_cards(card, partner, wild, rules) if copies[third]}
        has_a_stand_in = card in without(others, partner)  # its twin keeps the same pair
        if thirds and not has_a_stand_in:
            pairs.append(_pair_words(card, partner, rules))
            completing |= thirds
    return Pairing(" and ".join(pairs), sum(copies[third] for third in completing))
