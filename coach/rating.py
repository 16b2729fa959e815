"""The coach's rating of a move, with the parts that it is made of."""

from dataclasses import dataclass
from typing import NamedTuple

from fivecrowns_env.agents.move_value import MoveValue


class Parts(NamedTuple):
    """A move's value, up to a constant that the moves of a position share, as a sum of points.

    Attributes:
        own: What the mover gains by ending the round on fewer points.
        rivals: What the mover gains by the others' ending it on more.
        opinion: What `master` makes of the move, for as much as that still weighs.
    """

    own: float = 0.0
    rivals: float = 0.0
    opinion: float = 0.0


class Forecast(NamedTuple):
    """How the round is expected to end after a move. None is a figure that was not found.

    Attributes:
        own: The mover's points.
        rivals: The mean of the others' points.
        out_first: The chance that the mover is the one who goes out.
    """

    own: float
    rivals: float | None = None
    out_first: float | None = None


@dataclass(frozen=True)
class Rating(MoveValue):
    """What the coach makes of one action.

    Attributes:
        parts: What the value is made of. The parts of two moves differ by the gap between them.
        forecast: How the round ends, or None if the move was neither played out nor counted.
    """

    parts: Parts
    forecast: Forecast | None = None
