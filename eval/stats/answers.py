"""The one answer: what can be said of a gap in points, and how many more games would say more."""

import enum
import math
from dataclasses import dataclass, field

from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.json_form import under_key
from fivecrowns_env.rules import Rules

_ERRORS_TO_SHOW_A_GAP = 2.8  # a real gap of this many standard errors shows four times in five
_ERRORS_IN_HALF_AN_INTERVAL = 1.96
_CARDS_IN_A_GAME = sum(Rules().rounds)
_GROWTH_FOR_A_FIRST_INTERVAL = 20  # times the games of a run that has no interval


class Finding(enum.Enum):
    """What the games show about a gap."""

    AHEAD = "ahead"  # clearly above zero
    BEHIND = "behind"  # clearly below zero
    LEVEL = "level"  # surely too small to matter
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Answer:
    """What a command says first.

    Attributes:
        text: One or more sentences, of which the first gives the finding.
        more_games: About how many more games would settle the question. It is 0 if the question
            is settled, or if more games cannot help.
    """

    text: str = field(metadata=under_key("answer"))
    more_games: int = 0


@dataclass(frozen=True)
class Verdict:
    """A judgement on a gap.

    Attributes:
        finding: What the games show.
        more_games: About how many more games would settle an unclear gap, and otherwise 0.
    """

    finding: Finding
    more_games: int = 0

    @property
    def is_clear(self) -> bool:
        """Whether the gap is clearly above zero or clearly below it."""
        return self.finding in (Finding.AHEAD, Finding.BEHIND)

    def answer(self, claim: str, *, if_level: str, so: str = "") -> Answer:
        """Put the verdict in a sentence.

        Args:
            claim: What was measured, with no full stop: "A leads B by 2.0 points a game".
            if_level: The whole sentence to say if the gap is too small to matter.
            so: What follows from a clear gap, if anything: "it has a leak".

        Returns:
            The claim and whether it is clear, or else the `if_level` sentence.
        """
        if self.finding is Finding.LEVEL:
            return Answer(if_level)
        if self.finding is Finding.UNCLEAR:
            return unclear_answer(claim, too_short(self.more_games), self.more_games)
        if so:
            return Answer(f"{claim}, and that is clear, so {so}.")
        return Answer(f"{claim}, and that is clear.")


def judge(gap: Figure, games: int, rules: Rules, *, error: float | None = None) -> Verdict:
    """Decide from its interval whether a gap is clear, too small to matter, or still open.

    Args:
        gap: The gap, in points a game.
        games: The number of games that measured the gap.
        rules: The rules of those games, whose length sets the smallest gap that matters.
        error: The gap's standard error. By default it is read from the interval.

    Returns:
        The finding, and for an unclear gap about how many more games would settle it.
    """
    if gap.value is None or gap.low is None or gap.high is None:
        return Verdict(Finding.UNCLEAR, rounded_up(games * _GROWTH_FOR_A_FIRST_INTERVAL))
    if gap.is_above_zero:
        return Verdict(Finding.AHEAD)
    if gap.is_below_zero:
        return Verdict(Finding.BEHIND)
    if max(-gap.low, gap.high) < smallest_gap(rules):
        return Verdict(Finding.LEVEL)
    if error is None:
        error = (gap.value - gap.low) / _ERRORS_IN_HALF_AN_INTERVAL
    games_in_all = games * max(times_more(gap.value, error, rules), 2)  # at least as many again
    return Verdict(Finding.UNCLEAR, rounded_up(games_in_all - games))


def unclear_answer(claim: str, why: str, more_games: int = 0) -> Answer:
    """Say that a claim is not clear, and why.

    Args:
        claim: What was measured, with no full stop.
        why: The reason that the claim is not clear, with no full stop.
        more_games: About how many more games would settle it, or 0 if they cannot.

    Returns:
        The sentence, with that number of games.
    """
    return Answer(f"{claim}, but that is not clear: {why}.", more_games)


def too_short(more_games: int) -> str:
    """Word the usual reason that a gap is not clear.

    Args:
        more_games: About how many more games would settle the gap.

    Returns:
        A clause with no full stop.
    """
    return f"the run was too short to tell, and about {more_games:,} more games would"


def smallest_gap(rules: Rules) -> float:
    """Give the gap below which two agents are level.

    Args:
        rules: The rules of the games.

    Returns:
        One point for a whole game of Five Crowns, and less in proportion for a shorter game.
    """
    return sum(rules.rounds) / _CARDS_IN_A_GAME


def times_more(gap: float, error: float, rules: Rules) -> float:
    """Work out how much longer a run must be to show a gap four times in five.

    Args:
        gap: The gap, in points a game. One that is too small to matter is taken as the smallest
            gap that does.
        error: The gap's standard error in the run so far.
        rules: The rules of the games.

    Returns:
        The games needed in all, as a multiple of the games played.
    """
    gap_to_show = max(abs(gap), smallest_gap(rules))
    return (_ERRORS_TO_SHOW_A_GAP * error / gap_to_show) ** 2


def rounded_up(number: float) -> int:
    """Round an estimated count up to two significant digits.

    Args:
        number: The estimate.

    Returns:
        A whole number that is at least 1. For example, 1,234 gives 1,300.
    """
    digits = math.floor(math.log10(max(number, 1))) + 1
    step = 10 ** max(0, digits - 2)
    return max(1, math.ceil(number / step)) * step
