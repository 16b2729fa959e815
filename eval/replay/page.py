"""A game as a page to step through, with its review."""

from collections.abc import Iterator
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.replay.scenes import history_with, round_end_scene, scene_of, score_sheet
from fivecrowns_env.game import Game, steps
from fivecrowns_env.render.text import hand_layout


def _open_scene(game: Game, replaced: list[int]) -> dict[str, Any]:
    scene = scene_of(game.view(), replaced)
    for seat, fields in enumerate(scene["seats"]):
        fields["layout"] = fields["layout"] or vars(hand_layout(game.view(seat)))
    return scene


def _frames(game: Game) -> Iterator[dict[str, Any]]:
    """The table before each move and after each round, with every hand. Moves count from 1."""
    replaced_by = game._replaced_by
    assert game._seed is not None
    scene = _open_scene(Game(game.rules, game.players, game._seed, game._stack), replaced_by(1))
    for move, (view, action, after) in enumerate(steps(game), 1):
        yield scene | {"move": move, "action": ACTION_NAMES[action]}
        if len(after.round_results) > len(view.round_results):
            history = history_with(view, action)
            yield round_end_scene(after.round_results, history, replaced_by(move + after.over))
        scene = _open_scene(after, replaced_by(move + 1))
    if not game.over:
        yield scene | {"move": len(game.actions) + 1}


def replay_page(
    game: Game,
    review: dict[str, Any],
    back: tuple[str, str] | None = None,
    served: bool = False,
) -> str:
    """`back` is a link's address and text. A `served` page fetches its script and style."""
    frames, previous = [], [None] * game.players
    for frame in _frames(game):
        # A seat that has not changed is left out, which keeps long games small.
        pairs = zip(frame["seats"], previous, strict=True)
        frames.append(frame | {"seats": [None if new == old else new for new, old in pairs]})
        previous = frame["seats"]
    faults = [
        {"seat": seat, "move": move + 1, "kind": printable(kind), "cause": printable(cause)}
        for seat, (move, kind, cause) in game.faults.items()
    ]
    data = {"sheet": score_sheet(game), "frames": frames, "faults": faults, "review": review}
    return render_page("replay/replay.html", data=data, back=back, served=served)
