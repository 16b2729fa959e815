"""What the other seats' public moves suggest: the cards that they may throw, and may want."""

import math
from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import bit_count, clear_record, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.knowledge import laps, left_of, refusals_of_rank
from fivecrowns_env._core.layers import put
from fivecrowns_env._core.partners import adjacent_ranks, near_ranks, ranks_in_reach
from fivecrowns_env._core.state import (
    CARDS,
    JOKER,
    KING,
    NO_CARD,
    SUITS,
    Array,
    PackedRules,
    Table,
    card_of,
    card_points,
    is_wild,
    rank_of,
    record,
    suit_of,
)
from fivecrowns_env.agents._core.prospects import Prospects

Beliefs: TypeAlias = Any

_GUESSES = 4  # at what the previous player will throw; the network weighs them
RIVAL_INPUTS, OFFER_INPUTS, THROW_INPUTS = 16, 4 * _GUESSES, 24
_KNOWN_WEIGHT = 6.0  # of a card that the next player is known to hold, against a guessed one

BELIEFS = record(
    left="i8",
    chances=("f4", CARDS),  # of the next draw
    offered=("f4", (_GUESSES, CARDS)),  # each row is a chance for each card
    held=("f4", CARDS),  # by the next player, as a weight
    wanted=("f4", CARDS),  # how well it fits what they took
    rival_inputs=("f4", RIVAL_INPUTS),
)
_FITS = record(right=("f4", CARDS), own=("f4", CARDS))


@compiled
def _right_of(table: Table, seat: int, rules: PackedRules) -> int:
    right = seat
    while left_of(table, right, rules) != seat:
        right = left_of(table, right, rules)
    return right


@compiled
def _rank_thrown(table: Table, seat: int) -> int:
    """The rank of a seat's last discard. High cards go first, so none counts as a king."""
    thrown = table.last_thrown[seat]
    return KING if thrown == NO_CARD else min(KING, rank_of(thrown))


@compiled
def _refused_ranks(table: Table, seat: int) -> int:
    ranks = 0
    for suit in range(SUITS):
        ranks |= table.refused[seat, suit]
    return ranks


@compiled
def _add_fits(table: Table, seat: int, fits: Array, rules: PackedRules) -> None:
    """Count each card's partners among a seat's known cards. One of its rank counts twice."""
    for index in range(table.known_size[seat]):
        card = table.known[seat, index]
        if not is_wild(card, table.wild):
            near = near_ranks(rank_of(card), rules)
            for suit in range(SUITS):
                fits[card_of(rank_of(card), suit)] += 2
            for rank in range(1, KING + 1):
                fits[card_of(rank, suit_of(card))] += near >> rank & 1


@compiled
def _put_rivals(table: Table, left: int, right: int, inputs: Array, rules: PackedRules) -> None:
    rivals = most_known = all_known = all_thrown = 0
    lowest_thrown = KING
    for other in range(rules.players):
        if other != table.seat and table.hand_size[other]:
            rivals += 1
            all_known += table.known_size[other]
            all_thrown += _rank_thrown(table, other)
            most_known = max(most_known, table.known_size[other])
            lowest_thrown = min(lowest_thrown, _rank_thrown(table, other))
    known_wilds = known_ranks = recent_ranks = 0
    known = table.known_size[left]
    for index in range(known):
        wild = is_wild(table.known[left, index], table.wild)
        known_wilds += wild
        known_ranks += 0 if wild else rank_of(table.known[left, index])
    for depth in range(1, 5):
        recent_ranks += (
            rank_of(table.discards[table.discard_size - depth])
            if depth <= table.discard_size
            else 10
        )
    refused = _refused_ranks(table, left)
    at = put(inputs, 0, (known / 2, most_known / 2, all_known / rivals / 2, 1.0 * known_wilds))
    at = put(
        inputs,
        at,
        (
            known / max(1.0, laps(table)),
            known_ranks / max(1, known) / 10,
            recent_ranks / 40,
            table.known_size[table.seat] / 2,
        ),
    )
    at = put(
        inputs,
        at,
        (
            (KING - _rank_thrown(table, left)) / 5,
            (KING - _rank_thrown(table, right)) / 5,
            (KING - lowest_thrown) / 5,
            (KING - all_thrown / rivals) / 5,
        ),
    )
    put(
        inputs,
        at,
        (
            bit_count(refused) / 5,
            bit_count(refused & 0x7F) / 2,
            table.known_size[right] / 2,
            1.0 * (table.last_thrown[left] == NO_CARD),
        ),
    )


