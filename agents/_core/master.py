"""The master: the expert lists the likely moves, and a network rates the afterstate of each.

A move is named by the card that it throws. Before a pick-up, throwing the offered card back stands
for drawing, and any other card for taking the offered one. It reads only what the mover knows.

The first network learned from the critic. A second, the *refiner*, learned from playouts, and has
the last word where moves are close.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import bit_count, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.layers import (
    POINTS_PER_OUTPUT,
    dense,
    network_record,
    put,
    weigh_active,
)
from fivecrowns_env._core.lookahead import LOOKAHEAD, lane_of, look_ahead, score_discards
from fivecrowns_env._core.simd import higher, load, store, total
from fivecrowns_env._core.state import (
    DRAW,
    MAX_HAND,
    NO_CARD,
    NOBODY,
    TAKE,
    Array,
    PackedRules,
    Table,
    record,
    remove_card,
)
from fivecrowns_env.agents._core.beliefs import (
    BELIEFS,
    OFFER_INPUTS,
    RIVAL_INPUTS,
    THROW_INPUTS,
    put_offers,
    put_throw,
    read_beliefs,
)
from fivecrowns_env.agents._core.choices import Choices, add_choice, throw
from fivecrowns_env.agents._core.expert import ALL_IDEAS, rate_throw, round_risk, weights_for
from fivecrowns_env.agents._core.futures import FUTURE_INPUTS, put_futures
from fivecrowns_env.agents._core.prospects import (
    HAND_INPUTS,
    PROSPECTS,
    ROUND_INPUTS,
    put_hand,
    put_round,
    read_prospects,
)

Master: TypeAlias = Any
Moves: TypeAlias = Any

# The most candidates, and how many of the expert's points they may lie behind its favourite.
# With flushes its order is rougher, so a better move often lies further down.
_SHORT_LIST, _LONG_LIST = (4, 6.0), (7, 12.0)
MOVE_INPUTS = 4 + ROUND_INPUTS + RIVAL_INPUTS + HAND_INPUTS + OFFER_INPUTS + THROW_INPUTS
EXPERT_LEAD = 0  # this input is also added to the rating, so an untrained network is the expert
_WIDE, _NARROW = 128, 64
# The outputs are a rating, whose gaps between moves are in points, and the expected margin.
LAYERS = {"wide": (MOVE_INPUTS, _WIDE), "narrow": (_WIDE, _NARROW), "outputs": (_NARROW, 2)}
FIRST_NETWORK_FIELDS = network_record(LAYERS).names or ()
# The refiner also sees where each kept hand may be one draw later, and corrects close ratings.
REFINER_INPUTS = MOVE_INPUTS + FUTURE_INPUTS
REFINER_LAYERS = {
    "refiner_wide": (REFINER_INPUTS, _WIDE),
    "refiner_narrow": (_WIDE, _NARROW),
    "refiner_output": (_NARROW, 1),
}
# Moves are close within `refiner_window` points. A master without a refiner has only zeros there.
MASTER = network_record(LAYERS | REFINER_LAYERS, refiner_window=("f4", (1,)))

MOVES = record(
    count="i8",
    candidates="i8",  # the first so many are worth rating
    card=("i8", MAX_HAND),  # the expert's favourite first
    expert_best="f8",  # on a last turn, minus the fewest points that can be expected
    expert_lead=("f8", MAX_HAND),
    rating=("f8", MAX_HAND),
    margin=("f8", MAX_HAND),
    inputs=("f4", (MAX_HAND, MOVE_INPUTS)),
    kept=(PROSPECTS, MAX_HAND),  # of the hand that each move keeps
    lookahead=LOOKAHEAD,
    beliefs=BELIEFS,
)
_WORK = record(
    cards=("i1", MAX_HAND),
    inputs=("f4", REFINER_INPUTS),
    wide=("f4", _WIDE),
    narrow=("f4", _NARROW),
    outputs=("f4", 2),
)


@compiled
def candidate_limits(flush: bool) -> tuple[int, float]:
    return _LONG_LIST if flush else _SHORT_LIST


@standalone
def list_moves(table: Table, moves: Moves, rules: PackedRules) -> None:
    """Fill in the moves in the expert's order, and count the candidates."""
    lookahead, weights = moves.lookahead, weights_for(rules)
    score_discards(lookahead, table, table.seat, rules)
    last_turn = table.went_out != NOBODY
    if not last_turn or table.drawn == NO_CARD:
        look_ahead(lookahead, rules)
    risk, leads, moves.count = round_risk(table, weights, rules), moves.expert_lead, 0
    for index in range(lookahead.size - 1, -1, -1):
        card = lookahead.cards[index]
        if index and card == lookahead.cards[index - 1]:
            continue
        logit = rate_throw(table, lookahead, card, risk, ALL_IDEAS, weights, rules)
        place = moves.count
        while place and leads[place - 1] < logit:
            moves.card[place], leads[place] = moves.card[place - 1], leads[place - 1]
            place -= 1
        moves.card[place], leads[place] = card, logit
        moves.kept[moves.count].wild = 0  # not read yet
        moves.count += 1
    # A last turn is counted exactly, so only a tie is left to the network.
    most, window = candidate_limits(rules.flush)
    best, window, may_draw, moves.candidates = leads[0], 0.0 if last_turn else window, False, 0
    moves.expert_best = best
    for place in range(moves.count):
        leads[place] -= best
        if place < most and leads[place] >= -window:
            moves.candidates += 1
            may_draw |= moves.card[place] == lookahead.offered
    if table.drawn == NO_CARD and not may_draw:  # they all take the card
        moves.candidates = 1


