"""A moment of a game, as the JSON that `static/table.js` draws."""

from collections.abc import Collection, Sequence
from typing import Any

from fivecrowns_env._util.names import printable, short_names
from fivecrowns_env.game import Game
from fivecrowns_env.render.text import hand_layout, is_false_declaration, round_title
from fivecrowns_env.results import Event, RoundResult, event_of
from fivecrowns_env.scoring import Layout, score
from fivecrowns_env.view import View

_LONGEST_NAME = 20


def history_with(view: View, action: int) -> tuple[Event, ...]:
    """A round's history with the discard that ends it, which the next round's views lack."""
    return (*view.history, event_of(view.seat, action, 0))


def _seat(
    seat: int, history: Sequence[Event], layout: Layout | None, went_out: int | None
) -> dict[str, Any]:
    picked = threw = None
    for event in reversed(history):
        if event.seat == seat and event.kind in ("draw", "take"):
            picked = event
            break
        if event.seat == seat:
            threw = event
    return {
        "layout": layout and vars(layout),
        "picked": picked and picked._asdict(),
        "threw": threw and threw._asdict() | {"falsely": is_false_declaration(threw, went_out)},
    }


def scene_of(view: View, replaced: Collection[int]) -> dict[str, Any]:
    """Only what the view's seat knows. `random` plays the seats that are `replaced`."""
    known, sizes, penalties = view.known, view.hand_sizes, view._penalties
    layouts = {view.seat: hand_layout(view)}
    if (out := view.went_out) is not None:  # that hand is laid down
        layouts[out] = score(known[out], view.wild, view.rules)
    seats = [
        _seat(seat, view.history, layouts.get(seat), view.went_out)
        | {
            "known": known[seat],
            "size": sizes[seat],
            "drawn": view.drawn if seat == view.seat else None,
            "penalty": penalties[seat],
            "replaced": seat in replaced,
        }
        for seat in range(view.players)
    ]
    return {
        "title": round_title(view.round, view.wild, len(view.rules.rounds)),
        "wild": view.wild,
        "finished": len(view.round_results),
        "player": view.player,
        "phase": view.phase,
        "stock": view.stock_size,
        "top": view.discards[-1] if view.discards else None,
        "wentOut": view.went_out,
        "seats": seats,
    }


def round_end_scene(
    results: Sequence[RoundResult], history: Sequence[Event], replaced: Collection[int]
) -> dict[str, Any]:
    """Every hand of the last of these rounds, face up."""
    result = results[-1]
    seats: list[dict[str, Any]] = [
        _seat(seat, history, layout, result.went_out)
        | {
            "known": [],
            "size": len(result.hands[seat]),
            "drawn": None,
            "scored": result.scores[seat],
            "penalty": result.scores[seat] - layout.points,
            "replaced": seat in replaced,
        }
        for seat, layout in enumerate(result.layouts)
    ]
    return {
        "title": round_title(len(results) - 1, result.wild, len(result.rules.rounds)),
        "wild": result.wild,
        "finished": len(results),
        "player": None,
        "phase": "scored",
        "stock": None,
        "top": history[-1].card,
        "wentOut": result.went_out,
        "seats": seats,
    }


def score_sheet(game: Game) -> dict[str, Any]:
    names = [printable(name) for name in game.names]
    return {
        "names": names,
        "shortNames": short_names(names, _LONGEST_NAME),
        "rounds": game.rules.rounds,
        "falseDeclarePoints": game.rules.false_declare_points,
        "results": [
            {
                "scores": result.scores,
                "penalties": [
                    s - e.points for s, e in zip(result.scores, result.layouts, strict=True)
                ],
                "wentOut": result.went_out,
                "playing": list(map(bool, result.hands)),
            }
            for result in game.round_results
        ],
        "over": game.over,
        "winners": game.winners,
    }
