"""A real game, as the JSON that `companion.js` draws."""

from typing import Any

from fivecrowns_env._util.names import short_names
from fivecrowns_env.app.companion.real_game import STEPS, RealGame
from fivecrowns_env.app.page_rules import page_rules
from fivecrowns_env.eval.replay.scenes import scene_of
from fivecrowns_env.render.text import round_title
from fivecrowns_env.scoring import score

_LONGEST_NAME = 16


def _sheet(game: RealGame) -> dict[str, Any]:
    pad, seats = game.pad, range(game.players)
    return {
        "names": game.names,
        "shortNames": short_names(game.names, _LONGEST_NAME),
        "rounds": game.rules.rounds,
        "results": [
            {"scores": result.scores, "penalties": [], "wentOut": result.went_out}
            | {"playing": [seat in order for seat in seats]}
            for result, order in zip(pad.results, pad.orders_of_play(), strict=False)
        ],
        "winners": sorted(pad.playing) if pad.over else [],
    }


def page_state(game: RealGame) -> dict[str, Any]:
    pad, view, phase = game.pad, game.view(), game.phase
    return {
        "rules": page_rules(game.rules),
        "seat": game.seat,
        "phase": phase,
        "allowed": STEPS[phase],
        "canUndo": bool(game.steps),
        "title": round_title(len(pad.results), pad.wild, len(game.rules.rounds)),
        "wild": pad.wild,
        "dealer": pad.playing[-1],
        "totals": pad.totals,
        "sheet": _sheet(game),
        "scene": view and scene_of(view, ()),
        "latest": view.history[-1].seat if view and view.history else None,
        "mayGoOut": game.may_go_out,
        "showing": game.showing,
        "cards": game.cards,
        "layout": vars(score(game.cards, pad.wild, game.rules)),
        "scores": game.scores,
        "penalties": game.penalties,
        "reshuffled": bool(view and view.restocked),
    }
