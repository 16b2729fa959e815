"""Information-set search: deal the hidden cards, walk down the tree, and ask the critic.

Moves differ by tenths of a point and rounds by tens, so noise is cut three ways. Every root move
is tried on the same determinization. Each turn has its own card of the stock, so that a take does
not shift everyone's later draws. And the luck of each draw is taken out of the result.
"""

from typing import NamedTuple

from fivecrowns_env._core.engine import advance
from fivecrowns_env._core.intrinsics import bit_count, clear_record, copy_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.lookahead import LOOKAHEAD, look_ahead, score_discards
from fivecrowns_env._core.rng import random_word
from fivecrowns_env._core.sampling import deal_hidden
from fivecrowns_env._core.state import (
    DRAW,
    NO_CARD,
    NOBODY,
    TABLE,
    Array,
    PackedRules,
    Table,
    record,
)
from fivecrowns_env.agents._core.choices import CHOICES, Choices, favourite
from fivecrowns_env.agents._core.critic import (
    VALUATION,
    Critic,
    Valuation,
    final_margin,
    value_cards,
    value_table,
)
from fivecrowns_env.agents._core.expert import (
    ALL_IDEAS,
    rate_by_costs,
    rate_parting_cards,
    weights_for,
)
from fivecrowns_env.agents._core.hand_sampling import guess_hands
from fivecrowns_env.agents._core.master import master_choices
from fivecrowns_env.agents._core.tree import back_up, count_visit, expand, find_slot, select

_DEEPEST = 16  # of the searcher's decisions in the tree
_LONGEST = 12  # laps in one simulation
_EXPERT_SLOPE = 0.4  # the true lead for each point of lead that the expert sees
_PATH = record(slot=("i8", _DEEPEST), branch=("i8", _DEEPEST))


class SearchParams(NamedTuple):
    guesses: int  # at each opponent's hand, for one determinization; 0 deals blindly
    expansion: int  # visits to a leaf before the tree grows past it


@compiled
def rate_actions(table: Table, masters: Array, choices: Choices, rules: PackedRules) -> None:
    """The mover's priors in points, from its own view: the master's if given, else the expert's."""
    if len(masters):
        master_choices(masters[0], table, choices, rules)
        return
    lookahead = scratch(LOOKAHEAD)
    score_discards(lookahead, table, table.seat, rules)
    if table.drawn != NO_CARD and (table.went_out != NOBODY or lookahead.least == 0):
        rate_parting_cards(table, lookahead, choices, rules)
    else:
        look_ahead(lookahead, rules)
        rate_by_costs(table, lookahead, ALL_IDEAS, weights_for(rules), choices, rules)
    for index in range(choices.count):
        choices.logit[index] *= _EXPERT_SLOPE


@compiled
def _line_up_stock(table: Table, deal: Table) -> None:
    """Bring this turn's own card to the top. The order is random anyway, so it biases nothing."""
    place = deal.stock_size - 1 - (table.turns - deal.turns) + (deal.drawn != NO_CARD)
    if table.reshuffles == deal.reshuffles and place >= 0:
        top = table.stock_size - 1
        table.stock[place], table.stock[top] = table.stock[top], table.stock[place]


@compiled
def _penalty_margin(table: Table, seat: int, rules: PackedRules) -> float:
    rivals = -table.penalties[seat]
    for other in range(rules.players):
        rivals += table.penalties[other]
    return rivals / (bit_count(table.playing) - 1) - table.penalties[seat]


@compiled
def simulate(
    deal: Table,
    action: int,
    tree: Array,
    critic: Critic,
    valuation: Valuation,
    masters: Array,
    params: SearchParams,
    rules: PackedRules,
) -> float:
    """Play `action` on a determinization, and return the searcher's margin for the round."""
    table, choices, path, seat = scratch(TABLE), scratch(CHOICES), scratch(_PATH), deal.seat
    copy_record(table, deal)
    key, depth, result = 1, 0, 0.0
    while True:
        too_long = table.turns - deal.turns > _LONGEST * rules.players
        if action == DRAW or too_long:
            value_table(critic, table, valuation, rules)
            if too_long or count_visit(tree, key) <= params.expansion or table.went_out != NOBODY:
                result += valuation.margin[seat]
                break
            value_cards(critic, table, valuation, rules)
            _line_up_stock(table, deal)
        if advance(table, action, rules):
            result += final_margin(table, seat, rules)
            break
        if action == DRAW:
            result -= valuation.luck[table.drawn, seat]
        mine = table.seat == seat
        seen = table.drawn if mine else NO_CARD
        key = random_word(key, (action * 128 + seen) * 16 + table.went_out) | 1
        slot = find_slot(tree, key) if mine and depth < _DEEPEST else -1
        if slot < 0 or tree[slot].count == 0:
            rate_actions(table, masters if mine else masters[:0], choices, rules)
            action = choices.action[favourite(choices)]
        if slot >= 0:
            if tree[slot].count == 0:
                expand(tree[slot], key, choices)
            path.slot[depth], path.branch[depth] = slot, select(tree[slot])
            action = tree[slot].action[path.branch[depth]]
            depth += 1
    result += _penalty_margin(table, seat, rules)
    for step in range(depth):
        back_up(tree[path.slot[step]], path.branch[step], result)
    return result


@compiled
def rate_root(views: Array, masters: Array, choices: Array, packed: Array) -> None:
    """`rate_actions` for Python."""
    rate_actions(views[0], masters, choices[0], packed[0])


@compiled
def simulate_deals(
    views: Array,
    actions: Array,
    seed: int,
    tree: Array,
    critics: Array,
    masters: Array,
    params: SearchParams,
    results: Array,
    packed: Array,
) -> None:
    """Fill `results[deal, action]`. The critic sees only the hands that are dealt here."""
    deal, valuation, rules, seat = scratch(TABLE), scratch(VALUATION), packed[0], views[0].seat
    clear_record(valuation)
    for row in range(len(results)):
        copy_record(deal, views[0])
        deal_hidden(deal, seat, random_word(seed, 2 * row), rules)
        guess_hands(deal, seat, random_word(seed, 2 * row + 1), params.guesses, rules)
        for column, action in enumerate(actions):
            results[row, column] = simulate(
                deal, action, tree, critics[0], valuation, masters, params, rules
            )
