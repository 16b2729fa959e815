"""`benchmark`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.benchmark.protocol import SETTINGS
from fivecrowns_env.eval.benchmark.results import AgentScores, BenchmarkResults, Scores
from fivecrowns_env.eval.benchmark.run import benchmark_settings, play_benchmark
from fivecrowns_env.eval.benchmark.settings import BenchmarkSettings
from fivecrowns_env.eval.report.formatting import counted, figure_text, number, percent_text
from fivecrowns_env.eval.report.sentences import fault_text


@with_flags(BenchmarkSettings)
def benchmark(
    flags: dict[str, Any],
    spec: Annotated[
        list[str],
        typer.Argument(help="An agent's spec. Several are the training seeds of one method."),
    ],
    details: console.DetailsOption = False,
    as_json: console.JsonOption = False,
) -> None:
    """Score an agent by a frozen protocol, for a number that others can check."""
    settings = benchmark_settings(spec, **flags)
    with run_display(settings, shown(as_json, details, _print_results)) as watcher:
        play_benchmark(settings, watcher)
    if settings.out:
        console.say(f"The results are in {Path(settings.out, 'results.json')}")


def _print_results(results: BenchmarkResults, details: bool) -> None:
    """Print the answer, each rule set's score, and all that must be said when quoting them."""
    print(results.answer.text, end="\n\n")
    by_game = [{"game": game} | _cells(scores) for game, scores in results.by_game.items()]
    console.print_table(by_game, left=("game",))
    print()
    for agent in results.agents:
        if agent.scores.faults:
            _print_faults(agent, details)
    footnote = f"{results.games:,} games, seed {results.seed}. Intervals are 95%."
    if len(results.agents) > 1:
        footnote += " They also cover the spread between the training seeds."
    print(footnote)
    if results.departures:
        changes = "; ".join(_departure_text(results, key) for key in results.departures)
        print(f"This is not the protocol's own run, so say so if you quote it: {changes}.")
    if details:
        _print_rows_and_agents(results)


def _cells(scores: Scores) -> dict[str, str]:
    """Write scores as the cells of a table's row, by their columns' headings."""
    return {
        "score": figure_text(scores.score, ".2f"),
        "with luck": number(scores.margin.value),
        "win %": percent_text(scores.win_rate),
        "faults": str(scores.faults),
    }


def _print_faults(agent: AgentScores, details: bool) -> None:
    """Print how many faults an agent had, with the first, or with `details` the first few."""
    faults = counted(agent.scores.faults, "fault")
    print(f"{agent.name} had {faults}, which each lost the game. First:")
    examples = agent.first_faults if details else agent.first_faults[:1]
    for example in examples:
        row = example.row
        table = f"{row.rules}, {row.players} seats, against {row.opponent}"
        print(f"  {table}: {fault_text(example.fault, with_seeds=True)}")


def _departure_text(results: BenchmarkResults, setting: str) -> str:
    """Say how one setting differed from the protocol's, as in "--deals is 1, not 300"."""
    flag = "--" + setting.replace("_", "-")
    return f"{flag} is {getattr(results, setting)}, not {SETTINGS[setting]}"


def _print_rows_and_agents(results: BenchmarkResults) -> None:
    """Print a table of each row's scores, and a table of each agent's."""
    rows = []
    for scored in results.rows:
        row = scored.row
        table = {"game": row.rules, "seats": str(row.players), "against": row.opponent}
        rows.append(table | _cells(scored.scores))
    print()
    console.print_table(rows, left=("game", "against"))
    print()
    agents = [{"agent": agent.name} | _cells(agent.scores) for agent in results.agents]
    console.print_table(agents, left=("agent",))
