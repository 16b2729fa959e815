"""`play`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from fivecrowns_env._util.checks import checked_seed
from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.app import console
from fivecrowns_env.app.kept_games import KeptGames, data_folder
from fivecrowns_env.app.session import DEFAULT_OPPONENT, Session
from fivecrowns_env.app.web.lobby import MOST_OPPONENTS, Lobby
from fivecrowns_env.configs import find_rules
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entry, entrants_of
from fivecrowns_env.eval.runs.matches.admission import admit
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.manifest import refuse_run_data
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.rules import checked_players


def play(
    against: Annotated[
        list[str] | None,
        typer.Option(help="An opponent's spec. Repeat it for each.", show_default="expert"),
    ] = None,
    rules: console.RulesOption = None,
    seed: Annotated[
        int | None, typer.Option(help="The game's seed.", show_default="random")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    browser: Annotated[bool, typer.Option(help="Open the table in a browser.")] = True,
    lan: Annotated[
        bool, typer.Option("--lan", help="Also serve your local network, and print a QR code.")
    ] = False,
    terminal: Annotated[bool, typer.Option("--terminal", help="Play here, as text.")] = False,
    save: console.SaveOption = None,
    games: Annotated[
        Path | None,
        typer.Option(help="Keep your games in this folder.", show_default="your data folder"),
    ] = None,
    keep: Annotated[bool, typer.Option(help="Keep your games, to resume and review.")] = True,
    move_seconds: Annotated[
        float, typer.Option(help="An outside bot's limit for a move.")
    ] = Limits.move_seconds,
) -> None:
    """Play against the bots, or follow a game with real cards."""
    specs, chosen = against or [DEFAULT_OPPONENT], find_rules(rules or "five-crowns")
    if len(specs) > MOST_OPPONENTS:
        raise FiveCrownsError(f"the table seats at most {MOST_OPPONENTS} opponents")
    if save and not terminal:
        raise FiveCrownsError("--save goes with --terminal; the browser has a button for it")
    if lan and terminal:
        raise FiveCrownsError("give --lan or --terminal, not both")
    if save and (save.is_dir() or not save.parent.is_dir()):
        raise FileError(f"cannot write {save}: name a file in a folder that exists")
    refuse_run_data(save)
    if games and not keep:
        raise FiveCrownsError("give --games or --no-keep, not both")
    if games and games.exists() and not games.is_dir():
        raise FileError(f"cannot keep games in {games}: it is not a folder")
    machines = checked_settings(Machines, {"move_seconds": move_seconds})
    players = checked_players(chosen, len(specs) + 1)
    checked_seed(seed or 0)
    entrants = entrants_of([Entry(spec=spec) for spec in specs], machines)
    admit(entrants, chosen, None, Watcher(), players)
    kept = KeptGames((games or data_folder() / "games").expanduser() if keep else None)
    limits = Limits(move_seconds)
    if not terminal:
        from fivecrowns_env.app.web.server import serve

        serve(Lobby(chosen, specs, seed, kept, limits), port, open_browser=browser, lan=lan)
        return
    from fivecrowns_env.app.terminal import play_in_terminal

    with contextlib.closing(Session(chosen, specs, seed, limits)) as session:
        try:
            play_in_terminal(session, kept)
        finally:  # Ctrl-C during the review must not cost the record
            if save:
                session.game.save(save)
