"""The benchmark's protocol. Published scores rest on all of it, so none of it may change."""

import functools
import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.intervals import critical_value
from fivecrowns_env.rules import Rules

V1_SEED = 2_718_281  # `v2` is the same protocol on any other seed, which is drawn by default
CRITICS = {"five-crowns": "23a962503167eef2", "three-thirteen": "37f0e414033e8275"}  # by preset
SETTINGS: dict[str, Any] = {"deals": 300, "move_seconds": 5.0}  # any other value is a departure


class Row(NamedTuple):
    """One table of the benchmark: the agent in one seat, and the opponent in all the others.

    Attributes:
        rules: The name of a rule set in the row's suite.
        players: The number of seats.
        opponent: The opponent's spec.
    """

    rules: str
    players: int
    opponent: str

    @property
    def name(self) -> str:
        """The name of the row's folder, such as `five-crowns-2-expert`."""
        return f"{self.rules}-{self.players}-{self.opponent}"

    def seed(self, benchmark_seed: int) -> int:
        """Derive the seed of this row's tournament.

        No two rows share a deal, so rows are independent, and a bot never sees its cards twice.

        Args:
            benchmark_seed: The seed of the whole benchmark.

        Returns:
            A seed that no other row of any suite has.
        """
        every_row = [row for suite in SUITES.values() for row in suite.rows]
        return deal_seed(benchmark_seed, every_row.index(self)) % 2**64


class Suite(NamedTuple):
    """The tables on which one score is measured.

    Attributes:
        games: The rule sets, by name.
        rows: The tables, each of which names one of those rule sets.
    """

    games: Mapping[str, Rules]
    rows: Sequence[Row]


_five_crowns = functools.partial(Rules.preset, "five-crowns")
_three_thirteen = functools.partial(Rules.preset, "three-thirteen")

# The transfer suite. Each setting that is held out occurs in training, but never in that mix.
TRAINING_RULES = (
    _five_crowns(),
    _five_crowns(flush=True),
    _five_crowns(max_wilds=1, all_wild=False),
    _five_crowns(last_turn=False, jokers=0, court_points=(20, 5, 1)),
    _three_thirteen(),
    _three_thirteen(flush=False, max_wilds="any", all_wild=True),
    _three_thirteen(last_turn=True, jokers=3),
    _three_thirteen(flush=False, wild_points=5, court_points=(20, 20, 20)),
)
HELD_OUT = {
    "crowns-strict-flushes": _five_crowns(flush=True, max_wilds=1, all_wild=False),
    "crowns-sudden-flushes": _five_crowns(flush=True, last_turn=False, court_points=(20, 20, 20)),
    "crowns-cheap-wilds": _five_crowns(max_wilds=1, wild_points=5, court_points=(20, 5, 1)),
    "thirteen-runs": _three_thirteen(flush=False, last_turn=True, jokers=3),
    "thirteen-free-wilds": _three_thirteen(max_wilds="any", all_wild=True, court_points=(20, 5, 1)),
}

ROWS = tuple(itertools.starmap(Row, itertools.product(CRITICS, (2, 4), ("expert", "ppo"))))
_TRANSFER_ROWS = tuple(itertools.starmap(Row, itertools.product(HELD_OUT, (2, 3), ("expert",))))
SUITES = {
    "standard": Suite({preset: Rules.preset(preset) for preset in CRITICS}, ROWS),
    "transfer": Suite(HELD_OUT, _TRANSFER_ROWS),
}


def protocol_name(suite: str, seed: int) -> str:
    """Name the protocol that a run follows.

    Args:
        suite: A key of `SUITES`.
        seed: The run's seed.

    Returns:
        The name to publish with the score: `v1`, `v2` or `transfer-v1`.
    """
    if suite != "standard":
        return f"{suite}-v1"
    if seed == V1_SEED:
        return "v1"
    return "v2"


def fault_cost(rules: Rules) -> int:
    """Price a fault at more than any game can be lost by.

    Args:
        rules: The rules of the game.

    Returns:
        The points of holding the dearest card in the place of every card that is dealt.
    """
    card_points = [*rules.court_points, int(rules.wild_points)]
    if rules.jokers:
        card_points.append(rules.joker_points)
    return sum(rules.rounds) * max(card_points)


class Reading(NamedTuple):
    """A mean with a symmetric 95% interval, which is the form in which rows are combined.

    Attributes:
        mean: The measured value.
        reach: Half the width of the interval, or NaN if too few deals were played to have one.
    """

    mean: float
    reach: float

    @classmethod
    def covering(cls, figure: Figure) -> "Reading":
        """Make the narrowest reading whose interval covers a figure's, which may be lopsided.

        Args:
            figure: A figure from a row's tournament.

        Returns:
            The reading, whose reach is the distance to the farther end of the figure's interval.
        """
        if figure.value is None:
            return cls(math.nan, math.nan)
        if figure.low is None or figure.high is None:
            return cls(figure.value, math.nan)
        return cls(figure.value, max(figure.value - figure.low, figure.high - figure.value))

    def figure(self) -> Figure:
        """Give the mean with the ends of its interval, or without them if the reach is unknown."""
        if math.isnan(self.reach):
            return Figure.of(self.mean, [None, None])
        return Figure(self.mean, self.mean - self.reach, self.mean + self.reach)


def over_rows(rows: Sequence[Reading]) -> Reading:
    """Average one agent's readings from rows that share no deal.

    Args:
        rows: One reading for each row.

    Returns:
        Their mean. Their reaches add in squares, which is Banerjee's interval.
    """
    mean = statistics.fmean(row.mean for row in rows)
    reach = math.hypot(*(row.reach for row in rows)) / len(rows)
    return Reading(mean, reach)


def over_seeds(agents: Sequence[Reading]) -> Reading:
    """Average the readings of agents that one method trained apart, and that played the same deals.

    Student's interval covers the spread between the agents. That cannot show an error which the
    deals give to all of them, so one agent's whole error is added: the most that they can share.

    Args:
        agents: One reading for each training seed.

    Returns:
        The reading of the method, or that of the only agent.
    """
    if len(agents) == 1:
        return agents[0]
    means = [agent.mean for agent in agents]
    reaches = [agent.reach for agent in agents]
    spread = critical_value(len(agents)) * statistics.stdev(means)
    reach = math.hypot(spread, *reaches) / math.sqrt(len(agents))
    return Reading(statistics.fmean(means), reach)
