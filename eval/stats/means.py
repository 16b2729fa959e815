"""Means with errors, from groups of games that are dealt apart (stratified sampling).

Games that share their deals are one stratum. With fresh deals each line-up is one, so the gaps
between line-ups, which are no accident, stay out of the errors.
"""

import functools
import math

import numpy as np

from fivecrowns_env.eval.stats.intervals import Estimate


def sum_by_key(keys: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Add up values whose first axes are those of `keys`, which are flat indices into `shape`."""
    rest = values.shape[keys.ndim :]
    sums = np.zeros((math.prod(shape), *rest))
    np.add.at(sums, keys.ravel(), values.reshape(-1, *rest))
    return sums.reshape(*shape, *rest)


def pair_keys(members: np.ndarray, entrants: int) -> np.ndarray:
    """The flat index, in a square of all the entrants, of each pair along the last axis."""
    members = members.astype(np.int64)
    return members[..., :, None] * entrants + members[..., None, :]


class Means:
    """A ratio of totals to counts, which each stratum adds to once a deal.

    `keys[stratum, ...]` says whose figure each is.
    """

    def __init__(self, keys: np.ndarray, shape: tuple[int, ...]) -> None:
        self._keys, self._shape, self._deals = keys, shape, 0
        self._sums: list[np.ndarray] = [np.zeros(())] * 6

    def add(self, totals: np.ndarray, counts: np.ndarray) -> None:
        """Take a row for each deal and stratum, in that order. Read nothing until all are in."""
        totals, counts = (a.reshape(-1, len(self._keys), *a.shape[1:]) for a in (totals, counts))
        terms = totals, counts, counts > 0, totals**2, totals * counts, counts**2
        self._sums = [old + new.sum(axis=0) for old, new in zip(self._sums, terms, strict=True)]
        self._deals += len(totals)

    @functools.cached_property
    def _pooled(self) -> tuple[np.ndarray, ...]:
        """For each key: its mean, that mean's variance, its samples, and their freedom."""
        total, deals = functools.partial(sum_by_key, self._keys, shape=self._shape), self._deals
        totals, counts, samples, squares, products, count_squares = np.broadcast_arrays(*self._sums)
        weight, strata, samples = total(counts), total(samples > 0), total(samples)
        with np.errstate(invalid="ignore", divide="ignore"):
            means = total(totals) / weight
            own = means.reshape(-1, *means.shape[len(self._shape) :])[self._keys]
            residuals = squares - 2 * own * products + own**2 * count_squares
            if deals == 1:  # only the spread between strata is left, which errs on the wide side
                variance, freedom = total(residuals) * strata / (strata - 1), strata - 1
            else:
                each = (residuals - (totals - own * counts) ** 2 / deals) * deals / (deals - 1)
                variance = total(each)
                # Welch's degrees of freedom, in the form that allows for each stratum having few.
                alike = np.where(variance > 0, variance**2 / total(each**2), strata)
                most = np.where(samples > strata, samples - strata, samples - 1)
                freedom = np.minimum(np.maximum(alike * (deals + 1) - 2, deals - 1), most)
                samples = most + 1
            return means, np.nan_to_num(variance / weight**2).clip(0), samples, freedom

    def of(self, *index: int) -> Estimate:
        """Its mean is NaN if it has no games."""
        mean, variance, samples, freedom = (float(each[index]) for each in self._pooled)
        return Estimate(mean, variance * samples, int(samples), freedom)
