"""A kept hand's prospects: what each card that it might get would do for it.

Points alone hide how near a hand is to going out. So each hand is solved twice: once for points,
and once with every card costing one, which counts the cards still to meld.
"""

import math
from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import (
    bit_count,
    clear_record,
    copy_record,
    lowest_bit,
    scratch,
)
from fivecrowns_env._core.jit import compiled, inlined, standalone
from fivecrowns_env._core.knowledge import laps
from fivecrowns_env._core.layers import put, put_one_hot
from fivecrowns_env._core.lookahead import KEPT_LANE, LOOKAHEAD, Lookahead, look_ahead_kept
from fivecrowns_env._core.partners import adjacent_ranks, near_ranks
from fivecrowns_env._core.rng import random_word
from fivecrowns_env._core.state import (
    CARDS,
    KING,
    MAX_HAND,
    NO_CARD,
    NOBODY,
    RULES,
    SUITS,
    Array,
    PackedRules,
    Table,
    card_of,
    record,
    suit_of,
)

Prospects: TypeAlias = Any

HAND_INPUTS, ROUND_INPUTS = 42, 19
_NO_BURDEN = -30

PROSPECTS = record(
    wild="i8",  # 0 until a hand has been read
    wilds="i8",
    meldable="i8",  # plain cards that are in a meld, or one card short of one
    cards=("i1", MAX_HAND),
    score="f4",
    unmelded="f4",  # the fewest cards that can be left loose
    unmelded_points="f4",  # what those cost
    score_after=("f4", CARDS),  # for each card that could come, after the best discard
    unmelded_after=("f4", CARDS),
    # The loose plain cards of the layout with the fewest points.
    loose_count="i8",
    loose=("i1", MAX_HAND),
    loose_points=("f4", MAX_HAND),
    loose_ranks=("i8", SUITS),
    loose_of_rank=("i1", KING + 2),
    # For each card, its partners among those.
    rank_partners=("i1", CARDS),
    suit_partners=("i1", CARDS),
    adjacent=("i1", CARDS),
    # The two loose cards that are likeliest to be thrown: high, and with few partners.
    least_wanted=("i8", 2),
    burden=("f4", 2),
)


@inlined
def burden_of(points: float, rank_partners: int, suit_partners: int) -> float:
    return points - 7 * rank_partners - 4 * suit_partners


@compiled
def _note_loose_cards(prospects: Prospects, lookahead: Lookahead, rules: PackedRules) -> None:
    hand, places = lookahead.hand, lookahead.loose
    while places:
        place = lowest_bit(places)
        places &= places - 1
        prospects.loose[prospects.loose_count] = hand.card[place]
        prospects.loose_points[prospects.loose_count] = hand.points[place]
        prospects.loose_ranks[suit_of(hand.card[place])] |= 1 << hand.rank[place]
        prospects.loose_of_rank[hand.rank[place]] += 1
        prospects.loose_count += 1
    for rank in range(rules.lowest_rank, KING + 1):
        if rank != hand.wild:
            near, adjacent = near_ranks(rank, rules), adjacent_ranks(1 << rank)
            for suit in range(rules.suits):
                card = card_of(rank, suit)
                prospects.rank_partners[card] = prospects.loose_of_rank[rank]
                prospects.suit_partners[card] = bit_count(prospects.loose_ranks[suit] & near)
                prospects.adjacent[card] = bit_count(prospects.loose_ranks[suit] & adjacent)
    worst, burdens = prospects.least_wanted, prospects.burden
    worst[0] = worst[1] = NO_CARD
    burdens[0] = burdens[1] = _NO_BURDEN
    for index in range(prospects.loose_count):
        card, points = prospects.loose[index], prospects.loose_points[index]
        burden = burden_of(points, prospects.rank_partners[card] - 1, prospects.suit_partners[card])
        if burden > burdens[0]:
            worst[1], burdens[1] = worst[0], burdens[0]
            worst[0], burdens[0] = card, burden
        elif burden > burdens[1]:
            worst[1], burdens[1] = card, burden


@standalone
def read_prospects(prospects: Prospects, cards: Array, wild: int, rules: PackedRules) -> None:
    """Fill in the prospects of a sorted hand of `wild` cards, unless they are there already."""
    same = prospects.wild == wild
    for index in range(wild):
        same &= prospects.cards[index] == cards[index]
    if same:
        return
    clear_record(prospects)
    prospects.wild = wild
    for index in range(wild):
        prospects.cards[index] = cards[index]
    lookahead, counting = scratch(LOOKAHEAD), scratch(RULES)
    look_ahead_kept(lookahead, prospects.cards, wild, wild, rules)
    prospects.score, prospects.wilds = lookahead.whole, lookahead.hand.wilds
    prospects.meldable = bit_count(lookahead.hand.meldable)
    for card in range(CARDS):
        prospects.score_after[card] = min(lookahead.after[card, KEPT_LANE], prospects.score)
    _note_loose_cards(prospects, lookahead, rules)
    copy_record(counting, rules)
    counting.wild_points = counting.joker_points = 1
    for rank in range(KING + 1):
        counting.rank_points[rank] = 1
    look_ahead_kept(lookahead, prospects.cards, wild, wild, counting)
    prospects.unmelded = lookahead.whole
    for card in range(CARDS):
        prospects.unmelded_after[card] = min(lookahead.after[card, KEPT_LANE], prospects.unmelded)
    for place in range(lookahead.hand.plain):
        if lookahead.loose >> place & 1:
            prospects.unmelded_points += rules.rank_points[lookahead.hand.rank[place]]


