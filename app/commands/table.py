"""`play`. Its imports wait until it runs, so that `score` starts fast."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands.match import MoveSecondsOption
from fivecrowns_env.configs import find_rules
from fivecrowns_env.errors import FileError, FiveCrownsError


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
    terminal: Annotated[bool, typer.Option("--terminal", help="Play here, as text.")] = False,
    save: console.SaveOption = None,
    games: Annotated[
        Path | None,
        typer.Option(help="Keep your games in this folder.", show_default="your data folder"),
    ] = None,
    keep: Annotated[bool, typer.Option(help="Keep your games, to resume and review.")] = True,
    move_seconds: MoveSecondsOption = None,
) -> None:
    """Play against the bots, in a browser or in the terminal."""
    from fivecrowns_env.agents.external.faults import Limits
    from fivecrowns_env.app.kept_games import KeptGames, default_folder
    from fivecrowns_env.app.session import DEFAULT_OPPONENT, Session
    from fivecrowns_env.app.web.lobby import MOST_OPPONENTS, Lobby
    from fivecrowns_env.eval.runner.dispatch import check_entrants
    from fivecrowns_env.eval.runner.watcher import Watcher
    from fivecrowns_env.eval.settings import tournament_settings

    specs, chosen = against or [DEFAULT_OPPONENT], find_rules(rules or "five-crowns")
    if len(specs) > MOST_OPPONENTS:
        raise FiveCrownsError(f"the table seats at most {MOST_OPPONENTS} opponents")
    if save and not terminal:
        raise FiveCrownsError("--save goes with --terminal; the browser has a button for it")
    if save and (save.is_dir() or not save.parent.is_dir()):
        raise FileError(f"cannot write {save}: name a file in a folder that exists")
    if games and not keep:
        raise FiveCrownsError("give --games or --no-keep, not both")
    if games and games.exists() and not games.is_dir():
        raise FileError(f"cannot keep games in {games}: it is not a folder")
    settings = tournament_settings(
        agents=specs, rules=chosen, players=len(specs) + 1, seed=seed, move_seconds=move_seconds
    )
    check_entrants(settings, Watcher())
    kept = KeptGames((games or default_folder()).expanduser() if keep else None)
    limits = Limits(settings.move_seconds)
    if not terminal:
        from fivecrowns_env.app.web.server import serve

        serve(Lobby(chosen, specs, seed, kept, limits), port, open_browser=browser)
        return
    from fivecrowns_env.app.terminal import play_in_terminal

    with contextlib.closing(Session(chosen, specs, seed, limits)) as session:
        try:
            play_in_terminal(session, kept)
        finally:  # Ctrl-C during the review must not cost the record
            if save:
                session.named_game.record().save(save)
