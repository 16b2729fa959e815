"""A sequential test of whether a mean margin is above zero, below it, or too small to matter."""

import math

from fivecrowns_env._util.running import RunningMoments

# What `compare` asks by default.
SMALLEST, ALPHA, BETA, MOST_DEALS = 3.0, 0.05, 0.05, 100_000
MIN_DEALS = 20
MIN_DEALS_FOR_NO_DIFFERENCE = 200  # a rare, large difference needs time to show itself
# Near-twin agents differ on few deals, so early variances are far too low. One imagined deal with
# this margin stands for those not yet seen.
_UNSEEN_MARGIN = 50.0


class SequentialTest:
    """Sobel and Wald's pair of probability ratio tests: 0 against +smallest, and against -smallest.

    Between equal agents it names a better one with chance at most `alpha`. It misses a true
    difference of `smallest` or more with chance at most `beta`.
    """

    def __init__(self, smallest: float, alpha: float, beta: float) -> None:
        self._smallest = smallest
        # Without Wald's (1 - error) factors, which leave nothing for an estimated variance.
        self._accept, self._reject = math.log(2 / alpha), math.log(beta)
        self._open_sides = {1, -1}
        self.margins, self._with_luck = RunningMoments(), RunningMoments()

    def add(self, margin: float, luck: float = 0.0) -> int | None:
        """Take one deal. Gives 1 or -1 for a difference, 0 for none, or None to go on."""
        self.margins.add_one(margin - luck)
        self._with_luck.add_one(margin)
        deals, mean = self.margins.count, self.margins.mean
        if deals < MIN_DEALS:
            return None
        # The imagined deal loses as much to the adjustment as the real ones have shown. It is in
        # both terms of that ratio, so twins that have hardly differed yet keep all of it.
        unseen = _UNSEEN_MARGIN**2 / deals
        left = (self.margins.variance + unseen) / (self._with_luck.variance + unseen)
        variance = self.margins.variance + unseen * min(1.0, left)
        for side in tuple(self._open_sides):
            evidence = deals * self._smallest * (side * mean - self._smallest / 2) / variance
            if evidence >= self._accept:
                return side
            if evidence <= self._reject and deals >= MIN_DEALS_FOR_NO_DIFFERENCE:
                self._open_sides.remove(side)
        return None if self._open_sides else 0
