"""Agents' moves, the master's values and the critic's luck, for each table of a batch.

`kinds[row]` is a table's place in `packed`, and `chosen[kind]` its network's among the networks.
"""

import math

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import agent_seed
from fivecrowns_env._core.state import DRAW, Array
from fivecrowns_env.agents._core.action_values import value_actions
from fivecrowns_env.agents._core.luck import write_deal_luck, write_draw_luck
from fivecrowns_env.agents._core.players import PLAYER, choose


@compiled
def choose_actions(
    start: int,
    stop: int,
    state: tuple[Array, ...],
    roster: Array,
    seed: int,
    first: int,
    out: Array,
) -> None:
    tables, kinds, packed = state
    player = scratch(PLAYER)
    for row in range(start, stop):
        table, kind = tables[row], kinds[row]
        player.agent, player.seed, player.moves = kind, agent_seed(seed, first + row), 0
        out[row] = DRAW if table.over else choose(player, table, roster, packed[kind])


@compiled
def value_tables(
    start: int, stop: int, state: tuple[Array, ...], masters: Array, chosen: Array, out: Array
) -> None:
    tables, kinds, packed = state
    for row in range(start, stop):
        if tables[row].over:
            for action in range(out.shape[1]):
                out[row, action] = 0.0 if action == DRAW else -math.inf
        else:
            kind = kinds[row]
            value_actions(masters[chosen[kind]], tables[row], False, out[row], packed[kind])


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
    """Of the deals just made or the draws to come, where it is `due`. Tie-breaks have none."""
    tables, kinds, packed = state
    for row in range(start, stop):
        table, critic, rules = tables[row], critics[chosen[kinds[row]]], packed[kinds[row]]
        if due[row] and not table.over and table.round < rules.round_count:
            if dealing:
                write_deal_luck(critic, table, out[row], rules)
            else:
                write_draw_luck(critic, table, out[row], rules)
