"""`tune`."""

from typing import Annotated, Any

import typer

from fivecrowns_env._util.names import printable
from fivecrowns_env.app import console
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.report.formatting import counted, figure, number
from fivecrowns_env.eval.tuning.ranges import as_options
from fivecrowns_env.eval.tuning.run import run_tuning, tuning_settings
from fivecrowns_env.eval.tuning.settings import TuningSettings


@with_flags(TuningSettings)
def tune(
    flags: dict[str, Any],
    spec: Annotated[str, typer.Argument(help="A built-in agent or a class, as a spec.")],
    details: console.DetailsOption = False,
    as_json: console.JsonOption = False,
) -> None:
    """Search an agent's numeric options, and confirm the best values on fresh deals."""
    settings = tuning_settings(spec, **flags)
    with run_display(settings, shown(as_json, details, _print_result)) as watcher:
        watcher.summed_up(run_tuning(settings, watcher))


def _print_result(result: dict[str, Any], details: bool) -> None:
    print(printable(result["answer"]), end="\n\n")
    trials, margin = result["trials"], f"margin over {printable(result['against'])}"
    row = {"best": as_options(result["best"]), "gain": figure(result, "gain", ".2f")}
    console.print_table([row | {margin: figure(result, "margin", ".2f")}], left=("best",))
    print()
    if failed := [each for each in trials + result["finalists"] if each["failure"]]:
        first = f"{as_options(failed[0]['values'])} ({failed[0]['failure']})"
        print(
            printable(f"{counted(len(failed), 'trial')} failed and could not win. First: {first}")
        )
    print(
        f"{counted(len(trials), 'trial')}, and then {counted(result['deals'], 'deal')} that tuning "
        f"never saw, seed {result['seed']}. Intervals are 95%."
    )
    if details:
        print("\nThe best of these margins are flattered by the choice:")
        rows = [
            {"trial": as_options(t["values"]), "margin": number(t["margin"], "z.2f")}
            for t in trials
        ]
        console.print_table(rows, left=("trial",))
