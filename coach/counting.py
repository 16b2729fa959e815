"""What can be counted exactly: the cards that a draw may bring, and what each would do."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.knowledge import count_drawable
from fivecrowns_env._core.state import DRAW, TAKE
from fivecrowns_env.actions import action_card
from fivecrowns_env.cards import ALL_CARDS, Card
from fivecrowns_env.scoring import Layout, best_discard, score
from fivecrowns_env.view import View


class Outlook(NamedTuple):
    """One more draw from the stock, and the best discard."""

    draws: int  # the cards that it might be, with their copies
    outs: Counter[Card]  # those that leave no points
    expected_points: float


def outlook(view: View, kept: Sequence[Card]) -> Outlook:
    copies = np.zeros(len(ALL_CARDS), np.int8)
    count_drawable(view._table[0], view.seat, copies, view._packed[0])
    wild, rules = view.wild, view.rules
    outs, total = Counter[Card](), 0
    for card, count in zip(ALL_CARDS, copies.tolist(), strict=True):
        if count:
            points = best_discard([*kept, card], wild, rules)[1].points
            outs += Counter({card: count * (points == 0)})
            total += count * points
    draws = int(copies.sum())
    return Outlook(draws, outs, total / draws)


def without(hand: Sequence[Card], card: Card) -> list[Card]:
    kept = list(hand)
    kept.remove(card)
    return kept


def left_by(view: View, action: int) -> Layout:
    """The hand after a discard or a declaration."""
    return score(without(view.hand, action_card(action)), view.wild, view.rules)


def last_turn_points(view: View, action: int) -> float:
    """The points that the hand can expect to end on, with the best discard after a pick-up."""
    if action == DRAW:
        return outlook(view, view.hand).expected_points
    if action == TAKE:
        return best_discard([*view.hand, view.discards[-1]], view.wild, view.rules)[1].points
    return left_by(view, action).points


def rivals(view: View) -> list[int]:
    """The other seats in this round, in the order in which they play."""
    seats = ((view.seat + step) % view.players for step in range(1, view.players))
    return [seat for seat in seats if view.hand_sizes[seat]]


def ends_the_round(view: View) -> bool:
    """Whether this is the very last turn, so that nobody can use its discard."""
    return rivals(view)[0] == view.went_out
