"""The exact score of a hand, and of what each discard would leave."""

from fivecrowns_env._core.intrinsics import bit_count, clear_record, lowest_bit, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.layout_search import (
    LAYOUT_SEARCH,
    cheapest_wilds,
    loose_wilds,
    next_layout,
    start_search,
)
from fivecrowns_env._core.melds import HAND, LANES, Hand, load_hand
from fivecrowns_env._core.partners import adjacent_ranks, ranks_in_reach
from fivecrowns_env._core.simd import load, lower, max_of, store, where, which_at_most
from fivecrowns_env._core.state import (
    JOKER,
    KING,
    NO_CARD,
    SUITS,
    Array,
    PackedRules,
    is_wild,
    rank_of,
    record,
    suit_of,
)

NO_BOUND = 30_000  # above any hand's score, and within 16 bits
# A lane is one possible discard: a plain card's place in the hand, or one of these.
WILD_LANE, JOKER_LANE = LANES - 2, LANES - 1
_RANKS_BY_SUIT = record(of_suit=("i8", SUITS))


@compiled
def all_plain(hand: Hand) -> int:
    return (1 << hand.plain) - 1


@compiled
def solve(
    hand: Hand, cards: int, wilds: int, jokers: int, bound: int, rules: PackedRules
) -> tuple[int, int]:
    """The least score of part of a hand, or `bound` if that is no lower; and its loose cards."""
    search = scratch(LAYOUT_SEARCH)
    start_search(search, cards, rules.max_wilds)
    loose = 0
    while next_layout(search, hand, wilds, False, bound):
        stranded = loose_wilds(wilds, search.need, search.room, rules)
        points = search.points + cheapest_wilds(hand, stranded, wilds, jokers, rules)
        if points < bound:
            bound, loose = points, search.loose
    return bound, loose


@standalone
def score_cards(cards: Array, size: int, wild: int, bound: int, rules: PackedRules) -> int:
    """The score of a sorted row of cards, or `bound` if that is no lower."""
    hand = scratch(HAND)
    load_hand(hand, cards, size, wild, rules)
    return solve(hand, all_plain(hand), hand.wilds, hand.jokers, bound, rules)[0]


@compiled
def scores_zero(cards: Array, size: int, wild: int, rules: PackedRules) -> bool:
    """Whether a sorted row scores nothing. Most fail a quick count, and need no search."""
    ranks_held = scratch(_RANKS_BY_SUIT)
    clear_record(ranks_held)
    wilds = seen = paired = tripled = 0
    for index in range(size):
        card = cards[index]
        bit = 0 if is_wild(card, wild) else 1 << rank_of(card)
        wilds += bit == 0
        tripled |= paired & bit
        paired |= seen & bit
        seen |= bit
        ranks_held.of_suit[suit_of(card)] |= bit
    # A card in no natural meld needs a share of a wild. One wild serves at most four cards that
    # each have a neighbour, as in 5 6 _ 8 9, or two that have none, or one that has no partner.
    quarters = 0
    for suit in range(SUITS):
        ranks = ranks_held.of_suit[suit]
        middles = ranks & ranks << 1 & ranks >> 1
        needy = ranks & ~(tripled | middles | adjacent_ranks(middles))
        quarters += bit_count(needy) + bit_count(needy & ~adjacent_ranks(ranks))
        quarters += 2 * bit_count(ranks & ~(paired | ranks_in_reach(ranks)))
    # With flushes any card of a suit is a partner, and a card that costs nothing needs none.
    cheapest_court = min(
        rules.rank_points[KING - 2], rules.rank_points[KING - 1], rules.rank_points[KING]
    )
    may_meld = rules.flush or quarters <= 4 * wilds or cheapest_court == 0
    return may_meld and score_cards(cards, size, wild, 1, rules) == 0


@compiled
def place_of(hand: Hand, card: int) -> int:
    """Where a plain card that the hand holds stands in it."""
    return lowest_bit(which_at_most(hand.card, 0, card))  # the cards are in falling order


@compiled
def score_without(hand: Hand, card: int, bound: int, rules: PackedRules) -> int:
    """The score left by discarding `card`, or `bound` if that is no lower."""
    cards, wilds = all_plain(hand), hand.wilds
    if is_wild(card, hand.wild):
        wilds -= 1
    else:
        cards ^= 1 << place_of(hand, card)
    return solve(hand, cards, wilds, hand.jokers - (card == JOKER), bound, rules)[0]


