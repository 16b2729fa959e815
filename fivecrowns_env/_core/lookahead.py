"""Look one draw ahead: for every discard and every card that might come, the score after that turn.

One search answers all of it. The card to come is treated as one more wild, and each layout then
says which real cards could stand in its place. The answer is always a score that can be reached,
and nearly always the least; discards that cost far more than the best get a rougher one.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import bit_count, lowest_bit, scratch
from fivecrowns_env._core.jit import compiled, inlined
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
    FLUSH,
    HAND,
    LANES,
    MIN_MELD,
    RUN,
    Hand,
    list_melds,
    load_hand,
)
from fivecrowns_env._core.simd import at_most, load, lower, store
from fivecrowns_env._core.solver import NO_BOUND, all_plain, discard_scores, place_of, solve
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
    insert_card,
    is_wild,
    record,
    suit_of,
    top_discard,
)

Lookahead: TypeAlias = Any

# A lane is one possible discard: a plain card's place in the hand, or one of these.
WILD_LANE, JOKER_LANE = 14, 15
KEPT_LANE = JOKER_LANE
NEAR_BEST = 9  # discards that leave up to this much more than the best are searched in full

# Rows of `after` beyond the cards, each for a whole class of draws.
_RANK_ROW = CARDS - 1  # + rank
_SUIT_ROW = _RANK_ROW + KING + 1  # + suit
_ANY_ROW = _SUIT_ROW + SUITS
_LOOSE_ROW = _ANY_ROW + 1  # the drawn card stays loose, and its points are still to add
_WILD_ROW = _LOOSE_ROW + 1
_ROWS = _WILD_ROW + 1

LOOKAHEAD = record(
    after=("f4", (_ROWS, LANES)),  # [drawn card, lane]: the score after the next turn
    score=("i2", LANES),  # the score that the discard leaves now
    trial=("f4", LANES),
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


@compiled
def lane_of(hand: Hand, card: int) -> int:
    if is_wild(card, hand.wild):
        return JOKER_LANE if card == JOKER else WILD_LANE
    return place_of(hand, card)


@inlined
def _offer(lookahead: Lookahead, row: int) -> None:
    store(lookahead.after, row, lower(load(lookahead.after, row), load(lookahead.trial, 0)))


@inlined
def _offer_meld(lookahead: Lookahead, meld: int, wilds: int, rules: PackedRules) -> None:
    """Credit every card that could join the meld, given `wilds` wilds to help."""
    hand = lookahead.hand
    cards, kind = hand.meld_cards[meld], hand.meld_kind[meld]
    reach = bit_count(cards) + wilds
    if wilds < 0 or reach + 1 < MIN_MELD:
        return
    top = lowest_bit(cards)
    high, suit = hand.rank[top], suit_of(hand.card[top])
    if kind != RUN and kind != FLUSH:
        _offer(lookahead, _RANK_ROW + high)
    if kind == BOOK:
        return
    if rules.flush:
        _offer(lookahead, _SUIT_ROW + suit)
        return
    ranks = 0
    while cards:
        ranks |= 1 << hand.rank[lowest_bit(cards)]
        cards &= cards - 1
    low = lowest_bit(ranks)
    for rank in range(max(rules.lowest_rank, high - reach), min(KING, low + reach) + 1):
        if not ranks >> rank & 1:
            _offer(lookahead, card_of(rank, suit))


@inlined
def _offer_layout(
    lookahead: Lookahead, search: LayoutSearch, wilds: int, jokers: int, rules: PackedRules
) -> None:
    """Credit `trial` to each draw that makes this layout real, with `wilds` wilds kept."""
    hand, end = lookahead.hand, search.depth
    need, room = search.need[end], search.room[end]
    overfull = -1  # a meld with too many wilds, unless the drawn card goes there
    for depth in range(end):
        if hand.meld_need[search.meld[depth]] > rules.max_wilds:
            if overfull >= 0:
                return
            overfull = search.meld[depth]
    if overfull < 0 and loose_wilds(wilds + 1, need, room, rules) == 0:
        _offer(lookahead, _WILD_ROW)
    if wilds - need >= 2 and rules.max_wilds >= wilds - need and overfull < 0:
        _offer(lookahead, _ANY_ROW)
    stranded = loose_wilds(wilds, need, room, rules)
    if stranded:
        wild_points = cheapest_wilds(hand, stranded, wilds, jokers, rules)
        store(lookahead.trial, 0, load(lookahead.trial, 0) + wild_points)
    if overfull < 0 and need <= wilds:
        _offer(lookahead, _LOOSE_ROW)
    # Spare wilds may be busy as a meld of their own.
    spare_wilds = wilds - need if wilds <= room or stranded else 0
    for depth in range(end):
        meld = search.meld[depth]
        if overfull < 0 or meld == overfull:
            helpers = min(rules.max_wilds, hand.meld_need[meld] + spare_wilds)
            _offer_meld(lookahead, meld, helpers, rules)


@inlined
def _fill_trial(
    lookahead: Lookahead, search: LayoutSearch, first_lane: int, plain_next: bool
) -> None:
    """What the layout leaves in each lane, after this discard and perhaps a plain one next turn."""
    hand, end = lookahead.hand, search.depth
    spare, loose, points = search.spare[end], search.loose[end], search.points[end]
    store(lookahead.trial, 0, NO_BOUND)
    if first_lane >= WILD_LANE:
        if spare or not plain_next:
            lookahead.trial[first_lane] = points - search.dearest[end] * plain_next
        return
    if plain_next and bit_count(spare) < 2:
        return
    dearest = second_dearest = 0
    others = loose * plain_next
    while others:
        cost = hand.points[lowest_bit(others)]
        others &= others - 1
        dearest, second_dearest = max(dearest, cost), max(second_dearest, min(dearest, cost))
    while spare:
        lane = lowest_bit(spare)
        spare &= spare - 1
        saved = hand.points[lane] * (loose >> lane & 1)
        lookahead.trial[lane] = points - saved - (second_dearest if saved == dearest else dearest)


@compiled
def _search(lookahead: Lookahead, first_lane: int, bound: int, rules: PackedRules) -> None:
    """Fill `after` for every plain discard if `first_lane` is 0, else for that wild lane."""
    hand, search = lookahead.hand, scratch(LAYOUT_SEARCH)
    wilds = hand.wilds - (first_lane >= WILD_LANE)
    jokers = hand.jokers - (first_lane == JOKER_LANE)
    start_search(search, hand, all_plain(hand))
    while next_layout(search, hand, wilds + 1, True, bound):
        end = search.depth
        for wilds_thrown in range(2):
            if wilds_thrown:
                stuck = search.room[end] < wilds or bit_count(search.spare[end]) < 2
                if wilds == 0 or search.need[end] > wilds or not stuck:
                    break
            _fill_trial(lookahead, search, first_lane, not wilds_thrown)
            kept = wilds - wilds_thrown
            _offer_layout(lookahead, search, kept, min(kept, jokers), rules)


@compiled
def _summarise(lookahead: Lookahead, rules: PackedRules) -> None:
    """Fold the class rows into each card's own, and average over the drawable cards."""
    after = lookahead.after
    for lane in range(LANES):
        lookahead.trial[lane] = lookahead.score[lane]
    now = load(lookahead.trial, 0)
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
    points = out = nearly_out = improves = now * 0
    drawable = 0
    for card in range(CARDS):
        copies, score = lookahead.drawable[card], load(after, card)
        drawable += copies
        points = points + score * copies
        out = out + at_most(score, 0) * copies
        nearly_out = nearly_out + at_most(score, 5) * copies
        improves = improves + at_most(score, now - 5) * copies
    lookahead.drawable_total = max(drawable, 1)
    share = 1 / lookahead.drawable_total
    store(lookahead.mean, 0, points * share)
    store(lookahead.out, 0, out * share)
    store(lookahead.nearly_out, 0, nearly_out * share)
    store(lookahead.improves, 0, improves * share)


