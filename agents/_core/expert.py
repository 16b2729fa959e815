"""A heuristic that plays as a good person does: it puts a cost, in points, on each discard."""

import math
from typing import NamedTuple

from fivecrowns_env._core.intrinsics import bit_count, lowest_bit, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import laps, left_of
from fivecrowns_env._core.lookahead import LOOKAHEAD, Lookahead, lane_of, look_ahead, score_discards
from fivecrowns_env._core.melds import LANES, MIN_MELD
from fivecrowns_env._core.partners import RANK_PARTNERS, SUIT_PARTNERS, near_ranks, partnership
from fivecrowns_env._core.state import (
    CARDS,
    DRAW,
    NO_CARD,
    NOBODY,
    SUITS,
    TAKE,
    PackedRules,
    Table,
    is_wild,
    rank_of,
    suit_of,
)
from fivecrowns_env.agents._core.choices import CHOICES, Choices, add_choice, favourite, throw

IDEAS = ("counting", "lookahead", "risk", "wilds", "defence", "last_turn")
COUNTING, LOOKING_AHEAD, RISK, WILDS, DEFENCE, LAST_TURN = (1 << bit for bit in range(len(IDEAS)))
ALL_IDEAS = (1 << len(IDEAS)) - 1
_CERTAIN = 1000.0  # a logit's worth of going out


class Weights(NamedTuple):
    """Costs are in points. `train.fit.expert_weights` fits them by play."""

    # The log-odds that one rival goes out before our next turn.
    risk: float
    risk_a_lap: float
    risk_a_known_card: float
    risk_small_hand: float
    # Our own hand.
    points: float
    out_chance: float
    improving_chance: float
    loose_card: float
    rank_partner: float
    suit_partner: float
    wild: float
    # The next player: what they hold, and what they have turned down.
    feeds_book: float
    feeds_run: float
    refused_rank: float
    refused_near: float
    # What a blind draw is worth, against a known card.
    draw: float
    draw_improving: float


WITH_RUNS = Weights(
    risk=-0.37,
    risk_a_lap=0.5,
    risk_a_known_card=0.03,
    risk_small_hand=-2.51,
    points=0.37,
    out_chance=29.3,
    improving_chance=1.59,
    loose_card=1.07,
    rank_partner=1.07,
    suit_partner=0.3,
    wild=56.31,
    feeds_book=3.3,
    feeds_run=1.5,
    refused_rank=0.69,
    refused_near=0.02,
    draw=5.23,
    draw_improving=2.02,
)
WITH_FLUSHES = Weights(
    risk=-1.21,
    risk_a_lap=0.42,
    risk_a_known_card=0.33,
    risk_small_hand=-1.11,
    points=0.26,
    out_chance=8.77,
    improving_chance=-0.18,
    loose_card=1.03,
    rank_partner=0.29,
    suit_partner=0.46,
    wild=8.61,
    feeds_book=0.6,
    feeds_run=1.12,
    refused_rank=0.1,
    refused_near=0.67,
    draw=4.29,
    draw_improving=1.98,
)


@compiled
def weights_for(rules: PackedRules) -> Weights:
    return WITH_FLUSHES if rules.flush else WITH_RUNS


@compiled
def round_risk(table: Table, weights: Weights, rules: PackedRules) -> float:
    """The chance that someone goes out before our next turn."""
    odds = weights.risk + weights.risk_a_lap * min(laps(table), 15.0)
    odds += weights.risk_small_hand * 3 / table.wild
    safe = 1.0
    for other in range(rules.players):
        if other != table.seat and table.hand_size[other]:
            safe /= 1 + math.exp(odds + weights.risk_a_known_card * table.known_size[other])
    return 1 - safe


@compiled
def _feeding_cost(table: Table, card: int, weights: Weights, rules: PackedRules) -> float:
    left, rank, suit = left_of(table, table.seat, rules), rank_of(card), suit_of(card)
    near = near_ranks(rank, rules)
    cost = -weights.refused_near * bit_count(table.refused[left, suit] & near)
    for other_suit in range(SUITS):
        cost -= weights.refused_rank * (table.refused[left, other_suit] >> rank & 1)
    for index in range(table.known_size[left]):
        held = table.known[left, index]
        bond = partnership(card, held, rules)
        if bond == RANK_PARTNERS:
            cost += weights.feeds_book
        elif bond == SUIT_PARTNERS and not is_wild(held, table.wild):
            cost += weights.feeds_run
    return cost


@compiled
def _partner_cost(lookahead: Lookahead, lane: int, weights: Weights, rules: PackedRules) -> float:
    """What is lost by parting a card from loose ones that it might meld with later."""
    hand, cost = lookahead.hand, 0.0
    others = lookahead.loose & ~(1 << lane)
    while others:
        other = lowest_bit(others)
        others &= others - 1
        bond = partnership(hand.card[lane], hand.card[other], rules)
        if bond == RANK_PARTNERS:
            cost += weights.rank_partner
        elif bond == SUIT_PARTNERS:
            cost += weights.suit_partner
    return cost