@compiled
def score_after_discard(hand: Hand, bound: int, rules: PackedRules) -> int:
    """The least score that any discard leaves, or `bound` if that is no lower."""
    search = scratch(LAYOUT_SEARCH)
    start_search(search, all_plain(hand), rules.max_wilds)
    wilds, jokers = hand.wilds, hand.jokers
    while next_layout(search, hand, wilds, True, bound):
        need, room, points = search.need, search.room, search.points
        if search.spare:
            stranded = loose_wilds(wilds, need, room, rules)
            wild_points = cheapest_wilds(hand, stranded, wilds, jokers, rules)
            bound = min(bound, points - search.dearest + wild_points)
        if need < wilds:  # the dearest wild goes instead
            stranded = loose_wilds(wilds - 1, need, room, rules)
            bound = min(bound, points + cheapest_wilds(hand, stranded, wilds, jokers, rules))
    return bound


@compiled
def best_discard(cards: Array, size: int, wild: int, rules: PackedRules) -> tuple[int, int]:
    """The discard that leaves least, and that score.

    Among equals a plain card goes before a wild, then the highest card number.
    """
    hand = scratch(HAND)
    load_hand(hand, cards, size, wild, rules)
    least = score_after_discard(hand, NO_BOUND, rules)
    for shedding_wild in (False, True):
        for index in range(size - 1, -1, -1):
            card = cards[index]
            in_turn = is_wild(card, wild) == shedding_wild
            if in_turn and score_without(hand, card, least + 1, rules) == least:
                return card, least
    return NO_CARD, least


@compiled
def discard_scores(hand: Hand, scores: Array, rules: PackedRules) -> tuple[int, int]:
    """Fill each lane with the score that its discard leaves; return what `solve` says of all.

    One search serves them all, since a layout stands without any one of its spare cards or wilds.
    """
    search, wilds, jokers = scratch(LAYOUT_SEARCH), hand.wilds, hand.jokers
    wild_lanes = (wilds > jokers) << WILD_LANE | (jokers > 0) << JOKER_LANE
    store(scores, 0, NO_BOUND)
    whole = bound = NO_BOUND
    loose = 0
    start_search(search, all_plain(hand), rules.max_wilds)
    while next_layout(search, hand, wilds, True, bound):
        stranded = loose_wilds(wilds, search.need, search.room, rules)
        points = search.points + cheapest_wilds(hand, stranded, wilds, jokers, rules)
        if points < whole:
            whole, loose = points, search.loose
        saved = where(search.loose, load(hand.points, 0), 0)
        least = lower(load(scores, 0), where(search.spare, points - saved, NO_BOUND))
        if search.need < wilds:
            stranded = loose_wilds(wilds - 1, search.need, search.room, rules)
            for lane in (WILD_LANE, JOKER_LANE):
                kept = jokers - (lane == JOKER_LANE)
                points = search.points + cheapest_wilds(hand, stranded, wilds - 1, kept, rules)
                least = where(wild_lanes & 1 << lane, lower(least, points), least)
        store(scores, 0, least)
        # No discard saves more than the dearest card, so a layout beyond this improves no lane.
        bound = max(whole, max_of(scores, all_plain(hand) | wild_lanes))
    return whole, loose


@compiled
def lay_down(cards: Array, wild: int, packed: Array, melds: Array, meld_of: Array) -> int:
    """Solve a sorted hand for Python, and return its score.

    `melds` gets a row of (kind, need, room) for each meld, and `meld_of` each plain card's row, or
    -1, highest card first.
    """
    rules, hand, search = packed[0], scratch(HAND), scratch(LAYOUT_SEARCH)
    load_hand(hand, cards, len(cards), wild, rules)
    least = solve(hand, all_plain(hand), hand.wilds, hand.jokers, NO_BOUND, rules)[0]
    start_search(search, all_plain(hand), rules.max_wilds)
    while next_layout(search, hand, hand.wilds, False, least + 1):
        stranded = loose_wilds(hand.wilds, search.need, search.room, rules)
        wild_points = cheapest_wilds(hand, stranded, hand.wilds, hand.jokers, rules)
        if search.points + wild_points == least:
            break
    laid_off = search.spare & ~search.loose
    for row in range(search.depth):
        meld = search.meld[row]
        melds[row, 0] = hand.meld_kind[meld]
        melds[row, 1] = hand.meld_need[meld]
        melds[row, 2] = hand.meld_room[meld]
        members = hand.meld_cards[meld] | hand.meld_covers[meld] & laid_off
        while members:
            meld_of[lowest_bit(members)] = row
            members &= members - 1
    return least
