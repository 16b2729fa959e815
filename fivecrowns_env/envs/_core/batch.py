"""Step many tables, at which the caller plays every seat.

There are no agents to ask, so these tables need neither the pauses nor the log of `play`'s loop.
`kinds[row]` is a table's place among the packed rules.
"""

from typing import Any

from fivecrowns_env._core.engine import PLAYING, is_legal, play, start_game, write_mask
from fivecrowns_env._core.intrinsics import call, copy_record, prefetch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import forget_hidden
from fivecrowns_env._core.random_play import random_action
from fivecrowns_env._core.reading import deal_informed
from fivecrowns_env._core.rewards import reward_for
from fivecrowns_env._core.rng import SAMPLE, derive
from fivecrowns_env._core.sampling import deal_hidden
from fivecrowns_env._core.state import (
    DRAW,
    MAX_HAND,
    TABLE,
    Array,
    Table,
    offset_of,
    record,
)
from fivecrowns_env.envs._core.seeds import later_game_seed

NO_ACTION = -1
_LINE_BYTES = 64
_TABLE_BYTES = TABLE.itemsize
_HOT_BYTES = offset_of(TABLE, "last_went_out")
_LOG_START = offset_of(TABLE, "turn_seat")
# As much of a table as choosing and checking a move read, with the mover as its only seat.
# Those passes run on one thread, and would otherwise pull every table out of the others' caches.
MOVER = record(
    kind="i2",  # its place among the packed rules
    seat="i1",
    drawn="i1",
    went_out="i1",
    over="?",
    hand_size=("i1", (1,)),
    hands=("i1", (1, MAX_HAND)),
)
# A table's stream of random numbers. Tables share a seed, and take its numbers in turn.
STREAM = record(seed="i8", used="i8")


@compiled
def take_place(streams: Array, row: int) -> int:
    """Return the place in its stream of the next random number of table `row`, and use it up."""
    place = streams[row].used + row
    streams[row].used += len(streams)
    return place


@compiled
def random_actions(movers: Array, streams: Array, out: Array, packed: Array) -> None:
    """Write to `out` a random legal action for each mover, from its table's stream of numbers."""
    for row in range(len(movers)):
        place = take_place(streams, row)
        out[row] = random_action(movers[row], streams[row].seed, place, packed[movers[row].kind])


@compiled
def first_illegal(movers: Array, actions: Array, packed: Array) -> int:
    """Return the first table whose action is illegal, or -1. A finished table allows any."""
    for row in range(len(movers)):
        mover = movers[row]
        is_played = actions[row] != NO_ACTION and not mover.over
        if is_played and not is_legal(mover, actions[row], packed[mover.kind]):
            return row
    return -1


@compiled
def _note_mover(table: Table, mover: Any) -> None:
    """Copy into a `MOVER` record all that decides which actions the table's mover may play."""
    mover.drawn = table.drawn
    mover.went_out = table.went_out
    mover.over = table.over
    mover.hand_size[0] = table.hand_size[table.seat]
    for index in range(MAX_HAND):
        mover.hands[0, index] = table.hands[table.seat, index]


@compiled
def copy_records(targets: Array, target_rows: Array, sources: Array, source_rows: Array) -> None:
    """Do `targets[target_rows] = sources[source_rows]` for records, faster than NumPy does."""
    for index in range(len(target_rows)):
        copy_record(targets[target_rows[index]], sources[source_rows[index]])


@compiled
def resample_tables(
    start: int, stop: int, tables: Array, rows: Array, seeds: Array, kinds: Array, packed: Array
) -> None:
    """Deal again what each mover cannot see, after erasing it, so that none of it can remain."""
    for index in range(start, stop):
        table = tables[rows[index]]
        forget_hidden(table, table.seat)
        deal_hidden(table, table.seat, seeds[index], packed[kinds[rows[index]]])


@compiled
def resample_informed(
    start: int,
    stop: int,
    tables: Array,
    rows: Array,
    seeds: Array,
    kinds: Array,
    packed: Array,
    typical_players: Array,
) -> None:
    """`resample_tables`, by the rivals' moves. Each kind of table has its typical player."""
    for index in range(start, stop):
        table, kind = tables[rows[index]], kinds[rows[index]]
        forget_hidden(table, table.seat)
        deal_informed(typical_players[kind], table, table.seat, seeds[index], packed[kind])


@compiled
def spread_seed(seed: int, seeds: Array) -> None:
    """Fill `seeds` with different hashes of one seed."""
    for row in range(len(seeds)):
        seeds[row] = derive(seed, SAMPLE, row)


@compiled
def start_tables(tables: Array, seeds: Array, kinds: Array, packed: Array) -> None:
    """Deal at each table the game with that table's seed."""
    for row in range(len(tables)):
        start_game(tables[row], seeds[row], packed[kinds[row]])


@compiled
def prefetch_table(table: Table) -> None:
    """Start to load a table into the processor's cache, but for its seldom read middle."""
    for offset in range(0, _HOT_BYTES, _LINE_BYTES):
        prefetch(table, offset)
    for offset in range(_LOG_START, _TABLE_BYTES + _LINE_BYTES, _LINE_BYTES):
        prefetch(table, offset)


@compiled
def step_tables(
    start: int,
    stop: int,
    tables: Array,
    actions: Array,
    movers: Array,
    out: tuple[Array, ...],
    autoreset: bool,
    reward: int,
    writer: int,
    kinds: Array,
    packed: Array,
) -> None:
    """Play an action at each of the tables from `start` to `stop`, and write their `Step`.

    Args:
        start: The first table for this thread.
        stop: The table after this thread's last.
        tables: The `TABLE` records.
        actions: A legal action or `NO_ACTION` for each table. A finished table ignores its own.
        movers: Gets a `MOVER` record for each table.
        out: The six fields of a `Step`, and its `round_over`.
        autoreset: Whether a finished table starts its next game.
        reward: The kind of reward.
        writer: The address of the encoding's function.
        kinds: Each table's place among the packed rules.
        packed: The packed rules.
    """
    observations, masks, seats, rewards, terminated, totals, round_over = out
    for row in range(start, stop):
        table = tables[row]
        rules = packed[kinds[row]]
        prefetch_table(tables[min(row + 2, stop - 1)])
        idle = actions[row] == NO_ACTION or table.over
        outcome = PLAYING if idle else play(table, actions[row], rules)
        round_over[row] = outcome != PLAYING
        for seat in range(totals.shape[1]):
            earns = outcome != PLAYING and seat < rules.players
            rewards[row, seat] = reward_for(table, seat, outcome, reward, rules) if earns else 0.0
            totals[row, seat] = table.totals[seat]
        terminated[row] = table.over
        if table.over and autoreset:
            start_game(table, later_game_seed(table.seed, row), rules)
        seats[row] = table.seat
        write_mask(table, table.seat, masks[row], rules)
        if table.over:
            masks[row, DRAW] = 1  # so that no mask is empty
        _note_mover(table, movers[row])
        movers[row].kind = kinds[row]
        call(writer, (table, seats[row], observations[row], rules))