@compiled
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
    load_hand(hand, lookahead.cards, size, table.wild, rules)
    for lane in range(LANES):
        lookahead.score[lane] = NO_BOUND
    lookahead.whole, lookahead.loose = discard_scores(hand, lookahead.score, rules)
    for lane in (WILD_LANE, JOKER_LANE):
        jokers = hand.jokers - (lane == JOKER_LANE)
        if 0 <= jokers < hand.wilds:
            kept = hand.wilds - 1
            lookahead.score[lane] = solve(hand, all_plain(hand), kept, jokers, NO_BOUND, rules)[0]
    lookahead.least = NO_BOUND
    for lane in range(LANES):
        lookahead.least = min(lookahead.least, lookahead.score[lane])


@compiled
def look_ahead(lookahead: Lookahead, rules: PackedRules) -> None:
    """Fill in the rest, after `score_discards`."""
    hand = lookahead.hand
    for row in range(_ROWS):
        store(lookahead.after, row, NO_BOUND)
    list_melds(hand, rules, 1)
    # Passing the top discard by is always a real choice, so its lane is searched in full.
    passing = -1 if lookahead.offered == NO_CARD else lane_of(hand, lookahead.offered)
    bound = 0
    for lane in range(LANES):
        if lookahead.score[lane] > lookahead.least + NEAR_BEST and lane != passing:
            continue
        if lane >= WILD_LANE:
            _search(lookahead, lane, lookahead.score[lane], rules)
        elif lookahead.score[lane]:
            bound = max(bound, lookahead.score[lane] + hand.points[lane])
    _search(lookahead, 0, bound, rules)
    _summarise(lookahead, rules)


@compiled
def look_ahead_kept(
    lookahead: Lookahead, cards: Array, size: int, wild: int, rules: PackedRules
) -> None:
    """For a hand that throws nothing now. Fills `whole`, `loose`, and `after` in `KEPT_LANE`."""
    hand = lookahead.hand
    load_hand(hand, cards, size, wild, rules)
    score, lookahead.loose = solve(hand, all_plain(hand), hand.wilds, hand.jokers, NO_BOUND, rules)
    lookahead.whole = score
    for lane in range(LANES):
        lookahead.score[lane] = score
    for row in range(_ROWS):
        store(lookahead.after, row, NO_BOUND)
    for card in range(CARDS):
        lookahead.drawable[card] = 0
    list_melds(hand, rules, 1)
    # Keeping a hand is the same as throwing an extra joker from it.
    hand.wilds, hand.jokers = hand.wilds + 1, hand.jokers + 1
    _search(lookahead, KEPT_LANE, score, rules)
    hand.wilds, hand.jokers = hand.wilds - 1, hand.jokers - 1
    _summarise(lookahead, rules)
