"""Is my change better? Play two agents until a sequential test knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from fivecrowns_env.eval.publishing import publish
from fivecrowns_env.eval.results import results_of, with_withdrawals
from fivecrowns_env.eval.runs.entrants import Entries
from fivecrowns_env.eval.runs.matches.stopping import Stop
from fivecrowns_env.eval.runs.run import MatchSettings, open_run
from fivecrowns_env.eval.runs.settings import Deals
from fivecrowns_env.eval.runs.storage.folder import settings_for
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.answers import Answer, Finding, Verdict, rounded_up
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.intervals import Estimate
from fivecrowns_env.eval.stats.json_form import INLINE, OPTIONAL, JsonResult
from fivecrowns_env.eval.stats.margins import gaps_by_game
from fivecrowns_env.eval.stats.result_types import RESULTS_VERSION, Results, Standing, Withdrawal
from fivecrowns_env.eval.stats.sequential import MIN_DEALS, SequentialTest, deals_to_decide
from fivecrowns_env.rules import Rules

_FIRST = 0  # the first agent's number as an entrant; all the others are copies of the second
_VERDICT_WORDS = {
    Finding.AHEAD: "better",
    Finding.BEHIND: "worse",
    Finding.LEVEL: "no difference",
    Finding.UNCLEAR: "undecided",
}


class ComparisonSettings(MatchSettings):
    """The settings of `compare`: the two agents, and the error rates of the test."""

    KIND: ClassVar[str] = "comparison"

    agents: Entries
    smallest: float = Field(
        3.0, gt=0, description="The smallest margin that matters, in points a game."
    )
    alpha: float = Field(0.05, gt=0, lt=0.5, description="The chance of splitting equal agents.")
    beta: float = Field(
        0.05, gt=0, lt=0.5, description="The chance of missing the smallest margin."
    )
    max_deals: Deals = Field(100_000, description="Give up after this many deals.")


@dataclass(frozen=True)
class Comparison(JsonResult):
    """What `compare` found. The figures are the first agent's, and a pair is first then second.

    Attributes:
        version: The version of this format.
        first: The first agent's name.
        second: The second agent's name. Copies of it filled all the other seats.
        identities: Each agent's digest of its options and files, or None if it has none.
        verdict: "better", "worse", "no difference" or "undecided", said of the first agent.
        better: The better agent's name, or None if neither was found better.
        withdrawn: Either agent that was withdrawn.
        win_rate: The share of games won.
        margin: The margin as played.
        adjusted_win_rate: The win rate without the luck, or None if luck was not measured.
        luck: The points of margin that the cards gave, or None likewise.
        counted_margin: The counted margin that a tournament gives on the same games.
        adjusted_margin: That margin without the luck, or None if luck was not measured.
        gap: The figure that was tested: the lead over the second agent, without any luck that was
            measured, and with each paying for its own faults.
        deals: The number of deals that were played.
        games: The number of games that count.
        seed: The seed of the deals.
        fault_cost: The forfeit, in points.
        critic: The name of the critic that measured luck, or None if luck was not measured.
        fresh_deals: Whether every game had a deal of its own.
        faults: Each agent's number of faults.
        first_faults: The kind and cause of each agent's first fault, or None if it had none.
        rules: The rules of the games.
        players: The number of seats at the table.
        smallest: The smallest gap that matters, in points a game.
        alpha: The test's chance of splitting equal agents.
        beta: The test's chance of missing the smallest gap.
        answer: The verdict in words.
    """

    version: int
    first: str
    second: str
    identities: tuple[str | None, str | None]
    verdict: str
    better: str | None
    withdrawn: tuple[Withdrawal, ...]
    win_rate: Figure
    margin: Figure
    adjusted_win_rate: Figure | None = field(metadata=OPTIONAL)
    luck: Figure | None = field(metadata=OPTIONAL)
    counted_margin: Figure
    adjusted_margin: Figure | None = field(metadata=OPTIONAL)
    gap: Figure
    deals: int
    games: int
    seed: int
    fault_cost: float
    critic: str | None
    fresh_deals: bool
    faults: tuple[int, int]
    first_faults: tuple[str | None, str | None]
    rules: Rules
    players: int
    smallest: float
    alpha: float
    beta: float
    answer: Answer = field(metadata=INLINE)


def compare(first: str | object, second: str | object, **settings: Any) -> dict[str, Any]:
    """Find out whether one agent is better than another, and stop playing once that is clear.

    This does what `fivecrowns compare` does.

    Args:
        first: The new agent, as a spec or an agent object.
        second: The old agent, as a spec or an agent object. It fills every other seat.
        **settings: The command's flags, such as `rules`, `players`, `seed`, `max_deals`, `smallest`
            and `out`.

    Returns:
        The dictionary that `--json` prints. `verdict` says of the first agent that it is "better"
            or "worse", or that there is "no difference", or that the test is "undecided". `answer`
            says so in a sentence. `gap` is the first agent's lead in points a game, with its
            interval in `gap_ci`. `margin`, `win_rate`, `games` and `faults` describe the games.

    Raises:
        FiveCrownsError: If a setting is wrong, an agent cannot start, or the folder cannot be used.

    Examples:
        >>> result = compare("expert", "random", seed=0)
        >>> result["verdict"]
        'better'
    """
    return play_comparison(comparison_settings(first, second, **settings), Watcher()).to_json()


def comparison_settings(first: object, second: object, **keys: Any) -> ComparisonSettings:
    """Check a comparison's settings, and fill in those that its folder remembers.

    Args:
        first: The first agent's spec or object.
        second: The second agent's spec or object.
        **keys: The other settings.

    Returns:
        The checked settings.

    Raises:
        FiveCrownsError: A setting is wrong, or differs from one that the folder has fixed.
    """
    return settings_for(ComparisonSettings, keys | {"agents": [first, second]})


def play_comparison(settings: ComparisonSettings, watcher: Watcher) -> Comparison:
    """Seat the first agent at a table filled with the second, and play until the test decides.

    Args:
        settings: The agents and the test.
        watcher: What to tell of the progress and of the result.

    Returns:
        The verdict and the first agent's figures.

    Raises:
        FiveCrownsError: An agent cannot start, or the folder cannot be used.
    """
    stop = _StopWhenDecided(settings)
    with open_run(settings, watcher) as run:
        run.admit()
        run.play(settings.max_deals, stop=stop, needed=range(settings.players))
        table = results_of(run.store, run.forfeit, "comparison")
        comparison = _sum_up(settings, run.store, table, stop.finding)
        publish(run, replace(table, answer=comparison.answer), shown=comparison)
        return comparison


def first_agents_gaps(outcomes: np.ndarray, forfeit: float, *, adjusted: bool) -> np.ndarray:
    """Work out the figure that a comparison tests, on each deal.

    Args:
        outcomes: `[deal, rotation]`: the games of the first agent against copies of the second.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether to take the luck out.

    Returns:
        `[deal]`: the first agent's mean lead, with each seat paying for its own faults.
    """
    return gaps_by_game(outcomes, _FIRST, forfeit, adjusted=adjusted).mean(axis=1)


class _StopWhenDecided(Stop):
    """Passes each deal to the sequential test, and ends the match once that has a finding."""

    def __init__(self, settings: ComparisonSettings) -> None:
        self._test = SequentialTest(settings.smallest, settings.alpha, settings.beta)
        self._forfeit = settings.forfeit_points()
        self.finding = Finding.UNCLEAR

    def after(self, start: int, outcomes: np.ndarray) -> int | None:
        """Test these `[deal, rotation]` games. Return the deals that decided it, or else None."""
        gaps = first_agents_gaps(outcomes, self._forfeit, adjusted=False)
        lucks = gaps - first_agents_gaps(outcomes, self._forfeit, adjusted=True)
        for gap, luck in zip(gaps.tolist(), lucks.tolist(), strict=True):
            self.finding = self._test.add(gap, luck)
            if self.finding is not Finding.UNCLEAR:
                return self._test.deals
        return None


@dataclass(frozen=True)
class _Side:
    """One of the two agents, over all the seats that it filled.

    Attributes:
        name: The name of its first copy.
        identity: Its digest of options and files, or None if it has none.
        faults: The faults of all its copies.
        first_fault: The kind and cause of one of its first faults, or None if it had none.
        withdrawal: The withdrawal of one of its copies, or None if none was withdrawn.
    """

    name: str
    identity: str | None
    faults: int
    first_fault: str | None
    withdrawal: Withdrawal | None


def _side_of(copies: Sequence[Standing], withdrawn: Sequence[Withdrawal]) -> _Side:
    """Merge the rows of one agent's copies, given every withdrawal in the run."""
    names = [copy.name for copy in copies]
    faults = [f"{fault.kind}: {fault.cause}" for copy in copies for fault in copy.first_faults]
    withdrawals = [bot for bot in withdrawn if bot.name in names]
    return _Side(
        name=copies[0].name,
        identity=copies[0].identity,
        faults=sum(copy.faults for copy in copies),
        first_fault=faults[0] if faults else None,
        withdrawal=withdrawals[0] if withdrawals else None,
    )


