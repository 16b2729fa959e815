"""`league`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands import match
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.league.run import LeagueSettings, league_settings, play_league
from fivecrowns_env.eval.report.formatting import counted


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
    """Keep a leaderboard for a folder of bots. Only new and changed bots play again."""
    settings = league_settings(**flags)
    with run_display(settings, shown(as_json, details, _print)) as watcher:
        play_league(bots, settings, watcher)
    match.name_report(settings.out)
    grades, handouts, public = (
        Path(settings.out or "", n) for n in ("grades.csv", "handouts", "public")
    )
    console.say(f"The grades are in {grades}, and a page for each author in {handouts}")
    console.say(f"To publish the league, copy {public}")


def _print(results: dict[str, Any], details: bool) -> None:
    match.print_results(results, details)
    graded = results["baseline_games_played"]
    more = f", and {graded:,} against the baselines" * bool(graded)
    print(f"This run played {counted(results['games_played'], 'game')}{more}.")
    if results["rejected"]:
        print("\nThese entries cannot play:")
    for entry in results["rejected"]:
        print(f"  {entry['name']}: {entry['cause']}")
    if results["ignored"]:
        print("\nThese files are not entries:", ", ".join(results["ignored"]))
