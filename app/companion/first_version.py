"""Open a companion's game of format version 1.

It counted a hand card by card, between a step `count` and a step `done`, and it corrected a
finished round with a step `score`.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from fivecrowns_env.rules import TIE_BREAK_CARDS, Rules


def upgraded_steps(steps: Iterable[dict[str, Any]], rules: Rules) -> Iterator[dict[str, Any]]:
    """Yield the steps of the present version that lead to the same game."""
    finished = 0
    hand: dict[str, Any] | None = None  # that is being counted
    typed = set[tuple[int, int]]()  # the rounds and seats that were given a score
    for step in steps:
        kind = step["kind"]
        if kind == "score" and step.get("points") is not None:
            typed.add((step["round"], step["seat"]))
        if kind == "count":
            hand = {"kind": "hand", "round": finished, "seat": step["seat"], "cards": []}
        elif hand is not None and kind in ("show", "done"):
            if kind == "show":
                hand["cards"].append(step["card"])
            size = rules.rounds[finished] if finished < len(rules.rounds) else TIE_BREAK_CARDS
            if not hand["cards"]:
                yield {"kind": "score", "round": finished, "seat": hand["seat"], "points": 0}
                hand = None
            elif kind == "done" or len(hand["cards"]) == size:
                yield hand
                hand = None
        elif kind == "score" and step["round"] < finished:
            yield step | {"kind": "amend"}
        elif kind == "next_round":
            yield step | {"round": finished}
            finished += 1
        else:
            yield step
    # An unfinished count was shown as the score, unless one had been typed.
    if hand is not None and hand["cards"] and (finished, hand["seat"]) not in typed:
        yield hand
