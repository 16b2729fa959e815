"""What can be counted exactly: the cards that a draw may bring, and what each would do."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.knowledge import count_drawable
from fivecrowns_env._core.state import DECLARE, DISCARD, DRAW, TAKE
from fivecrowns_env.actions import action_card
from fivecrowns_env.agents.builtin.master import MasterAgent
from fivecrowns_env.cards import ALL_CARDS, Card
from fivecrowns_env.scoring import Layout, best_discard, score
from fivecrowns_env.view import View

_of_this_thread = threading.local()


class Outlook(NamedTuple):
    """One more draw from the stock, and the best discard."""

    draws: int  # the cards that it might be, with their copies
    outs: Counter[Card]  # those that leave no points
    points: Counter[int]  # how many draws leave each number of points
    expected_loose: float  # the mean number of cards that are left loose
    melding: int  # the draws that leave fewer cards loose

    @property
    def expected_points(self) -> float:
        """The mean of the points that are left."""
        return sum(points * draws for points, draws in self.points.items()) / self.draws


def drawable_copies(view: View) -> Counter[Card]:
    """Count the copies of each card that the seat's next draw might bring."""
    copies = np.zeros(len(ALL_CARDS), np.int8)
    count_drawable(view._table[0], view.seat, copies, view._packed[0])
    return +Counter(dict(zip(ALL_CARDS, copies.tolist(), strict=True)))


def outlook(view: View, kept: Sequence[Card]) -> Outlook:
    """Try every card that the view's seat could draw to a hand."""
    wild, rules, copies = view.wild, view.rules, drawable_copies(view)
    loose_now = len(score(kept, wild, rules).loose)
    outs, points, loose, melding = Counter[Card](), Counter[int](), 0, 0
    for card, count in copies.items():
        _, layout = best_discard([*kept, card], wild, rules)
        points[layout.points] += count
        loose += count * len(layout.loose)
        if not layout.points:
            outs[card] = count
        if len(layout.loose) < loose_now:
            melding += count
    return Outlook(copies.total(), outs, points, loose / copies.total(), melding)


def shared_master() -> MasterAgent:
    """Return one agent for every move, since making one takes longer than asking it.

    Each thread has its own, because an agent keeps the weights that its compiled code is reading.
    """
    if not hasattr(_of_this_thread, "master"):
        _of_this_thread.master = MasterAgent()
    master: MasterAgent = _of_this_thread.master
    return master


def view_after_taking(view: View) -> View:
    """Return the seat's view once it has taken the top discard."""
    game = view.sample()  # the hidden cards that this deals are in no view of the seat
    game.apply(TAKE)
    return game.view()


def advised_throw(view: View) -> int:
    """Return the action with which the coach would follow a take."""
    after = view_after_taking(view)
    if is_last_turn(view):
        return DISCARD + best_discard(after.hand, view.wild, view.rules)[0].number
    return shared_master().act(after)


def without(hand: Sequence[Card], card: Card) -> list[Card]:
    kept = list(hand)
    kept.remove(card)
    return kept


def left_by(view: View, action: int) -> Layout:
    """The hand after a discard or a declaration."""
    return score(without(view.hand, action_card(action)), view.wild, view.rules)


def goes_out(view: View, action: int) -> bool:
    """Say whether a discard or a declaration puts the mover out."""
    is_declared = action >= DECLARE or view.rules.declare == "auto"
    return is_declared and not left_by(view, action).points


def last_turn_points(view: View, action: int) -> float:
    """The points that the hand can expect to end on, with the best discard after a pick-up."""
    if action == DRAW:
        return outlook(view, view.hand).expected_points
    if action == TAKE:
        return best_discard([*view.hand, view.discards[-1]], view.wild, view.rules)[1].points
    points = left_by(view, action).points
    return points + view.rules.false_declare_points * (action >= DECLARE and points > 0)


def rivals(view: View) -> list[int]:
    """The other seats in this round, in the order in which they play."""
    seats = ((view.seat + step) % view.players for step in range(1, view.players))
    return [seat for seat in seats if view.hand_sizes[seat]]


def turns_left(view: View) -> int:
    """Everyone's turns before `max_turns` ends the round, with this one."""
    return view.rules.max_turns * (len(rivals(view)) + 1) - view._field("turns")


def is_last_turn(view: View) -> bool:
    """Whether the hand is scored as this turn leaves it, whatever the others do."""
    last_lap = 1 if view.rules.last_turn else len(rivals(view)) + 1  # a later seat may go out
    return view.went_out is not None or turns_left(view) <= last_lap


def ends_the_round(view: View) -> bool:
    """Whether this is the very last turn, so that nobody can use its discard."""
    if view.went_out is not None:
        return rivals(view)[0] == view.went_out
    return turns_left(view) == 1 and not _may_prolong(view)


def _may_prolong(view: View) -> bool:
    """Going out gives the others their last turn, even past `max_turns`."""
    if not view.rules.last_turn:
        return False
    if view.phase == "discard":
        return not best_discard(view.hand, view.wild, view.rules)[1].points
    return not last_turn_points(view, TAKE) or bool(outlook(view, view.hand).outs)


def is_counted(view: View) -> bool:
    """Whether the mover's own points are all that needs to be weighed."""
    return view.went_out is not None or ends_the_round(view)
