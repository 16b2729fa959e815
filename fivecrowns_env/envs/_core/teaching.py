"""Agents' moves, the master's values and the critic's luck, for each table of a batch.

`kinds[row]` is a table's place in `packed`, and `chosen[kind]` its network's among the networks.
"""

import math

from fivecrowns_env._core.engine import write_mask
from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import agent_seed, entrant_seed
from fivecrowns_env._core.state import DRAW, Array
from fivecrowns_env.agents._core.action_values import value_actions
from fivecrowns_env.agents._core.luck import write_deal_luck, write_draw_luck
from fivecrowns_env.agents._core.players import PLAYER, choose
from fivecrowns_env.envs._core.batch import take_place


@compiled
def choose_actions(
    start: int,
    stop: int,
    state: tuple[Array, ...],
    roster: Array,
    rows: Array,
    streams: Array,
    out: Array,
) -> None:
    """Write to `out` a compiled agent's action at each of the tables `rows[start:stop]`.

    Args:
        start: The first place in `rows` for this thread.
        stop: The place after this thread's last.
        state: The tables, their kinds and the packed rules.
        roster: The agent's `ROSTER_ROW` for each kind of table.
        rows: The tables' numbers, none of which is there twice.
        streams: Every table's `STREAM` of random numbers.
        out: Gets an action for each of the rows, which is `DRAW` at a finished table.
    """
    tables, kinds, packed = state
    player = scratch(PLAYER)
    for index in range(start, stop):
        row = rows[index]
        table = tables[row]
        kind = kinds[row]
        player.agent = kind
        player.seed = agent_seed(streams[row].seed, take_place(streams, row))
        player.moves = 0
        out[index] = DRAW if table.over else choose(player, table, roster, packed[kind])


@compiled
def write_movers(
    state: tuple[Array, ...], rows: Array, seats: Array, seeds: Array, masks: Array
) -> None:
    """For each of the tables `rows`, write the seat to move, its agent's seed and its mask.

    The seed is a one-way hash of the game's. It differs between copies of a table in two rows.
    """
    tables, kinds, packed = state
    for index, row in enumerate(rows):
        table = tables[row]
        seats[index] = table.seat
        seeds[index] = entrant_seed(table.seed, row, table.seat)
        write_mask(table, table.seat, masks[index], packed[kinds[row]])


@compiled
def value_tables(
    start: int,
    stop: int,
    state: tuple[Array, ...],
    masters: Array,
    chosen: Array,
    gaps: bool,
    out: Array,
) -> None:
    """Write to `out` the mover's value of each action, at each table from `start` to `stop`.

    `masters[chosen[kind]]` is the network for a kind of table. An illegal action gets -inf, and at
    a finished table only `DRAW` has a value, which is 0.
    """
    tables, kinds, packed = state
    for row in range(start, stop):
        if tables[row].over:
            for action in range(out.shape[1]):
                out[row, action] = 0.0 if action == DRAW else -math.inf
        else:
            kind = kinds[row]
            value_actions(masters[chosen[kind]], tables[row], False, gaps, out[row], packed[kind])


@compiled
def measure_luck(
    start: int,
    stop: int,
    state: tuple[Array, ...],
    critics: Array,
    chosen: Array,
    due: Array,
    dealing: bool,
    out: Array,
) -> None:
    """Write each seat's luck at the tables from `start` to `stop`. Tie-break rounds have none.

    Args:
        start: The first table for this thread.
        stop: The table after this thread's last.
        state: The tables, their kinds and the packed rules.
        critics: The critics' weights.
        chosen: Each kind of table's place among the critics.
        due: A flag for each table that is to be measured.
        dealing: Whether to measure the deal just made, and not the draw to come.
        out: Gets the luck in points, of shape (tables, seats).
    """
    tables, kinds, packed = state
    for row in range(start, stop):
        table = tables[row]
        critic = critics[chosen[kinds[row]]]
        rules = packed[kinds[row]]
        if due[row] and not table.over and table.round < rules.round_count:
            if dealing:
                write_deal_luck(critic, table, out[row], rules)
            else:
                write_draw_luck(critic, table, out[row], rules)
