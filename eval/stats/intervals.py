"""95% intervals whose unit is the deal, because games on one deal are not independent."""

import math
from typing import TypeAlias

from scipy import special

Interval: TypeAlias = list[float | None]


def critical_value(deals: int, error: float = 0.05) -> float:
    return float(special.stdtrit(deals - 1, 1 - error / 2))


def mean_interval(mean: float, variance: float, deals: int, error: float = 0.05) -> Interval:
    """Student's t. One deal gives no interval."""
    if deals < 2:
        return [None, None]
    reach = critical_value(deals, error) * math.sqrt(variance / deals)
    return [mean - reach, mean + reach]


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