def _sum_up(
    settings: ComparisonSettings, store: Store, table: Results, tested: Finding
) -> Comparison:
    """Gather a comparison's result from its games, its table and the sequential test's finding."""
    first_row, *second_rows = map(table.standing, store.schedule.names)
    first = _side_of([first_row], table.withdrawn)
    second = _side_of(second_rows, table.withdrawn)
    withdrawn = tuple(side.withdrawal for side in (first, second) if side.withdrawal)
    gaps = [first_agents_gaps(games, table.fault_cost, adjusted=True) for games in store.windows()]
    gap = Estimate.of(np.concatenate(gaps))
    finding = _final_finding(tested, first, second)
    if withdrawn:
        answer = _withdrawal_answer(first, second, withdrawn)
    else:
        answer = _answer(settings, finding, gap, first, second)
    return Comparison(
        version=RESULTS_VERSION,
        first=first.name,
        second=second.name,
        identities=(first.identity, second.identity),
        verdict=_VERDICT_WORDS[finding],
        better={Finding.AHEAD: first.name, Finding.BEHIND: second.name}.get(finding),
        withdrawn=withdrawn,
        win_rate=first_row.win_rate,
        margin=first_row.margin,
        adjusted_win_rate=first_row.adjusted_win_rate,
        luck=first_row.luck,
        counted_margin=first_row.counted_margin,
        adjusted_margin=first_row.adjusted_margin,
        gap=gap.figure(),
        deals=table.deals,
        games=table.games,
        seed=table.seed,
        fault_cost=table.fault_cost,
        critic=table.critic,
        fresh_deals=table.fresh_deals,
        faults=(first.faults, second.faults),
        first_faults=(first.first_fault, second.first_fault),
        rules=settings.rules,
        players=settings.players,
        smallest=settings.smallest,
        alpha=settings.alpha,
        beta=settings.beta,
        answer=answer,
    )


