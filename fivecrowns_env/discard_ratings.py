"""Rate each card that a seat could throw."""

from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.discard_odds import count_discard_odds
from fivecrowns_env._core.state import MAX_HAND
from fivecrowns_env.cards import ALL_CARDS, Card
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.view import View, checked_view


class DiscardRating(NamedTuple):
    """What throwing one card leaves, now and after the next turn. `rate_discards` gives these.

    Attributes:
        card: The card that is thrown.
        points: The score of the hand that is left now.
        expected_points: The hand's mean score after one more draw and the best discard then.
        out_chance: The chance, from 0 to 1, that the hand scores 0 after that turn.
    """

    card: Card
    points: int
    expected_points: float
    out_chance: float


def rate_discards(view: View) -> list[DiscardRating]:
    """Rate each card that a seat could throw, by trying every card that it might draw next.

    The ratings ignore later takes from the pile, and what a discard gives to the next player.

    Args:
        view: The view of a seat that is to discard.

    Returns:
        A rating for each different card in the hand, best first. The best has the lowest
            `expected_points`, or the lowest `points` once another seat has gone out.

    Raises:
        IllegalAction: If the view's seat is not to discard.

    Examples:
        >>> view = fc.View.from_position(wild=3, hand="5S 6S 9H KD", discards="4D")
        >>> fc.rate_discards(view)[0].card
        'KD'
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
