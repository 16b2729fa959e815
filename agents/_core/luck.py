"""Replay a game, and add up what the cards gave each seat.

Each term is the critic's value of what came, minus its exact mean over what could have come. So it
averages zero whatever the critic is, for any player who cannot know the stock: a control variate.
"""

import math
from typing import Any

from fivecrowns_env._core.engine import PLAYING, is_legal, play, start_game
from fivecrowns_env._core.intrinsics import clear_record, copy_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import (
    CARDS,
    DRAW,
    MAX_PLAYERS,
    MAX_ROUNDS,
    NOBODY,
    TABLE,
    Array,
    PackedRules,
    Table,
    record,
    top_discard,
)
from fivecrowns_env.agents._core.critic import (
    VALUATION,
    Critic,
    Valuation,
    centre_luck,
    value_cards,
    value_table,
)

_BY_SEAT = record(values=("f8", MAX_PLAYERS))
_TERMS = record(by_round=("f8", (MAX_ROUNDS, MAX_PLAYERS)), wins=("f8", MAX_PLAYERS))
# The share of a round's variance that is still to come: at its deal, in play, and on last turns.
_AT_DEAL, _IN_PLAY, _ON_LAST_TURNS = 1.0, 0.6, 0.08
_LOGISTIC_SLOPE = 1.65  # of the logistic curve that is nearest to the normal one


@compiled
def _add_term(
    critic: Critic,
    table: Table,
    expected: Array,
    to_come: float,
    luck: Array,
    out: Any,
    rules: PackedRules,
) -> None:
    """Add a term to the round's luck, and times the slope of each chance to win to the game's.

    The slope rests only on what was settled before the card came, which keeps the mean at zero.
    """
    by_round, wins = out
    seats, chances = rules.players, scratch(_BY_SEAT).values
    spread = max(1.0, critic.spread[0]) * math.sqrt(rules.round_count - 1 - table.round + to_come)
    slope, per_margin = _LOGISTIC_SLOPE / spread, (seats - 1) / seats
    best = -math.inf
    for seat in range(seats):
        chances[seat] = expected[seat] * per_margin - table.totals[seat] - table.penalties[seat]
        best = max(best, chances[seat])
    everyone = usual = 0.0
    for seat in range(seats):
        chances[seat] = math.exp(slope * (chances[seat] - best))
        everyone += chances[seat]
        usual += chances[seat] * luck[seat]
    for seat in range(seats):
        by_round[table.round, seat] += luck[seat]
        lead = luck[seat] - usual / everyone
        wins[seat] += chances[seat] / everyone * slope * per_margin * lead


@compiled
def _add_deal(
    critic: Critic, dealt: Table, valuation: Valuation, out: Any, rules: PackedRules
) -> None:
    """The luck of the hands, against their other rotations; then that of the upturned card."""
    table, seats, top = scratch(TABLE), rules.players, top_discard(dealt)
    luck, level = scratch(_BY_SEAT), scratch(_BY_SEAT)
    clear_record(luck)
    clear_record(level)
    copy_record(table, dealt)
    table.stock[table.stock_size] = top  # it could have been any card outside the hands
    table.stock_size += 1
    for turn in range(seats - 1, -1, -1):  # the real starter comes last
        table.seat = (dealt.seat + turn) % seats
        value_table(critic, table, valuation, rules)
        for seat in range(seats):
            luck.values[seat] -= valuation.margin[(seat + turn) % seats] / seats
    for seat in range(seats):
        luck.values[seat] += valuation.margin[seat]
    _add_term(critic, dealt, level.values, _AT_DEAL, luck.values, out, rules)
    value_cards(critic, table, valuation, rules)
    for card in range(CARDS):
        if valuation.luck[card, dealt.seat] < 0:  # the starter would pass it by
            for seat in range(seats):
                valuation.luck[card, seat] = 0
    centre_luck(valuation)
    _add_term(critic, dealt, valuation.margin, _IN_PLAY, valuation.luck[top], out, rules)


@compiled
def write_deal_luck(critic: Critic, table: Table, luck: Array, rules: PackedRules) -> None:
    """What the cards that were just dealt gave each seat."""
    valuation, terms = scratch(VALUATION), scratch(_TERMS)
    clear_record(valuation)
    clear_record(terms)
    _add_deal(critic, table, valuation, (terms.by_round, terms.wins), rules)
    for seat in range(rules.players):
        luck[seat] = terms.by_round[table.round, seat]


@compiled
def write_draw_luck(critic: Critic, table: Table, luck: Array, rules: PackedRules) -> None:
    """What the card that the mover is about to draw will give each seat."""
    valuation, after = scratch(VALUATION), scratch(TABLE)
    clear_record(valuation)
    value_table(critic, table, valuation, rules)
    value_cards(critic, table, valuation, rules)
    copy_record(after, table)
    play(after, DRAW, rules)
    for seat in range(rules.players):
        luck[seat] = valuation.luck[after.drawn, seat]


@compiled
def add_luck(critic: Critic, table: Table, actions: Array, out: Any, rules: PackedRules) -> bool:
    """Play `actions` on a table just dealt. False if one is illegal.

    `out` is the points of margin by round and seat, and the share of the win by seat. Tie-breaks
    score no points, and are left out.
    """
    valuation, dealing = scratch(VALUATION), True
    clear_record(valuation)
    for action in actions:
        if not is_legal(table, action, rules):
            return False
        counts = table.round < rules.round_count
        if counts and dealing:
            _add_deal(critic, table, valuation, out, rules)
        if counts and action == DRAW:
            value_table(critic, table, valuation, rules)
            value_cards(critic, table, valuation, rules)
        dealing = play(table, action, rules) != PLAYING
        if counts and action == DRAW:
            to_come = _IN_PLAY if table.went_out == NOBODY else _ON_LAST_TURNS
            _add_term(
                critic, table, valuation.margin, to_come, valuation.luck[table.drawn], out, rules
            )
    return True


@compiled
def add_luck_of_games(
    critics: Array, seeds: Array, actions: Array, ends: Array, out: Any, packed: Array
) -> int:
    """Game `i` has the actions up to `ends[i]`. Returns the first with an illegal one, or -1."""
    table, rules = scratch(TABLE), packed[0]
    by_round, wins = out
    for game in range(len(seeds)):
        start_game(table, seeds[game], rules)
        own = actions[ends[game - 1] if game else 0 : ends[game]]
        if not add_luck(critics[0], table, own, (by_round[game], wins[game]), rules):
            return game
    return -1


@compiled
def add_luck_of_table(
    critics: Array, tables: Array, actions: Array, out: Any, packed: Array
) -> bool:
    """`add_luck` for Python."""
    return add_luck(critics[0], tables[0], actions, out, packed[0])
