"""A real game, as the JSON that `companion.js` draws."""

import dataclasses
from typing import Any

from fivecrowns_env._util.names import short_names
from fivecrowns_env.app.companion.real_game import STEPS, RealGame
from fivecrowns_env.app.page_rules import page_rules
from fivecrowns_env.eval.replay.scenes import scene_of
from fivecrowns_env.render.text import round_title

_LONGEST_NAME = 16


def _sheet(game: RealGame) -> dict[str, Any]:
    pad, seats = game.pad, range(game.players)
    joined, rounds = game.seating.round, zip(pad.results, pad.orders_of_play(), strict=False)
    return {
        "names": game.names,
        "shortNames": short_names(game.names, _LONGEST_NAME),
        "rounds": game.rules.rounds,
        "results": [
            {
                "scores": result.scores,
                "penalties": game.penalties_in(number),
                "wentOut": result.went_out,
                "playing": [seat in order and number >= joined - 1 for seat in seats],
            }
            for number, (result, order) in enumerate(rounds)
        ],
        "joined": joined,
        "winners": sorted(pad.playing) if pad.over else [],
    }


def _scene(game: RealGame) -> dict[str, Any] | None:
    view = game.view()
    if not (view and game.followed and game.followed.real):
        return None
    real = game.followed.real
    return {
        **scene_of(view, ()),
        "stock": real.stock_size,
        "top": view.discards[-1] if real.is_top_seen else None,
        "reshuffled": real.is_reshuffled,
    }


def page_state(game: RealGame) -> dict[str, Any]:
    """Describe the game as it stands."""
    pad, phase, followed, done = game.pad, game.phase, game.followed, len(game.steps)
    return {
        "rules": page_rules(game.rules),
        "seat": game.seat,
        "phase": phase,
        "allowed": STEPS[phase],
        "undo": game.deeds[done - 1]._asdict() if game.steps else None,
        "redo": game.deeds[done]._asdict() if game.undone else None,
        "title": round_title(len(pad.results), pad.wild, len(game.rules.rounds)),
        "wild": pad.wild,
        "dealer": pad.playing[-1],
        "totals": pad.totals,
        "sheet": _sheet(game),
        "scene": _scene(game),
        "entries": dataclasses.asdict(followed.entries) if followed else None,
        "mayGoOut": game.may_go_out,
        "showing": followed.showing if followed else None,
        "scores": game.scores,
        "isOwnScoreAssumed": game.is_own_score_assumed,
        "penalties": game.penalties,
    }
