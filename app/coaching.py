"""Advice and reviews, as JSON for the pages and as text for the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.cards import RANK_CODES
from fivecrowns_env.coach.advice import advise, basis_of
from fivecrowns_env.coach.counting import rivals
from fivecrowns_env.coach.explanation import explanation
from fivecrowns_env.coach.facts import facts
from fivecrowns_env.coach.rival_hands import collecting
from fivecrowns_env.coach.wording import move_words, plain
from fivecrowns_env.position import read_position
from fivecrowns_env.render.rules_description import counted
from fivecrowns_env.view import View

_EXPLAINED = 3  # of the best moves
_BASES = {
    "opinion": "This is the first opinion of master, the strongest of the quick built-in bots.",
    "search": "The best moves were played out to the round's end, on hands that fit the moves.",
    "exact": "This is the round's last turn, so the gaps are counted exactly.",
    "counted": "Your own points are counted. The range allows for what a discard gives away.",
}


def advice_on(view: View, search: bool) -> dict[str, Any]:
    """Advise the seat to move, and return what `fivecrowns advise --json` prints of that."""
    ratings, moves = advise(view, search), []
    for place, rating in enumerate(ratings):
        move = {
            "action": ACTION_NAMES[rating.action],
            "value": rating.value,
            "visits": rating.visits,
            "error": rating.error,
            "words": move_words(view, rating.action),
            "forecast": rating.forecast._asdict() if rating.forecast else None,
            "facts": facts(view, rating.action) if place < _EXPLAINED else [],
        }
        if 0 < place < _EXPLAINED:
            moves.append(move | explanation(view, ratings[0], rating))
        else:
            moves.append(move | {"reasons": [], "gap": None, "why": None})
    basis = basis_of(view, ratings)
    hidden_hands = [seat for seat in rivals(view) if seat != view.went_out]
    return {
        "moves": moves,
        "rivals": [{"seat": seat, "words": collecting(view, seat)} for seat in hidden_hands],
        "basis": basis,
        "note": _BASES[basis],
        "wild": view.wild,
    }


def advice_on_position(search: bool, **given: Any) -> dict[str, Any]:
    """`advice_on` the position that the keywords of `View.from_position` give."""
    position = read_position(**given)
    return advice_on(View._at(position), search) | {"assumed": position.assumed}


def _gap_lines(gap: dict[str, Any], whose: str) -> Iterator[str]:
    """Tell what a gap is made of."""
    better, worse = gap["better"], gap["worse"]
    parts = []
    for key, name in (("own", f"{whose} points"), ("rivals", "the others' points")):
        if better and better[key] is not None:
            both = f"{better[key]:.1f} with the better move, {worse[key]:.1f} with this one"
            parts.append(f"{gap[key]:.1f} in {name} ({both})")
        elif gap[key]:
            parts.append(f"{gap[key]:.1f} in {name}")
    if gap["opinion"]:
        parts.append(f"{gap['opinion']:.1f} in master's opinion")
    if parts:
        yield f"The gap of {gap['points']:.1f} is the sum of {', '.join(parts)}."
    if better and better["out_first"] is not None:
        chances = f"{better['out_first']:.0%} of playouts, and this one in {worse['out_first']:.0%}"
        yield f"The better move goes out first in {chances}."


def advice_lines(advice: dict[str, Any], names: Sequence[str] = ()) -> Iterator[str]:
    """Tell what `advice_on` returned. Without `names`, the seats are called by number."""
    best = advice["moves"][0]
    yield f"Best: {plain(best['words'])}."
    yield from (f"  {plain(fact)}" for fact in best["facts"])
    yield "\nEach figure is the others' expected points for this round minus yours."
    yield f"Higher is better. {advice['note']}"
    yield f"  {best['action']:12} {best['value']:+z6.1f}  best"
    for move in advice["moves"][1:]:
        gap, doubt = best["value"] - move["value"], 1.96 * move["error"]
        behind = f"behind by {gap:.1f} +-{doubt:.1f}" if doubt else f"behind by {gap:.1f}"
        if gap < doubt:
            behind += ", which is too close to call"
        yield f"  {move['action']:12} {move['value']:+z6.1f}  {behind}"
        if move["why"] and gap >= doubt:
            yield f"    {plain(move['why'])}"
            yield from (f"    {line}" for line in _gap_lines(move["gap"], "your"))
    if advice["rivals"]:
        yield "\nThe other hands:"
    for rival in advice["rivals"]:
        name = printable(names[rival["seat"]]) if names else f"Seat {rival['seat']}"
        yield f"  {name} {plain(rival['words'])}"
    if advice.get("assumed"):
        yield "\nAssumed:"
        yield from (f"  {plain(each)}" for each in advice["assumed"])


def review_lines(seats: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Tell some of a review's seats."""
    yield "Each margin is the others' mean points minus the seat's own, so higher is better."
    for seat in seats:
        name = printable(seat["name"])
        heading = f"{name}, up to its fault" if seat["faulted"] else name
        yield (
            f"\n{heading}: a margin of {seat['margin']:+z.1f}, "
            f"from luck {seat['luck']:+z.1f} and play {seat['play']:+z.1f}."
        )
        if seat["against_random"]:
            yield "A rival failed and random played on for it, which flatters those figures."
        found = "No move was clearly wrong"
        if seat["mistake_count"]:
            found = f"{counted(seat['mistake_count'], 'move')} clearly lost points"
        lost = f"{seat['lost']:.1f} points"
        yield f"Against the coach's choices, the moves gave up about {lost}. {found}."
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
            whose = "your" if name == "You" else "the player's"
            position = f"{RANK_CODES[each['wild'] - 1]}s wild, holding {' '.join(each['hand'])}."
            told = [position, plain(each["why"])]
            yield from (f"         {line}" for line in [*told, *_gap_lines(each["gap"], whose)])
