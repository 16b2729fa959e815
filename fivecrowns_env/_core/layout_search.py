"""Step through the ways to lay a hand down, by branch and bound from the highest card.

The stack is explicit because numba cannot cache a recursive function.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import lowest_bit
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.melds import LANES, MIN_MELD, Hand
from fivecrowns_env._core.state import PackedRules, record

LayoutSearch: TypeAlias = Any

# Entry `depth` is the layout so far. Each entry below it is the state before a meld was laid.
LAYOUT_SEARCH = record(
    depth="i8",
    started="?",
    meld=("i8", LANES),
    left=("i8", LANES),  # cards not yet placed
    covered=("i8", LANES),
    spare=("i8", LANES),  # cards that could go without harm to a meld: loose, or laid off
    loose=("i8", LANES),
    points=("i8", LANES),  # of the loose plain cards
    dearest=("i8", LANES),  # the points of the dearest of those
    need=("i8", LANES),
    room=("i8", LANES),
)


@inlined
def start_search(search: LayoutSearch, hand: Hand, cards: int) -> None:
    """Begin with the plain cards in the mask `cards`; those in no meld are loose at once."""
    loose = cards & ~hand.meldable
    points = dearest = 0
    rest = loose
    while rest:
        points += hand.points[lowest_bit(rest)]
        dearest = max(dearest, hand.points[lowest_bit(rest)])
        rest &= rest - 1
    search.depth = 0
    search.started = False
    search.left[0] = cards & hand.meldable
    search.spare[0] = search.loose[0] = loose
    search.points[0] = points
    search.dearest[0] = dearest
    search.covered[0] = search.need[0] = search.room[0] = 0


@inlined
def next_layout(search: LayoutSearch, hand: Hand, wilds: int, discarding: bool, bound: int) -> bool:
    """Move to the next layout whose loose plain cards cost less than `bound`, if there is one.

    When `discarding`, the dearest loose card is free.
    """
    depth = search.depth
    resuming = search.started
    search.started = True
    while True:
        if resuming:
            if depth == 0:
                return False
            depth -= 1
        left, points, dearest = search.left[depth], search.points[depth], search.dearest[depth]
        covered, spare, loose = search.covered[depth], search.spare[depth], search.loose[depth]
        need, room = search.need[depth], search.room[depth]
        while points - dearest * discarding < bound:
            meld = -1
            if left:
                top = lowest_bit(left)
                meld = (search.meld[depth] if resuming else hand.melds_from[top + 1]) - 1
                resuming = False
                while meld >= hand.melds_from[top]:
                    cards = hand.meld_cards[meld]
                    # A meld of cards that can be laid off anyway is only good for holding wilds.
                    useful = cards & ~covered or room < wilds
                    if not cards & ~left and need + hand.meld_need[meld] <= wilds and useful:
                        break
                    meld -= 1
                if meld < hand.melds_from[top]:
                    left ^= 1 << top
                    spare |= 1 << top
                    if not covered >> top & 1:
                        loose |= 1 << top
                        points += hand.points[top]
                        dearest = max(dearest, hand.points[top])
                    continue
            search.left[depth], search.points[depth], search.dearest[depth] = left, points, dearest
            search.covered[depth], search.spare[depth], search.loose[depth] = covered, spare, loose
            search.need[depth], search.room[depth] = need, room
            if meld < 0:
                search.depth = depth
                return True
            search.meld[depth] = meld
            depth += 1
            left &= ~hand.meld_cards[meld]
            covered |= hand.meld_covers[meld]
            need += hand.meld_need[meld]
            room += hand.meld_room[meld]
        resuming = True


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
