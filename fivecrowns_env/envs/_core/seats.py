"""Step many tables, at each of which the caller plays one seat against any opponents."""

from typing import Any

from fivecrowns_env._core.engine import PLAYING, is_legal, play, start_game, write_mask
from fivecrowns_env._core.intrinsics import call
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rewards import reward_for
from fivecrowns_env._core.rng import SEAT, agent_seed, derive, next_game_seed
from fivecrowns_env._core.state import (
    DISCARD,
    DRAW,
    NO_CARD,
    NOBODY,
    Array,
    PackedRules,
    Table,
    record,
)
from fivecrowns_env.agents._core.players import choose

RANDOM_SEAT = -1
# What to do at a table, in place of an action.
NEXT_GAME, SEEDED_GAME, NO_ACTION = -1, -2, -3
OUTSIDE = -1  # the agent of an opponent that is not compiled

SEATING = record(
    rules="i8",  # a place among the packed rules
    wanted_seat="i8",
    seat="i8",
    owed="f8",  # reward earned since the caller's last step
    steps="i8",  # by the caller, in this game
    waiting="i8",  # for the opponent in this place from the caller's left, or for NOBODY
)


@compiled
def learner_seat(game_seed: int, wanted: int, players: int) -> int:
    return derive(game_seed, SEAT, 0) % players if wanted == RANDOM_SEAT else wanted


@compiled
def fallback_action(table: Table) -> int:
    """What replaces an illegal action: the lowest legal one."""
    return DRAW if table.drawn == NO_CARD else DISCARD + table.hands[table.seat, 0]


@compiled
def first_refused(tables: Array, seatings: Array, actions: Array, packed: Array) -> int:
    for row in range(len(tables)):
        table, rules = tables[row], packed[seatings[row].rules]
        if actions[row] >= 0 and not table.over and not is_legal(table, actions[row], rules):
            return row
    return -1


@compiled
def _play(state: tuple[Array, ...], row: int, action: int, reward: int) -> None:
    tables, seatings, _, packed, log, logged = state
    table, seating = tables[row], seatings[row]
    log[row, logged[row]] = action
    logged[row] += 1
    outcome = play(table, action, packed[seating.rules])
    if outcome != PLAYING:
        seating.owed += reward_for(table, seating.seat, outcome, reward, packed[seating.rules])


@compiled
def _start(table: Table, seed: int, seating: Any, opponents: Array, rules: PackedRules) -> None:
    start_game(table, seed, rules)
    seating.seat = learner_seat(seed, seating.wanted_seat, rules.players)
    seating.owed = seating.steps = 0
    for place in range(rules.players - 1):
        opponents[place].seed, opponents[place].moves = agent_seed(seed, place), 0


@compiled
def step_seats(
    start: int,
    stop: int,
    rows: Array,
    actions: Array,
    state: tuple[Array, ...],
    out: tuple[Array, ...],
    reward: int,
    writer: int,
    roster: Array,
) -> None:
    """Play each row's action or start a game, then play the opponents up to the caller's turn.

    A table pauses at an outside opponent, whose legal action is the next one to give it, and when
    its log is full. Its row of `out` is written once it no longer waits.
    """
    tables, seatings, opponents, packed, log, logged = state
    observations, masks, rewards, terminated, illegal, totals, seats = out
    for index in range(start, stop):
        row, action = rows[index], actions[index]
        table, seating = tables[row], seatings[row]
        rules = packed[seating.rules]
        if action in (NEXT_GAME, SEEDED_GAME):
            seed = next_game_seed(table.seed) if action == NEXT_GAME else table.seed
            _start(table, seed, seating, opponents[row], rules)
            logged[row] = 0
        elif action != NO_ACTION and seating.waiting != NOBODY:
            opponents[row, seating.waiting].moves += 1
            _play(state, row, action, reward)
        elif action != NO_ACTION:
            seating.steps += 1
            if not table.over:
                illegal[row] = not is_legal(table, action, rules)
                _play(state, row, fallback_action(table) if illegal[row] else action, reward)
        seating.waiting = NOBODY
        while not table.over and table.seat != seating.seat:
            place = (table.seat - seating.seat - 1) % rules.players
            if opponents[row, place].agent == OUTSIDE or logged[row] == log.shape[1]:
                seating.waiting = place
                break
            _play(state, row, choose(opponents[row, place], table, roster, rules), reward)
        if seating.waiting != NOBODY:
            continue

        if seating.steps:  # a new game reports nothing yet, even if it is already over
            terminated[row], rewards[row], seating.owed = table.over, seating.owed, 0
        seats[row] = seating.seat
        for seat in range(totals.shape[1]):
            totals[row, seat] = table.totals[seat]
        write_mask(table, seating.seat, masks[row], rules)
        masks[row, DRAW] |= table.over
        call(writer, (table, seating.seat, observations[row], rules))
