"""One simulation: down the tree, then on to the end of the round.

Moves differ by tenths of a point and rounds by tens, so noise is cut three ways. Every root move
is tried on the same deal. Each turn has its own card of the stock, so that a take does not shift
everyone's later draws. And the luck of each draw, whose mean is zero, is taken out of the result.
"""

from typing import Any, NamedTuple

from fivecrowns_env._core.engine import advance, round_score
from fivecrowns_env._core.intrinsics import bit_count, copy_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.lookahead import LOOKAHEAD, Lookahead, lane_of, look_ahead, score_discards
from fivecrowns_env._core.rewards import POINTS_PER_UNIT
from fivecrowns_env._core.rng import random_word
from fivecrowns_env._core.sampling import deal_hidden
from fivecrowns_env._core.state import (
    DRAW,
    NO_CARD,
    NOBODY,
    TABLE,
    TAKE,
    Array,
    PackedRules,
    Table,
    record,
)
from fivecrowns_env.agents._core.choices import CHOICES, favourite
from fivecrowns_env.agents._core.expert import (
    ALL_IDEAS,
    rate_by_costs,
    rate_parting_cards,
    weights_for,
)
from fivecrowns_env.agents._core.hand_sampling import guess_hands
from fivecrowns_env.agents._core.network import CARD_FEATURES, rate_choices, state_value
from fivecrowns_env.agents._core.tree import back_up, expand, find_slot, select
from fivecrowns_env.encodings.features import write_card_features

_DEEPEST = 16  # of the searcher's decisions in the tree
_LONGEST = 12  # laps; a simulation that lasts longer is scored as it stands

DECISION = record(lookahead=LOOKAHEAD, card_features=CARD_FEATURES, choices=CHOICES)
_PATH = record(slot=("i8", _DEEPEST), branch=("i8", _DEEPEST))


class SearchParams(NamedTuple):
    guesses: int  # of each opponent's hand, for one deal; 0 deals blindly
    points_per_logit: float
    luck_a_point: float  # the worth of a point off a hand's score, while nobody is out
    luck_going_out: float
    value_weight: float  # the share of a result that the value network gives, at each of our turns


@compiled
def is_settled(table: Table, lookahead: Lookahead) -> bool:
    """Whether the best move is plain: go out, or on a last turn leave the fewest points."""
    return table.went_out != NOBODY or lookahead.least == 0


@compiled
def consider(
    table: Table,
    decision: Any,
    just_took: bool,
    networks: Array,
    params: SearchParams,
    rules: PackedRules,
) -> None:
    """Fill `decision.choices` for the mover, from its own cards alone, with logits in points."""
    lookahead, choices = decision.lookahead, decision.choices
    if just_took:  # the draw's lookahead already held that card
        lookahead.offered = NO_CARD
    else:
        score_discards(lookahead, table, table.seat, rules)
        if table.drawn == NO_CARD or not is_settled(table, lookahead):
            look_ahead(lookahead, rules)
    if table.drawn != NO_CARD and is_settled(table, lookahead):
        rate_parting_cards(table, lookahead, choices, rules)
        return
    if not len(networks) or is_settled(table, lookahead):
        rate_by_costs(table, lookahead, ALL_IDEAS, weights_for(rules), choices, rules)
        return
    write_card_features(table, table.seat, lookahead, decision.card_features.slots, rules)
    rate_choices(networks[0], table, decision.card_features.slots, choices, rules)
    for index in range(choices.count):
        choices.logit[index] *= params.points_per_logit


@compiled
def line_up_stock(table: Table, deal: Table) -> None:
    """Bring this turn's own card to the top. The order is random anyway, so it biases nothing."""
    place = deal.stock_size - 1 - (table.turns - deal.turns) + (deal.drawn != NO_CARD)
    if table.reshuffles == deal.reshuffles and place >= 0:
        top = table.stock_size - 1
        table.stock[place], table.stock[top] = table.stock[top], table.stock[place]


