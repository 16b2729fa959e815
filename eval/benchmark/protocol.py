"""The benchmark's protocol. Published scores rest on all of it, so none of it may change."""

import functools
import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.eval.stats.intervals import Interval, critical_value
from fivecrowns_env.rules import Rules

V1_SEED = 2_718_281  # `v2` is the same protocol on any other seed, which is drawn by default
CRITICS = {"five-crowns": "23a962503167eef2", "three-thirteen": "37f0e414033e8275"}  # by game
SETTINGS: dict[str, Any] = {"deals": 300, "move_seconds": 5.0}


class Row(NamedTuple):
    """One table: the agent in one seat, and the opponent in all the others."""

    rules: str  # a name in its suite
    players: int
    opponent: str

    def seed(self, benchmark_seed: int) -> int:
        """Rows share no deal, so they are independent, and a bot never sees its cards twice."""
        every = [row for suite in SUITES.values() for row in suite.rows]
        return deal_seed(benchmark_seed, every.index(self)) % 2**64


def fault_cost(rules: Rules) -> int:
    """More than any game can be lost by: each card dealt, at the points of the dearest card."""
    dearest = max(
        *rules.court_points, int(rules.wild_points), rules.joker_points * bool(rules.jokers)
    )
    return sum(rules.rounds) * dearest


ROWS = tuple(Row(*each) for each in itertools.product(CRITICS, (2, 4), ("expert", "ppo")))

_CROWNS, _THIRTEEN = (functools.partial(Rules.preset, name) for name in CRITICS)
# The transfer suite. Each setting that is held out occurs in training, but never in that mix.
TRAINING_RULES = (
    _CROWNS(),
    _CROWNS(flush=True),
    _CROWNS(max_wilds=1, all_wild=False),
    _CROWNS(last_turn=False, jokers=0, court_points=(20, 5, 1)),
    _THIRTEEN(),
    _THIRTEEN(flush=False, max_wilds="any", all_wild=True),
    _THIRTEEN(last_turn=True, jokers=3),
    _THIRTEEN(flush=False, wild_points=5, court_points=(20, 20, 20)),
)
HELD_OUT = {
    "crowns-strict-flushes": _CROWNS(flush=True, max_wilds=1, all_wild=False),
    "crowns-sudden-flushes": _CROWNS(flush=True, last_turn=False, court_points=(20, 20, 20)),
    "crowns-cheap-wilds": _CROWNS(max_wilds=1, wild_points=5, court_points=(20, 5, 1)),
    "thirteen-runs": _THIRTEEN(flush=False, last_turn=True, jokers=3),
    "thirteen-free-wilds": _THIRTEEN(max_wilds="any", all_wild=True, court_points=(20, 5, 1)),
}


class Suite(NamedTuple):
    games: Mapping[str, Rules]  # by name
    rows: Sequence[Row]


SUITES = {
    "standard": Suite({name: Rules.preset(name) for name in CRITICS}, ROWS),
    "transfer": Suite(HELD_OUT, [Row(*e) for e in itertools.product(HELD_OUT, (2, 3), ["expert"])]),
}


class Figure(NamedTuple):
    """A mean, and half the width of its 95% interval, which is NaN if it has none."""

    mean: float
    reach: float

    @classmethod
    def of(cls, mean: float, interval: Interval) -> "Figure":
        low, high = interval
        return cls(mean, math.nan if low is None or high is None else max(mean - low, high - mean))

    def interval(self) -> Interval:
        if math.isnan(self.reach):
            return [None, None]
        return [self.mean - self.reach, self.mean + self.reach]


def over_rows(rows: Sequence[Figure]) -> Figure:
    """The mean of independent figures. Their reaches add in squares (Banerjee's interval)."""
    means, reaches = zip(*rows, strict=True)
    return Figure(statistics.fmean(means), math.hypot(*reaches) / len(rows))


def over_seeds(seeds: Sequence[Figure]) -> Figure:
    """The mean of a method, from agents that were trained apart and played the same deals.

    Student's interval covers their spread. It cannot see an error that the deals give to all of
    them, so one agent's whole error is added, which is the most that they can share.
    """
    if len(seeds) == 1:
        return seeds[0]
    means, reaches = zip(*seeds, strict=True)
    spread = critical_value(len(seeds)) * statistics.stdev(means)
    return Figure(statistics.fmean(means), math.hypot(spread, *reaches) / math.sqrt(len(seeds)))
