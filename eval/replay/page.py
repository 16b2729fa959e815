"""A game as a page to step through, with its review."""

from collections.abc import Iterable, Iterator
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.outside.faults import is_between_rounds
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.replay.scenes import (
    Scene,
    history_with,
    round_end_scene,
    scene_of,
    score_sheet,
)
from fivecrowns_env.game import Game, steps
from fivecrowns_env.render.text import hand_layout

# A `Scene` for `static/replay.js`. It may also have the number of the next `move`, that move's
# `action`, and the `viewer` whose cards alone it shows.
Frame = dict[str, Any]


def replay_page(
    game: Game,
    review: dict[str, Any],
    back: tuple[str, str] | None = None,
    served: bool = False,
    viewer: int | None = None,
) -> str:
    """Make a page on which a reader steps through a game.

    Args:
        game: The game, finished or not.
        review: The game's review, as `coach.review.review` returns it.
        back: The address and the text of a link back to another page, if one is wanted.
        served: Whether the page fetches its script and style from our server. Otherwise the page
            holds them.
        viewer: The only seat whose cards the page holds of a round that is still being played.
            None shows every hand.

    Returns:
        The page's HTML.
    """
    faults = [
        {
            "seat": seat,
            "move": fault.move + 1,
            "betweenRounds": is_between_rounds(fault.cause),
            "kind": printable(fault.kind),
            "cause": printable(shown_cause(game, seat, viewer)),
        }
        for seat, fault in game.faults.items()
    ]
    data = {
        "sheet": score_sheet(game),
        "frames": _without_unchanged_seats(_frames(game, viewer), game.players),
        "faults": faults,
        "review": review,
    }
    return render_page("replay/replay.html", data=data, back=back, served=served)


def viewer_of(game: Game) -> int | None:
    """Choose whose cards a replay may show, of a round that is still being played.

    Args:
        game: The game to replay.

    Returns:
        None for a finished game, which hides nothing. For a report's record that stops at a
        fault, the seat that faulted. Otherwise seat 0, where a person sits at the table.
    """
    if game.over:
        return None
    is_a_persons_game = game._opponents is not None
    if not is_a_persons_game:
        for seat, fault in game.faults.items():
            if fault.move == len(game.actions):
                return seat
    return 0


def shown_cause(game: Game, seat: int, viewer: int | None) -> str:
    """Give the cause of a seat's fault, unless the cause could reveal cards that are still hidden.

    Args:
        game: The game in which the seat faulted.
        seat: The seat that faulted.
        viewer: The only seat whose cards may be shown, or None if every hand may be.

    Returns:
        The cause, or a note that the cause is hidden until its round has been scored.
    """
    fault = game.faults[seat]
    moves_in_scored_rounds = len(game.actions) - len(game.view().history)
    if fault.move < moves_in_scored_rounds or viewer in (None, seat):
        return fault.cause
    return "hidden until the round ends"


def _frames(game: Game, viewer: int | None) -> Iterator[Frame]:
    """Yield the table before each move and after each round. Moves count from 1."""
    assert game._seed is not None
    start = Game(game.rules, game.players, game._seed, game._stack)
    frame = _frame_before_move(game, start, 1, viewer)
    for move, (view, action, after) in enumerate(steps(game), 1):
        yield frame | {"move": move, "action": ACTION_NAMES[action]}
        if len(after.round_results) > len(view.round_results):
            # A listener can fault after the game's last move, and only the last frame can say so.
            moves_shown = move + 1 if after.over else move
            replaced = game._replaced_by(moves_shown)
            yield dict(round_end_scene(after.round_results, history_with(view, action), replaced))
        frame = _frame_before_move(game, after, move + 1, viewer)
    if not game.over:
        yield frame | {"move": len(game.actions) + 1}


def _frame_before_move(game: Game, position: Game, move: int, viewer: int | None) -> Frame:
    """Describe `position`, which is `game` as it stood before the move with this number.

    Every hand is face up, except that a viewer sees only its own in the game's latest round.
    """
    replaced = game._replaced_by(move)
    if viewer is None or position.round < game.round:
        return dict(_scene_with_open_hands(position, replaced))
    return {**scene_of(position.view(viewer), replaced), "viewer": viewer}


def _scene_with_open_hands(position: Game, replaced: list[int]) -> Scene:
    """Describe a round in progress as its mover sees it, but with every hand face up."""
    scene = scene_of(position.view(), replaced)
    for seat, seat_scene in enumerate(scene["seats"]):
        if seat_scene["layout"] is None:
            seat_scene["layout"] = vars(hand_layout(position.view(seat)))
    return scene


def _without_unchanged_seats(frames: Iterable[Frame], players: int) -> list[Frame]:
    """Replace a seat by None where the seat has not changed, to keep a long game's page small."""
    short_frames = []
    previous_seats = [None] * players
    for frame in frames:
        seats = [
            None if seat == previous_seat else seat
            for seat, previous_seat in zip(frame["seats"], previous_seats, strict=True)
        ]
        short_frames.append(frame | {"seats": seats})
        previous_seats = frame["seats"]
    return short_frames