@compiled
def action_of(table: Table, moves: Moves, place: int, rules: PackedRules) -> int:
    card, lookahead = moves.card[place], moves.lookahead
    if table.drawn == NO_CARD:
        return DRAW if card == lookahead.offered else TAKE
    return throw(table, card, lookahead.score[lane_of(lookahead.hand, card)] == 0, rules)


@compiled
def write_kept_cards(moves: Moves, place: int, cards: Array) -> None:
    """Write the sorted hand that a move keeps."""
    lookahead = moves.lookahead
    for index in range(MAX_HAND):
        cards[index] = lookahead.cards[index]
    remove_card(cards, lookahead.size, moves.card[place])


@compiled
def describe_moves(table: Table, moves: Moves, count: int, rules: PackedRules) -> None:
    """Fill in the network's inputs for the first `count` moves."""
    lookahead, beliefs = moves.lookahead, moves.beliefs
    cards = scratch(_WORK).cards
    read_beliefs(beliefs, table, lookahead.drawable, rules)
    for place in range(count):
        card, inputs, lead = moves.card[place], moves.inputs[place], moves.expert_lead[place]
        kept = moves.kept[place]
        write_kept_cards(moves, place, cards)
        read_prospects(kept, cards, table.wild, rules)
        draws = card == lookahead.offered
        at = put(
            inputs,
            EXPERT_LEAD,
            (max(lead, -10) / 3, max(lead, -60) / 30, 1.0 * draws, 1.0 * (table.drawn == NO_CARD)),
        )
        at = put_round(table, inputs, at, rules)
        for index in range(RIVAL_INPUTS):
            inputs[at + index] = beliefs.rival_inputs[index]
        at = put_hand(kept, beliefs.chances, inputs, at + RIVAL_INPUTS)
        at = put_offers(beliefs, kept, inputs, at)
        put_throw(beliefs, table, NO_CARD if draws else card, kept, inputs, at, rules)


@standalone
def rate_moves(master: Master, table: Table, moves: Moves, count: int, rules: PackedRules) -> int:
    """Rate the first `count` moves by the first network, and return the best candidate's place."""
    work, best = scratch(_WORK), 0
    describe_moves(table, moves, count, rules)
    for place in range(count):
        inputs = moves.inputs[place]
        store(work.wide, 0, higher(dense(master.wide_weight, master.wide_bias, inputs), 0))
        store(
            work.narrow,
            0,
            higher(weigh_active(load(master.narrow_bias, 0), master.narrow_weight, work.wide), 0),
        )
        store(work.outputs, 0, dense(master.outputs_weight, master.outputs_bias, work.narrow))
        moves.rating[place] = work.outputs[0] + inputs[EXPERT_LEAD]
        moves.margin[place] = work.outputs[1] * POINTS_PER_OUTPUT
        if place < moves.candidates and moves.rating[place] > moves.rating[best]:
            best = place
    return best


