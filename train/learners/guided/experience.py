"""Play games in compiled code, and write down the lessons for the critic and for the policy."""

from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._core.engine import advance, finish_round, start_game
from fivecrowns_env._core.intrinsics import clear_record, copy_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.lookahead import lane_of
from fivecrowns_env._core.rng import DEAL, SAMPLE, agent_seed, derive, random_below, random_fraction
from fivecrowns_env._core.state import (
    DRAW,
    MAX_PLAYERS,
    NO_CARD,
    NOBODY,
    TABLE,
    TAKE,
    Array,
    PackedRules,
    Table,
    record,
)
from fivecrowns_env.agents._core.choices import throw
from fivecrowns_env.agents._core.critic import (
    CARD_INPUTS,
    SEAT_INPUTS,
    VALUATION,
    Valuation,
    final_margin,
    put_card,
    value_cards,
    value_table,
)
from fivecrowns_env.agents._core.master import (
    MOVE_INPUTS,
    MOVES,
    Moves,
    action_of,
    candidate_limits,
    list_moves,
    rate_moves,
)
from fivecrowns_env.agents._core.players import choose
from fivecrowns_env.agents._core.prospects import ROUND_INPUTS

_EXPLORATION = 0.06  # the share of decisions at which a move that is no candidate is valued too
BY_SEAT = record(values=("f8", MAX_PLAYERS))


class Draws(NamedTuple):
    """The critic's lessons: a row for each draw from the stock. Seats are in order of place."""

    round_inputs: Any  # (rows, ROUND_INPUTS)
    seat_inputs: Any  # (rows, seats, SEAT_INPUTS)
    card_inputs: Any  # (rows, CARD_INPUTS), of the card that came
    before: Any  # (rows, seats): the target margins before it came
    after: Any  # (rows, seats): and after
    mover: Any  # (rows,)


class Decisions(NamedTuple):
    """The policy's lessons: a row for each close decision."""

    inputs: Any  # (rows, moves, MOVE_INPUTS)
    values: Any  # (rows, moves): the critic's margin after each move, on the real hands
    count: Any  # (rows,): how many moves were valued


def empty_draws(rows: int, seats: int) -> Draws:
    """Make room for so many of the critic's lessons, at a table of so many seats."""
    shapes = (ROUND_INPUTS,), (seats, SEAT_INPUTS), (CARD_INPUTS,), (seats,), (seats,), ()
    return Draws(*(np.zeros((rows, *shape), np.float32) for shape in shapes))


def empty_lessons(rows: int, seats: int, flush: bool) -> tuple[Draws, Decisions]:
    draws = empty_draws(rows, seats)
    moves = candidate_limits(flush)[0] + 1
    shapes_of_moves = (moves, MOVE_INPUTS), (moves,), ()
    return draws, Decisions(
        *(np.zeros((2 * rows, *shape), np.float32) for shape in shapes_of_moves)
    )


class Seating(NamedTuple):
    """Who plays. Each game takes the next row of `players`, `repliers` and `learns`."""

    roster: Any
    players: Any  # (rows, seats) PLAYER
    repliers: Any  # (rows, seats) PLAYER: who answers a move that is only being valued
    learns: Any  # (rows, seats): whether the policy plays there, and is taught


@compiled
def _value_after(
    critics: Array,
    real: Table,
    moves: Moves,
    place: int,
    repliers: Array,
    roster: Array,
    valuation: Valuation,
    rules: PackedRules,
) -> float:
    """Make a move on a copy, let the others take what they like, and value the next draw."""
    table, lookahead, card, over = scratch(TABLE), moves.lookahead, moves.card[place], False
    copy_record(table, real)
    if card != lookahead.offered:
        if table.drawn == NO_CARD:
            advance(table, TAKE, rules)
        goes_out = lookahead.score[lane_of(lookahead.hand, card)] == 0
        over = advance(table, throw(table, card, goes_out, rules), rules)
        while not over:
            action = choose(repliers[table.seat], table, roster, rules)
            if action == DRAW:
                break
            over = advance(table, action, rules)
    if over:
        return final_margin(table, real.seat, rules)
    value_table(critics[table.seat % len(critics)], table, valuation, rules)
    return valuation.margin[real.seat]


@compiled
def _moves_to_value(moves: Moves, seed: int) -> int:
    """The candidates, and now and then one more, so that the network can rate any move."""
    count = moves.candidates
    if count == moves.count or random_fraction(seed, 0) >= _EXPLORATION:
        return count
    other = count + random_below(seed, 1, moves.count - count)
    moves.card[count], moves.expert_lead[count] = moves.card[other], moves.expert_lead[other]
    return count + 1


