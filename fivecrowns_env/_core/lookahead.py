"""Look one draw ahead: for every discard and every card that might come, the score after that turn.

One search answers all of it. The card to come is treated as one more wild, and each layout then
says which real cards could stand in its place. The answer is always a score that can be reached,
and nearly always the least; discards that cost far more than the best get a rougher one.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import bit_count, lowest_bit, scratch
from fivecrowns_env._core.jit import compiled, inlined, standalone
from fivecrowns_env._core.knowledge import count_drawable
from fivecrowns_env._core.layout_search import (
    LAYOUT_SEARCH,
    LayoutSearch,
    cheapest_wilds,
    loose_wilds,
    next_layout,
    start_search,
)
from fivecrowns_env._core.melds import (
    BOOK,
    HAND,
    LANES,
    MIN_MELD,
    Hand,
    list_melds,
    read_cards,
)
from fivecrowns_env._core.simd import (
    as_floats,
    at_most,
    load,
    lower,
    max_of,
    store,
    where,
    which_at_most,
)
from fivecrowns_env._core.solver import (
    JOKER_LANE,
    NO_BOUND,
    WILD_LANE,
    all_plain,
    discard_scores,
    place_of,
    solve,
)
from fivecrowns_env._core.state import (
    CARDS,
    JOKER,
    KING,
    MAX_HAND,
    NO_CARD,
    SUITS,
    Array,
    PackedRules,
    Table,
    card_of,
    highest_rank,
    insert_card,
    is_wild,
    record,
    suit_length,
    top_discard,
)
from fivecrowns_env._core.subset_points import second_dearest_points

Lookahead: TypeAlias = Any
Vector: TypeAlias = Any

KEPT_LANE = JOKER_LANE
NEAR_BEST = 9  # discards that leave up to this much more than the best are searched in full

# Rows of `after` beyond the cards, each for a whole class of draws.
_RANK_ROW = CARDS - 1  # + rank
_SUIT_ROW = _RANK_ROW + KING + 1  # + suit
_ANY_ROW = _SUIT_ROW + SUITS
_LOOSE_ROW = _ANY_ROW + 1  # the drawn card stays loose, and its points are still to add
_WILD_ROW = _LOOSE_ROW + 1
_NO_ROW = _WILD_ROW + 1  # an offer to it costs less than a branch that is hard to predict
_ROWS = _NO_ROW + 1

# Many layouts share a meld, so their offers are pooled, and the cards that join it are found once.
_POOLED_MELDS = 63  # with a bit each in a mask; any more are offered one by one
_POOLS = 3  # for a layout that is a wild short, has just enough, or has one to spare

LOOKAHEAD = record(
    after=("i2", (_ROWS, LANES)),  # [drawn card, lane]: the score after the next turn
    pool=("i2", (_POOLS * _POOLED_MELDS, LANES)),  # [meld and pool, lane]
    pooled=("i8", _POOLS),  # the melds that have an offer in each pool
    score=("i2", LANES),  # the score that the discard leaves now
    mean=("f4", LANES),  # of `after`, over the cards that might be drawn
    out=("f4", LANES),  # the chance that `after` is 0
    nearly_out=("f4", LANES),  # the chance that it is 5 or less
    improves=("f4", LANES),  # the chance that it is 5 or more below `score`
    drawable=("i1", CARDS),
    drawable_total="i8",
    cards=("i1", MAX_HAND),  # sorted; before the draw, with the top discard as if taken
    size="i8",
    offered="i8",  # that top discard, or NO_CARD
    whole="i8",  # the score of all `cards`
    loose="i8",
    least="i8",  # the lowest of `score`
    hand=HAND,
)
_BY_LANE = record(scores=("i2", LANES))


@compiled
def lane_of(hand: Hand, card: int) -> int:
    if is_wild(card, hand.wild):
        return JOKER_LANE if card == JOKER else WILD_LANE
    return place_of(hand, card)


@inlined
def _offer(lookahead: Lookahead, row: int, trial: Vector) -> None:
    store(lookahead.after, row, lower(load(lookahead.after, row), trial))


@inlined
def _offer_if(wanted: bool, lookahead: Lookahead, row: int, trial: Vector) -> None:
    _offer(lookahead, _NO_ROW + wanted * (row - _NO_ROW), trial)


@inlined
def _run_fits(length: int, rules: PackedRules) -> bool:
    """Whether so many cards in sequence, wilds included, can be laid down in this pack."""
    longest = suit_length(rules)
    splits_in_two = longest >= MIN_MELD and length >= 2 * MIN_MELD
    return length <= longest or splits_in_two


@inlined
def _offer_meld(
    lookahead: Lookahead, meld: int, spare_wilds: int, trial: Vector, rules: PackedRules
) -> None:
    """Credit every card that could join the meld, given the wilds that no meld needs."""
    hand = lookahead.hand
    wilds = min(rules.max_wilds, hand.meld_need[meld] + spare_wilds)
    cards, kind = hand.meld_cards[meld], hand.meld_kind[meld]
    reach = bit_count(cards) + wilds
    if wilds < 0 or reach + 1 < MIN_MELD:
        return
    top = lowest_bit(cards)
    high, suit = hand.rank[top], hand.suit[top]
    _offer_if(kind <= BOOK, lookahead, _RANK_ROW + high, trial)
    if kind == BOOK:
        return
    if rules.flush:
        _offer(lookahead, _SUIT_ROW + suit, trial)
        return
    if not _run_fits(reach + 1, rules):
        return
    ranks = hand.meld_ranks[meld]
    first = max(rules.lowest_rank, high - reach)
    last = min(highest_rank(rules), lowest_bit(ranks) + reach)
    joining = ((2 << last) - (1 << first)) & ~ranks
    while joining:
        _offer(lookahead, card_of(lowest_bit(joining), suit), trial)
        joining &= joining - 1


@inlined
def _offer_layout(
    lookahead: Lookahead,
    search: LayoutSearch,
    wilds: int,
    jokers: int,
    trial: Vector,
    rules: PackedRules,
) -> None:
    """Credit `trial` to each draw that makes this layout real, with `wilds` wilds kept."""
    hand, need, room = lookahead.hand, search.need, search.room
    overfull = -1  # a meld with too many wilds, unless the drawn card goes there
    if need > rules.max_wilds:
        for depth in range(search.depth):
            if hand.meld_need[search.meld[depth]] > rules.max_wilds:
                if overfull >= 0:
                    return
                overfull = search.meld[depth]
    takes_wild = (overfull < 0) & (loose_wilds(wilds + 1, need, room, rules) == 0)
    _offer_if(takes_wild, lookahead, _WILD_ROW, trial)
    takes_any = (overfull < 0) & (wilds - need >= 2) & (wilds - need <= rules.max_wilds)
    _offer_if(takes_any, lookahead, _ANY_ROW, trial)
    stranded = loose_wilds(wilds, need, room, rules)
    if stranded:
        trial = trial + cheapest_wilds(hand, stranded, wilds, jokers, rules)
    _offer_if((overfull < 0) & (need <= wilds), lookahead, _LOOSE_ROW, trial)
    # Spare wilds may be busy as a meld of their own.
    spare_wilds = wilds - need if wilds <= room or stranded else 0
    for depth in range(search.depth):
        meld = search.meld[depth]
        if overfull >= 0 and meld != overfull:
            continue
        if meld < _POOLED_MELDS and spare_wilds + 1 < _POOLS:
            row = meld * _POOLS + spare_wilds + 1
            store(lookahead.pool, row, lower(load(lookahead.pool, row), trial))
            lookahead.pooled[spare_wilds + 1] |= 1 << meld
        else:
            _offer_meld(lookahead, meld, spare_wilds, trial, rules)


@compiled
def _clear_offers(lookahead: Lookahead) -> None:
    for row in range(_ROWS):
        store(lookahead.after, row, NO_BOUND)
    for row in range(_POOLS * min(lookahead.hand.meld_count, _POOLED_MELDS)):
        store(lookahead.pool, row, NO_BOUND)
    for pool in range(_POOLS):
        lookahead.pooled[pool] = 0


@compiled
def _offer_pools(lookahead: Lookahead, rules: PackedRules) -> None:
    for pool in range(_POOLS):
        melds = lookahead.pooled[pool]
        while melds:
            meld = lowest_bit(melds)
            melds &= melds - 1
            trial = load(lookahead.pool, meld * _POOLS + pool)
            _offer_meld(lookahead, meld, pool - 1, trial, rules)


@inlined
def _trial(hand: Hand, search: LayoutSearch, first_lane: int, plain_next: bool) -> Vector:
    """What the layout leaves in each lane, after this discard and perhaps a plain one next turn."""
    spare, loose, points = search.spare, search.loose, search.points
    lanes = 1 << first_lane if first_lane >= WILD_LANE else spare
    saved = where(loose, load(hand.points, 0), 0)
    if plain_next:
        if bit_count(spare) < (1 if first_lane >= WILD_LANE else 2):
            lanes = 0
        # The dearest card goes on one of the two turns, so this one saves the second's at most.
        saved = lower(saved, second_dearest_points(hand.subsets, loose)) + search.dearest
    return where(lanes, points - saved, NO_BOUND)


@standalone
def _search(lookahead: Lookahead, first_lane: int, bound: int, rules: PackedRules) -> None:
    """Fill `after` for every plain discard if `first_lane` is 0, else for that wild lane."""
    hand, search = lookahead.hand, scratch(LAYOUT_SEARCH)
    wilds = hand.wilds - (first_lane >= WILD_LANE)
    jokers = hand.jokers - (first_lane == JOKER_LANE)
    start_search(search, all_plain(hand), rules.max_wilds + 1)
    while next_layout(search, hand, wilds + 1, True, bound):
        for wilds_thrown in range(2):
            if wilds_thrown:
                stuck = search.room < wilds or bit_count(search.spare) < 2
                if not stuck or wilds == 0 or search.need > wilds:
                    break
            trial, kept = _trial(hand, search, first_lane, not wilds_thrown), wilds - wilds_thrown
            _offer_layout(lookahead, search, kept, min(kept, jokers), trial, rules)


@standalone
def _fold_offers(lookahead: Lookahead, rules: PackedRules) -> None:
    """Fold the class rows into each card's own."""
    _offer_pools(lookahead, rules)
    after = lookahead.after
    now = load(lookahead.score, 0)
    melded_wild = lower(load(after, _WILD_ROW), now)
    store(after, JOKER, lower(melded_wild, load(after, _LOOSE_ROW) + rules.joker_points))
    with_wild = lower(melded_wild, load(after, _LOOSE_ROW) + lookahead.hand.wild_rank_points)
    for rank in range(rules.lowest_rank, KING + 1):
        kept_loose = load(after, _LOOSE_ROW) + rules.rank_points[rank]
        melded = lower(load(after, _RANK_ROW + rank), load(after, _ANY_ROW))
        any_suit = lower(now, lower(kept_loose, melded))
        for suit in range(rules.suits):
            card = card_of(rank, suit)
            plain = lower(any_suit, lower(load(after, card), load(after, _SUIT_ROW + suit)))
            store(after, card, with_wild if rank == lookahead.hand.wild else plain)


