"""What each legal action is worth to the master, in points of the round's margin."""

import math

from fivecrowns_env._core.engine import may_declare
from fivecrowns_env._core.intrinsics import bit_count, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.lookahead import lane_of
from fivecrowns_env._core.state import DECLARE, DISCARD, NO_CARD, NOBODY, Array, PackedRules, Table
from fivecrowns_env.agents._core.master import (
    MOVES,
    Master,
    Moves,
    action_of,
    list_moves,
    rate_moves,
    refine_ratings,
)

_FURTHEST = 20.0  # points behind; the expert's figures beyond that only order the moves


@compiled
def _level(table: Table, moves: Moves, best: int, rules: PackedRules) -> float:
    """The margin after the best move."""
    rivals, penalties = bit_count(table.playing) - 1, 0
    for seat in range(rules.players):
        penalties += table.penalties[seat]
    own = table.penalties[table.seat]
    is_counted = table.went_out != NOBODY and rivals == 1
    return (
        (moves.expert_best if is_counted else moves.margin[best]) + (penalties - own) / rivals - own
    )


@standalone
def value_actions(
    master: Master, table: Table, thorough: bool, gaps: bool, values: Array, rules: PackedRules
) -> int:
    """Fill in the values, with -inf where illegal, and return the action that is played.

    The network rates the expert's candidates, on which it was trained, or all moves if `thorough`.
    The rest lie as far behind the expert's favourite as the expert puts them. With `gaps` the best
    value is 0, so a lone candidate needs no rating.
    """
    moves = scratch(MOVES)
    list_moves(table, moves, rules)
    rated = moves.count if thorough else moves.candidates
    best = 0
    moves.rating[best] = 0
    if rated > 1 or not gaps:
        best = rate_moves(master, table, moves, rated, rules)
        best = refine_ratings(master, table, moves, best, rules)
    level = 0.0 if gaps else _level(table, moves, best, rules)
    played = action_of(table, moves, best, rules)
    for action in range(len(values)):
        values[action] = -math.inf
    for place in range(moves.count):
        gap = moves.expert_lead[place]  # which on a last turn is counted exactly
        if table.went_out == NOBODY and place < rated:
            gap = moves.rating[place] - moves.rating[best]
        elif table.went_out == NOBODY:
            gap = max(gap + moves.rating[0] - moves.rating[best], -_FURTHEST)
        value, card = level + min(gap, 0.0), moves.card[place]
        action = action_of(table, moves, place, rules)
        values[action] = max(values[action], value)
        if table.drawn != NO_CARD and may_declare(table, rules):
            if moves.lookahead.score[lane_of(moves.lookahead.hand, card)]:
                values[DECLARE + card] = min(level, level + gap - rules.false_declare_points)
            else:  # the network rates only the card, and not whether the player goes out
                values[DISCARD + card] = value if thorough else level - _FURTHEST
    for action in range(DISCARD * (table.drawn == NO_CARD)):
        if values[action] == -math.inf:  # every card held is the offered one
            values[action] = level
    return played


@compiled
def value_view(masters: Array, tables: Array, thorough: bool, values: Array, packed: Array) -> int:
    """`value_actions` for Python."""
    return value_actions(masters[0], tables[0], thorough, False, values, packed[0])