@compiled
def note_draw(draws: Draws, row: int, valuation: Valuation, card: int, rules: PackedRules) -> None:
    """For now, `before` holds the critic's margins, and `after` the card's luck."""
    draws.mover[row] = valuation.seat_at[0]
    put_card(valuation, card, draws.card_inputs[row], rules)
    for index in range(ROUND_INPUTS):
        draws.round_inputs[row, index] = valuation.round_inputs[index]
    for place in range(rules.players):
        draws.before[row, place] = valuation.margin[valuation.seat_at[place]]
        draws.after[row, place] = valuation.luck[card, valuation.seat_at[place]]
        for index in range(SEAT_INPUTS):
            draws.seat_inputs[row, place, index] = valuation.seat_inputs[place, index]


@compiled
def back_up(
    draws: Draws, first: int, stop: int, returns: Array, td_lambda: float, seats: int
) -> None:
    """Turn a round's rows into TD(λ) targets, from which the luck of later draws is taken out."""
    for row in range(stop - 1, first - 1, -1):
        for place in range(seats):
            seat = (int(draws.mover[row]) + place) % seats
            value, luck = draws.before[row, place], draws.after[row, place]
            draws.after[row, place], draws.before[row, place] = returns[seat], returns[seat] - luck
            returns[seat] = value + td_lambda * (returns[seat] - luck - value)


@compiled
def _note_decision(decisions: Decisions, row: int, moves: Moves, place: int, value: float) -> None:
    decisions.count[row], decisions.values[row, place] = place + 1, value
    for index in range(MOVE_INPUTS):
        decisions.inputs[row, place, index] = moves.inputs[place, index]


@compiled
def gather(
    seed: int,
    seating: Seating,
    critics: Array,
    masters: Array,
    td_lambda: float,
    draws: Draws,
    decisions: Decisions,
    packed: Array,
) -> tuple[int, int, float]:
    """Play until the draws are full. Returns the rows of each, and the spread of a round.

    `critics` has one critic for all, or one for each seat that may be about to draw.
    """
    rules, seats = packed[0], packed[0].players
    table, valuation, moves, returns = (
        scratch(TABLE),
        scratch(VALUATION),
        scratch(MOVES),
        scratch(BY_SEAT),
    )
    clear_record(valuation)
    clear_record(returns)
    kept = drawn = decided = steps = rounds = 0
    squares = 0.0
    for game in range(len(draws.mover)):
        start_game(table, derive(seed, DEAL, game), rules)
        lineup = game % len(seating.players)
        players, repliers = seating.players[lineup], seating.repliers[lineup]
        for seat in range(seats):
            players[seat].seed = repliers[seat].seed = agent_seed(table.seed, seat)
        while not table.over and drawn < len(draws.mover):
            if seating.learns[lineup, table.seat]:
                steps += 1
                list_moves(table, moves, rules)
                count = _moves_to_value(moves, derive(seed, SAMPLE, steps))
                best = rate_moves(masters[0], table, moves, count, rules) if count > 1 else 0
                action = action_of(table, moves, best, rules)
                if count > 1 and decided < len(decisions.count):
                    for place in range(count):
                        value = _value_after(
                            critics, table, moves, place, repliers, seating.roster, valuation, rules
                        )
                        _note_decision(decisions, decided, moves, place, value)
                    decided += 1
            else:
                action = choose(players[table.seat], table, seating.roster, rules)
            if action == DRAW:
                critic = critics[table.seat % len(critics)]
                value_table(critic, table, valuation, rules)
                value_cards(critic, table, valuation, rules)
            over = advance(table, action, rules)
            if action == DRAW and table.went_out == NOBODY:
                note_draw(draws, drawn, valuation, table.drawn, rules)
                drawn += 1
            elif action == DRAW:  # a last turn needs no network, but its luck is taken out too
                for seat in range(seats):
                    returns.values[seat] -= valuation.luck[table.drawn, seat]
            if over:
                for seat in range(seats):
                    margin = final_margin(table, seat, rules)
                    returns.values[seat] += margin
                    squares += margin**2 * 2 * (seats - 1) / seats**2
                back_up(draws, kept, drawn, returns.values, td_lambda, seats)
                kept, rounds = drawn, rounds + 1
                clear_record(returns)
                finish_round(table, rules)
        if drawn == len(draws.mover):
            break
    return kept, decided, (squares / max(1, rounds)) ** 0.5
