"""A game as a page to step through, with its review."""

from collections.abc import Iterator
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.replay.scenes import history_with, round_end_scene, scene_of, score_sheet
from fivecrowns_env.game import Game, steps
from fivecrowns_env.render.text import hand_layout


def viewer_of(game: Game) -> int | None:
    """Whose cards an unfinished game may show: seat 0's, unless it stops at another's fault."""
    at_fault = [seat for seat, fault in game.faults.items() if fault.move == len(game.actions)]
    return None if game.over else at_fault[0] if at_fault and game._opponents is None else 0


def shown_cause(game: Game, seat: int, viewer: int | None) -> str:
    """A cause may name the bot's cards, which are public once their round is scored."""
    fault = game.faults[seat]
    is_scored = fault.move < len(game.actions) - len(game.view().history)
    return fault.cause if is_scored or viewer in (None, seat) else "hidden until the round ends"


def _open_scene(game: Game, replaced: list[int]) -> dict[str, Any]:
    scene = scene_of(game.view(), replaced)
    for seat, fields in enumerate(scene["seats"]):
        fields["layout"] = fields["layout"] or vars(hand_layout(game.view(seat)))
    return scene


def _frames(game: Game, viewer: int | None) -> Iterator[dict[str, Any]]:
    """The table before each move and after each round. Moves count from 1."""
    replaced_by = game._replaced_by

    def scene_at(moment: Game, move: int) -> dict[str, Any]:
        if viewer is None or moment.round < game.round:
            return _open_scene(moment, replaced_by(move))
        return scene_of(moment.view(viewer), replaced_by(move)) | {"viewer": viewer}

    assert game._seed is not None
    scene = scene_at(Game(game.rules, game.players, game._seed, game._stack), 1)
    for move, (view, action, after) in enumerate(steps(game), 1):
        yield scene | {"move": move, "action": ACTION_NAMES[action]}
        if len(after.round_results) > len(view.round_results):
            history = history_with(view, action)
            yield round_end_scene(after.round_results, history, replaced_by(move + after.over))
        scene = scene_at(after, move + 1)
    if not game.over:
        yield scene | {"move": len(game.actions) + 1}


def replay_page(
    game: Game,
    review: dict[str, Any],
    back: tuple[str, str] | None = None,
    served: bool = False,
    viewer: int | None = None,
) -> str:
    """`back` is a link's address and text. A `served` page fetches its script and style.

    With a `viewer`, the page holds only that seat's cards of the round still being played.
    """
    frames, previous = [], [None] * game.players
    for frame in _frames(game, viewer):
        # A seat that has not changed is left out, which keeps long games small.
        pairs = zip(frame["seats"], previous, strict=True)
        frames.append(frame | {"seats": [None if new == old else new for new, old in pairs]})
        previous = frame["seats"]
    faults = [
        {"seat": seat, "move": move + 1, "kind": printable(kind)}
        | {"cause": printable(shown_cause(game, seat, viewer))}
        for seat, (move, kind, _) in game.faults.items()
    ]
    data = {"sheet": score_sheet(game), "frames": frames, "faults": faults, "review": review}
    return render_page("replay/replay.html", data=data, back=back, served=served)
