"""The three rewards."""

from fivecrowns_env._core.engine import ROUND_OVER
from fivecrowns_env._core.intrinsics import bit_count
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import Array, PackedRules, Table

MARGIN, POINTS, WIN = range(3)
POINTS_PER_UNIT = 10


@compiled
def reward_for(table: Table, seat: int, outcome: int, kind: int, rules: PackedRules) -> float:
    """What a seat earns from the action that has just led to `outcome`."""
    if kind == WIN:
        if not table.over:
            return 0.0
        return (table.playing >> seat & 1) / bit_count(table.playing) - 1 / rules.players
    if outcome != ROUND_OVER:
        return 0.0
    others = 0
    if kind == MARGIN:
        for other in range(rules.players):
            if other != seat:
                others += table.last_scores[other]
    return (others / (rules.players - 1) - table.last_scores[seat]) / POINTS_PER_UNIT


@compiled
def seat_reward(tables: Array, seat: int, outcome: int, kind: int, packed: Array) -> float:
    """`reward_for` for Python."""
    return reward_for(tables[0], seat, outcome, kind, packed[0])
