"""Signs that only a learned judge can weigh: who is likely to throw what, and who may want it."""

import math
from typing import Any

from fivecrowns_env._core.intrinsics import bit_count, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import left_of, refusals_of_rank
from fivecrowns_env._core.lookahead import Lookahead
from fivecrowns_env._core.partners import STRANGERS, adjacent_ranks, near_ranks, partnership
from fivecrowns_env._core.state import (
    CARDS,
    KING,
    NO_CARD,
    SUITS,
    Array,
    PackedRules,
    Table,
    card_of,
    is_wild,
    rank_of,
    record,
    suit_of,
)

_TRAITS, _GAINS = 8, 5
OFFER_SIGNS = _TRAITS * _GAINS
THROWN_SIGNS = 14

# Where a kept hand stands, for each card that may come next.
BY_DRAW = record(value=("f8", CARDS), mean=("f8", CARDS), out=("f8", CARDS), least=("f8", CARDS))
_OFFER = record(traits=("f8", _TRAITS))


@compiled
def right_of(table: Table, seat: int, rules: PackedRules) -> int:
    """The seat whose discards this one is offered."""
    right = seat
    while left_of(table, right, rules) != seat:
        right = left_of(table, right, rules)
    return right


@compiled
def _read_traits(table: Table, right: int, card: int, traits: Array, rules: PackedRules) -> None:
    """What makes a card more or less likely to be thrown by that seat, or held."""
    for trait in range(_TRAITS):
        traits[trait] = 0
    if is_wild(card, table.wild):
        traits[0] = 1
        return
    rank, thrown = rank_of(card), table.last_thrown[right]
    traits[1], traits[2], traits[3] = 1, rank / KING, (rank / KING) ** 4
    traits[4] = refusals_of_rank(table, right, rank) > 0
    traits[5] = table.refused[right, suit_of(card)] & near_ranks(rank, rules) != 0
    for index in range(table.known_size[right]):
        traits[6] = max(traits[6], partnership(card, table.known[right, index], rules) != STRANGERS)
    if thrown != NO_CARD:
        traits[7] = math.exp(-abs(rank - rank_of(thrown) + 1) / 2)


@compiled
def weigh_offers(
    table: Table,
    root: Lookahead,
    by_draw: Any,
    usual: tuple[float, ...],
    signs: Array,
    rules: PackedRules,
) -> None:
    """Sum what each card would gain over a blind draw, once for each trait that it has."""
    right, traits = right_of(table, table.seat, rules), scratch(_OFFER).traits
    value, mean, out, least = usual
    for card in range(CARDS):
        if not root.drawable[card]:
            continue
        _read_traits(table, right, card, traits, rules)
        gains = (
            by_draw.value[card] - value,
            mean - by_draw.mean[card],
            by_draw.out[card] - out,
            least - by_draw.least[card],
            1.0 * (by_draw.least[card] == 0),
        )
        for place, gain in enumerate(gains):
            share = max(0.0, gain) * root.drawable[card] / root.drawable_total
            for trait in range(_TRAITS):
                signs[place * _TRAITS + trait] += share * traits[trait]


@compiled
def _copies(table: Table, drawable: Array, rank: int, suit: int) -> int:
    return drawable[card_of(rank, suit)] if 1 <= rank <= KING and rank != table.wild else 0


@compiled
def describe_thrown(
    table: Table, drawable: Array, card: int, signs: Array, rules: PackedRules
) -> None:
    """How many ways the next player might meld a card, and how their play speaks against it."""
    if is_wild(card, table.wild):
        signs[0] = 1
        return
    left, rank, suit = left_of(table, table.seat, rules), rank_of(card), suit_of(card)
    unseen = buried = 0
    for other_suit in range(SUITS):
        unseen += drawable[card_of(rank, other_suit)]
        buried += table.discard_counts[card_of(rank, other_suit)]
    below, above = (
        _copies(table, drawable, rank - 1, suit),
        _copies(table, drawable, rank + 1, suit),
    )
    runs = below * above + below * _copies(table, drawable, rank - 2, suit)
    runs += above * _copies(table, drawable, rank + 2, suit)
    refusals, thrown = refusals_of_rank(table, left, rank), table.last_thrown[left]
    signs[1], signs[2], signs[3] = unseen * (unseen - 1) / 2, runs, below + above
    signs[4], signs[5], signs[6] = buried, refusals > 0, unseen * (refusals == 0)
    signs[7] = bit_count(table.refused[left, suit] & adjacent_ranks(1 << rank))
    signs[8], signs[9] = max(0, 6 - rank), max(0, rank - 10)
    if thrown != NO_CARD and not is_wild(thrown, table.wild):
        signs[10], signs[11] = max(0, rank - rank_of(thrown)), max(0, rank_of(thrown) - rank)
        signs[12] = rank == rank_of(thrown)
        signs[13] = suit == suit_of(thrown) and partnership(card, thrown, rules) != STRANGERS
