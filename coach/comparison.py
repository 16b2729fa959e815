"""Say how far the counted facts about two moves bear out the verdict between them."""

from typing import NamedTuple

from fivecrowns_env.coach.counting import is_counted, is_last_turn
from fivecrowns_env.coach.reasons import Reasons
from fivecrowns_env.view import View


class _Merit(NamedTuple):
    words: str
    sign: int  # of a change for the better
    digits: int  # to which the facts show it


_MERITS = {
    "points": _Merit("ends this turn on fewer points", -1, 1),
    "out": _Merit("is likelier to go out at once", 1, 6),
    "melding": _Merit("is likelier to meld more cards", 1, 6),
    "next_points": _Merit("can expect fewer points next turn", -1, 1),
    "next_out": _Merit("is likelier to go out next turn", 1, 6),
    "gift": _Merit("gives the next player less", -1, 0),
}


def _merits(move: Reasons, other: Reasons) -> str:
    found = [
        words
        for name, (words, sign, digits) in _MERITS.items()
        if name in move.figures.keys() & other.figures.keys()
        and sign * round(move.figures[name], digits) > sign * round(other.figures[name], digits)
    ]
    return " and ".join(filter(None, [", ".join(found[:-1]), *found[-1:]]))


def why_better(view: View, better: Reasons, worse: Reasons, worse_name: str) -> str:
    reasons_for, against = _merits(better, worse), _merits(worse, better)
    said = [f"The better move {reasons_for}."] * bool(reasons_for)
    said += [f"{worse_name} {against}."] * bool(against)
    if is_counted(view):
        return " ".join([*said, "On a last turn, the gap is the difference in points."])
    if reasons_for and not against:
        return f"{said[0]} How much that is worth is master's estimate."
    weighed = "the other hands" + " and the later turns" * (not is_last_turn(view))
    judgement = f"These counts do not explain the gap. It is master's judgement, of {weighed}."
    return " ".join([*said, judgement])
