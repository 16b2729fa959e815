"""Play at a text prompt."""

from collections.abc import Callable

from fivecrowns_env.actions import action
from fivecrowns_env.app.coaching import advice_lines, advice_on, review_lines
from fivecrowns_env.app.kept_games import KeptGames, new_name
from fivecrowns_env.app.session import HUMAN, Session
from fivecrowns_env.coach.review import review
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.render.text import (
    event_text,
    false_declaration_text,
    is_false_declaration,
    movers,
    result_text,
    view_text,
    winners_text,
)

_SHORT = {"d": "draw", "t": "take", "h": "hint", "?": "hint", "q": "quit"}
_PROMPTS = {
    "draw": "(d)raw, (t)ake, (h)int or (q)uit: ",
    "discard": "A card to discard, such as QH, (h)int or (q)uit: ",
}


def _ask(session: Session) -> bool:
    """Prompt until the person makes a move. False means that they have left."""
    view = session.game.view(HUMAN)
    if view.rules.declare == "manual" and view.phase == "discard" and view.went_out is None:
        print("To go out, write 'declare' before the card.")
    while True:
        try:
            typed = input(_PROMPTS[view.phase]).strip().lower()
        except (EOFError, KeyboardInterrupt):
            return False
        typed = _SHORT.get(typed, typed)
        if typed == "quit":
            return False
        if typed == "hint":
            print(*advice_lines(advice_on(view, search=True), session.game.names), sep="\n")
            continue
        is_card = (
            view.phase == "discard" and len(typed.split()) == 1 and typed not in _SHORT.values()
        )
        try:
            session.move(action(f"discard {typed}" if is_card else typed))
        except FiveCrownsError as error:
            print(error)
        else:
            return True


def _print_turn(session: Session, names: list[str]) -> None:
    """The turn that has just ended. The person knows their own, unless it was a false claim."""
    game = session.game
    view, ended = game.view(HUMAN), session.ended_round
    turn = (ended or view.history)[-2:]
    if turn[0].seat != HUMAN:
        print(f"{names[turn[0].seat]}: {', '.join(map(event_text, turn))}")
    if is_false_declaration(turn[-1], game.round_results[-1].went_out if ended else view.went_out):
        print(false_declaration_text(game.rules))


def _play(session: Session, keep: Callable[[], None]) -> None:
    game, names, noticed = session.game, list(session.game.names), 0
    while not game.over:
        if session.ended_round is not None:
            session.carry_on()
        if session.awaits_human:
            print("", view_text(game.view(HUMAN), names), sep="\n")
            if not _ask(session):
                print("\nYou left the game.")
                return
        else:
            session.carry_on()
        keep()
        for notice in session.notices[noticed:]:
            print(notice, "Its own output follows when the round ends.")
        noticed = len(session.notices)
        if game.view().phase == "draw":
            _print_turn(session, movers(names, game.faults))
        if session.ended_round is not None:
            result = result_text(game.round_results[-1], movers(names, game.faults))
            print("", result, *session.take_output(), sep="\n")
    print(winners_text(game.totals, session.game.winners, names, game.faults), end="\n\n")
    print(*review_lines(review(session.game, search=True)["seats"][:1]), sep="\n")


def play_in_terminal(session: Session, kept: KeptGames) -> None:
    name, troubles = new_name(), set()

    def keep() -> None:
        if (trouble := kept.save(name, session.game)) and trouble not in troubles:
            troubles.add(trouble)
            print(trouble)

    print(kept.whereabouts())
    _play(session, keep)
    if kept.folder is None:  # or else the game may go on, and this could name a rival's cards
        print(*session.take_output(), sep="\n")
