"""Priors for the root of a search: what can be summed exactly need not be sampled.

Two things separate close moves, and simulations measure both slowly: where the kept hand stands
after two more draws, and what the thrown card does for the next player. Both are counted out here.
"""

import math
from typing import Any

from fivecrowns_env._core.engine import advance, give_card
from fivecrowns_env._core.intrinsics import bit_count, copy_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import left_of
from fivecrowns_env._core.lookahead import Lookahead, look_ahead, score_discards
from fivecrowns_env._core.melds import HAND, LANES, load_hand
from fivecrowns_env._core.rewards import POINTS_PER_UNIT
from fivecrowns_env._core.rng import random_word
from fivecrowns_env._core.sampling import deal_hidden
from fivecrowns_env._core.solver import NO_BOUND, all_plain, place_of, score_after_discard, solve
from fivecrowns_env._core.state import (
    CARDS,
    DISCARD,
    DRAW,
    MAX_HAND,
    NO_CARD,
    TABLE,
    TAKE,
    Array,
    PackedRules,
    Table,
    insert_card,
    is_wild,
    rank_of,
)
from fivecrowns_env.agents._core.choices import favourite
from fivecrowns_env.agents._core.hand_sampling import GUESS, likelihood, make_guess
from fivecrowns_env.agents._core.judge_features import (
    BY_DRAW,
    OFFER_SIGNS,
    THROWN_SIGNS,
    describe_thrown,
    weigh_offers,
)
from fivecrowns_env.agents._core.network import state_value
from fivecrowns_env.agents._core.simulation import DECISION, SearchParams, consider
from fivecrowns_env.encodings.features import write_card_features

SIGNS = (
    "value",  # the network's, after the next draw
    "value_by_taking",  # what the choice of the next discard instead adds to it
    "mean",  # the score after two draws
    "mean_by_taking",
    "out",  # the chance to be out by then
    "nearly_out",
    "mean_sooner",  # the same, after one draw
    "out_sooner",
    "feeds_out",  # the chance that the next player goes out with the thrown card
    "feeds_meld",
    "feeds_points",
    "takes",
)
_FEEDS = 8  # where the feeding signs begin
GUESSES = 250
# With a network, finer signs follow these.
_OFFERS_AT = len(SIGNS)
_THROWN_AT = _OFFERS_AT + OFFER_SIGNS
ALL_SIGNS = _THROWN_AT + THROWN_SIGNS


@compiled
def _gain_by_choice(table: Table, drawable: Array, worth: Array, usual: float, sign: int) -> float:
    """The mean gain from taking an offer that beats a blind draw. High cards come most often."""
    gain = offers = 0.0
    for card in range(CARDS):
        if drawable[card] and not is_wild(card, table.wild):
            offers += drawable[card] * rank_of(card)
            gain += drawable[card] * rank_of(card) * max(0.0, sign * (worth[card] - usual))
    return gain / max(1.0, offers)


@compiled
def _look_two_ahead(
    before: Table, root: Lookahead, networks: Array, signs: Array, rules: PackedRules
) -> None:
    table, decision, by_draw = scratch(TABLE), scratch(DECISION), scratch(BY_DRAW)
    lookahead, seat, drawable = decision.lookahead, before.seat, root.drawable
    for card in range(CARDS):
        if not drawable[card]:
            continue
        copy_record(table, before)
        give_card(table, seat, card)
        table.drawn = card
        score_discards(lookahead, table, seat, rules)
        look_ahead(lookahead, rules)
        by_draw.value[card], mean, out, nearly_out = 0.0, float(NO_BOUND), 0.0, 0.0
        if len(networks):
            write_card_features(table, seat, lookahead, decision.card_features.slots, rules)
            by_draw.value[card] = (
                state_value(networks[0], table.wild, decision.card_features.slots) * POINTS_PER_UNIT
            )
        for lane in range(LANES):
            mean, out = min(mean, lookahead.mean[lane]), max(out, lookahead.out[lane])
            nearly_out = max(nearly_out, lookahead.nearly_out[lane])
        by_draw.mean[card], by_draw.out[card], by_draw.least[card] = mean, out, lookahead.least
        chance = drawable[card] / root.drawable_total
        signs[0] += chance * by_draw.value[card]
        signs[2] += chance * mean
        signs[4] += chance * out
        signs[5] += chance * nearly_out
        signs[6] += chance * lookahead.least
        signs[7] += chance * (lookahead.least == 0)
    signs[1] = _gain_by_choice(before, drawable, by_draw.value, signs[0], 1)
    signs[3] = _gain_by_choice(before, drawable, by_draw.mean, signs[2], -1)
    if len(networks):
        usual = signs[0], signs[2], signs[4], signs[6]
        weigh_offers(before, root, by_draw, usual, signs[_OFFERS_AT:], rules)


