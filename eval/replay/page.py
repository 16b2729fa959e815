"""A game as a page to step through."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.replay.scenes import history_with, round_end_scene, scene_of, score_sheet
from fivecrowns_env.game import Game, steps
from fivecrowns_env.render.text import hand_layout

if TYPE_CHECKING:
    from fivecrowns_env.agents.search.analysis import Mistake


def _open_scene(game: Game) -> dict[str, Any]:
    scene = scene_of(game.view())
    for seat, fields in enumerate(scene["seats"]):
        fields["layout"] = fields["layout"] or vars(hand_layout(game.view(seat)))
    return scene


def _frames(game: Game) -> Iterator[dict[str, Any]]:
    """The table before each action and after each round, with every hand."""
    assert game._seed is not None
    scene = _open_scene(Game(game.rules, game.players, game._seed, game._stack))
    for move, (view, action, after) in enumerate(steps(game)):
        yield scene | {"move": move, "action": ACTION_NAMES[action]}
        if len(after.round_results) > len(view.round_results):
            yield round_end_scene(after.round_results, history_with(view, action))
        scene = _open_scene(after)
    if not game.over:
        yield scene | {"move": len(game.actions)}


def replay_page(
    game: Game, names: Sequence[str], mistakes: "Sequence[Mistake] | None" = None
) -> str:
    frames, previous = [], [None] * game.players
    for frame in _frames(game):
        # A seat that has not changed is left out, which keeps long games small.
        pairs = zip(frame["seats"], previous, strict=True)
        frames.append(frame | {"seats": [None if new == old else new for new, old in pairs]})
        previous = frame["seats"]
    marks = [
        each._asdict() | {"played": ACTION_NAMES[each.played], "better": ACTION_NAMES[each.better]}
        for each in mistakes or []
    ]
    data = {
        "sheet": score_sheet(game, names),
        "frames": frames,
        "mistakes": None if mistakes is None else marks,
    }
    return render_page("replay/replay.html", data=data, names=names)
