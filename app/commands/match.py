"""`tournament` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.comparison import ComparisonSettings, comparison_settings, play_comparison
from fivecrowns_env.eval.report import formatting
from fivecrowns_env.eval.report.formatting import counted, figure
from fivecrowns_env.eval.tournament import TournamentSettings, play_tournament, tournament_settings

_MOST_COLUMNS = 12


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


def name_report(out: str | None) -> None:
    if out:
        console.say(f"The report is {Path(out, 'report.html')}")


def print_results(results: dict[str, Any], details: bool) -> None:
    print(results["answer"], end="\n\n")
    console.print_table(formatting.standings_rows(results), left=("#", "agent"))
    print("", *formatting.notes(results), sep="\n")
    if not details:
        return
    if results["critic"]:
        print("\nAdjusted for luck:")
        console.print_table(formatting.adjusted_rows(results), left=("#", "agent"))
    print("\nAs played:")
    console.print_table(formatting.played_rows(results), left=("#", "agent"))
    print("\nThe margin and win % in each seat, as played. Much of this is luck:")
    console.print_table(formatting.seat_rows(results), left=("#", "agent"))
    names = [agent["name"] for agent in results["agents"]]
    if 2 < len(names) <= _MOST_COLUMNS:
        scores = {(p["agent"], p["opponent"]): f"{p['score']:.1%}" for p in results["head_to_head"]}
        print("\nHow often the row finished above the column:")
        rows = [
            {"agent": f"{rank} {name}"}
            | {str(n): scores.get((name, other), "") for n, other in enumerate(names, 1)}
            for rank, name in enumerate(names, 1)
        ]
        console.print_table(rows, left=("agent",))
    print("", *formatting.footnotes(results), sep="\n")
    for agent in results["agents"]:
        if agent["faults"]:
            print(f"\n{agent['name']} had {counted(agent['faults'], 'fault')}. First:")
            for fault in agent["first_faults"]:
                print(f"  {formatting.fault_text(fault)}")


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


def _print_comparison(result: dict[str, Any], details: bool) -> None:
    print(result["answer"], end="\n\n")
    if not result["withdrawn"]:
        margin = figure(result, "adjusted_margin" if result["critic"] else "counted_margin")
        row = {"agent": result["first"], "margin": margin}
        console.print_table(
            [row | {"win %": figure(result, "win_rate", scale=100)}], left=("agent",)
        )
        print()
        for name, count, cause in zip(
            (result["first"], result["second"]),
            result["faults"],
            result["first_faults"],
            strict=True,
        ):
            if count:
                print(f"{name} had {counted(count, 'fault')}, such as {cause}")
        if any(result["faults"]):
            print(formatting.fault_cost_text(result))
    print(formatting.heading(result))
    if not details or result["withdrawn"]:
        return
    print(f"\nAs played, {result['first']} has a margin of {figure(result, 'margin')}.")
    if result["critic"]:
        print(
            f"Luck gave it {figure(result, 'luck')} points a game, by critic {result['critic']}, "
            f"and its adjusted win % is {figure(result, 'adjusted_win_rate', scale=100)}."
        )
    print(
        f"The test splits equal agents at most {result['alpha'] * 100:g}% of the time, and misses "
        f"{result['smallest']:g} points a game at most {result['beta'] * 100:g}%.\n"
        "Stopping early flatters the figures: for those, run a tournament."
    )
