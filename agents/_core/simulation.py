"""One simulation: walk down the tree on a deal of the hidden cards, and play on to the round's end.

Moves differ by tenths of a point and rounds by tens, so noise is cut three ways. Every root move
is tried on the same deal. Each turn has its own card of the stock, so that a take does not shift
everyone's later draws. And the luck of each draw, as the critic rates it, is taken out.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.engine import advance, round_score
from fivecrowns_env._core.intrinsics import bit_count, copy_record, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.lookahead import LOOKAHEAD, look_ahead, score_discards
from fivecrowns_env._core.rng import random_word
from fivecrowns_env._core.state import (
    DRAW,
    MAX_HAND,
    MAX_PLAYERS,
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
    value_cards,
    value_table,
)
from fivecrowns_env.agents._core.expert import (
    ALL_IDEAS,
    rate_by_costs,
    rate_parting_cards,
    weights_for,
)
from fivecrowns_env.agents._core.master import (
    MOVES,
    choices_of_ratings,
    list_moves,
    rate_moves,
    write_kept_cards,
)
from fivecrowns_env.agents._core.prospects import PROSPECTS, recall_prospects
from fivecrowns_env.agents._core.tree import back_up, expand, find_slot, select

Workspace: TypeAlias = Any
Outcome: TypeAlias = Any

_DEEPEST = 16  # of the searcher's decisions in the tree
_HORIZON = 24  # draws from the stock, after which the critic values a round that has not ended
_EXPERT_SLOPE = 0.5  # the true lead for each point of lead that the expert sees
_PATH = record(slot=("i8", _DEEPEST), branch=("i8", _DEEPEST))
_HAND = record(cards=("i1", MAX_HAND))
_BY_SEAT = record(points=("f8", MAX_PLAYERS))

# What a simulation found, for the searcher. The round's margin is `rivals_points - own_points`.
OUTCOME = record(
    own_points="f8",  # with half of the draws' luck taken out
    rivals_points="f8",  # their mean, with the other half taken out
    went_out="f8",  # 1 if the searcher went out first, and else 0
    first_value="f8",  # the critic's margin at the first draw from the stock
)
# What simulations under one set of rules reuse. It starts as zeros, and changes no result.
WORKSPACE = record(valuation=VALUATION, memory=(PROSPECTS, 256))


@compiled
def rate_by_expert(table: Table, choices: Choices, rules: PackedRules) -> None:
    """Fill in the mover's choices, with the expert's leads in points as their logits."""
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
def _rate_in_playout(
    table: Table, masters: Array, workspace: Workspace, choices: Choices, rules: PackedRules
) -> None:
    """Fill in the mover's choices: by the master's first network if given, else by the expert."""
    if not len(masters):
        rate_by_expert(table, choices, rules)
        return
    moves, cards = scratch(MOVES), scratch(_HAND).cards
    list_moves(table, moves, rules)
    moves.rating[0] = 0
    if moves.candidates > 1:
        for place in range(moves.candidates):
            write_kept_cards(moves, place, cards)
            recall_prospects(moves.kept[place], cards, table.wild, workspace.memory, rules)
        rate_moves(masters[0], table, moves, moves.candidates, rules)
    choices_of_ratings(table, moves, choices, rules)


@compiled
def _ask_critic(critic: Critic, table: Table, workspace: Workspace, rules: PackedRules) -> None:
    """`value_table`, with the prospects of hands that were met before taken from memory."""
    valuation = workspace.valuation
    for seat in range(rules.players):
        if table.hand_size[seat]:
            hand = table.hands[seat]
            recall_prospects(valuation.prospects[seat], hand, table.wild, workspace.memory, rules)
    value_table(critic, table, valuation, rules)


@compiled
def _line_up_stock(table: Table, deal: Table) -> None:
    """Bring this turn's own card to the top. The order is random anyway, so it biases nothing."""
    turns_since_deal = table.turns - deal.turns
    if deal.drawn != NO_CARD:  # that turn had its card already
        turns_since_deal -= 1
    place = deal.stock_size - 1 - turns_since_deal
    if table.reshuffles == deal.reshuffles and place >= 0:
        top = table.stock_size - 1
        table.stock[place], table.stock[top] = table.stock[top], table.stock[place]