@compiled
def _average(lookahead: Lookahead, rules: PackedRules) -> None:
    """Over the drawable cards."""
    after, now = lookahead.after, load(lookahead.score, 0)
    out = nearly_out = improves = now * 0
    points, drawable = as_floats(out), 0
    for card in range(card_of(rules.lowest_rank, 0), CARDS):
        copies, score = lookahead.drawable[card], load(after, card)
        drawable += copies
        points = points + as_floats(score) * copies
        out = out + at_most(score, 0) * copies
        nearly_out = nearly_out + at_most(score, 5) * copies
        improves = improves + at_most(score + 5, now) * copies
    lookahead.drawable_total = max(drawable, 1)
    share = 1 / lookahead.drawable_total
    store(lookahead.mean, 0, points * share)
    store(lookahead.out, 0, as_floats(out) * share)
    store(lookahead.nearly_out, 0, as_floats(nearly_out) * share)
    store(lookahead.improves, 0, as_floats(improves) * share)


@standalone
def score_discards(lookahead: Lookahead, table: Table, seat: int, rules: PackedRules) -> None:
    """Load the seat's cards, and fill in all that needs no look ahead."""
    hand, size = lookahead.hand, table.hand_size[seat]
    for index in range(MAX_HAND):
        lookahead.cards[index] = table.hands[seat, index]
    lookahead.offered = top_discard(table) if size == table.wild else NO_CARD
    if lookahead.offered != NO_CARD:
        insert_card(lookahead.cards, size, lookahead.offered)
        size += 1
    lookahead.size = size
    count_drawable(table, seat, lookahead.drawable, rules)
    read_cards(hand, lookahead.cards, size, table.wild, rules)
    list_melds(hand, rules, 1)  # one list serves both searches
    lookahead.whole, lookahead.loose = discard_scores(hand, lookahead.score, rules)
    lookahead.least = NO_BOUND
    for lane in range(LANES):
        lookahead.least = min(lookahead.least, lookahead.score[lane])


