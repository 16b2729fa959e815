"""Lay a hand down for Python: each meld in order, with every wild in the place that it fills.

Hands come and go as bytearrays, which Python makes and reads much faster than arrays.
"""

from typing import Any

from fivecrowns_env._core.intrinsics import clear_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.melds import MIN_MELD, RUN
from fivecrowns_env._core.solver import best_discard, lay_down
from fivecrowns_env._core.state import (
    CARDS,
    MAX_HAND,
    NO_CARD,
    SUITS,
    Array,
    PackedRules,
    card_points,
    highest_rank,
    insert_card,
    is_wild,
    rank_of,
    record,
    remove_card,
)

# A layout is written as its melds, each followed by `MELD_END`, and then the loose cards.
MELD_END = 255
LAYOUT_BYTES = MAX_HAND + MAX_HAND // MIN_MELD
_LOOSE = -1

_COUNTS = record(of_card=("i1", CARDS))
_WORK = record(
    cards=("i1", MAX_HAND),  # sorted
    size="i8",
    wilds=("i1", MAX_HAND),  # the dearest last, since melds take them from the end
    wilds_left="i8",
    shapes=("i8", (MAX_HAND, 3)),  # each meld's kind, need and room
    meld_of=("i8", MAX_HAND),  # for each plain card, highest first
    members=("i1", MAX_HAND),
    highest_rank="i8",  # of the pack
)


@compiled
def is_supplied(hand: bytearray, packed: Array) -> bool:
    """Whether the pack holds all these cards."""
    counts = scratch(_COUNTS)
    clear_record(counts)
    for card in hand:
        counts.of_card[card] += 1
        if counts.of_card[card] > packed[0].copies[card]:
            return False
    return True


@compiled
def _line_up_wilds(work: Any, wild: int, rules: PackedRules) -> None:
    work.wilds_left = 0
    for card in work.cards[: work.size]:
        if is_wild(card, wild):
            place, cost = work.wilds_left, card_points(card, wild, rules)
            while place and card_points(work.wilds[place - 1], wild, rules) > cost:
                work.wilds[place] = work.wilds[place - 1]
                place -= 1
            work.wilds[place] = card
            work.wilds_left += 1


@compiled
def _list_members(work: Any, meld: int, wild: int) -> int:
    """Put a meld's plain cards in `members`, lowest first, and count them."""
    place = count = 0
    for index in range(work.size - 1, -1, -1):
        if not is_wild(work.cards[index], wild):
            if work.meld_of[place] == meld:
                insert_card(work.members, count, work.cards[index])
                count += 1
            place += 1
    return count


@compiled
def _write_run(work: Any, plain: int, fillers: int, out: bytearray, at: int) -> None:
    """The cheapest fillers go in the gaps. The rest go above the run, or below if they must."""
    lowest, highest = work.members[0], work.members[plain - 1]
    gaps = (highest - lowest) // SUITS + 1 - plain
    above = min(fillers - gaps, work.highest_rank - rank_of(highest))
    below = fillers - gaps - above
    dearest, cheapest, member = work.wilds_left - 1, work.wilds_left - fillers, 0
    for index in range(below):
        out[at + index] = work.wilds[dearest - above - index]
    at += below
    for card in range(lowest, highest + 1, SUITS):
        if work.members[member] == card:
            out[at] = card
            member += 1
        else:
            out[at] = work.wilds[cheapest]
            cheapest += 1
        at += 1
    for index in range(above):
        out[at + index] = work.wilds[dearest - index]


@compiled
def _write_meld(work: Any, kind: int, plain: int, fillers: int, out: bytearray, end: int) -> int:
    """Write `members` and some wilds as a meld that ends at `end`, and say where it starts."""
    start = end - 1 - plain - fillers
    if kind == RUN:
        _write_run(work, plain, fillers, out, start)
    else:
        for index in range(plain):
            out[start + index] = work.members[index]
        for index in range(fillers):
            out[start + plain + index] = work.wilds[work.wilds_left - 1 - index]
    out[end - 1] = MELD_END
    work.wilds_left -= fillers
    return start


@compiled
def _write_layout(work: Any, wild: int, rules: PackedRules, out: bytearray) -> int:
    """Share the wilds out among the melds in `shapes`, and return the layout's length."""
    _line_up_wilds(work, wild, rules)
    melds, spare, room = 0, work.wilds_left, 0
    while work.shapes[melds, 0] >= 0:
        spare -= work.shapes[melds, 1]
        room += work.shapes[melds, 2]
        melds += 1
    wilds_alone = rules.all_wild and spare >= MIN_MELD and work.wilds_left > room
    stranded = 0 if wilds_alone else max(work.wilds_left - room, 0)
    length = work.size + melds + wilds_alone

    loose = _list_members(work, _LOOSE, wild)
    for index in range(stranded):
        insert_card(work.members, loose + index, work.wilds[index])
    end = length - loose - stranded
    for index in range(loose + stranded):
        out[end + index] = work.members[index]

    if wilds_alone:
        end, spare = _write_meld(work, -1, 0, spare, out, end), 0
    for meld in range(melds):
        need = work.shapes[meld, 1]
        extra = min(spare, work.shapes[meld, 2] - need)
        spare -= extra
        plain = _list_members(work, meld, wild)
        end = _write_meld(work, work.shapes[meld, 0], plain, need + extra, out, end)
    return length


@compiled
def arrange(
    hand: bytearray, wild: int, discarding: bool, packed: Array, out: bytearray
) -> tuple[int, int, int]:
    """Write a best layout to `out`, after the best discard if `discarding`.

    Returns that discard, the score, and the layout's length.
    """
    work, thrown = scratch(_WORK), NO_CARD
    work.size = len(hand)
    work.highest_rank = highest_rank(packed[0])
    for index, card in enumerate(hand):
        insert_card(work.cards, index, card)
    if discarding:
        thrown = best_discard(work.cards, work.size, wild, packed[0])[0]
        remove_card(work.cards, work.size, thrown)
        work.size -= 1
    for index in range(MAX_HAND):
        work.shapes[index, 0], work.meld_of[index] = -1, _LOOSE
    points = lay_down(work.cards[: work.size], wild, packed, work.shapes, work.meld_of)
    return thrown, points, _write_layout(work, wild, packed[0], out)
