"""The commands `tournament` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fivecrowns_env.app import console
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.comparison import (
    Comparison,
    ComparisonSettings,
    comparison_settings,
    play_comparison,
)
from fivecrowns_env.eval.report import sentences, tables
from fivecrowns_env.eval.report.formatting import counted, figure_text, percent_text
from fivecrowns_env.eval.runs.model_patterns import is_model_spec
from fivecrowns_env.eval.stats.result_types import Results
from fivecrowns_env.eval.tournament import TournamentSettings, play_tournament, tournament_settings

_MOST_COLUMNS = 12  # of the head-to-head table, so that it fits a terminal
_RANK_AND_NAME = ("#", "agent")  # the columns that are aligned to the left


class TournamentCommand(TyperCommand):
    """A command whose `--agents` takes all the model files that a shell makes of a pattern."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Give each model file that follows an agent its own `--agents`, and then parse."""
        words: list[str] = []
        for word in args:
            follows_agent = len(words) >= 2 and words[-2] == "--agents"
            if follows_agent and not word.startswith("-") and is_model_spec(word):
                words.append("--agents")
            words.append(word)
        return super().parse_args(ctx, words)


@with_flags(TournamentSettings)
def tournament(
    flags: dict[str, Any],
    config: console.ConfigArgument = None,
    details: console.DetailsOption = False,
    as_json: console.JsonOption = False,
) -> None:
    """Play every deal in every rotation of the seats, and rank the agents."""
    settings = tournament_settings(config, **flags)
    with run_display(settings, shown(as_json, details, print_results)) as watcher:
        play_tournament(settings, watcher)
    name_report(settings.out)


@with_flags(ComparisonSettings)
def compare(
    flags: dict[str, Any],
    first: Annotated[str, typer.Argument(help="The new agent's spec.")],
    second: Annotated[str, typer.Argument(help="The old one's. It fills every other seat.")],
    details: console.DetailsOption = False,
    as_json: console.JsonOption = False,
) -> None:
    """Find out if the first agent is better than the second, and stop once that is clear."""
    settings = comparison_settings(first, second, **flags)
    with run_display(settings, shown(as_json, details, _print_comparison)) as watcher:
        play_comparison(settings, watcher)
    name_report(settings.out)


def name_report(out: str | None) -> None:
    """Tell the user where a run's report is.

    Args:
        out: The run's folder, or None if the run kept nothing. Then nothing is said.
    """
    if out:
        console.say(f"The report is {Path(out, 'report.html')}")


def print_results(results: Results, details: bool) -> None:
    """Print a tournament's answer and its table of standings.

    Args:
        results: The tournament's results.
        details: Whether to print the further tables and each bot's first faults too.
    """
    print(results.answer.text, end="\n\n")
    console.print_table(tables.standings_rows(results), left=_RANK_AND_NAME)
    print("", *sentences.notes(results), sep="\n")
    if details:
        _print_further_tables(results)
        print("", *sentences.footnotes(results), sep="\n")
        _print_first_faults(results)


def _print_further_tables(results: Results) -> None:
    """Print the figures without luck, as played, by seat, and head to head."""
    if results.critic:
        print("\nAdjusted for luck:")
        console.print_table(tables.adjusted_rows(results), left=_RANK_AND_NAME)
    print("\nAs played:")
    console.print_table(tables.played_rows(results), left=_RANK_AND_NAME)
    print("\nThe margin and win % in each seat, as played. Much of this is luck:")
    console.print_table(tables.seat_rows(results), left=_RANK_AND_NAME)
    if 2 < len(results.agents) <= _MOST_COLUMNS:
        print("\nHow often the row finished above the column:")
        console.print_table(tables.head_to_head_rows(results), left=("agent",))


def _print_first_faults(results: Results) -> None:
    """Print the first few faults of each agent that had any."""
    with_seeds = results.format != "league"  # a league's seeds would give away its other deals
    for agent in results.agents:
        if agent.faults:
            print(f"\n{agent.name} had {counted(agent.faults, 'fault')}. First:")
        for fault in agent.first_faults:
            print(f"  {sentences.fault_text(fault, with_seeds)}")


def _print_comparison(comparison: Comparison, details: bool) -> None:
    """Print a comparison's answer, and its figures unless an agent was withdrawn."""
    print(comparison.answer.text, end="\n\n")
    if comparison.withdrawn:
        print(sentences.heading(comparison))
        return
    row = {
        "agent": comparison.first,
        "gap": figure_text(comparison.gap),
        "win %": percent_text(comparison.win_rate),
    }
    console.print_table([row], left=("agent",))
    print()
    _print_comparison_faults(comparison)
    print(sentences.heading(comparison))
    if details:
        _print_comparison_details(comparison)


def _print_comparison_faults(comparison: Comparison) -> None:
    """Print how often each of the two agents faulted and what that cost, if either did."""
    names = (comparison.first, comparison.second)
    for name, faults, cause in zip(names, comparison.faults, comparison.first_faults, strict=True):
        if faults:
            print(f"{name} had {counted(faults, 'fault')}, such as {cause}")
    if any(comparison.faults):
        print(sentences.fault_cost_text(comparison.fault_cost))


def _print_comparison_details(comparison: Comparison) -> None:
    """Print the first agent's margin as played and its luck, and the test's error rates."""
    print(f"\nAs played, {comparison.first} has a margin of {figure_text(comparison.margin)}.")
    if comparison.luck is not None and comparison.adjusted_win_rate is not None:
        print(
            f"Luck gave it {figure_text(comparison.luck)} points a game, by critic "
            f"{comparison.critic}, and its adjusted win % is "
            f"{percent_text(comparison.adjusted_win_rate)}."
        )
    print(
        f"The test splits equal agents at most {comparison.alpha * 100:g}% of the time, and misses "
        f"{comparison.smallest:g} points a game at most {comparison.beta * 100:g}%.\n"
        "Stopping early flatters the figures: for those, run a tournament."
    )
