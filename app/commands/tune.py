"""`tune`."""

from typing import Annotated, Any

import typer

from fivecrowns_env._util.names import printable
from fivecrowns_env.app import console
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.report.formatting import counted, figure_text, number
from fivecrowns_env.eval.tuning.options import as_options
from fivecrowns_env.eval.tuning.results import Trial, TuningResult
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


def _print_result(result: TuningResult, details: bool) -> None:
    """Print the answer, the best values with their figures, and what those figures rest on."""
    findings = result.findings
    print(printable(result.answer.text), end="\n\n")
    row = {
        "best": as_options(findings.best),
        "gain": figure_text(findings.gain, ".2f"),
        f"margin over {printable(findings.against)}": figure_text(findings.margin, ".2f"),
    }
    console.print_table([row], left=("best",))
    print()
    _print_failures([*findings.trials, *findings.finalists])
    print(
        f"{counted(len(findings.trials), 'trial')}, and then {counted(findings.deals, 'deal')} "
        f"that tuning never saw, seed {findings.seed}. Intervals are 95%."
    )
    if details:
        print("\nThe best of these margins are flattered by the choice:")
        rows = [
            {"trial": as_options(trial.values), "margin": number(trial.margin, "z.2f")}
            for trial in findings.trials
        ]
        console.print_table(rows, left=("trial",))


def _print_failures(trials: list[Trial]) -> None:
    """Print how many of the trials failed, and why the first did. Print nothing if none did."""
    failed = [trial for trial in trials if trial.failure]
    if failed:
        first = f"{as_options(failed[0].values)} ({failed[0].failure})"
        count = counted(len(failed), "trial")
        print(printable(f"{count} failed and could not win. First: {first}"))
