"""List the melds that a hand could make.

A hand's plain cards are numbered from the highest down, and a set of them is a bit mask. Wilds are
only counted. Melds are listed in rising order of their highest cards, each with the wilds that it
needs and has room for.

Few melds need listing. A run of six plain cards splits into two that do as well, so five is the
most. A book or flush of three *covers* the rest of its rank or suit, which can be laid off on it.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import bit_count, lowest_bit, scratch
from fivecrowns_env._core.jit import compiled, inlined, standalone
from fivecrowns_env._core.simd import load, store, where
from fivecrowns_env._core.state import (
    JOKER,
    MAX_HAND,
    SUITS,
    Array,
    PackedRules,
    card_of,
    card_points,
    rank_of,
    record,
    suit_length,
    suit_of,
)
from fivecrowns_env._core.subset_points import SUBSET_POINTS, tabulate

Hand: TypeAlias = Any

SINGLE, BOOK, FLUSH, RUN = range(4)
MIN_MELD = 3
_LONGEST_RUN = 5
_MAX_MELDS = 3472  # the subsets of up to five among 14 cards
LANES = 16
ANY_WILDS = 2

HAND = record(
    wild="i8",
    plain="i8",
    wilds="i8",
    jokers="i8",
    wild_rank_points="i8",
    meldable="i8",  # the plain cards that are in some listed meld
    card=("i1", LANES),
    rank=("i1", LANES),
    suit=("i1", LANES),
    points=("i2", LANES),
    subsets=SUBSET_POINTS,
    suit_cards=("i2", SUITS),
    meld_count="i8",
    meld_cards=("i2", _MAX_MELDS),
    meld_covers=("i2", _MAX_MELDS),
    meld_ranks=("i2", _MAX_MELDS),  # a bit for each rank of a run or a single card
    meld_need=("i1", _MAX_MELDS),
    meld_room=("i1", _MAX_MELDS),
    meld_kind=("i1", _MAX_MELDS),
    # [count, wilds]: the cards that the first so many melds could take, with 0, 1 or more wilds.
    reach=("i2", (_MAX_MELDS + 1, 4)),
)
_PARTIAL_RUNS = record(
    cards=("i2", _MAX_MELDS),
    ranks=("i2", _MAX_MELDS),
)


@inlined
def _add(hand: Hand, kind: int, cards: int, ranks: int, covers: int, need: int, room: int) -> None:
    index = hand.meld_count
    hand.meld_kind[index] = kind
    hand.meld_cards[index] = cards
    hand.meld_covers[index] = covers
    hand.meld_ranks[index] = ranks
    hand.meld_need[index] = need
    hand.meld_room[index] = room
    hand.meld_count = index + 1
    hand.meldable |= cards
    reached = where(-1 << min(need, ANY_WILDS), load(hand.reach, 0) + (cards | covers), 0)
    store(hand.reach, index + 1, load(hand.reach, index) | reached)


@inlined
def _list_sets(hand: Hand, kind: int, top: int, mates: int, budget: int, room: int) -> None:
    seconds = mates
    while seconds:
        second = seconds & -seconds
        seconds ^= second
        if budget >= 1:
            _add(hand, kind, 1 << top | second, 0, 0, 1, room)
        thirds = seconds
        while thirds:
            third = thirds & -thirds
            thirds ^= third
            _add(hand, kind, 1 << top | second | third, 0, mates, 0, room)


@inlined
def _list_runs(hand: Hand, top: int, mates: int, budget: int, rules: PackedRules) -> None:
    runs = scratch(_PARTIAL_RUNS)
    runs.cards[0], runs.ranks[0] = 1 << top, 1 << hand.rank[top]
    longest = suit_length(rules)
    done, found = 0, 1
    while done < found:
        size, lowest = bit_count(runs.ranks[done]) + 1, lowest_bit(runs.ranks[done])
        lower = mates
        while lower:
            place = lowest_bit(lower)
            lower &= lower - 1
            if hand.rank[place] >= lowest:
                continue
            gaps = hand.rank[top] - hand.rank[place] + 1 - size
            if gaps > budget:
                break
            cards, ranks = runs.cards[done] | 1 << place, runs.ranks[done] | 1 << hand.rank[place]
            need = max(gaps, MIN_MELD - size)
            if need <= budget:
                _add(hand, RUN, cards, ranks, 0, need, min(rules.max_wilds, longest - size))
            if size < _LONGEST_RUN:
                runs.cards[found], runs.ranks[found] = cards, ranks
                found += 1
        done += 1


@standalone
def list_melds(hand: Hand, rules: PackedRules, missing: int) -> None:
    """List every meld that the hand's wilds allow, or would with `missing` cards more."""
    budget = min(hand.wilds, rules.max_wilds) + missing
    hand.meld_count = hand.meldable = rank_mates = 0
    store(hand.reach, 0, 0)
    for top in range(hand.plain - 1, -1, -1):
        if budget >= 2:
            _add(hand, SINGLE, 1 << top, 1 << hand.rank[top], 0, 2, rules.max_wilds)
        same_rank = top + 1 < hand.plain and hand.rank[top + 1] == hand.rank[top]
        rank_mates = (rank_mates | 2 << top) * same_rank
        _list_sets(hand, BOOK, top, rank_mates, budget, rules.max_wilds)
        suit_mates = hand.suit_cards[hand.suit[top]] & -(2 << top)
        if rules.flush:  # every run is a flush too
            _list_sets(hand, FLUSH, top, suit_mates, budget, rules.max_wilds)
        elif suit_mates and suit_length(rules) >= MIN_MELD:
            _list_runs(hand, top, suit_mates, budget, rules)


@standalone
def read_cards(hand: Hand, cards: Array, size: int, wild: int, rules: PackedRules) -> None:
    """Fill `hand` from a sorted row of cards, and leave its melds to `list_melds`."""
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
            hand.suit[plain] = suit_of(card)
            hand.points[plain] = rules.rank_points[rank]
            hand.suit_cards[suit_of(card)] |= 1 << plain
            plain += 1
    tabulate(hand.subsets, hand.points)
    hand.wild = wild
    hand.plain = plain
    hand.wilds = size - plain
    hand.jokers = jokers
    hand.wild_rank_points = card_points(card_of(wild, 0), wild, rules)


@compiled
def load_hand(hand: Hand, cards: Array, size: int, wild: int, rules: PackedRules) -> None:
    """Fill `hand` from a sorted row of cards, and list its melds."""
    read_cards(hand, cards, size, wild, rules)
    list_melds(hand, rules, 0)
