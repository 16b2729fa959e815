"""What `analyse` says of a move."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MoveValue:
    """What an agent makes of one action."""

    action: int
    value: float  # the expected margin for this round, in points: higher is better
    visits: int  # simulations that began with it
    error: float  # the standard error of its difference from the best action's value
