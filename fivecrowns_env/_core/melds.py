"""List the melds that a hand could make.

A hand's plain cards are numbered from the highest down, and a set of them is a bit mask. Wilds are
only counted. A meld is listed under its highest card, with the wilds it needs and has room for.

Few melds need listing. A run of six plain cards splits into two that do as well, so five is the
most. A book or flush of three *covers* the rest of its rank or suit, which can be laid off on it.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import lowest_bit, scratch
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.state import (
    JOKER,
    KING,
    MAX_HAND,
    SUITS,
    Array,
    PackedRules,
    card_of,
    card_points,
    rank_of,
    record,
    suit_of,
)

Hand: TypeAlias = Any

SINGLE, BOOK, FLUSH, RUN = range(4)
MIN_MELD = 3
_LONGEST_RUN = 5
_MAX_MELDS = 3472  # the subsets of up to five among 14 cards
LANES = 16

HAND = record(
    wild="i8",
    plain="i8",
    wilds="i8",
    jokers="i8",
    wild_rank_points="i8",
    meldable="i8",  # the plain cards that are in some listed meld
    card=("i1", LANES),
    rank=("i1", LANES),
    points=("i2", LANES),
    suit_cards=("i2", SUITS),
    melds_from=("i2", LANES),
    meld_count="i8",
    meld_cards=("i2", _MAX_MELDS),
    meld_covers=("i2", _MAX_MELDS),
    meld_need=("i1", _MAX_MELDS),
    meld_room=("i1", _MAX_MELDS),
    meld_kind=("i1", _MAX_MELDS),
)
_PARTIAL_RUNS = record(
    cards=("i2", _MAX_MELDS),
    lowest=("i1", _MAX_MELDS),
    size=("i1", _MAX_MELDS),
)


@inlined
def _add(hand: Hand, kind: int, cards: int, covers: int, need: int, room: int) -> None:
    index = hand.meld_count
    hand.meld_kind[index] = kind
    hand.meld_cards[index] = cards
    hand.meld_covers[index] = covers
    hand.meld_need[index] = need
    hand.meld_room[index] = room
    hand.meld_count = index + 1
    hand.meldable |= cards


@inlined
def _list_sets(hand: Hand, kind: int, top: int, mates: int, budget: int, room: int) -> None:
    seconds = mates
    while seconds:
        second = seconds & -seconds
        seconds ^= second
        if budget >= 1:
            _add(hand, kind, 1 << top | second, 0, 1, room)
        thirds = seconds
        while thirds:
            third = thirds & -thirds
            thirds ^= third
            _add(hand, kind, 1 << top | second | third, mates, 0, room)


@inlined
def _list_runs(hand: Hand, top: int, mates: int, budget: int, rules: PackedRules) -> None:
    runs = scratch(_PARTIAL_RUNS)
    runs.cards[0], runs.lowest[0], runs.size[0] = 1 << top, hand.rank[top], 1
    suit_length = KING + 1 - rules.lowest_rank
    done, found = 0, 1
    while done < found:
        size = runs.size[done] + 1
        lower = mates
        while lower:
            place = lowest_bit(lower)
            lower &= lower - 1
            if hand.rank[place] >= runs.lowest[done]:
                continue
            gaps = hand.rank[top] - hand.rank[place] + 1 - size
            if gaps > budget:
                break
            cards = runs.cards[done] | 1 << place
            need = max(gaps, MIN_MELD - size)
            if need <= budget:
                _add(hand, RUN, cards, 0, need, min(rules.max_wilds, suit_length - size))
            if size < _LONGEST_RUN:
                runs.cards[found] = cards
                runs.lowest[found] = hand.rank[place]
                runs.size[found] = size
                found += 1
        done += 1


@compiled
def list_melds(hand: Hand, rules: PackedRules, missing: int) -> None:
    """List every meld that the hand's wilds allow, or would with `missing` cards more."""
    budget = min(hand.wilds, rules.max_wilds) + missing
    hand.meld_count = 0
    hand.meldable = 0
    for top in range(hand.plain):
        hand.melds_from[top] = hand.meld_count
        if budget >= 2:
            _add(hand, SINGLE, 1 << top, 0, 2, rules.max_wilds)
        after = top + 1
        while after < hand.plain and hand.rank[after] == hand.rank[top]:
            after += 1
        _list_sets(hand, BOOK, top, (1 << after) - (2 << top), budget, rules.max_wilds)
        suit_mates = hand.suit_cards[suit_of(hand.card[top])] & -(2 << top)
        if rules.flush:  # every run is a flush too
            _list_sets(hand, FLUSH, top, suit_mates, budget, rules.max_wilds)
        elif suit_mates:
            _list_runs(hand, top, suit_mates, budget, rules)
    hand.melds_from[hand.plain] = hand.meld_count


@compiled
def load_hand(hand: Hand, cards: Array, size: int, wild: int, rules: PackedRules) -> None:
    """Fill `hand` from a sorted row of cards, and list its melds."""
    plain = jokers = 0
    for suit in range(SUITS):
        hand.suit_cards[suit] = 0
    for index in range(min(size, MAX_HAND) - 1, -1, -1):
        card = cards[index]
        rank = rank_of(card)
        if card == JOKER:
            jokers += 1
        elif rank != wild:
            hand.card[plain] = card
            hand.rank[plain] = rank
            hand.points[plain] = rules.rank_points[rank]
            hand.suit_cards[suit_of(card)] |= 1 << plain
            plain += 1
    hand.wild = wild
    hand.plain = plain
    hand.wilds = size - plain
    hand.jokers = jokers
    hand.wild_rank_points = card_points(card_of(wild, 0), wild, rules)
    list_melds(hand, rules, 0)