@compiled
def _discard_cost(
    table: Table,
    lookahead: Lookahead,
    card: int,
    risk: float,
    ideas: int,
    weights: Weights,
    rules: PackedRules,
) -> float:
    lane, calm = lane_of(lookahead.hand, card), 1 - risk
    if_caught = lookahead.mean[lane] if rules.last_turn else lookahead.score[lane]
    cost = weights.points * lookahead.mean[lane] + risk * if_caught
    cost -= weights.out_chance * lookahead.out[lane]
    cost -= weights.improving_chance * lookahead.improves[lane] * calm
    if is_wild(card, table.wild):
        places = rules.max_wilds * (table.wild // MIN_MELD)
        helps = lookahead.hand.wilds <= places or rules.all_wild
        return cost + (weights.wild if helps and ideas & WILDS else 0.0)
    cost += _partner_cost(lookahead, lane, weights, rules) * calm
    cost -= weights.loose_card * (lookahead.loose >> lane & 1)
    return cost + (_feeding_cost(table, card, weights, rules) if ideas & DEFENCE else 0.0)


@compiled
def rate_throw(
    table: Table,
    lookahead: Lookahead,
    card: int,
    risk: float,
    ideas: int,
    weights: Weights,
    rules: PackedRules,
) -> float:
    """Minus the cost of throwing a card. Throwing back the offered one stands for drawing."""
    lane, passing = lane_of(lookahead.hand, card), card == lookahead.offered
    if table.went_out != NOBODY and ideas & LAST_TURN:
        return -float(lookahead.mean[lane] if passing else lookahead.score[lane])
    logit = -_discard_cost(table, lookahead, card, risk, ideas, weights, rules)
    logit += _CERTAIN * (lookahead.score[lane] == 0)
    if passing:
        logit += weights.draw + weights.draw_improving * lookahead.improves[lane]
    return logit


@compiled
def rate_by_costs(
    table: Table,
    lookahead: Lookahead,
    ideas: int,
    weights: Weights,
    choices: Choices,
    rules: PackedRules,
) -> None:
    """Fill in the moves, with minus their cost as logits, from a finished lookahead."""
    risk = round_risk(table, weights, rules) if ideas & RISK else 0.0
    drawing, taking, choices.count = table.drawn == NO_CARD, -_CERTAIN * 100, 0
    for index in range(lookahead.size - 1, -1, -1):
        card = lookahead.cards[index]
        if index and card == lookahead.cards[index - 1]:
            continue
        lane = lane_of(lookahead.hand, card)
        passing, score = drawing and card == lookahead.offered, lookahead.score[lane]
        logit = rate_throw(table, lookahead, card, risk, ideas, weights, rules)
        if passing:
            add_choice(choices, DRAW, logit)
        elif drawing:
            taking = max(taking, logit)
        else:
            add_choice(choices, throw(table, card, score == 0, rules), logit)
    if drawing:
        add_choice(choices, TAKE, taking)


@compiled
def rate_parting_cards(
    table: Table, lookahead: Lookahead, choices: Choices, rules: PackedRules
) -> None:
    """The discards that leave the fewest points, by how little they give the next player."""
    choices.count = 0
    for index in range(lookahead.size):
        card = lookahead.cards[index]
        is_twin = index > 0 and card == lookahead.cards[index - 1]
        if is_twin or lookahead.score[lane_of(lookahead.hand, card)] > lookahead.least:
            continue
        gift = weights_for(rules).wild
        if not is_wild(card, table.wild):  # a low card can replace a dearer loose one
            gift = _feeding_cost(table, card, weights_for(rules), rules) - 0.3 * rank_of(card)
        add_choice(choices, throw(table, card, lookahead.least == 0, rules), -gift)


@compiled
def weighed_action(table: Table, ideas: int, weights: Weights, rules: PackedRules) -> int:
    lookahead, choices = scratch(LOOKAHEAD), scratch(CHOICES)
    score_discards(lookahead, table, table.seat, rules)
    if not ideas & COUNTING:
        for card in range(CARDS):
            lookahead.drawable[card] = rules.copies[card]
    if ideas & LOOKING_AHEAD:
        look_ahead(lookahead, rules)
    else:
        for lane in range(LANES):
            lookahead.mean[lane] = lookahead.score[lane]
            lookahead.out[lane] = lookahead.improves[lane] = 0
    rate_by_costs(table, lookahead, ideas, weights, choices, rules)
    return choices.action[favourite(choices)]


@compiled
def expert_action(table: Table, ideas: int, rules: PackedRules) -> int:
    return weighed_action(table, ideas, weights_for(rules), rules)
