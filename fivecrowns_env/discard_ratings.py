"""Rate each card that a seat could throw."""

from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.discard_odds import count_discard_odds
from fivecrowns_env._core.state import MAX_HAND
from fivecrowns_env.cards import ALL_CARDS, Card
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.view import View, checked_view


class DiscardRating(NamedTuple):
    """What throwing one card leaves, now and after the next turn."""

    card: Card
    points: int  # the score that throwing it leaves
    expected_points: float  # the mean score after one more draw and the best discard
    out_chance: float  # the chance that this score is 0


def rate_discards(view: View) -> list[DiscardRating]:
    """A row for each different card in the hand, best first, over every card that might be drawn.

    The best has the lowest `expected_points`, or the lowest `points` once someone is out.
    """
    if reason := _why_no_discard(checked_view(view)):
        raise IllegalAction(f"there is no discard to rate: {reason}")
    rows = np.empty((MAX_HAND, 4), np.int64)
    count, draws = count_discard_odds(view._table, view._packed, rows)
    ratings = [
        DiscardRating(ALL_CARDS[card], points, total / draws, outs / draws)
        for card, points, total, outs in reversed(rows[:count].tolist())
    ]
    wild = view.wild
    if view.went_out is None:
        ratings.sort(key=lambda row: (row.expected_points, row.points, row.card.is_wild(wild)))
    else:
        ratings.sort(key=lambda row: (row.points, row.card.is_wild(wild)))
    return ratings


def _why_no_discard(view: View) -> str | None:
    if view.over:
        return "the game is over"
    if view.player != view.seat:
        return f"it is not the turn of seat {view.seat}"
    return "draw or take a card first" if view.phase == "draw" else None