@standalone
def look_ahead(lookahead: Lookahead, rules: PackedRules) -> None:
    """Fill in the rest, after `score_discards`."""
    hand = lookahead.hand
    _clear_offers(lookahead)
    # Passing the top discard by is always a real choice, so its lane is searched in full.
    passing = 0 if lookahead.offered == NO_CARD else 1 << lane_of(hand, lookahead.offered)
    lanes = which_at_most(lookahead.score, 0, lookahead.least + NEAR_BEST) | passing
    for lane in range(WILD_LANE, LANES):
        if lanes >> lane & 1:
            _search(lookahead, lane, lookahead.score[lane], rules)
    with_card = scratch(_BY_LANE).scores
    store(with_card, 0, load(lookahead.score, 0) + load(hand.points, 0))
    lanes &= all_plain(hand) & ~which_at_most(lookahead.score, 0, 0)
    _search(lookahead, 0, max_of(with_card, lanes), rules)
    _fold_offers(lookahead, rules)
    _average(lookahead, rules)


@compiled
def look_ahead_kept(
    lookahead: Lookahead, cards: Array, size: int, wild: int, rules: PackedRules
) -> None:
    """For a hand that throws nothing now. Fills `whole`, `loose`, and `after` in `KEPT_LANE`."""
    hand = lookahead.hand
    read_cards(hand, cards, size, wild, rules)
    list_melds(hand, rules, 1)
    score, lookahead.loose = solve(hand, all_plain(hand), hand.wilds, hand.jokers, NO_BOUND, rules)
    lookahead.whole = score
    for lane in range(LANES):
        lookahead.score[lane] = score
    _clear_offers(lookahead)
    # Keeping a hand is the same as throwing an extra joker from it.
    hand.wilds, hand.jokers = hand.wilds + 1, hand.jokers + 1
    _search(lookahead, KEPT_LANE, score, rules)
    hand.wilds, hand.jokers = hand.wilds - 1, hand.jokers - 1
    _fold_offers(lookahead, rules)
