"""95% intervals whose unit is the deal, because games on one deal are not independent."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from fivecrowns_env.eval.stats.figures import Figure, Interval

NO_VARIANCE = 1e-12  # anything less is rounding
_ONE_TAIL = 0.025  # the chance that the truth lies beyond one end of an interval


def critical_value(deals: float, error: float = 0.05) -> float:
    """Find how many standard errors Student's interval reaches to each side.

    Args:
        deals: The number of samples, which is one more than the degrees of freedom.
        error: The chance that the interval misses the truth, on either side.

    Returns:
        The number of standard errors, which is about 1.96 for many deals at the usual error.
    """
    return float(special.stdtrit(deals - 1, 1 - error / 2))


def rate_interval(
    rate: float, variance: float, deals: int, *, mirrored: bool = False
) -> list[float]:
    """Find the interval of a rate, such as the share of games won.

    It is Wilson's interval, widened to allow for a kind of deal that has not come up yet, so
    that a few like results claim no certainty.

    Args:
        rate: The mean of the deals' rates, from 0 to 1.
        variance: The variance of one deal's rate.
        deals: The number of deals.
        mirrored: Whether each deal's games are known to cancel exactly, so that no other kind of
            deal can come up.

    Returns:
        The lower and the upper end, both from 0 to 1.
    """
    if deals < 2:
        return [0.0, 1.0]
    # This is the largest share of all deals that could plausibly have been missed so far.
    unseen_share = 0.0 if mirrored else 1 - _ONE_TAIL ** (1 / deals)
    low = rate * (1 - unseen_share)
    high = rate + (1 - rate) * unseen_share
    if variance > NO_VARIANCE and 0 < rate < 1:
        wilson_low, wilson_high = _wilson_interval(rate, variance, deals)
        low = min(low, wilson_low)
        high = max(high, wilson_high)
    return [max(0.0, low), min(1.0, high)]


def _wilson_interval(rate: float, variance: float, deals: int) -> tuple[float, float]:
    """Find Wilson's interval, for as many independent games as would vary as the deals do."""
    variance_of_one_game = rate * (1 - rate)
    independent_games = deals * variance_of_one_game / variance
    pull_to_half = critical_value(deals) ** 2 / independent_games
    centre = (rate + pull_to_half / 2) / (1 + pull_to_half)
    spread = math.sqrt(pull_to_half * variance_of_one_game + pull_to_half**2 / 4)
    reach = spread / (1 + pull_to_half)
    return centre - reach, centre + reach


class Estimate(NamedTuple):
    """A mean, with what is needed to say how uncertain it is.

    Attributes:
        mean: The mean, which is NaN if there are no samples.
        variance: The variance of one sample.
        samples: The number of independent samples, which are usually deals.
        freedom: The variance's degrees of freedom.
    """

    mean: float
    variance: float
    samples: int
    freedom: float

    @classmethod
    def of(cls, by_deal: np.ndarray) -> "Estimate":
        """Estimate the mean of one value for each deal.

        Args:
            by_deal: `[deal]`: the values. A deal with no value is NaN, and is left out.

        Returns:
            The estimate.
        """
        values = by_deal[~np.isnan(by_deal)]
        samples = len(values)
        mean = float(values.mean()) if samples > 0 else math.nan
        variance = float(values.var(ddof=1)) if samples > 1 else 0.0
        return cls(mean, variance, samples, freedom=samples - 1)

    def resting_on(self, real_samples: int) -> "Estimate":
        """Allow for samples that were only filled in with the mean, and so are no evidence.

        Args:
            real_samples: How many of the samples were measured.

        Returns:
            The same mean, as uncertain as that of so many samples.
        """
        if real_samples >= self.samples:
            return self
        if real_samples < 2:
            return Estimate(self.mean, 0.0, real_samples, freedom=0)
        # A variance from n samples needs the factor n / (n - 1), and it was given the wrong n.
        squared_error = self.standard_error**2 * (self.samples - 1) / self.samples
        squared_error *= real_samples / (real_samples - 1)
        freedom = min(self.freedom, real_samples - 1)
        return Estimate(self.mean, squared_error * real_samples, real_samples, freedom)

    @property
    def standard_error(self) -> float:
        """The standard error of the mean, which is NaN with fewer than two samples."""
        if self.samples < 2:
            return math.nan
        return math.sqrt(self.variance / self.samples)

    def reach(self) -> float:
        """Return half the width of Student's interval, or NaN with fewer than two samples."""
        return critical_value(self.freedom + 1) * self.standard_error

    def interval(self) -> Interval:
        """Return the ends of Student's interval, which are None with fewer than two samples."""
        if self.samples < 2:
            return [None, None]
        reach = self.reach()
        return [self.mean - reach, self.mean + reach]

    def figure(self) -> Figure:
        """Return the mean with Student's interval."""
        return Figure.of(self.mean, self.interval())

    @property
    def rate(self) -> float:
        """The mean, kept from 0 to 1."""
        return float(np.clip(self.mean, 0, 1))

    def rate_interval(self, *, mirrored: bool = False) -> Interval:
        """Find the interval of a mean that is a rate.

        Args:
            mirrored: Whether each deal's games are known to cancel exactly.

        Returns:
            The lower and the upper end, both from 0 to 1.
        """
        low, high = rate_interval(self.rate, self.variance, self.samples, mirrored=mirrored)
        return [low, high]

    def rate_figure(self, *, mirrored: bool = False) -> Figure:
        """Give a mean that is a rate, with its interval.

        Args:
            mirrored: Whether each deal's games are known to cancel exactly.

        Returns:
            A figure whose value and ends are all from 0 to 1.
        """
        return Figure.of(self.rate, self.rate_interval(mirrored=mirrored))


def adjusted_rate_interval(
    adjusted: Estimate, played: Estimate, *, mirrored: bool = False
) -> Interval:
    """Find the interval of a rate that has had the luck taken out.

    It is Student's interval, with whatever variance `rate_interval` adds to the rate as played.
    That variance stands for rare results that have not come up, and luck need not explain those.

    Args:
        adjusted: The rate without the luck.
        played: The same rate as played.
        mirrored: Whether each deal's games are known to cancel exactly.

    Returns:
        The lower and the upper end. They pass 0 or 1 only as far as the adjusted rate does.
    """
    low, high = 0.0, 1.0
    if adjusted.samples >= 2:
        played_low, played_high = rate_interval(
            played.rate, played.variance, played.samples, mirrored=mirrored
        )
        added_below = max(0.0, (played.rate - played_low) ** 2 - played.reach() ** 2)
        added_above = max(0.0, (played_high - played.rate) ** 2 - played.reach() ** 2)
        low = max(low, adjusted.rate - math.sqrt(adjusted.reach() ** 2 + added_below))
        high = min(high, adjusted.rate + math.sqrt(adjusted.reach() ** 2 + added_above))
    return [min(low, adjusted.mean), max(high, adjusted.mean)]