@standalone
def read_beliefs(beliefs: Beliefs, table: Table, drawable: Array, rules: PackedRules) -> None:
    """For the mover, from public moves and the copies of each card that it has not seen."""
    clear_record(beliefs)
    fits, seat = scratch(_FITS), table.seat
    clear_record(fits)
    beliefs.left = left = left_of(table, seat, rules)
    right = _right_of(table, seat, rules)
    _put_rivals(table, left, right, beliefs.rival_inputs, rules)
    _add_fits(table, left, beliefs.wanted, rules)
    _add_fits(table, right, fits.right, rules)
    _add_fits(table, seat, fits.own, rules)
    right_refused, right_thrown = _refused_ranks(table, right), _rank_thrown(table, right)
    left_refused, left_thrown = _refused_ranks(table, left), _rank_thrown(table, left)
    offered, unseen = beliefs.offered, 0
    for card in range(CARDS):
        unseen += drawable[card]
        if not drawable[card] or is_wild(card, table.wild):
            continue
        rank, spare = rank_of(card), drawable[card] / (1 + fits.right[card]) ** 2
        spurned = right_refused >> rank & 1
        offered[0, card] = spare * rank**3
        offered[1, card] = spare * rank * spurned
        offered[2, card] = spare * (0 <= right_thrown - rank < 4) * (1 - spurned)
        offered[3, card] = spare * rank / (1 + fits.own[card]) ** 2  # a careful player's
        neighbours = bit_count(table.refused[left, suit_of(card)] & ranks_in_reach(1 << rank))
        held = drawable[card] * (1 + beliefs.wanted[card]) / (2 + neighbours)
        beliefs.held[card] = (
            held * (0.3 if left_refused >> rank & 1 else 1) * (0.5 if rank > left_thrown else 1)
        )
    for card in range(CARDS):
        beliefs.chances[card] = drawable[card] / max(1, unseen)
    for guess in range(_GUESSES):
        weight = 1e-9
        for card in range(JOKER):
            weight += offered[guess, card]
        for card in range(JOKER):
            offered[guess, card] /= weight
    for index in range(table.known_size[left]):
        if not is_wild(table.known[left, index], table.wild):
            beliefs.held[table.known[left, index]] += _KNOWN_WEIGHT


@compiled
def put_offers(beliefs: Beliefs, hand: Prospects, inputs: Array, at: int) -> int:
    """What the previous player's next discard would do for a hand, under each guess."""
    for guess in range(_GUESSES):
        gain = out = melded = useful = 0.0
        for card in range(JOKER):
            chance = beliefs.offered[guess, card]
            gain += chance * (hand.score - hand.score_after[card])
            out += chance * (hand.score_after[card] == 0)
            melded += chance * (hand.unmelded - hand.unmelded_after[card])
            useful += chance * (hand.unmelded > hand.unmelded_after[card])
        at = put(inputs, at, (gain / 4, 4 * out, 2 * melded, 4 * useful))
    return at


@compiled
def _held(beliefs: Beliefs, rank: int, suit: int) -> float:
    return beliefs.held[card_of(rank, suit)] if 1 <= rank <= KING else 0.0


@compiled
def _put_danger(
    beliefs: Beliefs, table: Table, card: int, inputs: Array, at: int, rules: PackedRules
) -> int:
    """Four numbers on how readily the next player could meld a card."""
    if card == NO_CARD or is_wild(card, table.wild):
        return put(inputs, at, (0.0, 0.0, 0.0, 0.0))
    rank, suit, of_rank, of_suit = rank_of(card), suit_of(card), 0.0, 0.0
    for other in range(SUITS):
        of_rank += beliefs.held[card_of(rank, other)]
    near = near_ranks(rank, rules)
    for other in range(1, KING + 1):
        of_suit += beliefs.held[card_of(other, suit)] * (near >> other & 1)
    below, above = _held(beliefs, rank - 1, suit), _held(beliefs, rank + 1, suit)
    runs = (
        below * above
        + below * _held(beliefs, rank - 2, suit)
        + above * _held(beliefs, rank + 2, suit)
    )
    of_suit /= max(4, bit_count(near))
    return put(inputs, at, (of_rank / 4, of_suit, math.sqrt(runs) / 2, beliefs.wanted[card] / 2))


@compiled
def put_throw(
    beliefs: Beliefs,
    table: Table,
    card: int,
    kept: Prospects,
    inputs: Array,
    at: int,
    rules: PackedRules,
) -> int:
    """What the next player may gain from this discard, and from the likely later ones."""
    at = _put_danger(beliefs, table, card, inputs, at, rules)
    at = _put_danger(beliefs, table, kept.least_wanted[0], inputs, at, rules)
    at = _put_danger(beliefs, table, kept.least_wanted[1], inputs, at, rules)
    if card == NO_CARD or is_wild(card, table.wild):
        for _ in range(2):
            at = put(inputs, at, (0.0, 0.0, 0.0, 0.0))
        return put(inputs, at, (0.0, 0.0, 1.0 * (card != NO_CARD), 1.0 * (card == JOKER)))
    rank, left = rank_of(card), beliefs.left
    refused, unseen = table.refused[left, suit_of(card)], 0.0
    for suit in range(SUITS):
        unseen += beliefs.chances[card_of(rank, suit)]
    at = put(
        inputs,
        at,
        (
            min(3, refusals_of_rank(table, left, rank)) / 2,
            1.0 * (refused >> rank & 1),
            bit_count(refused & near_ranks(rank, rules)) / 2,
            1.0 * bit_count(refused & adjacent_ranks(1 << rank)),
        ),
    )
    at = put(
        inputs,
        at,
        (
            card_points(card, table.wild, rules) / 10,
            (rank - _rank_thrown(table, left)) / 5,
            12 * unseen,
            1.0 * (rank == _rank_thrown(table, left)),
        ),
    )
    return put(
        inputs, at, (1.0 * kept.rank_partners[card], 1.0 * kept.suit_partners[card], 0.0, 0.0)
    )
