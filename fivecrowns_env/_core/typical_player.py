"""A typical player: the chance of each move, given only the player's own cards.

It is a very small network, fitted to the moves of the built-in agents. A move is named by the card
that it throws. Before a pick-up, throwing the offered card back stands for drawing.
"""

import math
from typing import Any, NamedTuple, TypeAlias

from fivecrowns_env._core.intrinsics import bit_count, lowest_bit, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.layers import dense, network_record, put
from fivecrowns_env._core.lookahead import lane_of
from fivecrowns_env._core.melds import HAND, LANES, Hand, load_hand
from fivecrowns_env._core.partners import adjacent_ranks, near_ranks
from fivecrowns_env._core.simd import higher, load, total
from fivecrowns_env._core.solver import NO_BOUND, all_plain, discard_scores
from fivecrowns_env._core.state import (
    JOKER,
    KING,
    MAX_HAND,
    NO_CARD,
    SUITS,
    Array,
    PackedRules,
    is_wild,
    record,
)

Player: TypeAlias = Any
Throws: TypeAlias = Any

# The share of moves that are made at random. It keeps every hand possible, whatever a rival does.
SLIP = 0.01
TURN_INPUTS, THROW_INPUTS, _HIDDEN = 12, 14, 64
LAYERS = {"turn": (TURN_INPUTS, _HIDDEN), "throw": (THROW_INPUTS, _HIDDEN)}
PLAYER = network_record(LAYERS, logit_weight=("f4", (_HIDDEN,)))

# The different cards that a player could throw.
THROWS = record(
    count="i8",
    card=("i1", MAX_HAND),
    score=("i2", MAX_HAND),  # what the throw leaves
    turn_inputs=("f4", TURN_INPUTS),
    inputs=("f4", (MAX_HAND, THROW_INPUTS)),
)
_WORK = record(scores=("i2", LANES), logits=("f4", MAX_HAND))
# Some of a hand's plain cards: how many there are of each rank, and each suit's ranks as a mask.
_TALLY = record(of_rank=("i1", KING + 1), of_suit=("i8", SUITS))


class Situation(NamedTuple):
    """What a typical player heeds, beside its cards.

    Attributes:
        wild: The wild rank, which is also the size of a hand.
        lap: How many turns the player has had in this round.
        seats: How many seats play this round.
        is_last_turn: Whether someone has gone out.
    """

    wild: int
    lap: int
    seats: int
    is_last_turn: bool


@compiled
def _tally(hand: Hand, places: int, tally: Any) -> None:
    for rank in range(KING + 1):
        tally.of_rank[rank] = 0
    for suit in range(SUITS):
        tally.of_suit[suit] = 0
    while places:
        place = lowest_bit(places)
        places &= places - 1
        tally.of_rank[hand.rank[place]] += 1
        tally.of_suit[hand.suit[place]] |= 1 << hand.rank[place]


@compiled
def _put_partners(
    hand: Hand, place: int, tally: Any, is_counted: int, inputs: Array, at: int, rules: PackedRules
) -> int:
    """A plain card's partners in a tally, which may count the card itself."""
    rank, ranks = hand.rank[place], tally.of_suit[hand.suit[place]]
    of_rank = tally.of_rank[rank] - is_counted
    of_suit = bit_count(ranks & near_ranks(rank, rules))
    adjacent = bit_count(ranks & adjacent_ranks(1 << rank))
    return put(inputs, at, (1.0 * of_rank, 1.0 * of_suit, 1.0 * adjacent))


@standalone
def describe_throws(
    cards: Array, offered: int, situation: Situation, throws: Throws, rules: PackedRules
) -> None:
    """List the throws from a sorted row of `wild + 1` cards, with the network's inputs.

    Before a pick-up the row includes `offered`. After one, `offered` is `NO_CARD`.
    """
    hand, scores, wild = scratch(HAND), scratch(_WORK).scores, situation.wild
    load_hand(hand, cards, wild + 1, wild, rules)
    _, loose = discard_scores(hand, scores, rules)
    loose_cards, all_cards = scratch(_TALLY), scratch(_TALLY)
    _tally(hand, loose, loose_cards)
    _tally(hand, all_plain(hand), all_cards)
    least = NO_BOUND
    for lane in range(LANES):
        least = min(least, scores[lane])

    throws.count = lone_cards = 0
    for index in range(wild + 1):
        card = cards[index]
        if index and card == cards[index - 1]:
            continue
        lane, inputs = lane_of(hand, card), throws.inputs[throws.count]
        throws.card[throws.count], throws.score[throws.count] = card, scores[lane]
        throws.count += 1
        behind = scores[lane] - least
        at = put(inputs, 0, (min(behind, 25) / 5, 1.0 * (behind == 0), 1.0 * (scores[lane] == 0)))
        at = put(inputs, at, (1.0 * (card == offered), 1.0 * (card == JOKER)))
        if is_wild(card, wild):
            put(inputs, at, (1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0))
            continue
        is_loose = loose >> lane & 1
        at = put(inputs, at, (0.0, hand.points[lane] / 10, 1.0 * is_loose))
        lone_cards += is_loose & (hand.meldable >> lane & 1 == 0)
        at = _put_partners(hand, lane, loose_cards, is_loose, inputs, at, rules)
        _put_partners(hand, lane, all_cards, 1, inputs, at, rules)

    inputs, loose_count = throws.turn_inputs, bit_count(loose)
    at = put(inputs, 0, (wild / 10, 3 / wild, min(situation.lap, 8) / 4, 1 / situation.seats))
    at = put(inputs, at, (1.0 * situation.is_last_turn, 1.0 * (offered != NO_CARD)))
    at = put(inputs, at, (hand.wilds / 2, least / 20, loose_count / 4, lone_cards / 4))
    put(inputs, at, (1.0 * (loose_count <= 2), 1.0 * (loose_count <= 4)))


@compiled
def _chance_of(player: Player, throws: Throws, card: int) -> float:
    """The network's chance of throwing a card, without any slip."""
    logits, highest = scratch(_WORK).logits, -math.inf
    shared = dense(player.turn_weight, player.turn_bias, throws.turn_inputs)
    for place in range(throws.count):
        hidden = shared + dense(player.throw_weight, player.throw_bias, throws.inputs[place])
        logits[place] = total(higher(hidden, 0) * load(player.logit_weight, 0))
        highest = max(highest, logits[place])
    wanted = everything = 0.0
    for place in range(throws.count):
        odds = math.exp(logits[place] - highest)
        everything += odds
        if throws.card[place] == card:
            wanted = odds
    return wanted / everything


@compiled
def chance_of_drawing(player: Player, throws: Throws, offered: int) -> float:
    """After `describe_throws`, the chance that the player passes the offered card by."""
    return (1 - SLIP) * _chance_of(player, throws, offered) + SLIP / 2


@compiled
def chance_of_throwing(player: Player, throws: Throws, card: int) -> float:
    """After `describe_throws`, the chance that the player throws a card that it holds."""
    return (1 - SLIP) * _chance_of(player, throws, card) + SLIP / throws.count
