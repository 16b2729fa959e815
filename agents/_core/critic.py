"""The critic: a network that sees every hand, but not the order of the stock.

It values a table at which the mover is about to draw from the stock, and each card that could
come. No agent may run it on the real hidden cards: it is for judging, teaching and sampled deals.

Seats are counted by *place*: the mover is at place 0, the next player at 1, and so on.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.engine import next_seat, round_score
from fivecrowns_env._core.intrinsics import bit_count, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.layers import (
    POINTS_PER_OUTPUT,
    dense,
    network_record,
    put,
    weigh_active,
)
from fivecrowns_env._core.partners import RUN_REACH, STRANGERS, partnership
from fivecrowns_env._core.simd import higher, load, store, total
from fivecrowns_env._core.state import (
    CARDS,
    JOKER,
    MAX_PLAYERS,
    NO_CARD,
    NOBODY,
    SUITS,
    Array,
    PackedRules,
    Table,
    card_of,
    card_points,
    is_wild,
    rank_of,
    record,
)
from fivecrowns_env.agents._core.prospects import (
    HAND_INPUTS,
    PROSPECTS,
    ROUND_INPUTS,
    Prospects,
    burden_of,
    expected_score,
    put_hand,
    put_round,
    read_prospects,
)

Critic: TypeAlias = Any
Valuation: TypeAlias = Any

SEAT_INPUTS, CARD_INPUTS = HAND_INPUTS + 16, 32
_CONTEXT, _SEAT, _CARD, _EFFECT = 128, 64, 128, 32  # other than powers of two are slow
OTHERS_SCALE = 1 / 3  # of the sum over the seats beyond the next player
LAYERS = {
    "round": (ROUND_INPUTS, _CONTEXT),
    "mover": (SEAT_INPUTS, _CONTEXT),
    "next": (SEAT_INPUTS, _CONTEXT),
    "others": (SEAT_INPUTS, _CONTEXT),
    # Each seat's expected points, and how they respond to each effect that a card can have.
    "seat_context": (_CONTEXT, _SEAT),
    "seat": (SEAT_INPUTS, _SEAT),
    "points": (_SEAT, 1),
    "response": (_SEAT, _EFFECT),
    "card_context": (_CONTEXT, _CARD),
    "card": (CARD_INPUTS, _CARD),
    "effect": (_CARD, _EFFECT),
}
# `spread` is the standard deviation of the gap between two seats' scores in one round.
CRITIC = network_record(LAYERS, spread=("f4", (1,)))

# Clear it once. It then keeps each seat's prospects for as long as that hand is unchanged.
VALUATION = record(
    margin=("f8", MAX_PLAYERS),  # by seat: the expected margin of the round, without penalties
    points=("f8", MAX_PLAYERS),  # by place: what `margin` is made of
    luck=("f8", (CARDS, MAX_PLAYERS)),  # by card and seat: what drawing that card adds to it
    chances=("f4", CARDS),
    seats="i8",
    seat_at=("i8", MAX_PLAYERS),
    prospects=(PROSPECTS, MAX_PLAYERS),  # by seat
    round_inputs=("f4", ROUND_INPUTS),
    seat_inputs=("f4", (MAX_PLAYERS, SEAT_INPUTS)),  # by place
    context=("f4", _CONTEXT),
    seat_hidden=("f4", (MAX_PLAYERS, _SEAT)),
)
_WORK = record(
    points=("f8", MAX_PLAYERS),
    others=("f4", SEAT_INPUTS),
    card_inputs=("f4", CARD_INPUTS),
    card_hidden=("f4", _CARD),
    response=("f4", (MAX_PLAYERS, _EFFECT)),
)


@compiled
def _to_margins(points: Array, valuation: Valuation, margins: Array) -> None:
    """From each place's points to each seat's margin."""
    everyone, seats = 0.0, valuation.seats
    for place in range(seats):
        everyone += points[place]
    for place in range(seats):
        margins[valuation.seat_at[place]] = (everyone - seats * points[place]) / (seats - 1)


@compiled
def final_margin(table: Table, seat: int, rules: PackedRules) -> float:
    """A seat's margin if the hands were scored now, without penalties, as the critic's is."""
    rivals = own = 0
    for other in range(rules.players):
        if table.hand_size[other]:
            points = round_score(table, other, rules) - table.penalties[other]
            own, rivals = (points, rivals) if other == seat else (own, rivals + points)
    return rivals / (bit_count(table.playing) - 1) - own


@compiled
def _read_table(table: Table, valuation: Valuation, rules: PackedRules) -> None:
    # An empty stock is refilled from all discards but the top one.
    pile = table.stock if table.stock_size else table.discards
    size = table.stock_size if table.stock_size else table.discard_size - 1
    for card in range(CARDS):
        valuation.chances[card] = 0
    for index in range(size):
        valuation.chances[pile[index]] += 1
    for card in range(CARDS):
        valuation.chances[card] /= size
    valuation.seats, seat = bit_count(table.playing), int(table.seat)
    for other in range(MAX_PLAYERS):
        valuation.margin[other] = 0
    for place in range(valuation.seats):
        valuation.seat_at[place] = seat
        read_prospects(valuation.prospects[seat], table.hands[seat], table.wild, rules)
        seat = next_seat(table, seat, rules)


@compiled
def _put_gifts(giver: Prospects, taker: Prospects, chances: Array, inputs: Array, at: int) -> int:
    """What the cards that a seat is likely to throw would do for the player after it."""
    unwanted = gain = out = melded = 0.0
    for card in range(JOKER):
        if giver.score - giver.score_after[card] < 4 and not giver.rank_partners[card]:
            chance = chances[card] * (not is_wild(card, giver.wild))
            unwanted += chance
            gain += chance * (taker.score - taker.score_after[card])
            out += chance * (taker.score_after[card] == 0)
            melded += chance * (taker.unmelded - taker.unmelded_after[card])
    at = put(inputs, at, (2 * unwanted, gain / 2, 10 * out, 5 * melded))
    for choice in range(2):
        card, gain, out, melded = giver.least_wanted[choice], 0.0, 0.0, 0.0
        if card != NO_CARD:
            gain, out = taker.score - taker.score_after[card], taker.score_after[card] == 0
            melded = taker.unmelded - taker.unmelded_after[card]
        at = put(inputs, at, (gain / 10, 1.0 * (gain > 10), 1.0 * out, melded / 2))
    return at


@compiled
def _put_seat(valuation: Valuation, place: int) -> None:
    seats, inputs = valuation.seats, valuation.seat_inputs[place]
    own = valuation.prospects[valuation.seat_at[place]]
    following = valuation.prospects[valuation.seat_at[(place + 1) % seats]]
    at = put_hand(own, valuation.chances, inputs, 0)
    at = _put_gifts(own, following, valuation.chances, inputs, at)
    put(inputs, at, (1.0 * (place == 0), 1.0 * (place == 1), 1.0 * (place == seats - 1), place / 4))


@compiled
def _put_card_for(hand: Prospects, card: int, points: int, inputs: Array, at: int) -> int:
    score, left = hand.score_after[card], hand.unmelded_after[card]
    gain, melded = hand.score - score, hand.unmelded - left
    of_rank, of_suit = hand.rank_partners[card], hand.suit_partners[card]
    excess = max(-10.0, min(3.0, burden_of(points, of_rank, of_suit) - hand.burden[0]))
    at = put(inputs, at, (score / 20, gain / 10, 1.0 * (score == 0), 1.0 * (gain > 10)))
    at = put(inputs, at, (1.0 * (score <= 6), left / 3, melded / 2, 1.0 * (excess >= 0)))
    return put(inputs, at, (1.0 * of_rank, 1.0 * of_suit, 1.0 * hand.adjacent[card], excess / 5))


@compiled
def _put_pairing(
    hand: Prospects, card: int, chances: Array, inputs: Array, at: int, rules: PackedRules
) -> int:
    """The chances to complete a pair that the card makes, and whether it saves a likely discard."""
    book = run = 0.0
    if hand.rank_partners[card]:
        for suit in range(SUITS):
            book += chances[card_of(rank_of(card), suit)]
    if hand.suit_partners[card]:
        for other in range(card - SUITS * RUN_REACH, card + SUITS * RUN_REACH + 1, SUITS):
            run += chances[other] if 0 <= other < JOKER and other != card else 0.0
    first, second = hand.least_wanted[0], hand.least_wanted[1]
    saves_first = first != NO_CARD and partnership(card, first, rules) != STRANGERS
    saves_second = second != NO_CARD and partnership(card, second, rules) != STRANGERS
    return put(inputs, at, (12 * book, 12 * run, 1.0 * saves_first, 1.0 * saves_second))


@compiled
def put_card(valuation: Valuation, card: int, inputs: Array, rules: PackedRules) -> None:
    """Write what a card would do for the mover, and for the next player if it were passed on."""
    mover = valuation.prospects[valuation.seat_at[0]]
    wild, points = is_wild(card, mover.wild), card_points(card, mover.wild, rules)
    at = put(
        inputs,
        0,
        (
            1.0 * wild,
            1.0 * (card == JOKER),
            (not wild) * points / 10,
            30.0 * valuation.chances[card],
        ),
    )
    at = _put_card_for(mover, card, points, inputs, at)
    at = _put_pairing(mover, card, valuation.chances, inputs, at, rules)
    _put_card_for(valuation.prospects[valuation.seat_at[1]], card, points, inputs, at)


@standalone
def value_table(critic: Critic, table: Table, valuation: Valuation, rules: PackedRules) -> None:
    """Fill in `margin`. Once someone is out, it is counted directly, without the network."""
    work, points = scratch(_WORK), valuation.points
    _read_table(table, valuation, rules)
    if table.went_out != NOBODY:
        to_play = True
        for place in range(valuation.seats):
            hand = valuation.prospects[valuation.seat_at[place]]
            to_play &= valuation.seat_at[place] != table.went_out
            points[place] = expected_score(hand, valuation.chances) if to_play else hand.score
        _to_margins(points, valuation, valuation.margin)
        return
    put_round(table, valuation.round_inputs, 0, rules)
    for place in range(valuation.seats):
        _put_seat(valuation, place)
    inputs = valuation.seat_inputs
    sums = dense(critic.round_weight, critic.round_bias, valuation.round_inputs)
    sums = sums + dense(critic.mover_weight, critic.mover_bias, inputs[0])
    sums = sums + dense(critic.next_weight, critic.next_bias, inputs[1])
    if valuation.seats > 2:
        store(work.others, 0, 0)
        for place in range(2, valuation.seats):
            store(work.others, 0, load(work.others, 0) + load(inputs, place) * OTHERS_SCALE)
        sums = sums + dense(critic.others_weight, critic.others_bias, work.others)
    store(valuation.context, 0, higher(sums, 0))
    shared = weigh_active(
        load(critic.seat_context_bias, 0), critic.seat_context_weight, valuation.context
    )
    for place in range(valuation.seats):
        hidden = shared + dense(critic.seat_weight, critic.seat_bias, inputs[place])
        store(valuation.seat_hidden, place, higher(hidden, 0))
        output = dense(critic.points_weight, critic.points_bias, valuation.seat_hidden[place])
        points[place] = total(output) * POINTS_PER_OUTPUT
    _to_margins(points, valuation, valuation.margin)


@standalone
def value_cards(critic: Critic, table: Table, valuation: Valuation, rules: PackedRules) -> None:
    """After `value_table`, fill in `luck`. Over the stock, it averages exactly zero."""
    work, seats = scratch(_WORK), valuation.seats
    shared = weigh_active(
        load(critic.card_context_bias, 0), critic.card_context_weight, valuation.context
    )
    shared = shared + load(critic.card_bias, 0)
    for place in range(seats):
        response = dense(critic.response_weight, critic.response_bias, valuation.seat_hidden[place])
        store(work.response, place, response * POINTS_PER_OUTPUT)
        work.points[place] = 0
    for card in range(CARDS):
        if valuation.chances[card] == 0:
            continue
        if table.went_out == NOBODY:
            put_card(valuation, card, work.card_inputs, rules)
            hidden = weigh_active(shared, critic.card_weight, work.card_inputs)
            store(work.card_hidden, 0, higher(hidden, 0))
            effect = weigh_active(
                load(critic.effect_bias, 0), critic.effect_weight, work.card_hidden
            )
            effect = higher(effect, 0)
            for place in range(seats):
                work.points[place] = total(effect * load(work.response, place))
        else:
            work.points[0] = valuation.prospects[table.seat].score_after[card]
        _to_margins(work.points, valuation, valuation.luck[card])
    centre_luck(valuation)


@compiled
def centre_luck(valuation: Valuation) -> None:
    for place in range(valuation.seats):
        seat, mean, weight = valuation.seat_at[place], 0.0, 0.0
        for card in range(CARDS):
            if valuation.chances[card]:
                mean += valuation.chances[card] * valuation.luck[card, seat]
                weight += valuation.chances[card]
        for card in range(CARDS):
            luck = valuation.luck[card, seat] - mean / weight
            valuation.luck[card, seat] = luck if valuation.chances[card] else 0.0
