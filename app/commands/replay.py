"""The command `replay`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env._util.files import write_text
from fivecrowns_env.app import console
from fivecrowns_env.app.coaching import review_lines
from fivecrowns_env.coach.review import review
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.replay.page import replay_page, viewer_of
from fivecrowns_env.eval.replay.transcript import transcript
from fivecrowns_env.eval.runs.storage.manifest import refuse_run_data
from fivecrowns_env.game import Game


def replay(
    file: Annotated[Path, typer.Argument(help="A game record, or a tournament's --out folder.")],
    number: Annotated[
        int | None,
        typer.Option(
            "--game", min=0, max=10**15, help="Which of a folder's games.", show_default="0"
        ),
    ] = None,
    run: console.RunOption = None,
    html: Annotated[Path | None, typer.Option(help="Write a page to step through.")] = None,
    analyse: Annotated[
        bool, typer.Option("--analyse", "--analyze", help="Review the game, with a search.")
    ] = False,
    reveal: Annotated[
        bool,
        typer.Option("--reveal", help="Show every hand of a round that is still being played."),
    ] = False,
    save: console.SaveOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only that review, as JSON.")
    ] = False,
) -> None:
    """Check a record against the engine, and print the game, review it or make a page of it."""
    if html and html.resolve() == file.resolve():
        raise FileError(f"--html would overwrite the record {file}")
    refuse_run_data(html)
    refuse_run_data(save)
    game = _read_game(file, number, run)
    viewer = None if reveal else viewer_of(game)
    if save:
        game.save(save)
    searched_review = None
    if analyse or as_json:
        searched_review = _review_with_search(game, viewer)
    if html:
        page_review = searched_review or review(game, search=False, viewer=viewer)
        write_text(html, replay_page(game, page_review, viewer=viewer))
    if as_json:
        console.print_json(searched_review)
        return
    if html:
        print(f"The replay is {html}")
    else:
        for line in transcript(game, viewer):
            print(line)
    if searched_review:
        print("", *review_lines(searched_review["seats"]), sep="\n")


def _read_game(path: Path, number: int | None, run: int | None) -> Game:
    """Load a game's record, or the game with this number from a run's folder.

    Raises:
        FiveCrownsError: If `path` is a record, and a game's or a run's number is given too.
    """
    if not path.is_dir():
        if number is not None or run is not None:
            raise FiveCrownsError("--game and --run go with a tournament's folder")
        return Game.load(path)
    # The store is slow to import, and a record does not need it.
    from fivecrowns_env.eval.runs.storage.opening import open_results

    with open_results(path, run) as store:
        return store.game(number or 0)


def _review_with_search(game: Game, viewer: int | None) -> dict[str, Any]:
    """Review a game with a search, which is slow enough to need a progress bar."""
    with console.progress_bar() as bar:
        return review(
            game, search=True, progress=lambda share: bar.advance(share, "analysing"), viewer=viewer
        )