@compiled
def recall_prospects(
    prospects: Prospects, cards: Array, wild: int, memory: Array, rules: PackedRules
) -> None:
    """`read_prospects`, through a `memory` of earlier hands' prospects under the same rules.

    A playout meets each hand several times, and other playouts of the same deal meet it again.
    The memory's length is a power of two.
    """
    key = 0
    for index in range(wild):
        key = key * CARDS + cards[index]
    remembered = memory[random_word(key, 0) & (len(memory) - 1)]
    read_prospects(remembered, cards, wild, rules)
    copy_record(prospects, remembered)


@compiled
def expected_score(prospects: Prospects, chances: Array) -> float:
    """After one more draw and its best discard."""
    mean = 0.0
    for card in range(CARDS):
        mean += chances[card] * prospects.score_after[card]
    return mean


@compiled
def _put_draws(prospects: Prospects, chances: Array, inputs: Array, at: int) -> int:
    """What the next draw may do, as chances and means."""
    out = within_5 = within_10 = within_16 = within_25 = gains_5 = gains_11 = gains_19 = 0.0
    unmelded = melds_1 = melds_2 = melds_3 = leaves_1 = leaves_2 = pairs_up = 0.0
    for card in range(CARDS):
        chance = chances[card]
        if chance == 0:
            continue
        score, left = prospects.score_after[card], prospects.unmelded_after[card]
        gain, melded = prospects.score - score, prospects.unmelded - left
        out += chance * (score == 0)
        within_5 += chance * (score <= 5)
        within_10 += chance * (score <= 10)
        within_16 += chance * (score <= 16)
        within_25 += chance * (score <= 25)
        gains_5 += chance * (gain >= 5)
        gains_11 += chance * (gain >= 11)
        gains_19 += chance * (gain >= 19)
        unmelded += chance * left
        melds_1 += chance * (melded >= 1)
        melds_2 += chance * (melded >= 2)
        melds_3 += chance * (melded >= 3)
        leaves_1 += chance * (left <= 1)
        leaves_2 += chance * (left <= 2)
        partners = prospects.rank_partners[card] + prospects.suit_partners[card]
        pairs_up += chance * ((melded == 0) & (partners > 0))
    mean = expected_score(prospects, chances)
    at = put(inputs, at, (mean / 20, (prospects.score - mean) / 5, math.sqrt(out), 3 * out))
    at = put(inputs, at, (2 * within_5, 2 * within_10, 2 * within_16, 2 * within_25))
    at = put(inputs, at, (2 * gains_5, 3 * gains_11, 3 * gains_19, 3 * pairs_up))
    at = put(inputs, at, (4 * melds_1, 4 * melds_2, 4 * melds_3, 2 * leaves_1))
    return put(
        inputs,
        at,
        (2 * leaves_2, unmelded / 3, 2 * (prospects.unmelded - unmelded), prospects.meldable / 8),
    )


@standalone
def put_hand(prospects: Prospects, chances: Array, inputs: Array, at: int) -> int:
    """Write `HAND_INPUTS` numbers about a hand, given the chance to draw each card."""
    rank_pairs = suit_pairs = adjacent = singles = 0
    for index in range(prospects.loose_count):
        card = prospects.loose[index]
        rank_pairs += prospects.rank_partners[card] - 1
        suit_pairs += prospects.suit_partners[card]
        adjacent += prospects.adjacent[card]
        singles += prospects.rank_partners[card] + prospects.suit_partners[card] == 1
    points, burdens = prospects.loose_points, prospects.burden
    at = _put_draws(prospects, chances, inputs, at)
    at = put(
        inputs,
        at,
        (
            prospects.score / 20,
            prospects.unmelded_points / 20,
            prospects.wilds / 2,
            prospects.loose_count / 4,
        ),
    )
    at = put(inputs, at, (points[0] / 10, points[1] / 10, points[2] / 10, points[3] / 10))
    at = put(inputs, at, (rank_pairs / 3, suit_pairs / 3, adjacent / 3, singles / 2))
    at = put(
        inputs, at, (max(burdens[0], -5) / 10, max(burdens[1], -5) / 10, prospects.unmelded / 4)
    )
    return put_one_hot(inputs, at, min(int(prospects.unmelded), 6), 7)


@compiled
def put_round(table: Table, inputs: Array, at: int, rules: PackedRules) -> int:
    """Write `ROUND_INPUTS` numbers about the round, all of them public."""
    seats, played = bit_count(table.playing), laps(table)
    at = put_one_hot(inputs, at, table.wild - 3, 11)
    at = put(
        inputs,
        at,
        (table.wild / 10, min(played, 15) / 5, 1 / (1 + played), 1.0 * (table.went_out != NOBODY)),
    )
    near_cap, near_reshuffle = max(0, 3 - rules.max_turns + played), max(0, 10 - table.stock_size)
    return put(inputs, at, (1 / (seats - 1), (seats - 2) / 4, near_cap / 3, near_reshuffle / 10))
