"""Score a hand, and say how to lay it down."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fivecrowns_env._core import solver
from fivecrowns_env._core.melds import MIN_MELD, RUN
from fivecrowns_env._core.state import JOKER, KING, MAX_HAND, SUITS
from fivecrowns_env.cards import ALL_CARDS, Card, cards_from, parse_cards, parse_wild
from fivecrowns_env.errors import CardError
from fivecrowns_env.rules import Rules, RulesLike, as_rules, check_supply, packed_rules


@dataclass(frozen=True)
class Layout:
    """A best way to lay a hand down. A run is in order, with each wild in the place it fills."""

    points: int
    melds: tuple[tuple[Card, ...], ...]
    loose: tuple[Card, ...]


def score(hand: str | Iterable[str], wild: int | str, rules: RulesLike = "five-crowns") -> Layout:
    """The fewest points that a hand of up to 14 cards leaves loose, and the melds that do it."""
    rules = as_rules(rules)
    return lay_out(_checked_hand(hand, rules), parse_wild(wild), rules)


def best_discard(
    hand: str | Iterable[str], wild: int | str, rules: RulesLike = "five-crowns"
) -> tuple[Card, Layout]:
    """The discard that leaves the lowest score, and the layout of the rest.

    Among equals a plain card goes before a wild, then the highest card number.
    """
    rules, rank = as_rules(rules), parse_wild(wild)
    numbers = _checked_hand(hand, rules)
    if not numbers:
        raise CardError("an empty hand has nothing to discard")
    card = solver.choose_discard(np.array(numbers, np.int8), rank, packed_rules(rules, None))
    numbers.remove(card)
    return ALL_CARDS[card], lay_out(numbers, rank, rules)


def _checked_hand(hand: str | Iterable[str], rules: Rules) -> list[int]:
    cards = parse_cards(hand, MAX_HAND, "a hand")
    check_supply(cards, rules, None)
    return sorted(card.number for card in cards)


def lay_out(numbers: Sequence[int], wild: int, rules: Rules) -> Layout:
    """Solve checked, sorted card numbers, and share the wilds out among the melds."""
    packed = packed_rules(rules, None)
    rows, row_of = np.full((MAX_HAND, 3), -1), np.full(MAX_HAND, -1)
    points = solver.lay_down(np.array(numbers, np.int8), wild, packed, rows, row_of)
    shapes = [row for row in rows.tolist() if row[0] >= 0]
    wilds = [card for card in numbers if ALL_CARDS[card].is_wild(wild)]
    groups: list[list[int]] = [[] for _ in range(len(shapes) + 1)]  # the last is the loose cards
    plain = [card for card in reversed(numbers) if card not in wilds]
    for card, row in zip(plain, row_of.tolist(), strict=False):
        groups[row].insert(0, card)

    wild_rank_points = rules.wild_points
    if wild_rank_points == "face":
        wild_rank_points = int(packed["rank_points"][0, wild])
    wilds.sort(key=lambda card: rules.joker_points if card == JOKER else wild_rank_points)
    spare = len(wilds) - sum(need for _, need, _ in shapes)
    melds = []
    if rules.all_wild and spare >= MIN_MELD and len(wilds) > sum(room for *_, room in shapes):
        melds.append([wilds.pop() for _ in range(spare)])
        spare = 0
    for (kind, need, room), group in zip(shapes, groups, strict=False):
        extra = min(spare, room - need)
        spare -= extra
        fillers = [wilds.pop() for _ in range(need + extra)]
        melds.append(_in_sequence(group, fillers) if kind == RUN else group + fillers)
    loose = cards_from(sorted(groups[-1] + wilds))
    return Layout(points, tuple(cards_from(meld) for meld in reversed(melds)), loose)


def _in_sequence(plain: list[int], wilds: list[int]) -> list[int]:
    places = range(plain[0], plain[-1] + 1, SUITS)
    run = [card if card in plain else wilds.pop() for card in places]
    room_above = KING - 1 - plain[-1] // SUITS
    return wilds[room_above:] + run + wilds[:room_above]
