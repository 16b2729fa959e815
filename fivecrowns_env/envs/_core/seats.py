"""Step many tables, at each of which the caller plays one seat against compiled players."""

from typing import Any

from fivecrowns_env._core.engine import PLAYING, is_legal, play, start_game, write_mask
from fivecrowns_env._core.intrinsics import call
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rewards import reward_for
from fivecrowns_env._core.rng import SEAT, agent_seed, derive, next_game_seed
from fivecrowns_env._core.state import (
    DISCARD,
    DRAW,
    MAX_PLAYERS,
    NO_CARD,
    Array,
    PackedRules,
    Table,
    record,
)
from fivecrowns_env.agents._core.players import choose

RANDOM_SEAT = -1
# What to do at a table, in place of an action.
NEXT_GAME, SEEDED_GAME, SKIP = -1, -2, -3

SEATING = record(
    rules="i8",  # a place among the packed rules
    wanted_seat="i8",
    seat="i8",
    owed="f8",  # reward earned since the caller's last step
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
def _play(table: Table, seating: Any, action: int, reward: int, rules: PackedRules) -> None:
    outcome = play(table, action, rules)
    if outcome != PLAYING:
        seating.owed += reward_for(table, seating.seat, outcome, reward, rules)


@compiled
def step_seats(
    start: int,
    stop: int,
    state: tuple[Array, ...],
    actions: Array,
    out: tuple[Array, ...],
    reward: int,
    writer: int,
    roster: Array,
) -> None:
    """Play each action or start a game, then play the opponents up to the caller's next turn."""
    tables, seatings, opponents, packed = state
    observations, masks, rewards, terminated, illegal, totals, seats = out
    for row in range(start, stop):
        table, seating, action = tables[row], seatings[row], actions[row]
        if action == SKIP:
            continue
        rules = packed[seating.rules]
        illegal[row] = False
        if action < 0:
            start_game(
                table, next_game_seed(table.seed) if action == NEXT_GAME else table.seed, rules
            )
            seating.seat = learner_seat(table.seed, seating.wanted_seat, rules.players)
            seating.owed = 0
            for place in range(rules.players - 1):
                opponents[row, place].seed = agent_seed(table.seed, place)
                opponents[row, place].moves = 0
        elif not table.over:
            illegal[row] = not is_legal(table, action, rules)
            _play(table, seating, fallback_action(table) if illegal[row] else action, reward, rules)
        while not table.over and table.seat != seating.seat:
            opponent = opponents[row, (table.seat - seating.seat - 1) % rules.players]
            _play(table, seating, choose(opponent, table, roster, rules), reward, rules)

        # A new game reports nothing yet, even if it is already over: its first step will.
        terminated[row] = table.over and action >= 0
        rewards[row] = seating.owed if action >= 0 else 0.0
        if action >= 0:
            seating.owed = 0
        seats[row] = seating.seat
        for seat in range(MAX_PLAYERS):
            totals[row, seat] = table.totals[seat]
        write_mask(table, seating.seat, masks[row], rules)
        masks[row, DRAW] |= table.over
        call(writer, (table, seating.seat, observations[row], rules))
