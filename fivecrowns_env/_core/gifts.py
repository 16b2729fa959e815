"""What one card would do for each of many hands, if their holder took it."""

from fivecrowns_env._core.intrinsics import bit_count, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.melds import HAND, load_hand
from fivecrowns_env._core.solver import NO_BOUND, all_plain, best_discard, solve
from fivecrowns_env._core.state import (
    CARDS,
    MAX_HAND,
    Array,
    PackedRules,
    insert_card,
    record,
    remove_card,
)

_ROW = record(cards=("i1", MAX_HAND))


@compiled
def _points_and_loose(cards: Array, size: int, wild: int, rules: PackedRules) -> tuple[int, int]:
    """The score of a sorted row of cards, and how many of its plain cards are loose."""
    hand = scratch(HAND)
    load_hand(hand, cards, size, wild, rules)
    points, loose = solve(hand, all_plain(hand), hand.wilds, hand.jokers, NO_BOUND, rules)
    return points, bit_count(loose)


@compiled
def total_gains(copies: Array, gift: int, wild: int, packed: Array) -> tuple[int, int]:
    """Let each hand of `copies[hand, card]` take a card, and make its best discard.

    Returns:
        How many of the hands then have fewer plain cards loose, and the points that all save.
    """
    cards, rules = scratch(_ROW).cards, packed[0]
    melds = saves = 0
    for row in range(len(copies)):
        size = 0
        for card in range(CARDS):
            for _ in range(copies[row, card]):
                cards[size] = card
                size += 1
        points, loose = _points_and_loose(cards, size, wild, rules)
        insert_card(cards, size, gift)
        thrown, _ = best_discard(cards, size + 1, wild, rules)
        remove_card(cards, size + 1, thrown)
        points_after, loose_after = _points_and_loose(cards, size, wild, rules)
        if loose_after < loose:
            melds += 1
        saves += points - points_after
    return melds, saves
