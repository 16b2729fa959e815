"""Judge the moves of a game by the coach's first opinion."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from fivecrowns_env.coach.advice import first_opinion
from fivecrowns_env.coach.counting import shared_master
from fivecrowns_env.coach.rating import Rating
from fivecrowns_env.coach.reasons import kind_of
from fivecrowns_env.game import Game, steps
from fivecrowns_env.view import View

SMALLEST_MISTAKE = 0.5  # points
_Z = 1.96


class Verdict(NamedTuple):
    """A move that was not the adviser's first choice."""

    move: int  # how many actions came before it
    seat: int
    better: Rating
    played: Rating
    kind: str

    @property
    def loss(self) -> float:
        return self.better.value - self.played.value

    @property
    def uncertainty(self) -> float:
        """Half of a 95% interval. Of the two errors, the higher move's is zero."""
        return _Z * (self.better.error + self.played.error)

    @property
    def is_mistake(self) -> bool:
        return self.loss >= SMALLEST_MISTAKE and self.loss > self.uncertainty


def first_verdict(view: View, action: int, move: int) -> Verdict | None:
    """Judge the action that was played as this move, or return None if nothing is better."""
    if action == shared_master().act(view):
        return None
    best, *others = first_opinion(view)
    for other in others:
        if other.action == action:
            return Verdict(move, view.seat, best, other, kind_of(view, best.action, action))
    return None


def first_verdicts(game: Game, seats: Collection[int]) -> Iterator[tuple[Verdict, View]]:
    """Judge the moves of some seats. Tie-breaks are left out, and so are moves after a fault."""
    for move, (view, action, _) in enumerate(steps(game)):
        fault = game.faults.get(view.seat)
        is_judged = view.seat in seats and view.round < len(view.rules.rounds)
        if is_judged and (fault is None or move < fault.move):
            verdict = first_verdict(view, action, move)
            if verdict:
                yield verdict, view