@compiled
def _shares(points: Array, table: Table, seat: int, rules: PackedRules) -> tuple[float, float]:
    """A seat's own points and the mean of its rivals', from the points of each seat."""
    rivals = 0.0
    for other in range(rules.players):
        if other != seat and table.playing >> other & 1:
            rivals += points[other]
    return points[seat], rivals / (bit_count(table.playing) - 1)


@compiled
def _final_points(table: Table, seat: int, rules: PackedRules) -> tuple[float, float]:
    """`_shares` of the scores of a round that has ended."""
    points = scratch(_BY_SEAT).points
    for other in range(rules.players):
        if table.playing >> other & 1:
            points[other] = round_score(table, other, rules)
    return _shares(points, table, seat, rules)


@compiled
def _expected_points(
    table: Table, valuation: Valuation, seat: int, rules: PackedRules
) -> tuple[float, float]:
    """`_shares` of the scores that the critic expects, after `_ask_critic`."""
    points = scratch(_BY_SEAT).points
    for place in range(valuation.seats):
        other = valuation.seat_at[place]
        points[other] = valuation.points[place] + table.penalties[other]
    return _shares(points, table, seat, rules)


@standalone
def simulate(
    deal: Table,
    action: int,
    tree: Array,
    critic: Critic,
    masters: Array,
    workspace: Workspace,
    outcome: Outcome,
    rules: PackedRules,
) -> None:
    """Play an action on a deal, and value the round for the seat that plays it.

    Args:
        deal: A table with every card dealt. It is not changed.
        action: A legal action of the seat to move.
        tree: The searcher's nodes, which gain one. With an empty array, the policy alone plays.
        critic: The critic that values draws.
        masters: An array of the one `MASTER` that plays every seat, or an empty one for the expert.
        workspace: A `WORKSPACE`.
        outcome: The `OUTCOME` to fill in.
        rules: The rules.
    """
    table, choices, path, seat = scratch(TABLE), scratch(CHOICES), scratch(_PATH), deal.seat
    valuation = workspace.valuation
    copy_record(table, deal)
    key, depth, is_in_tree = 1, 0, len(tree) > 0
    draws, luck = 0, 0.0
    while True:
        if action == DRAW:
            _ask_critic(critic, table, workspace, rules)
            own, rivals = _expected_points(table, valuation, seat, rules)
            if draws == 0:
                outcome.first_value = rivals - own
            if draws == _HORIZON or table.went_out != NOBODY:  # last turns are counted
                break
            value_cards(critic, table, valuation, rules)
            _line_up_stock(table, deal)
        if advance(table, action, rules):
            own, rivals = _final_points(table, seat, rules)
            if draws == 0:
                outcome.first_value = rivals - own
            break
        if action == DRAW:
            draws += 1
            luck += valuation.luck[table.drawn, seat]

        is_own_move = table.seat == seat
        seen = table.drawn if is_own_move else NO_CARD
        key = random_word(key, (action * 128 + seen) * 16 + table.went_out) | 1
        slot = -1
        if is_own_move and is_in_tree:
            slot = find_slot(tree, key)
            is_in_tree = slot >= 0 and tree[slot].count > 0 and depth + 1 < _DEEPEST
        if slot < 0 or tree[slot].count == 0:
            _rate_in_playout(table, masters, workspace, choices, rules)
            action = choices.action[favourite(choices)]
        if slot >= 0:
            if tree[slot].count == 0:
                expand(tree[slot], key, choices)
            path.slot[depth], path.branch[depth] = slot, select(tree[slot])
            action = tree[slot].action[path.branch[depth]]
            depth += 1

    # Luck averages zero, so any split of it is fair. Halves leave the least noise in the two.
    outcome.own_points, outcome.rivals_points = own + luck / 2, rivals - luck / 2
    outcome.went_out = table.went_out == seat
    margin = outcome.rivals_points - outcome.own_points
    for step in range(depth):
        back_up(tree[path.slot[step]], path.branch[step], margin)
