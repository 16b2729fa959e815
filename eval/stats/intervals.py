"""95% intervals whose unit is the deal, because games on one deal are not independent."""

import math
from typing import NamedTuple, TypeAlias

from scipy import special

from fivecrowns_env._util.running import RunningMoments

Interval: TypeAlias = list[float | None]


def critical_value(deals: float, error: float = 0.05) -> float:
    return float(special.stdtrit(deals - 1, 1 - error / 2))


def mean_interval(mean: float, variance: float, deals: int, error: float = 0.05) -> Interval:
    """Student's t. One deal gives no interval."""
    return Estimate(mean, variance, deals, deals - 1).interval(error)


def rate_interval(
    rate: float, variance: float, deals: int, error: float = 0.05, *, mirrored: bool = False
) -> Interval:
    """Wilson's interval, at the number of independent games that would vary as much.

    It also allows for a kind of deal that has not come up yet, so that a few like results claim
    no certainty. That is left out where the games are `mirrored`: known to cancel exactly.
    """
    if deals < 2:
        return [0.0, 1.0]
    unseen = 0.0 if mirrored else 1 - (error / 2) ** (1 / deals)
    low, high = rate * (1 - unseen), rate + (1 - rate) * unseen
    if variance > 1e-12 and 0 < rate < 1:
        pull = critical_value(deals, error) ** 2 * variance / (deals * rate * (1 - rate))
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
    def of(cls, values: RunningMoments) -> "Estimate":
        return cls(values.mean, values.variance, values.count, values.count - 1)

    def over(self, divisor: float) -> "Estimate":
        return self._replace(mean=self.mean / divisor, variance=self.variance / divisor**2)

    def reach(self, error: float = 0.05) -> float:
        """Half the width of Student's interval."""
        return critical_value(self.freedom + 1, error) * math.sqrt(self.variance / self.samples)

    def interval(self, error: float = 0.05) -> Interval:
        if self.samples < 2:
            return [None, None]
        return [self.mean - self.reach(error), self.mean + self.reach(error)]

    @property
    def rate(self) -> float:
        return min(1.0, max(0.0, self.mean))

    def rate_interval(self, error: float = 0.05, *, mirrored: bool = False) -> Interval:
        return rate_interval(self.rate, self.variance, self.samples, error, mirrored=mirrored)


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
