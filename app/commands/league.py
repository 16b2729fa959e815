"""The `league` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands import match
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.classroom.grade_files import GRADES, PAST_GRADES
from fivecrowns_env.eval.classroom.gradebooks import FEEDBACK, GRADEBOOK
from fivecrowns_env.eval.classroom.grades import Grade
from fivecrowns_env.eval.classroom.settings import LeagueSettings
from fivecrowns_env.eval.league.results import LeagueResults
from fivecrowns_env.eval.league.run import league_settings, play_league
from fivecrowns_env.eval.report.formatting import counted, figure_text

_PURPOSE_OF_FILE = {
    GRADES: "The grades. Keep them to yourself.",
    PAST_GRADES: "A copy of each run's grades.",
    GRADEBOOK: "The marks, to import into your gradebook.",
    FEEDBACK: "The handouts, to upload as feedback.",
    "handouts": "A page for each author, and for nobody else.",
    "report.html": "Your own report of the leaderboard's games, with their faults and logs.",
    "public": "The standings and replays. Publish only this folder.",
}


@with_flags(LeagueSettings)
def league(
    flags: dict[str, Any],
    bots: Annotated[
        Path,
        typer.Argument(
            help="A folder of entries, or a class's zip from Canvas, Moodle or Gradescope."
        ),
    ],
    details: console.DetailsOption = False,
    as_json: console.JsonOption = False,
) -> None:
    """Keep a leaderboard and grades for a folder of bots. Only new and changed bots play again."""
    if not flags.get("out"):
        raise FiveCrownsError("a league needs a folder of its own, as in --out league")
    settings = league_settings(**flags)
    with run_display(settings, shown(as_json, details, _print_results)) as watcher:
        play_league(bots, settings, watcher)
    _explain_files(Path(settings.out or ""))


def _explain_files(out: Path) -> None:
    """Say what each of the files that a league has written is for."""
    console.say(f"\nIn {out}:")
    for name, purpose in _PURPOSE_OF_FILE.items():
        path = out / name
        if path.exists():
            shown_name = f"{name}/" if path.is_dir() else name
            console.say(f"  {shown_name:15}{purpose}")


def _print_results(results: LeagueResults, details: bool) -> None:
    """Print the league's table and grades, how much this run played, and what took no part."""
    if results.table:
        match.print_results(results.table, details)
        print()
    if results.table is None or any(grade.games for grade in results.grades):
        _print_grades(results.grades)
        print()
    played = counted(results.games_played, "game")
    if results.baseline_games_played:
        played += f", and {results.baseline_games_played:,} against the baselines"
    print(f"This run played {played}.")
    if results.rejected:
        print("\nThese entries cannot play:")
        for entry in results.rejected:
            print(f"  {entry.name}: {entry.cause}")
    if results.ignored:
        print("\nThese files are not entries:", ", ".join(results.ignored))


def _print_grades(grades: Sequence[Grade]) -> None:
    """Print a row for each entry's grade, without the columns that are empty for all."""
    rows = [_grade_cells(grade) for grade in grades]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    print("The grades, from the games against the baselines alone:\n")
    console.print_table(
        [{column: row[column] for column in columns} for row in rows],
        left=("entry", "status", "uses", "same as"),
    )


def _grade_cells(grade: Grade) -> dict[str, str]:
    """Give the text of each column of a grade's row."""
    cells = {
        "entry": grade.entry,
        "status": grade.status,
        "mark": "" if grade.mark is None else f"{grade.mark:g}",
    }
    for baseline, margin in grade.margins.items():
        cells[f"vs {baseline}"] = "" if margin.value is None else figure_text(margin)
    cells["faults"] = str(grade.faults) if grade.faults else ""
    cells["late"] = "late" if grade.late else ""
    cells["uses"] = ", ".join(grade.uses)
    cells["same as"] = _same_as_text(grade.same_as)
    return cells


def _same_as_text(names: Sequence[str]) -> str:
    """Name the entry that makes the same moves, or count them if there are several."""
    if len(names) > 1:
        return f"{len(names)} others"
    return "".join(names)
