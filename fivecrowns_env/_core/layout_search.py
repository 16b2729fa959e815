"""Step through the ways to lay a hand down, by branch and bound from the highest card.

Melds are tried from the end of the hand's list, and the cards that they pass over stay loose. Of
equally good layouts the first is used, so the encodings and the agents' moves depend on this order.

The stack is explicit so that a caller can step from one layout to the next.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import highest_bit
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.melds import ANY_WILDS, LANES, MIN_MELD, Hand
from fivecrowns_env._core.simd import WINDOW, which_at_most, which_within
from fivecrowns_env._core.state import PackedRules, record
from fivecrowns_env._core.subset_points import dearest_points, total_points

LayoutSearch: TypeAlias = Any

# The arrays are a stack, with an entry for each meld laid. The rest describes the layout found.
LAYOUT_SEARCH = record(
    depth="i8",
    started="?",
    most_need="i8",
    spare="i8",  # cards that could go without harm to a meld: loose, or laid off
    loose="i8",
    points="i8",  # of the loose plain cards
    dearest="i8",  # the points of the dearest of those
    need="i8",
    room="i8",
    meld=("i8", LANES),
    untried=("i8", LANES),  # other melds that fit there, as bits from the start of its window
    left_before=("i8", LANES),  # the cards not yet placed
    loose_before=("i8", LANES),
    covered_before=("i8", LANES),
)


@inlined
def start_search(search: LayoutSearch, cards: int, most_need: int) -> None:
    """Begin with the plain cards in the mask `cards`. No meld may need over `most_need` wilds."""
    search.started = False
    search.spare, search.most_need = cards, most_need


@inlined
def _fitting(hand: Hand, before: int, cards: int, wilds: int) -> tuple[int, int]:
    """The last window of melds before that index, and which of them these cards and wilds make."""
    start = (before - 1) & -WINDOW
    fits = which_within(hand.meld_cards, start, cards) & which_at_most(hand.meld_need, start, wilds)
    return start, fits & ((1 << (before - start)) - 1)


@inlined
def next_layout(search: LayoutSearch, hand: Hand, wilds: int, discarding: bool, bound: int) -> bool:
    """Move to the next layout whose loose plain cards cost less than `bound`, if there is one.

    When `discarding`, the dearest loose card is free.
    """
    backing, search.started = search.started, True
    depth, need, room = (search.depth, search.need, search.room) if backing else (0, 0, 0)
    spare = left = search.spare
    start, untried, loose, covered = hand.meld_count, 0, 0, 0
    while True:
        if backing:
            if depth == 0:
                return False
            depth -= 1
            meld, left = search.meld[depth], search.left_before[depth]
            loose, covered = search.loose_before[depth], search.covered_before[depth]
            start, untried = meld & -WINDOW, search.untried[depth]
            spare |= hand.meld_cards[meld]
            need -= hand.meld_need[meld]
            room -= hand.meld_room[meld]
        while start > 0 and not untried:
            start, untried = _fitting(hand, start, left, min(wilds - need, search.most_need))
        meld, cards = -1, 0
        if untried:
            meld = start + highest_bit(untried)
            untried ^= 1 << highest_bit(untried)
            cards = hand.meld_cards[meld]
        # What neither this meld nor any still to come can take is loose already.
        meldable = hand.reach[meld + 1, min(wilds - need, ANY_WILDS)]
        loose |= left & ~meldable & ~covered
        left &= meldable
        points, dearest = total_points(hand.subsets, loose), dearest_points(hand.subsets, loose)
        backing = points - dearest * discarding >= bound
        if backing:
            continue
        if meld < 0:
            search.depth, search.need, search.room, search.spare = depth, need, room, spare
            search.loose, search.points, search.dearest = loose, points, dearest
            return True
        # A meld of cards that can be laid off anyway is only good for holding wilds.
        if cards & ~covered or room < wilds:
            search.meld[depth], search.untried[depth] = meld, untried
            search.left_before[depth] = left
            search.loose_before[depth], search.covered_before[depth] = loose, covered
            start, untried = meld, 0
            depth += 1
            left &= ~cards
            spare &= ~cards
            covered |= hand.meld_covers[meld]
            need += hand.meld_need[meld]
            room += hand.meld_room[meld]


@compiled
def loose_wilds(wilds: int, need: int, room: int, rules: PackedRules) -> int:
    """How many wilds find no place, beside melds with this need and room."""
    if wilds <= room or (rules.all_wild and wilds - need >= MIN_MELD):
        return 0
    return wilds - room


@compiled
def cheapest_wilds(hand: Hand, count: int, wilds: int, jokers: int, rules: PackedRules) -> int:
    """The points of the `count` cheapest among `wilds` wilds, of which `jokers` are jokers."""
    if rules.joker_points < hand.wild_rank_points:
        loose_jokers = min(count, jokers)
    else:
        loose_jokers = max(0, count - (wilds - jokers))
    return loose_jokers * rules.joker_points + (count - loose_jokers) * hand.wild_rank_points