@compiled
def draw_luck(table: Table, lookahead: Lookahead, params: SearchParams) -> float:
    """How much better the top card is for the mover than the stock's mean card, in points."""
    lane = lane_of(lookahead.hand, lookahead.offered)
    last_turn = table.went_out != NOBODY
    a_point = 1.0 if last_turn else params.luck_a_point
    going_out = 0.0 if last_turn else params.luck_going_out
    worth = total = 0.0
    for index in range(table.stock_size):
        score = lookahead.after[table.stock[index], lane]
        worth = going_out * (score == 0) - a_point * score
        total += worth
    return worth - total / table.stock_size


@compiled
def margin(table: Table, seat: int, rules: PackedRules) -> float:
    rivals = 0
    for other in range(rules.players):
        if other != seat and table.hand_size[other]:
            rivals += round_score(table, other, rules)
    return rivals / (bit_count(table.playing) - 1) - round_score(table, seat, rules)


@compiled
def simulate(
    deal: Table,
    action: int,
    root: Any,
    tree: Array,
    networks: Array,
    params: SearchParams,
    rules: PackedRules,
) -> float:
    """Play `action` on a deal, and return the searcher's result in points."""
    table, decision, path = scratch(TABLE), scratch(DECISION), scratch(_PATH)
    copy_record(table, deal)
    seat, rivals = deal.seat, bit_count(deal.playing) - 1
    if deal.drawn == NO_CARD:
        copy_record(decision.lookahead, root.lookahead)
    key, depth, in_tree = 1, 0, True
    gained, share = 0.0, 1.0  # the result so far, and how much of it is still to come
    while True:
        if action == DRAW and table.stock_size:
            line_up_stock(table, deal)
            luck = draw_luck(table, decision.lookahead, params)
            gained -= share * (luck if table.seat == seat else -luck / rivals)
        over = advance(table, action, rules)
        if over or table.turns - deal.turns > _LONGEST * rules.players:
            gained += share * margin(table, seat, rules)
            break
        mine = table.seat == seat
        seen = table.drawn if mine else NO_CARD
        key = random_word(key, (action * 128 + seen) * 16 + table.went_out) | 1
        slot = find_slot(tree, key) if mine and in_tree and depth < _DEEPEST else -1
        known = slot >= 0 and tree[slot].key == key
        if not known or table.drawn == NO_CARD:
            consider(table, decision, action == TAKE, networks, params, rules)
            action = decision.choices.action[favourite(decision.choices)]
        if (
            mine
            and table.drawn == NO_CARD
            and params.value_weight
            and not is_settled(table, decision.lookahead)
        ):
            value = (
                state_value(networks[0], table.wild, decision.card_features.slots) * POINTS_PER_UNIT
            )
            gained += share * params.value_weight * value
            share *= 1 - params.value_weight
            if share < 0.05:
                gained += share * value
                break
        if slot >= 0:
            if not known:
                expand(tree[slot], key, decision.choices)
                in_tree = False
            branch = select(tree[slot])
            action = tree[slot].action[branch]
            path.slot[depth], path.branch[depth] = slot, branch
            depth += 1
    for step in range(depth):
        back_up(tree[path.slot[step]], path.branch[step], gained)
    return gained


@compiled
def consider_root(
    tables: Array, roots: Array, networks: Array, params: SearchParams, packed: Array
) -> bool:
    """`consider` for Python. Says whether the best move is plain."""
    consider(tables[0], roots[0], False, networks, params, packed[0])
    return is_settled(tables[0], roots[0].lookahead)


@compiled
def simulate_deals(
    start: int,
    stop: int,
    position: tuple[Array, ...],
    seed: int,
    actions: Array,
    trees: Array,
    networks: Array,
    params: SearchParams,
    results: Array,
) -> None:
    """Fill `results[deal, action]` for some fresh deals. Each slice of them has its own tree."""
    views, roots, packed = position
    deal, rules, seat = scratch(TABLE), packed[0], views[0].seat
    tree = trees[(stop * len(trees) - 1) // len(results)]
    for row in range(start, stop):
        copy_record(deal, views[0])
        deal_hidden(deal, seat, random_word(seed, 2 * row), rules)
        guess_hands(deal, seat, random_word(seed, 2 * row + 1), params.guesses, rules)
        for column, action in enumerate(actions):
            results[row, column] = simulate(deal, action, roots[0], tree, networks, params, rules)
