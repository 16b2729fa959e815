"""A game as lines of text, turn by turn."""

from collections.abc import Iterator, Sequence

from fivecrowns_env._util.names import printable
from fivecrowns_env.actions import action_name
from fivecrowns_env.agents.outside.faults import is_between_rounds
from fivecrowns_env.eval.replay.page import shown_cause
from fivecrowns_env.game import Game, steps
from fivecrowns_env.render import text
from fivecrowns_env.results import event_of
from fivecrowns_env.view import View


def transcript(game: Game, viewer: int | None) -> Iterator[str]:
    """Tell a game in text: every turn, fault and round's result, and then how the game stands.

    Args:
        game: The game, finished or not.
        viewer: The only seat whose cards are shown of a round that is still being played. None
            shows every hand.

    Yields:
        Texts of one line or more, to be printed one after another.
    """
    names = [printable(name) for name in game.names]
    for move, (view, action, after) in enumerate(steps(game)):
        if not view.history:
            yield f"\n{text.round_title(view.round, view.wild, len(game.rules.rounds))}"
        yield from _fault_lines(game, move, names, viewer)
        movers = text.movers(names, game._replaced_by(move + 1))
        if view.phase == "discard":
            is_hidden = viewer not in (None, view.seat) and view.round == game.round
            yield f"  {movers[view.seat]}: {_turn_text(view, action, is_hidden)}"
            if _declared_falsely(view, action, after):
                yield f"  {text.false_declaration_text(game.rules)}"
        for result in after.round_results[len(view.round_results) :]:
            yield text.result_text(result, movers)
    yield from _fault_lines(game, len(game.actions), names, viewer)
    yield ""
    if game.over:
        yield text.winners_text(game.totals, game.winners, names, game.faults)
    else:
        yield text.view_text(game.view(viewer), names)


def _fault_lines(
    game: Game, moves_played: int, names: Sequence[str], viewer: int | None
) -> Iterator[str]:
    """Yield a line for each seat that faulted when exactly this many moves had been played."""
    for seat, fault in game.faults.items():
        if fault.move != moves_played:
            continue
        if game._failed_after_last_move(seat):
            when = "after the last move"
        elif is_between_rounds(fault.cause):
            when = "on hearing how the round before ended"
        else:
            when = f"at move {moves_played + 1}"
        cause = printable(f"{fault.kind}: {shown_cause(game, seat, viewer)}")
        yield f"  {names[seat]} failed {when}, and so forfeited ({cause})."


def _turn_text(view: View, discard: int, is_hidden: bool) -> str:
    """Tell a whole turn from the view before its discard. A hidden turn names only public cards."""
    pick_up = view.history[-1]
    if is_hidden:
        return f"{text.event_text(pick_up)}, {action_name(discard)}"
    hand = text.layout_text(text.hand_layout(view), view.wild)
    return f"{pick_up.kind} {view.drawn}, {action_name(discard)}, from {hand}"


def _declared_falsely(view: View, action: int, after: Game) -> bool:
    """Say whether an action declared without going out, judging by the game just `after` it."""
    round_has_ended = len(after.round_results) > len(view.round_results)
    went_out = after.round_results[-1].went_out if round_has_ended else after.view().went_out
    return text.is_false_declaration(event_of(view.seat, action, held=0), went_out)
