"""A sequential test of whether a mean gap is above zero, below it, or too small to matter."""

import math

from fivecrowns_env.eval.stats.answers import Finding
from fivecrowns_env.eval.stats.intervals import Estimate

MIN_DEALS = 20
MIN_DEALS_FOR_NO_DIFFERENCE = 200  # a rare, large difference needs time to show itself
# Near-twin agents differ on few deals, so early variances are far too low. One imagined deal with
# this gap stands for those not yet seen.
_UNSEEN_GAP = 50.0
# The test takes longest over a gap of half the smallest: about this many deals for each unit of
# a deal's variance over the smallest gap squared.
_SLOWEST_DEALS = 11
_LEAST_GROWTH = 1.25  # a test that has not decided yet needs at least a quarter more deals
_SIGNS = {Finding.AHEAD: 1, Finding.BEHIND: -1}


class _RunningMean:
    """The mean and variance of values that come one at a time, by Welford's method."""

    def __init__(self) -> None:
        self.count = 0
        self.mean = 0.0
        self._squared_distances = 0.0

    def add(self, value: float) -> None:
        """Take in one more value."""
        self.count += 1
        distance = value - self.mean
        self.mean += distance / self.count
        self._squared_distances += distance**2 * (1 - 1 / self.count)

    @property
    def variance(self) -> float:
        """The variance of one value, once there are at least two."""
        return self._squared_distances / (self.count - 1)


class SequentialTest:
    """Sobel and Wald's pair of probability ratio tests: 0 against +smallest, and against -smallest.

    Args:
        smallest: The smallest gap that matters, in points a game.
        alpha: The most that the chance of splitting equal agents may be.
        beta: The most that the chance of missing a gap of `smallest` or more may be.
    """

    def __init__(self, smallest: float, alpha: float, beta: float) -> None:
        self._smallest = smallest
        # Without Wald's (1 - error) factors, which leave nothing for an estimated variance.
        self._evidence_to_accept = math.log(2 / alpha)
        self._evidence_to_reject = math.log(beta)
        self._still_possible = [Finding.AHEAD, Finding.BEHIND]
        self._adjusted = _RunningMean()
        self._as_played = _RunningMean()

    @property
    def deals(self) -> int:
        """The number of deals taken so far."""
        return self._adjusted.count

    def add(self, gap: float, luck: float = 0.0) -> Finding:
        """Take one more deal, and test the deals so far.

        Args:
            gap: The first agent's gap on that deal, with its luck still in.
            luck: The part of that gap that the cards gave.

        Returns:
            The finding, which is `UNCLEAR` for as long as the test needs more deals.
        """
        self._adjusted.add(gap - luck)
        self._as_played.add(gap)
        if self.deals < MIN_DEALS:
            return Finding.UNCLEAR
        for finding in tuple(self._still_possible):
            evidence = self._evidence_for(finding)
            if evidence >= self._evidence_to_accept:
                return finding
            if evidence <= self._evidence_to_reject and self.deals >= MIN_DEALS_FOR_NO_DIFFERENCE:
                self._still_possible.remove(finding)
        return Finding.UNCLEAR if self._still_possible else Finding.LEVEL

    def _evidence_for(self, finding: Finding) -> float:
        """Give the log likelihood ratio of the smallest gap in that direction, against no gap."""
        gap = _SIGNS[finding] * self._adjusted.mean
        return self.deals * self._smallest * (gap - self._smallest / 2) / self._cautious_variance()

    def _cautious_variance(self) -> float:
        """Give the variance of one deal without its luck, with one imagined large gap added.

        The imagined deal loses as much to the adjustment for luck as the real ones have. It is in
        both terms of that ratio, so twins that have hardly differed yet keep all of it.
        """
        unseen = _UNSEEN_GAP**2 / self.deals
        share_left = (self._adjusted.variance + unseen) / (self._as_played.variance + unseen)
        return self._adjusted.variance + unseen * min(1.0, share_left)


def deals_to_decide(gap: Estimate, smallest: float, alpha: float) -> float:
    """Estimate how many deals in all an undecided sequential test will need.

    Args:
        gap: The gap on the deals so far.
        smallest: The smallest gap that matters, in points a game.
        alpha: The test's chance of splitting equal agents.

    Returns:
        The number of deals, including those so far.
    """
    fewest = MIN_DEALS if abs(gap.mean) > smallest else MIN_DEALS_FOR_NO_DIFFERENCE
    least_gap = abs(gap.mean) - gap.reach()  # the end of the interval that is nearer to zero
    if least_gap > smallest:  # so every deal can be expected to add evidence
        variance = gap.variance + _UNSEEN_GAP**2 / max(gap.samples, MIN_DEALS)
        evidence_per_deal = smallest * (least_gap - smallest / 2) / variance
        needed = math.log(2 / alpha) / evidence_per_deal
    else:
        needed = _SLOWEST_DEALS * gap.variance / smallest**2
    return max(fewest, _LEAST_GROWTH * gap.samples, needed)
