"""All that the coach says of one move beside a better one, as JSON."""

import dataclasses
import itertools
from typing import Any

from fivecrowns_env.coach.counting import is_counted
from fivecrowns_env.coach.gaps import gap_between
from fivecrowns_env.coach.rating import Rating
from fivecrowns_env.coach.reasons import reasons
from fivecrowns_env.view import View

_MOST_REASONS = 2
_NO_REASON = "No single feature of the hand tells these two moves apart."


def explanation(view: View, better: Rating, worse: Rating, whom: str = "you") -> dict[str, Any]:
    """Explain the gap between two moves that were rated together.

    Args:
        view: The view of the seat to move.
        better: The move with the higher value.
        worse: The other move.
        whom: What to call the mover.

    Returns:
        The `reasons` in the game's words, the fields of the `gap`, and `why`, which joins the
        reasons with a sentence on the part that decides the gap.
    """
    found = itertools.islice(reasons(view, better.action, worse.action), _MOST_REASONS)
    sentences, gap = [reason.words for reason in found], gap_between(better, worse)
    why = sentences or [_NO_REASON]
    if gap.points > 0 and not is_counted(view):  # a count has only one part
        why = [*why, gap.decider(whom)]
    return {"reasons": sentences, "gap": dataclasses.asdict(gap), "why": " ".join(why)}
