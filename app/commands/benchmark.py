"""`benchmark`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands import match


def benchmark(
    spec: Annotated[
        list[str],
        typer.Argument(help="An agent's spec. Several are the training seeds of one method."),
    ],
    deals: Annotated[
        int | None, typer.Option(help="Deals for each row.", show_default="the protocol's")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Decides every deal.", show_default="the protocol's")
    ] = None,
    workers: match.WorkersOption = None,
    scheduler: match.SchedulerOption = None,
    move_seconds: match.MoveSecondsOption = None,
    startup_seconds: match.StartupSecondsOption = None,
    out: Annotated[
        str | None, typer.Option(help="Keep games and reports here. The same command carries on.")
    ] = None,
    as_json: console.JsonOption = False,
) -> None:
    """Score an agent by a frozen protocol, for a number that others can check."""
    from fivecrowns_env.app.commands.run_display import run_display
    from fivecrowns_env.eval.benchmark import benchmark_settings, play_benchmark

    settings = benchmark_settings(
        spec,
        deals=deals,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        move_seconds=move_seconds,
        startup_seconds=startup_seconds,
        out=out,
    )
    with (
        console.resumable(settings.out),
        run_display(console.print_json if as_json else _print_results) as watcher,
    ):
        play_benchmark(settings, watcher)
    if settings.out:
        console.say(f"The results are in {Path(settings.out, 'results.json')}")


def _cells(figures: dict[str, Any]) -> dict[str, str]:
    from fivecrowns_env.eval.report.formatting import figure

    return {
        "score": figure(figures, "score", ".2f"),
        "as played": f"{figures['margin']:z.1f}",
        "win %": figure(figures, "win_rate", scale=100),
        "faults": str(figures["faults"]),
    }


def _print_results(results: dict[str, Any]) -> None:
    from fivecrowns_env._util.names import printable
    from fivecrowns_env.eval.protocol import SETTINGS
    from fivecrowns_env.eval.report.formatting import fault_text, figure

    rows = [
        {"game": row["rules"], "seats": str(row["players"]), "against": row["opponent"]}
        | _cells(row)
        for row in results["rows"]
    ]
    rows += [
        {"game": game, "seats": "both", "against": "both"} | _cells(figures)
        for game, figures in results["by_game"].items()
    ]
    console.print_table(rows, left=("game", "against"))
    agents = results["agents"]
    if len(agents) > 1:
        print()
        seeds = [{"agent": printable(agent["name"])} | _cells(agent) for agent in agents]
        console.print_table(seeds, left=("agent",))
    for agent in agents:
        if agent["faults"]:
            name = printable(agent["name"])
            print(f"\n{name} had {agent['faults']:,} faults, which each lost the game. First:")
            for fault in agent["first_faults"]:
                row = f"{fault['rules']}, {fault['players']} seats, against {fault['opponent']}"
                print(f"  {row}: {fault_text(fault)}")
    who = printable(agents[0]["name"]) if len(agents) == 1 else f"{len(agents)} training seeds"
    print(
        f"\nBenchmark {results['benchmark']} score of {who}: "
        f"{figure(results, 'score', '.2f')} points a game."
    )
    spread = " They also cover the spread between the seeds." if len(agents) > 1 else ""
    print(f"A score is a margin with the luck taken out. Intervals are 95%.{spread}")
    if departures := results["departures"]:
        changes = "; ".join(
            f"--{key.replace('_', '-')} is {results[key]}, not {SETTINGS[key]}"
            for key in departures
        )
        print(f"This is not the protocol's own run, so say so if you quote it: {changes}.")
