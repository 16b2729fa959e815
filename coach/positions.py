"""A position as one line of Python, for a user's own test."""

import json
from typing import Any

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View


def _keywords(view: View) -> dict[str, Any]:
    players, hand = view.players, list(view.hand)
    if view.drawn:
        hand.append(hand.pop(hand.index(view.drawn)))
    seats = [(view.seat + step) % players for step in range(players)]
    known = {at: " ".join(view.known[seat]) for at, seat in enumerate(seats) if view.known[seat]}
    optional = {
        "discards": " ".join(view.discards),
        "known": known,
        "went_out": view.went_out is not None and seats.index(view.went_out),
        "turns": view._field("turns") // players,
        "players": players != 2 and players,
    }
    return {"wild": view.wild, "hand": " ".join(hand)} | {k: v for k, v in optional.items() if v}


def _rules_code(rules: Rules) -> str:
    changes = [f", {key}={value!r}" for key, value in rules.changes().items()]
    if changes:
        return f", rules=fc.Rules.preset({json.dumps(rules.name)}{''.join(changes)})"
    return f", rules={json.dumps(rules.name)}" * (rules != Rules())


def position_line(view: View) -> tuple[str, View] | None:
    """The line and the view that it gives, which has the cards but not the order of the turns."""
    keywords = _keywords(view)
    try:
        rebuilt = View.from_position(rules=view.rules, **keywords)
    except FiveCrownsError:  # as in a tie-break, or after a reshuffle
        return None
    code = ", ".join(f"{key}={value!r}" for key, value in keywords.items()).replace("'", '"')
    return f"fc.View.from_position({code}{_rules_code(view.rules)})", rebuilt
