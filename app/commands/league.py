"""The `league` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands import match
from fivecrowns_env.app.commands.run_display import run_display, shown
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.eval.classroom.settings import LeagueSettings
from fivecrowns_env.eval.league.results import LeagueResults
from fivecrowns_env.eval.league.run import league_settings, play_league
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
    with run_display(settings, shown(as_json, details, _print_results)) as watcher:
        play_league(bots, settings, watcher)
    match.name_report(settings.out)
    out = Path(settings.out or "")
    console.say(
        f"The grades are in {out / 'grades.csv'}, and a page for each author in {out / 'handouts'}"
    )
    console.say(f"To publish the league, copy {out / 'public'}")


def _print_results(results: LeagueResults, details: bool) -> None:
    """Print the league's table, how much this run played, and which files took no part."""
    match.print_results(results.table, details)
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
