"""Advice and reviews, as JSON for the pages and as text for the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.coach.advice import advise, basis_of
from fivecrowns_env.coach.comparison import why_better
from fivecrowns_env.coach.reasons import move_words, plain, reasons
from fivecrowns_env.position import read_position
from fivecrowns_env.render.rules_description import counted
from fivecrowns_env.view import View

_EXPLAINED = 3  # of the best moves
_BASES = {
    "opinion": "This is master's first opinion.",
    "search": "This is master's opinion, refined by search.",
    "exact": "This is the round's last turn, so the gaps are counted exactly.",
    "counted": "Your own points are counted. The range allows for what a discard gives away.",
}


def advice_on(view: View, search: bool) -> dict[str, Any]:
    moves = advise(view, search)
    found = [reasons(view, move.action) for move in moves[:_EXPLAINED]]
    whys = {place: why_better(view, found[0], each, "This one") for place, each in enumerate(found)}
    return {
        "moves": [
            vars(move)
            | {
                "action": ACTION_NAMES[move.action],
                "words": move_words(view, move.action),
                "facts": found[place].facts if place < _EXPLAINED else [],
                "why": whys.get(place) if place else None,
            }
            for place, move in enumerate(moves)
        ],
        "basis": (basis := basis_of(view, moves)),
        "note": _BASES[basis],
        "wild": view.wild,
    }


def advice_on_position(search: bool, **facts: Any) -> dict[str, Any]:
    position = read_position(**facts)
    return advice_on(View._at(position), search) | {"assumed": position.assumed}


def advice_lines(advice: dict[str, Any]) -> Iterator[str]:
    best = advice["moves"][0]
    yield f"Best: {plain(best['words'])}."
    yield from (f"  {plain(fact)}" for fact in best["facts"])
    yield f"\nThe expected margin for this round, in points. Higher is better. {advice['note']}"
    for move in advice["moves"]:
        gap, doubt = best["value"] - move["value"], 1.96 * move["error"]
        behind = (
            f"{gap:.1f}{f' +-{doubt:.1f}' * (doubt > 0)} behind" if move is not best else "best"
        )
        close = ", which is too close to call" * (gap < doubt)
        yield f"  {move['action']:12} {move['value']:+z6.1f}  {behind}{close}"
        if move["why"] and not close:
            yield f"    {move['why']}"
    if assumed := advice.get("assumed"):
        yield "\nAssumed:"
        yield from (f"  {plain(each)}" for each in assumed)


def review_lines(seats: Sequence[dict[str, Any]]) -> Iterator[str]:
    """For some of a review's seats."""
    yield "Each margin is the others' mean points minus the seat's own, so higher is better."
    for seat in seats:
        name = printable(seat["name"])
        yield (
            f"\n{name}{', up to its fault' * seat['faulted']}: a margin of {seat['margin']:+z.1f}, "
            f"from luck {seat['luck']:+z.1f} and play {seat['play']:+z.1f}."
        )
        if seat["against_random"]:
            yield "A rival failed and random played on for it, which flatters those figures."
        count = seat["mistake_count"]
        found = (
            f"{counted(count, 'move')} clearly lost points"
            if count
            else "No move was clearly wrong"
        )
        lost = counted(max(0, round(seat["lost"])), "point")
        yield f"Against master's choices, the moves gave up about {lost}. {found}."
        for kind in seat["kinds"]:
            yield f"  {kind['title']}: {kind['points']:.1f} points. {kind['advice']}"
        if seat["mistakes"]:
            yield "The mistakes, costliest first:"
        for each in seat["mistakes"]:
            yield (
                f"  {each['loss']:5.1f} +-{each['uncertainty']:.1f}  round {each['round']}, "
                f"move {each['move']}, {name}: {plain(each['played']['words'])}. "
                f"{each['title']}. Better: {plain(each['better']['words'])}."
            )
