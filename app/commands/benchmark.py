"""`benchmark`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.benchmark.protocol import SETTINGS
from fivecrowns_env.eval.benchmark.run import BenchmarkSettings, benchmark_settings, play_benchmark
from fivecrowns_env.eval.report.formatting import counted, fault_text, figure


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


def _cells(figures: dict[str, Any]) -> dict[str, str]:
    return {
        "score": figure(figures, "score", ".2f"),
        "as played": f"{figures['margin']:z.1f}",
        "win %": figure(figures, "win_rate", scale=100),
        "faults": str(figures["faults"]),
    }


def _print_results(results: dict[str, Any], details: bool) -> None:
    print(results["answer"], end="\n\n")
    by_game = [{"game": game} | _cells(figures) for game, figures in results["by_game"].items()]
    console.print_table(by_game, left=("game",))
    print()
    agents = results["agents"]
    for agent in (each for each in agents if each["faults"]):
        print(
            f"{agent['name']} had {counted(agent['faults'], 'fault')}, which each lost the "
            "game. First:"
        )
        for fault in agent["first_faults"][: None if details else 1]:
            row = f"{fault['rules']}, {fault['players']} seats, against {fault['opponent']}"
            print(f"  {row}: {fault_text(fault)}")
    spread = " They also cover the spread between the training seeds." * (len(agents) > 1)
    print(f"{results['games']:,} games, seed {results['seed']}. Intervals are 95%.{spread}")
    if departures := results["departures"]:
        changes = "; ".join(
            f"--{key.replace('_', '-')} is {results[key]}, not {SETTINGS[key]}"
            for key in departures
        )
        print(f"This is not the protocol's own run, so say so if you quote it: {changes}.")
    if details:
        rows = [
            {"game": row["rules"], "seats": str(row["players"]), "against": row["opponent"]}
            | _cells(row)
            for row in results["rows"]
        ]
        for table in rows, [{"agent": agent["name"]} | _cells(agent) for agent in agents]:
            print()
            console.print_table(table, left=("game", "against", "agent"))