@compiled
def close_moves(table: Table, moves: Moves, best: int, window: float) -> int:
    """The places of the rated candidates within so many points of the best, as a mask.

    Before a pick-up, only the best way to take the offered card counts. A last turn is counted
    exactly, so it has no close moves.
    """
    if table.went_out != NOBODY:
        return 1 << best
    close, best_take = 0, -1
    for place in range(moves.candidates):
        if moves.rating[place] < moves.rating[best] - window:
            continue
        if table.drawn != NO_CARD or moves.card[place] == moves.lookahead.offered:
            close |= 1 << place
        elif best_take < 0 or moves.rating[place] > moves.rating[best_take]:
            best_take = place
    if best_take >= 0:
        close |= 1 << best_take
    return close


@compiled
def describe_for_refiner(moves: Moves, place: int, inputs: Array, rules: PackedRules) -> None:
    """Write the refiner's inputs for a move that `describe_moves` has described."""
    for index in range(MOVE_INPUTS):
        inputs[index] = moves.inputs[place, index]
    put_futures(moves.kept[place], moves.beliefs.chances, inputs, MOVE_INPUTS, rules)


@compiled
def _correction(master: Master, moves: Moves, place: int, rules: PackedRules) -> float:
    """What the refiner adds to a move's rating. Only the gaps between corrections mean anything."""
    work = scratch(_WORK)
    describe_for_refiner(moves, place, work.inputs, rules)
    wide = dense(master.refiner_wide_weight, master.refiner_wide_bias, work.inputs)
    store(work.wide, 0, higher(wide, 0))
    narrow = load(master.refiner_narrow_bias, 0)
    narrow = weigh_active(narrow, master.refiner_narrow_weight, work.wide)
    store(work.narrow, 0, higher(narrow, 0))
    return total(dense(master.refiner_output_weight, master.refiner_output_bias, work.narrow))


@compiled
def _correct(table: Table, moves: Moves, place: int, points: float) -> None:
    """Add to a move's rating. All ways to take the offered card are one action, so move as one."""
    offered = moves.lookahead.offered
    if table.drawn != NO_CARD or moves.card[place] == offered:
        moves.rating[place] += points
        return
    for take in range(moves.count):
        if moves.card[take] != offered:
            moves.rating[take] += points


@standalone
def refine_ratings(
    master: Master, table: Table, moves: Moves, best: int, rules: PackedRules
) -> int:
    """After `rate_moves`, correct the gaps of the close moves, and return the best one's place."""
    close = close_moves(table, moves, best, master.refiner_window[0])
    if master.refiner_window[0] == 0 or bit_count(close) < 2:
        return best
    first_best, baseline = best, _correction(master, moves, best, rules)
    for place in range(moves.candidates):
        if place != first_best and close >> place & 1:
            _correct(table, moves, place, _correction(master, moves, place, rules) - baseline)
            if moves.rating[place] > moves.rating[best]:
                best = place
    return best


@compiled
def _rate_candidates(master: Master, table: Table, moves: Moves, rules: PackedRules) -> int:
    """List the moves, rate the candidates by both networks, and return the best one's place."""
    list_moves(table, moves, rules)
    moves.rating[0] = 0
    if moves.candidates == 1:
        return 0
    best = rate_moves(master, table, moves, moves.candidates, rules)
    return refine_ratings(master, table, moves, best, rules)


@compiled
def master_action(master: Master, table: Table, rules: PackedRules) -> int:
    moves = scratch(MOVES)
    best = _rate_candidates(master, table, moves, rules)
    return action_of(table, moves, best, rules)


@compiled
def master_choices(master: Master, table: Table, choices: Choices, rules: PackedRules) -> None:
    """Fill in the candidate actions, with ratings in points as their logits."""
    moves = scratch(MOVES)
    _rate_candidates(master, table, moves, rules)
    choices_of_ratings(table, moves, choices, rules)


@compiled
def choices_of_ratings(table: Table, moves: Moves, choices: Choices, rules: PackedRules) -> None:
    """Turn rated candidates into actions. Taking the offered card gets the best of its ratings."""
    choices.count, taking = 0, -1
    for place in range(moves.candidates):
        action = action_of(table, moves, place, rules)
        if action == TAKE and taking >= 0:
            choices.logit[taking] = max(choices.logit[taking], moves.rating[place])
            continue
        taking = choices.count if action == TAKE else taking
        add_choice(choices, action, moves.rating[place])