def _final_finding(tested: Finding, first: _Side, second: _Side) -> Finding:
    """Overrule the sequential test's finding where withdrawals or faults decide the matter."""
    if first.withdrawal and second.withdrawal:
        return Finding.UNCLEAR
    if first.withdrawal:
        return Finding.BEHIND
    if second.withdrawal:
        return Finding.AHEAD
    if tested is Finding.LEVEL and first.faults and second.faults:
        return Finding.UNCLEAR  # their faults may only have cancelled
    return tested


def _withdrawal_answer(first: _Side, second: _Side, withdrawn: Sequence[Withdrawal]) -> Answer:
    """Say who leads when one or both agents were withdrawn, and then why, and what to do."""
    if first.withdrawal and second.withdrawal:
        who_leads = "Neither agent leads, because both were withdrawn."
    elif first.withdrawal:
        who_leads = f"{second.name} leads, because {first.name} could not play on."
    else:
        who_leads = f"{first.name} leads, because {second.name} could not play on."
    with_causes = with_withdrawals(Answer(who_leads), withdrawn)
    return Answer(f"{with_causes.text}\nMend that, and compare again.")


def _answer(
    settings: ComparisonSettings, finding: Finding, gap: Estimate, first: _Side, second: _Side
) -> Answer:
    """Put the finding on two agents that both played to the end in a sentence or two."""
    points = f"by {abs(gap.mean):.1f} points a game"
    if_level = (
        f"{first.name} and {second.name} are level: they differ by less than "
        f"{settings.smallest:g} points a game."
    )
    if finding is not Finding.UNCLEAR:
        claim = f"{first.name} is {_VERDICT_WORDS[finding]} than {second.name} {points}"
        return Verdict(finding).answer(claim, if_level=if_level)
    if first.faults and second.faults:
        return Answer(
            f"It is undecided, because both {first.name} and {second.name} faulted. "
            "Mend them first."
        )

    more_deals = deals_to_decide(gap, settings.smallest, settings.alpha) - gap.samples
    verdict = Verdict(finding, more_games=rounded_up(more_deals * settings.players))
    ahead, behind = (first, second) if gap.mean >= 0 else (second, first)
    answer = verdict.answer(f"{ahead.name} leads {behind.name} {points}", if_level=if_level)
    if gap.figure().is_above_zero or gap.figure().is_below_zero:
        return Answer(f"{answer.text} {_why_the_interval_is_not_enough(gap)}", answer.more_games)
    return answer


def _why_the_interval_is_not_enough(gap: Estimate) -> str:
    """Explain why the sequential test has no finding, though the gap's interval leaves out zero."""
    if gap.samples < MIN_DEALS:
        reason = f"the test decides nothing before {MIN_DEALS} deals, since so few can mislead"
    else:
        reason = "the test looks again after every deal, so it asks for more than one interval does"
    return f"The interval leaves out zero, but {reason}."
