"""Play at a text prompt."""

from fivecrowns_env.actions import action, action_name
from fivecrowns_env.app.session import HUMAN, Session
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.report.formatting import printable
from fivecrowns_env.render.text import event_text, result_text, view_text, winners_text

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
            print("The expected margin for this round, in points. Higher is better.")
            for move in session.hint():
                print(
                    f"  {action_name(move.action):12} {move.value:+6.1f} +-{1.96 * move.error:.1f}"
                )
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


def play_in_terminal(session: Session) -> None:
    game, names = session.game, [printable(name) for name in session.names]
    while True:
        if session.ended_round is not None:
            print("", result_text(game.round_results[-1], names), sep="\n")
            if game.over:
                print(winners_text(game.totals, game.winners, names))
                return
            session.carry_on()
        elif session.awaits_human:
            print("", view_text(game.view(HUMAN), names), sep="\n")
            if not _ask(session):
                print("\nYou left the game.")
                return
        else:
            session.carry_on()
            while session.notices:
                print(printable(session.notices.pop()))
            turn = (session.ended_round or game.view(HUMAN).history)[-2:]
            print(f"{names[turn[0].seat]}: {', '.join(map(event_text, turn))}")
