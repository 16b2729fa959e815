"""What can be said of a gap in points, and how many more games would say more."""

import math

from fivecrowns_env.eval.stats.intervals import Interval
from fivecrowns_env.rules import Rules

_POWER = 2.8  # standard errors, at which a real gap is shown four times in five
_CARDS_IN_A_GAME = sum(Rules().rounds)
_FIRST_INTERVAL = 20  # times the games of a run that has no interval


def smallest_gap(rules: Rules) -> float:
    """Below this, agents are level: one point in a whole game, and less in a shorter one."""
    return sum(rules.rounds) / _CARDS_IN_A_GAME


def rounded_up(number: float) -> int:
    """To two digits, since it is only an estimate."""
    step = 10 ** max(0, math.floor(math.log10(max(number, 1))) - 1)
    return max(1, math.ceil(number / step)) * step


def times_more(gap: float, error: float, rules: Rules) -> float:
    """How many times the games would show this gap, or the smallest that matters."""
    return (_POWER * error / max(abs(gap), smallest_gap(rules))) ** 2


def more_games(gap: float, error: float, interval: Interval, games: int, rules: Rules) -> int:
    """About how many more would settle it: none, if it is clear or too small to matter."""
    low, high = interval
    if low is None or high is None:
        return rounded_up(games * _FIRST_INTERVAL)
    if low > 0 or high < 0 or max(-low, high) < smallest_gap(rules):
        return 0
    return rounded_up(games * max(times_more(gap, error, rules) - 1, 1))


def too_short(more: int) -> str:
    return f"the run was too short to tell, and about {more:,} more games would"
