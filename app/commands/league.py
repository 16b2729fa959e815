"""`league`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands import match


def league(
    bots: Annotated[Path, typer.Argument(help="The folder of entries.")],
    out: Annotated[Path, typer.Option(help="The league's own folder, the same in every run.")],
    agents: Annotated[
        list[str] | None, typer.Option(help="A spec that plays beside them. Repeat it for more.")
    ] = None,
    rules: console.RulesOption = None,
    players: console.PlayersOption = None,
    deals: Annotated[
        int | None,
        typer.Option(
            help="How often each line-up plays every rotation.", show_default="as before, or 20"
        ),
    ] = None,
    lineups: Annotated[
        int | None,
        typer.Option(help="Line-ups for each entry.", show_default="all at two seats, else 24"),
    ] = None,
    luck: match.LuckOption = None,
    workers: match.WorkersOption = None,
    scheduler: match.SchedulerOption = None,
    move_seconds: match.MoveSecondsOption = None,
    startup_seconds: match.StartupSecondsOption = None,
    limit: match.LimitOption = None,
    live_bots: match.LiveBotsOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """Keep a leaderboard for a folder of bots. Only new and changed bots play again."""
    from fivecrowns_env.app.commands.run_display import run_display
    from fivecrowns_env.eval.league.run import play_league

    keys = {
        "rules": rules,
        "players": players,
        "deals": deals,
        "lineups": lineups,
        "luck": luck,
        "workers": workers,
        "scheduler": scheduler,
        "move_seconds": move_seconds,
        "startup_seconds": startup_seconds,
        "limits": match.parse_limits(limit),
        "live_bots": live_bots,
    }
    with console.resumable(out), run_display(console.print_json if as_json else _print) as watcher:
        play_league(bots, out, agents or [], keys, watcher)
    console.say(f"The report is {out / 'report.html'}")


def _print(results: dict[str, Any]) -> None:
    from fivecrowns_env._util.names import printable
    from fivecrowns_env.eval.report.formatting import counted

    match.print_results(results)
    if results["rejected"]:
        print("\nThese entries cannot play:")
    for entry in results["rejected"]:
        print(printable(f"  {entry['name']}: {entry['cause']}"))
    if results["ignored"]:
        print("\nThese files are not entries:", printable(", ".join(results["ignored"])))
    print(f"\nThis run played {counted(results['games_played'], 'game')}.")
