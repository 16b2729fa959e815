"""Score a hand, and say how to lay it down."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fivecrowns_env._core.arrangement import LAYOUT_BYTES, MELD_END, arrange, is_supplied
from fivecrowns_env._core.state import MAX_HAND
from fivecrowns_env.cards import ALL_CARDS, Card, cards_from, parse_numbers, parse_wild
from fivecrowns_env.errors import CardError
from fivecrowns_env.rules import Rules, RulesLike, as_rules, check_supply, packed_rules

_MELD_END = bytes([MELD_END])


@dataclass(frozen=True)
class Layout:
    """A best way to lay a hand down. A run is in order, with each wild in the place it fills."""

    points: int
    melds: tuple[tuple[Card, ...], ...]
    loose: tuple[Card, ...]


def score(hand: str | Iterable[str], wild: int | str, rules: RulesLike = "five-crowns") -> Layout:
    """The fewest points that a hand of up to 14 cards leaves loose, and the melds that do it."""
    numbers, packed = _checked_hand(hand, as_rules(rules))
    return _solved(numbers, parse_wild(wild), packed, discarding=False)[1]


def best_discard(
    hand: str | Iterable[str], wild: int | str, rules: RulesLike = "five-crowns"
) -> tuple[Card, Layout]:
    """The discard that leaves the lowest score, and the layout of the rest.

    Among equals a plain card goes before a wild, then the highest card number.
    """
    rules, rank = as_rules(rules), parse_wild(wild)
    numbers, packed = _checked_hand(hand, rules)
    if not numbers:
        raise CardError("an empty hand has nothing to discard")
    card, layout = _solved(numbers, rank, packed, discarding=True)
    return ALL_CARDS[card], layout


def lay_out(numbers: Sequence[int], wild: int, rules: Rules) -> Layout:
    """`score`, for card numbers that need no checks."""
    return _solved(bytearray(numbers), wild, packed_rules(rules, None), discarding=False)[1]


def _checked_hand(hand: str | Iterable[str], rules: Rules) -> tuple[bytearray, np.ndarray]:
    numbers, packed = parse_numbers(hand, MAX_HAND, "a hand"), packed_rules(rules, None)
    if not is_supplied(numbers, packed):
        check_supply(cards_from(numbers), rules, None)  # which names the card
    return numbers, packed


def _solved(
    numbers: bytearray, wild: int, packed: np.ndarray, *, discarding: bool
) -> tuple[int, Layout]:
    out = bytearray(LAYOUT_BYTES)
    thrown, points, length = arrange(numbers, wild, discarding, packed, out)
    *melds, loose = out[:length].split(_MELD_END)
    return thrown, Layout(points, tuple(map(cards_from, melds)), cards_from(loose))
