"""What each discard leaves, now and after the next turn.

`lookahead` is much faster, but may miss the least score. This solves the hand for every draw.
"""

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import count_drawable
from fivecrowns_env._core.melds import HAND, load_hand
from fivecrowns_env._core.solver import NO_BOUND, score_after_discard, score_cards
from fivecrowns_env._core.state import (
    CARDS,
    MAX_HAND,
    Array,
    PackedRules,
    insert_card,
    record,
    remove_card,
)

_WORK = record(cards=("i1", MAX_HAND), drawable=("i1", CARDS))


@compiled
def _sum_over_draws(
    cards: Array, size: int, score: int, drawable: Array, wild: int, rules: PackedRules
) -> tuple[int, int]:
    """The scores after each draw and its best discard, added up, and how many of them are 0."""
    hand, points, outs = scratch(HAND), 0, 0
    for drawn in range(CARDS):
        if drawable[drawn]:
            insert_card(cards, size, drawn)
            load_hand(hand, cards, size + 1, wild, rules)
            remove_card(cards, size + 1, drawn)
            after = score_after_discard(hand, score, rules)  # it can always be thrown back
            points += after * drawable[drawn]
            outs += (after == 0) * drawable[drawn]
    return points, outs


@compiled
def count_discard_odds(tables: Array, packed: Array, rows: Array) -> tuple[int, int]:
    """For each card that the mover could throw: it, the score left, and `_sum_over_draws`.

    Returns how many rows were written, and how many cards might be drawn.
    """
    table, rules, work = tables[0], packed[0], scratch(_WORK)
    count_drawable(table, table.seat, work.drawable, rules)
    size, count, draws = table.hand_size[table.seat], 0, 0
    for card in range(CARDS):
        if table.stock_size == 0:  # the discard will cover the top card, which is then shuffled too
            work.drawable[card] = table.discard_counts[card]
        draws += work.drawable[card]
    for index in range(size):
        work.cards[index] = table.hands[table.seat, index]
    for thrown in table.hands[table.seat, :size]:
        if count and rows[count - 1, 0] == thrown:
            continue
        remove_card(work.cards, size, thrown)
        score = score_cards(work.cards, size - 1, table.wild, NO_BOUND, rules)
        total, outs = _sum_over_draws(work.cards, size - 1, score, work.drawable, table.wild, rules)
        rows[count, 0], rows[count, 1], rows[count, 2], rows[count, 3] = thrown, score, total, outs
        insert_card(work.cards, size - 1, thrown)
        count += 1
    return count, draws
