"""`play` and `replay`. Their imports wait until they run, so that `score` starts fast."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fivecrowns_env._util.files import write_text
from fivecrowns_env.actions import action_name
from fivecrowns_env.app import console
from fivecrowns_env.configs import find_rules
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.game import Game, load_game, record_of, steps
from fivecrowns_env.render import text

SaveOption = Annotated[Path | None, typer.Option(help="Write the game here, as a record.")]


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
    save: SaveOption = None,
) -> None:
    """Play against the bots, in a browser or in the terminal."""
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
    check_entrants(
        tournament_settings(agents=specs, rules=chosen, players=len(specs) + 1, seed=seed),
        Watcher(),
    )
    if not terminal:
        from fivecrowns_env.app.web.server import serve

        serve(Lobby(chosen, specs, seed), port, open_browser=browser)
        return
    from fivecrowns_env.app.terminal import play_in_terminal

    with contextlib.closing(Session(chosen, specs, seed)) as session:
        play_in_terminal(session)
        if save:
            record_of(session.game, session.names).save(save)


def _read_game(path: Path, number: int | None) -> tuple[Game, list[str]]:
    from fivecrowns_env.eval.tournament import open_results

    if not path.is_dir():
        if number is not None:
            raise FiveCrownsError("--game goes with a tournament's folder")
        return load_game(path)
    with open_results(path) as store:
        return store.replay(number or 0)


def _print_game(game: Game, names: Sequence[str]) -> None:

    for view, action, after in steps(game):
        if not view.history:
            print(f"\n{text.round_title(view.round, view.wild, len(game.rules.rounds))}")
        if view.phase == "discard":
            hand = text.layout_text(text.hand_layout(view), view.wild)
            turn = f"{view.history[-1].kind} {view.drawn}, {action_name(action)}"
            print(f"  {names[view.seat]}: {turn}, from {hand}")
        if len(after.round_results) > len(view.round_results):
            print(text.result_text(after.round_results[-1], names))
    print(
        "",
        text.winners_text(game.totals, game.winners, names)
        if game.over
        else text.view_text(game.view(), names),
        sep="\n",
    )


def replay(
    file: Annotated[Path, typer.Argument(help="A game record, or a tournament's --out folder.")],
    game: Annotated[
        int | None,
        typer.Option(min=0, max=10**15, help="Which of a folder's games.", show_default="0"),
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page to step through.")] = None,
    analyse: Annotated[
        bool, typer.Option("--analyse", "--analyze", help="Find the moves that cost most.")
    ] = False,
    save: SaveOption = None,
) -> None:
    """Check a record against the engine, and print the game or make a page of it."""
    from fivecrowns_env.agents.search.analysis import find_mistakes
    from fivecrowns_env.eval.replay.page import replay_page
    from fivecrowns_env.eval.report.formatting import printable

    if html and html.resolve() == file.resolve():
        raise FileError(f"--html would overwrite the record {file}")
    (played, stored_names), mistakes = _read_game(file, game), None
    names = [printable(name) for name in stored_names]
    if analyse:
        with console.progress_bar() as bar:
            mistakes = find_mistakes(played, lambda share: bar.show(share, "analysing"))
    if save:
        record_of(played, stored_names).save(save)
    if html:
        write_text(html, replay_page(played, names, mistakes))
        print(f"The replay is {html}")
    else:
        _print_game(played, names)
    if mistakes is not None:
        print(
            "\nThe moves that lost most expected points:"
            if mistakes
            else "\nNo move was clearly wrong."
        )
    for each in mistakes or []:
        print(
            f"  {each.loss:5.1f} +-{each.uncertainty:.1f}  round {each.round + 1}, "
            f"action {each.move + 1}, {names[each.seat]}: {action_name(each.played)}. "
            f"Better: {action_name(each.better)}."
        )
