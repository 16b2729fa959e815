"""A figure with its 95% interval, as every result gives it."""

import math
from dataclasses import dataclass
from typing import TypeAlias

Interval: TypeAlias = list[float | None]


@dataclass(frozen=True)
class Figure:
    """A measured value with its 95% interval.

    Attributes:
        value: The estimate, or None if no game measured it.
        low: The interval's lower end, or None if there are too few deals for an interval.
        high: The interval's upper end, which is None whenever `low` is.
    """

    value: float | None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, value: float, interval: Interval) -> "Figure":
        """Make a figure from the result of a calculation.

        Args:
            value: The estimate, which is NaN if no game measured it.
            interval: The lower and the upper end.

        Returns:
            The figure, or `UNKNOWN` if the value is NaN.
        """
        if math.isnan(value):
            return UNKNOWN
        low, high = interval
        return cls(value, low, high)

    @property
    def interval(self) -> Interval:
        """The lower and the upper end, as a list."""
        return [self.low, self.high]

    @property
    def is_above_zero(self) -> bool:
        """Whether there is an interval, and all of it lies above zero."""
        return self.low is not None and self.low > 0

    @property
    def is_below_zero(self) -> bool:
        """Whether there is an interval, and all of it lies below zero."""
        return self.high is not None and self.high < 0


UNKNOWN = Figure(None)
ZERO = Figure(0.0, 0.0, 0.0)  # an agent's gap to itself
