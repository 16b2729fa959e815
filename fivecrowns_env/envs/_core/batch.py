"""Step many tables, at which the caller plays every seat."""

from fivecrowns_env._core.engine import PLAYING, is_legal, play, start_game, write_mask
from fivecrowns_env._core.intrinsics import call
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.random_play import random_action
from fivecrowns_env._core.rewards import reward_for
from fivecrowns_env._core.rng import next_game_seed
from fivecrowns_env._core.state import (
    Array,
)


@compiled
def random_actions(tables: Array, seed: int, first_index: int, out: Array, packed: Array) -> None:
    for row in range(len(tables)):
        out[row] = random_action(tables[row], seed, first_index + row, packed[0])


@compiled
def first_illegal(tables: Array, actions: Array, packed: Array) -> int:
    for row in range(len(tables)):
        if not is_legal(tables[row], actions[row], packed[0]):
            return row
    return -1


@compiled
def start_tables(tables: Array, seeds: Array, packed: Array) -> None:
    for row in range(len(tables)):
        start_game(tables[row], seeds[row], packed[0])


@compiled
def step_tables(
    start: int,
    stop: int,
    tables: Array,
    actions: Array,
    out: tuple[Array, ...],
    reward: int,
    writer: int,
    packed: Array,
) -> None:
    """Play a legal action at each table, or none where it is negative, and write a `Step`."""
    observations, masks, seats, rewards, terminated, totals = out
    rules = packed[0]
    for row in range(start, stop):
        table = tables[row]
        outcome = PLAYING if actions[row] < 0 else play(table, actions[row], rules)
        for seat in range(rules.players):
            earned = 0.0 if outcome == PLAYING else reward_for(table, seat, outcome, reward, rules)
            rewards[row, seat] = earned
            totals[row, seat] = table.totals[seat]
        terminated[row] = table.over
        if table.over:
            start_game(table, next_game_seed(table.seed), rules)
        seats[row] = table.seat
        write_mask(table, table.seat, masks[row], rules)
        call(writer, (table, seats[row], observations[row], rules))
