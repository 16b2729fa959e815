"""`replay`."""

from pathlib import Path
from typing import Annotated

import typer

from fivecrowns_env._util.files import write_text
from fivecrowns_env._util.names import printable
from fivecrowns_env.actions import action_name
from fivecrowns_env.app import console
from fivecrowns_env.app.coaching import review_lines
from fivecrowns_env.coach.review import review
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.replay.page import replay_page, shown_cause, viewer_of
from fivecrowns_env.eval.runs.storage.manifest import refuse_run_data
from fivecrowns_env.game import Game, steps
from fivecrowns_env.render import text
from fivecrowns_env.results import event_of


def _read_game(path: Path, number: int | None, run: int | None) -> Game:
    if not path.is_dir():
        if (number, run) != (None, None):
            raise FiveCrownsError("--game and --run go with a tournament's folder")
        return Game.load(path)
    from fivecrowns_env.eval.runs.storage.opening import open_results

    with open_results(path, run) as store:
        return store.game(number or 0)


def _print_game(game: Game, viewer: int | None) -> None:
    names = [printable(name) for name in game.names]

    def print_faults(move: int) -> None:
        for seat, fault in game.faults.items():
            if fault.move == move:
                cause = printable(f"{fault.kind}: {shown_cause(game, seat, viewer)}")
                is_late = game._failed_after_last_move(seat)
                when = "after the last move" if is_late else f"at move {move + 1}"
                print(f"  {names[seat]} failed {when}, and so forfeited ({cause}).")

    for move, (view, action, after) in enumerate(steps(game)):
        if not view.history:
            print(f"\n{text.round_title(view.round, view.wild, len(game.rules.rounds))}")
        print_faults(move)
        movers = text.movers(names, game._replaced_by(move + 1))
        ended = after.round_results[len(view.round_results) :]
        if view.phase == "discard":
            hand = text.layout_text(text.hand_layout(view), view.wild)
            turn = f"{view.history[-1].kind} {view.drawn}, {action_name(action)}, from {hand}"
            if viewer not in (None, view.seat) and view.round == game.round:
                turn = f"{text.event_text(view.history[-1])}, {action_name(action)}"
            print(f"  {movers[view.seat]}: {turn}")
            went_out = ended[0].went_out if ended else after.view().went_out
            if text.is_false_declaration(event_of(view.seat, action, 0), went_out):
                print(f"  {text.false_declaration_text(game.rules)}")
        for result in ended:
            print(text.result_text(result, movers))
    print_faults(len(game.actions))
    if game.over:
        print("", text.winners_text(game.totals, game.winners, names, game.faults), sep="\n")
    else:
        print("", text.view_text(game.view(viewer), names), sep="\n")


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
    game, reviewed = _read_game(file, number, run), None
    viewer = None if reveal else viewer_of(game)
    if save:
        game.save(save)
    if analyse or as_json:
        with console.progress_bar() as bar:
            reviewed = review(game, True, lambda share: bar.advance(share, "analysing"), viewer)
    if html:
        shown = reviewed or review(game, search=False, viewer=viewer)
        write_text(html, replay_page(game, shown, viewer=viewer))
    if as_json:
        console.print_json(reviewed)
        return
    if html:
        print(f"The replay is {html}")
    else:
        _print_game(game, viewer)
    if reviewed:
        print("", *review_lines(reviewed["seats"]), sep="\n")
