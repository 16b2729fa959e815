"""A sequential test of whether a mean margin is above zero, below it, or too small to matter."""

import math

import numpy as np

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
        # Of the margins without their luck and with it, by Welford's method.
        self.deals, self._means, self._squares = 0, np.zeros(2), np.zeros(2)

    def add(self, margin: float, luck: float = 0.0) -> int | None:
        """Take one deal. Gives 1 or -1 for a difference, 0 for none, or None to go on."""
        self.deals = deals = self.deals + 1
        shifts = (margin - luck, margin) - self._means
        self._means += shifts / deals
        self._squares += shifts**2 * (1 - 1 / deals)
        if deals < MIN_DEALS:
            return None
        # The imagined deal loses as much to the adjustment as the real ones have shown. It is in
        # both terms of that ratio, so twins that have hardly differed yet keep all of it.
        unseen = _UNSEEN_MARGIN**2 / deals
        mean, (adjusted, played) = self._means[0], self._squares / (deals - 1)
        variance = adjusted + unseen * min(1.0, (adjusted + unseen) / (played + unseen))
        for side in tuple(self._open_sides):
            evidence = deals * self._smallest * (side * mean - self._smallest / 2) / variance
            if evidence >= self._accept:
                return side
            if evidence <= self._reject and deals >= MIN_DEALS_FOR_NO_DIFFERENCE:
                self._open_sides.remove(side)
        return None if self._open_sides else 0
