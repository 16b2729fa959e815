"""The backward pass of generalised advantage estimation, where the seats take turns."""

import math

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import Array, record

# What follows a seat's move, as far as the backward pass has come.
SEQUEL = record(
    is_known="?",  # whether a later move, an end or a last value follows
    earned="f8",  # the seat's rewards until its next move
    value="f8",  # the value of that next move
    advantage="f8",  # and its advantage
)


@compiled
def _begin_sequel(sequels: Array, seat: int, value: float, advantage: float) -> None:
    """Note what the seat's previous move leads to, with nothing earned on the way yet."""
    sequel = sequels[seat]
    sequel.is_known = True
    sequel.earned = 0.0
    sequel.value = value
    sequel.advantage = advantage


@compiled
def write_advantages(
    rollout: tuple[Array, ...],
    last_values: Array,
    gamma: float,
    gae_lambda: float,
    sequels: Array,
    out: Array,
) -> None:
    """Write to `out` the advantage of each move that has a sequel.

    Args:
        rollout: The movers, values, rewards and ends, as `advantages` takes them.
        last_values: Each seat's value after the rollout, or NaN, of shape (tables, players).
        gamma: The discount from one move of a seat to its next.
        gae_lambda: The lambda of generalised advantage estimation.
        sequels: Zeroed `SEQUEL` records to work in, of shape (tables, players).
        out: Zeros of shape (steps, tables).
    """
    movers, values, rewards, ended = rollout
    steps, tables, players = rewards.shape
    for table in range(tables):
        for seat in range(players):
            if not math.isnan(last_values[table, seat]):
                _begin_sequel(sequels[table], seat, last_values[table, seat], 0.0)
    for step in range(steps - 1, -1, -1):
        for table in range(tables):
            for seat in range(players):
                if ended[step, table]:
                    _begin_sequel(sequels[table], seat, 0.0, 0.0)
                sequels[table, seat].earned += rewards[step, table, seat]
            mover = movers[step, table]
            sequel = sequels[table, mover]
            if sequel.is_known:
                ahead = gamma * (sequel.value + gae_lambda * sequel.advantage)
                out[step, table] = sequel.earned + ahead - values[step, table]
            _begin_sequel(sequels[table], mover, values[step, table], out[step, table])
