"""A moment of a game, as the JSON that `static/table.js` draws."""

from collections.abc import Sequence
from typing import Any

from fivecrowns_env.game import Game
from fivecrowns_env.render.text import hand_layout, round_title
from fivecrowns_env.results import Event, RoundResult, event_of
from fivecrowns_env.scoring import Layout
from fivecrowns_env.view import View


def history_with(view: View, action: int) -> tuple[Event, ...]:
    """A round's history with the discard that ends it, which the next round's views lack."""
    return (*view.history, event_of(view.seat, action, 0))


def _seat(seat: int, history: Sequence[Event], layout: Layout | None) -> dict[str, Any]:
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
        "threw": threw and threw._asdict(),
    }


def scene_of(view: View) -> dict[str, Any]:
    """Only what the view's seat knows."""
    known, sizes = view.known, view.hand_sizes
    seats = [
        _seat(seat, view.history, hand_layout(view) if seat == view.seat else None)
        | {
            "known": known[seat],
            "size": sizes[seat],
            "drawn": view.drawn if seat == view.seat else None,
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


def round_end_scene(results: Sequence[RoundResult], history: Sequence[Event]) -> dict[str, Any]:
    """Every hand of the last of these rounds, face up."""
    result = results[-1]
    seats: list[dict[str, Any]] = [
        _seat(seat, history, layout)
        | {
            "known": [],
            "size": len(result.hands[seat]),
            "drawn": None,
            "scored": result.scores[seat],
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


def score_sheet(game: Game, names: Sequence[str]) -> dict[str, Any]:
    return {
        "names": list(names),
        "rounds": game.rules.rounds,
        "results": [
            {
                "scores": result.scores,
                "wentOut": result.went_out,
                "playing": list(map(bool, result.hands)),
            }
            for result in game.round_results
        ],
        "winners": game.winners,
    }
