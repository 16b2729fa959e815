"""Step many tables, at which the caller plays every seat."""

from fivecrowns_env._core.engine import PLAYING, is_legal, play, start_game, write_mask
from fivecrowns_env._core.features import write_observation
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rewards import reward_for
from fivecrowns_env._core.rng import NEXT_GAME, derive, random_below
from fivecrowns_env._core.state import (
    DECLARE,
    DISCARD,
    NO_CARD,
    NOBODY,
    Array,
    PackedRules,
    Table,
)


@compiled
def next_game_seed(seed: int) -> int:
    return derive(seed, NEXT_GAME, 0)


@compiled
def random_action(table: Table, seed: int, index: int, rules: PackedRules) -> int:
    """One of the legal actions, each as likely as another."""
    if table.drawn == NO_CARD:
        return random_below(seed, index, 2)
    hand, size = table.hands[table.seat], table.hand_size[table.seat]
    twins = 2 if rules.manual and table.went_out == NOBODY else 1
    index <<= 16
    while True:
        pick = random_below(seed, index, size * twins)
        place = pick - size if pick >= size else pick
        if place == 0 or hand[place] != hand[place - 1]:  # identical cards are one action
            return (DECLARE if pick >= size else DISCARD) + hand[place]
        index += 1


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
    features: bool | None,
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
        write_observation(table, table.seat, observations[row], features, rules)
