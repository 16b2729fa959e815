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
    """A way to lay a hand down that leaves the fewest points. `score` returns one.

    Attributes:
        points: The points of the loose cards, which are the hand's score.
        melds: The cards of each meld. A run is in order, with each wild in the place that it fills.
        loose: The cards that are in no meld.
    """

    points: int
    melds: tuple[tuple[Card, ...], ...]
    loose: tuple[Card, ...]


def score(hand: str | Iterable[str], wild: int | str, rules: RulesLike = "five-crowns") -> Layout:
    """Score a hand, by finding the melds that leave the fewest points loose.

    Args:
        hand: Up to 14 cards, as text such as `"9D 7C JD"`, or as a list of codes.
        wild: The wild rank, as a number from 3 to 13, or "J", "Q" or "K".
        rules: A preset's name, a `Rules`, or house rules as a dictionary or a TOML file.

    Returns:
        The best layout, with its `points`, its `melds` and its `loose` cards.

    Raises:
        CardError: If a card or the wild rank is unknown, or the pack cannot supply the hand.
        RulesError: If the rules are wrong.

    Examples:
        >>> fc.score("9D 7C JD KS", wild=7)
        Layout(points=13, melds=(('9D', '7C', 'JD'),), loose=('KS',))
    """
    numbers, packed = _checked_hand(hand, as_rules(rules))
    return _solved(numbers, parse_wild(wild), packed, discarding=False)[1]


def best_discard(
    hand: str | Iterable[str], wild: int | str, rules: RulesLike = "five-crowns"
) -> tuple[Card, Layout]:
    """Find the card whose discard leaves the lowest score now.

    If several cards leave the same score, a plain card is thrown before a wild one, and then the
    card with the highest number. `rate_discards` looks one draw further.

    Args:
        hand: From 1 to 14 cards, as text such as `"9D 7C JD"`, or as a list of codes.
        wild: The wild rank, as a number from 3 to 13, or "J", "Q" or "K".
        rules: A preset's name, a `Rules`, or house rules as a dictionary or a TOML file.

    Returns:
        The card to throw, and the best layout of the cards that are left.

    Raises:
        CardError: If the hand is empty, a card or the wild rank is unknown, or the pack cannot
            supply the hand.
        RulesError: If the rules are wrong.

    Examples:
        >>> card, layout = fc.best_discard("9D 3C JD KS", wild=3)
        >>> card, layout.points
        ('KS', 0)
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
