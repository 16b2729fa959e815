"""`solve`."""

from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.app import console
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.report.formatting import counted
from fivecrowns_env.eval.runs.storage.folder import folder_or_new
from fivecrowns_env.eval.solving.results import Solution, points_text
from fivecrowns_env.eval.solving.run import run_solve, solve_settings
from fivecrowns_env.eval.solving.settings import SolveSettings


@with_flags(SolveSettings)
def solve(flags: dict[str, Any], as_json: console.JsonOption = False) -> None:
    """Find an equilibrium of a small game, and leave it in OUT/model.safetensors."""
    with (
        folder_or_new(solve_settings(**flags), "solve") as settings,
        run_display(settings, shown(as_json, False, _print_result)) as watcher,
    ):
        watcher.summed_up(run_solve(settings, watcher))


def _print_result(result: Solution, details: bool) -> None:
    """Print the answer, its figures, and where the agent is."""
    print(result.answer, end="\n\n")
    row = {
        "value": points_text(result.value, result.target),
        "exploitability": points_text(result.exploitability, result.target),
        "decisions": f"{result.decisions:,}",
    }
    console.print_table([row])
    print(
        f"\nAfter {counted(result.iterations, 'iteration')}, the agent is {printable(result.model)}"
    )
