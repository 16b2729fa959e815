"""The fixed yardstick. Its play must never change."""

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.melds import HAND, load_hand
from fivecrowns_env._core.solver import NO_BOUND, best_discard, score_after_discard, score_cards
from fivecrowns_env._core.state import (
    DRAW,
    MAX_HAND,
    NO_CARD,
    TAKE,
    PackedRules,
    Table,
    insert_card,
    record,
    top_discard,
)
from fivecrowns_env.agents._core.choices import throw

_ROW = record(cards=("i1", MAX_HAND))


@compiled
def greedy_action(table: Table, rules: PackedRules) -> int:
    held, size = table.hands[table.seat], table.hand_size[table.seat]
    if table.drawn != NO_CARD:
        card, points = best_discard(held, size, table.wild, rules)
        return throw(table, card, points == 0, rules)
    now = score_cards(held, size, table.wild, NO_BOUND, rules)
    cards, hand = scratch(_ROW).cards, scratch(HAND)
    for index in range(MAX_HAND):
        cards[index] = held[index]
    insert_card(cards, size, top_discard(table))
    load_hand(hand, cards, size + 1, table.wild, rules)
    return TAKE if score_after_discard(hand, now, rules) < now else DRAW
