"""95% intervals whose unit is the deal, because games on one deal are not independent."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

Interval: TypeAlias = list[float | None]
ZERO: tuple[float, Interval] = 0.0, [0.0, 0.0]  # an agent's gap to itself


def critical_value(deals: float, error: float = 0.05) -> float:
    return float(special.stdtrit(deals - 1, 1 - error / 2))


def rate_interval(rate: float, variance: float, deals: int, *, mirrored: bool = False) -> Interval:
    """Wilson's interval, at the number of independent games that would vary as much.

    It also allows for a kind of deal that has not come up yet, so that a few like results claim
    no certainty. That is left out where the games are `mirrored`: known to cancel exactly.
    """
    if deals < 2:
        return [0.0, 1.0]
    unseen = 0.0 if mirrored else 1 - 0.025 ** (1 / deals)
    low, high = rate * (1 - unseen), rate + (1 - rate) * unseen
    if variance > 1e-12 and 0 < rate < 1:
        pull = critical_value(deals) ** 2 * variance / (deals * rate * (1 - rate))
        centre = (rate + pull / 2) / (1 + pull)
        reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
        low, high = min(low, centre - reach), max(high, centre + reach)
    return [max(0.0, low), min(1.0, high)]


class Estimate(NamedTuple):
    """A mean that is as uncertain as that of `samples` values with this variance."""

    mean: float
    variance: float
    samples: int
    freedom: float  # the variance's degrees of freedom

    @classmethod
    def of(cls, by_deal: np.ndarray) -> "Estimate":
        """A deal with no value is NaN, and is left out."""
        values = by_deal[~np.isnan(by_deal)]
        mean = float(values.mean()) if len(values) else math.nan
        variance = float(values.var(ddof=1)) if len(values) > 1 else 0.0
        return cls(mean, variance, len(values), len(values) - 1)

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.variance / self.samples) if self.samples > 1 else math.nan

    def reach(self) -> float:
        """Half the width of Student's interval."""
        return critical_value(self.freedom + 1) * self.standard_error

    def interval(self) -> Interval:
        if self.samples < 2:
            return [None, None]
        return [self.mean - self.reach(), self.mean + self.reach()]

    @property
    def rate(self) -> float:
        return float(np.clip(self.mean, 0, 1))

    def rate_interval(self, *, mirrored: bool = False) -> Interval:
        return rate_interval(self.rate, self.variance, self.samples, mirrored=mirrored)


def adjusted_rate_interval(
    adjusted: Estimate, played: Estimate, *, mirrored: bool = False
) -> Interval:
    """Student's interval, with whatever variance `rate_interval` adds to the rate as played.

    That stands for rare results that have not come up, and luck need not explain those. An
    adjusted rate can stray past 0 or 1, and only then does its interval.
    """
    low, high = 0.0, 1.0
    if adjusted.samples >= 2:
        least, most = played.rate_interval(mirrored=mirrored)
        assert least is not None and most is not None
        below, above = (
            math.sqrt(adjusted.reach() ** 2 + max(0.0, side**2 - played.reach() ** 2))
            for side in (played.rate - least, most - played.rate)
        )
        low, high = max(low, adjusted.rate - below), min(high, adjusted.rate + above)
    return [min(low, adjusted.mean), max(high, adjusted.mean)]


def with_intervals(**figures: Estimate | tuple[float, Interval]) -> dict[str, Any]:
    """As results give them: each under its name, with its interval under the name and `_ci`."""
    fields: dict[str, Any] = {}
    for name, each in figures.items():
        value, interval = (each.mean, each.interval()) if isinstance(each, Estimate) else each
        known = not math.isnan(value)
        fields[name], fields[f"{name}_ci"] = (value, interval) if known else (None, [None, None])
    return fields
