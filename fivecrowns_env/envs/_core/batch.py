"""Step many tables, at which the caller plays every seat."""

from fivecrowns_env._core.engine import PLAYING, may_declare, play, start_game, write_mask
from fivecrowns_env._core.intrinsics import call, copy_record
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import forget_hidden
from fivecrowns_env._core.random_play import random_action
from fivecrowns_env._core.rewards import reward_for
from fivecrowns_env._core.rng import SAMPLE, derive, next_game_seed
from fivecrowns_env._core.sampling import deal_hidden
from fivecrowns_env._core.state import (
    ACTIONS,
    DECLARE,
    DISCARD,
    DRAW,
    NO_CARD,
    TAKE,
    Array,
    PackedRules,
    Table,
)

NO_ACTION = -1
LEGAL_WORDS = (ACTIONS + 63) // 64


@compiled
def random_actions(
    start: int, stop: int, tables: Array, seed: int, first_index: int, out: Array, packed: Array
) -> None:
    for row in range(start, stop):
        out[row] = random_action(tables[row], seed, first_index + row, packed[0])


@compiled
def first_illegal(actions: Array, legal: Array) -> int:
    """`legal` has a bit for each action, so that this pass need not visit the tables."""
    for row in range(len(actions)):
        action = actions[row]
        if action != NO_ACTION and not legal[row, action >> 6] >> (action & 63) & 1:
            return row
    return -1


@compiled
def _note_legal(table: Table, legal: Array, rules: PackedRules) -> None:
    """A finished table allows any action, and ignores it."""
    for word in range(LEGAL_WORDS):
        legal[word] = -table.over
    if table.drawn == NO_CARD:
        legal[0] |= 1 << DRAW | 1 << TAKE
        return
    for index in range(table.hand_size[table.seat]):
        card = table.hands[table.seat, index]
        legal[(DISCARD + card) >> 6] |= 1 << ((DISCARD + card) & 63)
        if may_declare(table, rules):
            legal[(DECLARE + card) >> 6] |= 1 << ((DECLARE + card) & 63)


@compiled
def copy_tables(targets: Array, target_rows: Array, sources: Array, source_rows: Array) -> None:
    for index in range(len(target_rows)):
        copy_record(targets[target_rows[index]], sources[source_rows[index]])


@compiled
def resample_tables(
    start: int, stop: int, tables: Array, rows: Array, seeds: Array, packed: Array
) -> None:
    """Deal again what each mover cannot see, after erasing it, so that none of it can remain."""
    for index in range(start, stop):
        table = tables[rows[index]]
        forget_hidden(table, table.seat)
        deal_hidden(table, table.seat, seeds[index], packed[0])


@compiled
def spread_seed(seed: int, seeds: Array) -> None:
    for row in range(len(seeds)):
        seeds[row] = derive(seed, SAMPLE, row)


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
    legal: Array,
    out: tuple[Array, ...],
    autoreset: bool,
    reward: int,
    writer: int,
    packed: Array,
) -> None:
    """Play a legal action at each table, unless it is `NO_ACTION`, and write a `Step`."""
    observations, masks, seats, rewards, terminated, totals = out
    rules = packed[0]
    for row in range(start, stop):
        table = tables[row]
        idle = actions[row] == NO_ACTION or table.over
        outcome = PLAYING if idle else play(table, actions[row], rules)
        for seat in range(rules.players):
            earned = 0.0 if outcome == PLAYING else reward_for(table, seat, outcome, reward, rules)
            rewards[row, seat] = earned
            totals[row, seat] = table.totals[seat]
        terminated[row] = table.over
        if table.over and autoreset:
            start_game(table, next_game_seed(table.seed), rules)
        seats[row] = table.seat
        write_mask(table, table.seat, masks[row], rules)
        masks[row, DRAW] |= table.over
        _note_legal(table, legal[row], rules)
        call(writer, (table, seats[row], observations[row], rules))