@compiled
def _add_feeding(
    table: Table, guess: Any, card: int, weight: float, signs: Array, rules: PackedRules
) -> None:
    hand, cards = scratch(HAND), scratch(GUESS).cards
    for index in range(MAX_HAND):
        cards[index] = guess.cards[index]
    insert_card(cards, table.wild, card)
    load_hand(hand, cards, table.wild + 1, table.wild, rules)
    after = score_after_discard(hand, guess.score, rules)
    if after == guess.score:
        return
    signs[_FEEDS] += weight * (after == 0)
    loose = solve(hand, all_plain(hand), hand.wilds, hand.jokers, NO_BOUND, rules)[1]
    if is_wild(card, table.wild) or not loose >> place_of(hand, card) & 1:
        signs[_FEEDS + 1] += weight
        signs[_FEEDS + 2] += weight * (guess.score - after)


@compiled
def _weigh_feeding(
    view: Table, thrown: Array, seed: int, guesses: int, signs: Array, rules: PackedRules
) -> float:
    """Try each thrown card on guesses at the next player's hand. Gives their nearness to out."""
    table, guess = scratch(TABLE), scratch(GUESS)
    copy_record(table, view)
    deal_hidden(table, view.seat, seed, rules)
    left, total, nearness = left_of(table, view.seat, rules), 0.0, 0.0
    for attempt in range(guesses):
        make_guess(table, left, random_word(seed, attempt), guess, rules)
        weight = likelihood(table, left, guess, rules)
        total += weight
        nearness += weight * math.exp(-guess.score / 15)
        for row in range(len(signs)):
            if thrown[row] != NO_CARD:
                _add_feeding(table, guess, thrown[row], weight, signs[row], rules)
    rivals = bit_count(table.playing) - 1
    for row in range(len(signs)):
        for sign in range(_FEEDS, _FEEDS + 3):
            signs[row, sign] /= total * rivals
    return nearness / total


@compiled
def foresee(
    position: tuple[Array, ...],
    seed: int,
    guesses: int,
    actions: Array,
    networks: Array,
    params: SearchParams,
    thrown: Array,
    signs: Array,
) -> float:
    """Add up `signs[action]` from zero, and note the card that each action leads to throwing.

    Returns the next player's nearness to going out, from 0 to 1.
    """
    views, roots, packed = position
    view, rules, table, decision = views[0], packed[0], scratch(TABLE), scratch(DECISION)
    root = roots[0].lookahead
    for row in range(len(actions)):
        copy_record(table, view)
        action, thrown[row] = actions[row], NO_CARD
        if action == TAKE:
            signs[row, _FEEDS + 3] = 1
            advance(table, TAKE, rules)
            consider(table, decision, False, networks, params, rules)
            action = decision.choices.action[favourite(decision.choices)]
        if action != DRAW:
            thrown[row] = (action - DISCARD) % CARDS
            if len(networks):
                describe_thrown(view, root.drawable, thrown[row], signs[row, _THROWN_AT:], rules)
            advance(table, action, rules)
            table.seat, table.turns = view.seat, view.turns + bit_count(view.playing)
        _look_two_ahead(table, root, networks, signs[row], rules)
    # Guesses know nothing of what a reshuffle revealed.
    return 0.5 if view.reshuffles else _weigh_feeding(view, thrown, seed, guesses, signs, rules)
