"""The benchmark's answer, and whether more games or more training seeds would settle it.

A method's interval has two parts. More games shrink the luck of the deals, but leave the real
differences between training seeds. More seeds shrink those, but all play the same deals.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from fivecrowns_env.eval.benchmark.protocol import Reading, over_seeds
from fivecrowns_env.eval.report.formatting import counted, figure_text
from fivecrowns_env.eval.stats.answers import (
    Answer,
    Finding,
    judge,
    rounded_up,
    times_more,
    too_short,
    unclear_answer,
)
from fivecrowns_env.eval.stats.intervals import critical_value
from fivecrowns_env.rules import Rules

_ERRORS_IN_A_REACH = 1.96  # standard errors in half a 95% interval, with many samples


class Remedy(NamedTuple):
    """What would settle whether a method's score is apart from zero.

    Attributes:
        more_seeds: How many training seeds to add, or 0 if more games alone would do.
        times_the_games: The games that each seed needs, as a multiple of those that it played.
            It is 1 if more seeds alone would do.
    """

    more_seeds: int
    times_the_games: float


class BenchmarkAnswer(NamedTuple):
    """What the benchmark says first.

    Attributes:
        answer: The sentence, with the number of games to add for the present agents.
        more_seeds: The number of training seeds to add.
    """

    answer: Answer
    more_seeds: int = 0


def benchmark_answer(
    who: str, protocol: str, rivals: str, agents: Sequence[Reading], games: int, deals: int
) -> BenchmarkAnswer:
    """Say what was scored, whether that is clearly apart from zero, and what would settle it.

    Args:
        who: The subject of the sentence: an agent's name, or words for a method.
        protocol: The protocol's name, such as "v2".
        rivals: The opponents' names, as they are to be printed.
        agents: The score of each training seed, or of the only agent.
        games: The number of games that all those agents played.
        deals: The number of games from each seat of each row.

    Returns:
        The sentence, with the games and the seeds that it asks for.
    """
    method = over_seeds(agents)
    score = method.figure()
    scores = f"{who} scores {figure_text(score, '.2f')} points a game on benchmark {protocol}"
    side = "ahead of" if method.mean > 0 else "behind"
    claim = f"{scores}, which is {side} {rivals}"
    verdict = judge(score, games, Rules())

    spread_may_matter = len(agents) > 1 and not math.isnan(method.reach)
    if verdict.finding is Finding.UNCLEAR and spread_may_matter:
        return _ask_for(remedy_for(agents), claim, games, deals)
    level = f"{scores}, which is level with {rivals}."
    return BenchmarkAnswer(verdict.answer(claim, if_level=level))


def _ask_for(remedy: Remedy, claim: str, games: int, deals: int) -> BenchmarkAnswer:
    """Say that a claim is not clear, and name the games, the seeds or both that would settle it."""
    more_games = 0
    if remedy.times_the_games > 1:
        more_games = rounded_up(games * (remedy.times_the_games - 1))
    if remedy.more_seeds == 0:
        return BenchmarkAnswer(unclear_answer(claim, too_short(more_games), more_games))

    seeds = counted(remedy.more_seeds, "more training seed")
    why = f"its seeds differ too much for more games alone to tell, and about {seeds} would"
    if more_games:
        why += f", with --deals {rounded_up(deals * remedy.times_the_games)}"
    return BenchmarkAnswer(unclear_answer(claim, why, more_games), remedy.more_seeds)


def remedy_for(agents: Sequence[Reading]) -> Remedy:
    """Work out how many seeds and games would narrow a method's interval enough to settle it.

    The interval's squared reach is a sum of two parts, one from the seeds and one from the deals.
    Seeds are added only while their part takes more than half of what is allowed, and more than
    the deals leave free. Games are then added until the sum fits.

    Args:
        agents: The scores of two or more training seeds, each with a known reach.

    Returns:
        The seeds to add, and how many times as many games each seed needs.
    """
    spread = _Spread.of(agents)
    mean = statistics.fmean(agent.mean for agent in agents)
    # The squared reach at which this score would show four times in five.
    allowed = _ERRORS_IN_A_REACH**2 / times_more(mean, 1, Rules())

    seeds = len(agents)
    while spread.from_seeds(seeds) > max(allowed / 2, allowed - spread.from_deals(seeds)):
        seeds = rounded_up(seeds + 1)
    times_the_games = spread.from_deals(seeds) / (allowed - spread.from_seeds(seeds))
    if seeds == len(agents):  # at least as many games again, as in every command
        return Remedy(0, max(2, times_the_games))
    return Remedy(rounded_up(seeds - len(agents)), max(1, times_the_games))


class _Spread(NamedTuple):
    """The sources of a method's uncertainty, in points squared.

    Attributes:
        deals_reach_squared: The mean squared reach of one agent's own interval.
        luck_variance: The part of the variance between the seeds' scores that luck can explain.
        skill_variance: The rest of that variance, which no number of games would remove.
    """

    deals_reach_squared: float
    luck_variance: float
    skill_variance: float

    @classmethod
    def of(cls, agents: Sequence[Reading]) -> "_Spread":
        """Split the variance between the scores of two or more training seeds into its sources."""
        reach_squared = statistics.fmean(agent.reach**2 for agent in agents)
        variance = statistics.variance([agent.mean for agent in agents])
        luck_variance = min(variance, reach_squared / _ERRORS_IN_A_REACH**2)
        return cls(reach_squared, luck_variance, variance - luck_variance)

    def from_seeds(self, seeds: int) -> float:
        """Give the part of the squared reach that only more seeds shrink, with so many in all."""
        return critical_value(seeds) ** 2 * self.skill_variance / seeds

    def from_deals(self, seeds: int) -> float:
        """Give the part of the squared reach that more games shrink, with so many seeds in all."""
        return self.deals_reach_squared + critical_value(seeds) ** 2 * self.luck_variance / seeds
