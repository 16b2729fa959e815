"""Where a kept hand may be one good draw later.

A hand's prospects look one draw ahead, so they cannot tell two hands apart that both need two
cards. The prospects of the hand after a wild, and after its most promising plain card, can.
"""

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.lookahead import lane_of
from fivecrowns_env._core.melds import HAND, LANES, load_hand
from fivecrowns_env._core.solver import NO_BOUND, discard_scores
from fivecrowns_env._core.state import (
    JOKER,
    MAX_HAND,
    Array,
    PackedRules,
    insert_card,
    is_wild,
    record,
    remove_card,
)
from fivecrowns_env.agents._core.prospects import (
    HAND_INPUTS,
    PROSPECTS,
    Prospects,
    put_hand,
    read_prospects,
)

FUTURE_INPUTS = 2 * HAND_INPUTS
_PARTNER_POINTS = 0.5  # what a card that only pairs up promises, for each partner
_WORK = record(cards=("i1", MAX_HAND), scores=("i2", LANES))


@compiled
def _most_promising_card(kept: Prospects, chances: Array) -> int:
    """The plain card whose chance, times what it would gain, is greatest. Failing any, a joker."""
    best_card, most_promise = JOKER, 0.0
    for card in range(JOKER):
        partners = kept.rank_partners[card] + kept.suit_partners[card]
        gain = kept.score - kept.score_after[card] + _PARTNER_POINTS * partners
        if chances[card] * gain > most_promise and not is_wild(card, kept.wild):
            best_card, most_promise = card, chances[card] * gain
    return best_card


@compiled
def _put_hand_after(
    kept: Prospects, drawn: int, chances: Array, inputs: Array, at: int, rules: PackedRules
) -> int:
    """`put_hand` for the hand that is left by a draw and the throw that leaves the lowest score."""
    work, hand, wild = scratch(_WORK), scratch(HAND), kept.wild
    for index in range(MAX_HAND):
        work.cards[index] = kept.cards[index]
    insert_card(work.cards, wild, drawn)
    load_hand(hand, work.cards, wild + 1, wild, rules)
    discard_scores(hand, work.scores, rules)
    thrown, lowest = drawn, 2 * NO_BOUND
    for index in range(wild + 1):
        card = work.cards[index]
        cost = 2 * work.scores[lane_of(hand, card)] + is_wild(card, wild)  # a tie keeps the wild
        if cost <= lowest:
            thrown, lowest = card, cost
    remove_card(work.cards, wild + 1, thrown)

    later = scratch(PROSPECTS)
    later.wild = 0  # not read yet
    read_prospects(later, work.cards, wild, rules)
    return put_hand(later, chances, inputs, at)


@standalone
def put_futures(kept: Prospects, chances: Array, inputs: Array, at: int, rules: PackedRules) -> int:
    """Write `FUTURE_INPUTS` numbers about a kept hand, given the chance to draw each card."""
    at = _put_hand_after(kept, JOKER, chances, inputs, at, rules)
    return _put_hand_after(kept, _most_promising_card(kept, chances), chances, inputs, at, rules)
