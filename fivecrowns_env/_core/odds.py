"""Count and simulate deals, for the table of odds."""

from fivecrowns_env._core.engine import advance, start_game
from fivecrowns_env._core.intrinsics import copy_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.melds import HAND, load_hand
from fivecrowns_env._core.rng import DEAL, derive
from fivecrowns_env._core.solver import score_after_discard, score_cards
from fivecrowns_env._core.state import DRAW, TABLE, TAKE, Array, PackedRules, Table, record

_THREE = record(cards=("i1", 3))


@compiled
def count_three_card_melds(packed: Array) -> int:
    """Among all hands of three cards from the pack, with threes wild."""
    rules, cards, melds = packed[0], scratch(_THREE).cards, 0
    for first in range(rules.pack_size):
        for second in range(first + 1, rules.pack_size):
            for third in range(second + 1, rules.pack_size):
                cards[0], cards[1] = rules.pack[first], rules.pack[second]
                cards[2] = rules.pack[third]
                melds += score_cards(cards, 3, 3, 1, rules) == 0
    return melds


@compiled
def _goes_out_after(dealt: Table, action: int, rules: PackedRules) -> bool:
    table, hand = scratch(TABLE), scratch(HAND)
    copy_record(table, dealt)
    advance(table, action, rules)
    load_hand(hand, table.hands[0], table.hand_size[0], table.wild, rules)
    return score_after_discard(hand, 1, rules) == 0


@compiled
def simulate_first_turns(deals: int, seed: int, packed: Array) -> tuple[int, int, int]:
    """Count first hands that are complete as dealt, after a draw, and after the better pile."""
    rules, table = packed[0], scratch(TABLE)
    complete = from_stock = from_either = 0
    for deal in range(deals):
        start_game(table, derive(seed, DEAL, deal), rules)
        complete += score_cards(table.hands[0], table.wild, table.wild, 1, rules) == 0
        drawn_out = _goes_out_after(table, DRAW, rules)
        from_stock += drawn_out
        from_either += drawn_out or _goes_out_after(table, TAKE, rules)
    return complete, from_stock, from_either
