"""`replay`. Its imports wait until it runs, so that `score` starts fast."""

from pathlib import Path
from typing import Annotated

import typer

from fivecrowns_env._util.files import write_text
from fivecrowns_env._util.names import printable
from fivecrowns_env.actions import action_name
from fivecrowns_env.app import console
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.game import NamedGame, load_game, steps
from fivecrowns_env.render import text
from fivecrowns_env.results import event_of


def _read_game(path: Path, number: int | None) -> NamedGame:
    if not path.is_dir():
        if number is not None:
            raise FiveCrownsError("--game goes with a tournament's folder")
        return load_game(path)
    from fivecrowns_env.eval.tournament import open_results

    with open_results(path) as store:
        return store.named_game(number or 0)


def _print_game(named: NamedGame) -> None:
    game, names = named.game, [printable(name) for name in named.names]

    def print_faults(move: int) -> None:
        for seat, fault in named.faults.items():
            if fault.move == move:
                cause = printable(f"{fault.kind}: {fault.cause}")
                is_late = named.failed_after_last_move(seat)
                when = "after the last move" if is_late else f"at move {move + 1}"
                print(f"  {names[seat]} failed {when}, and so forfeited ({cause}).")

    for move, (view, action, after) in enumerate(steps(game)):
        if not view.history:
            print(f"\n{text.round_title(view.round, view.wild, len(game.rules.rounds))}")
        print_faults(move)
        movers = text.movers(names, named.replaced_by(move + 1))
        ended = after.round_results[len(view.round_results) :]
        if view.phase == "discard":
            hand = text.layout_text(text.hand_layout(view), view.wild)
            turn = f"{view.history[-1].kind} {view.drawn}, {action_name(action)}"
            print(f"  {movers[view.seat]}: {turn}, from {hand}")
            went_out = ended[0].went_out if ended else after.view().went_out
            if text.is_false_declaration(event_of(view.seat, action, 0), went_out):
                print(f"  {text.false_declaration_text(game.rules)}")
        for result in ended:
            print(text.result_text(result, movers))
    print_faults(len(game.actions))
    if game.over:
        print("", text.winners_text(game.totals, named.winners, names, named.faults), sep="\n")
    else:
        print("", text.view_text(game.view(), names), sep="\n")


def replay(
    file: Annotated[Path, typer.Argument(help="A game record, or a tournament's --out folder.")],
    game: Annotated[
        int | None,
        typer.Option(min=0, max=10**15, help="Which of a folder's games.", show_default="0"),
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page to step through.")] = None,
    analyse: Annotated[
        bool, typer.Option("--analyse", "--analyze", help="Review the game, with a search.")
    ] = False,
    save: console.SaveOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only that review, as JSON.")
    ] = False,
) -> None:
    """Check a record against the engine, and print the game, review it or make a page of it."""
    from fivecrowns_env.agents.coach.review import review_of
    from fivecrowns_env.app.coaching import review_lines
    from fivecrowns_env.eval.replay.page import replay_page

    if html and html.resolve() == file.resolve():
        raise FileError(f"--html would overwrite the record {file}")
    named, review = _read_game(file, game), None
    if save:
        named.record().save(save)
    if analyse or as_json:
        with console.progress_bar() as bar:
            review = review_of(named, True, lambda share: bar.show(share, "analysing"))
    if html:
        write_text(html, replay_page(named, review or review_of(named, search=False)))
    if as_json:
        console.print_json(review)
        return
    if html:
        print(f"The replay is {html}")
    else:
        _print_game(named)
    if review:
        print("", *review_lines(review["seats"]), sep="\n")
