"""Means with errors, from groups of games that are dealt apart (stratified sampling).

Games that share their deals are one *stratum*. With fresh deals each line-up is one, so the gaps
between line-ups, which are no accident, stay out of the errors. A *sample* is the games of one
stratum on one deal.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from fivecrowns_env.eval.stats.intervals import Estimate


def sum_by_key(keys: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Add up the values that have the same key.

    Args:
        keys: Flat indices into an array of the given shape.
        values: An array whose first axes are those of `keys`. It may have further axes.
        shape: The shape that the keys index.

    Returns:
        The sums, with that shape followed by the further axes of `values`.
    """
    further_axes = values.shape[keys.ndim :]
    sums = np.zeros((math.prod(shape), *further_axes))
    np.add.at(sums, keys.ravel(), values.reshape(-1, *further_axes))
    return sums.reshape(*shape, *further_axes)


def pair_keys(members: np.ndarray, entrants: int) -> np.ndarray:
    """Number each ordered pair of entrants, as a flat index into an `[entrant, entrant]` array.

    Args:
        members: `[..., member]`: entrants' numbers.
        entrants: How many entrants there are in all.

    Returns:
        `[..., member, member]`: the index of each pair.
    """
    members = members.astype(np.int64)
    return members[..., :, None] * entrants + members[..., None, :]


class RatioSums(NamedTuple):
    """Sums over samples, from which a mean and its variance follow. All have one shape.

    Each sample has a total, such as its points, and a count, such as its games. The mean is the
    sum of the totals over the sum of the counts.

    Attributes:
        samples: The number of samples whose count is not 0.
        totals: The sum of the totals.
        counts: The sum of the counts.
        squared_totals: The sum of the totals' squares.
        products: The sum of each total times its count.
        squared_counts: The sum of the counts' squares.
    """

    samples: np.ndarray
    totals: np.ndarray
    counts: np.ndarray
    squared_totals: np.ndarray
    products: np.ndarray
    squared_counts: np.ndarray

    @classmethod
    def zeros(cls, shape: tuple[int, ...]) -> "RatioSums":
        """Make the sums of no samples.

        Args:
            shape: The shape of each sum.

        Returns:
            Sums that are all 0.
        """
        return cls(*(np.zeros(shape) for _ in cls._fields))

    @classmethod
    def terms(cls, totals: np.ndarray, counts: np.ndarray) -> "RatioSums":
        """Work out what each sample adds to the sums.

        Args:
            totals: Each sample's total.
            counts: Each sample's count.

        Returns:
            The terms, not yet added up.
        """
        return cls(
            samples=counts > 0,
            totals=totals,
            counts=counts,
            squared_totals=totals**2,
            products=totals * counts,
            squared_counts=counts**2,
        )

    def squared_residuals(self, mean: np.ndarray) -> np.ndarray:
        """Measure how far the samples lie from a mean.

        Args:
            mean: The mean of one count, in a shape that broadcasts against the sums.

        Returns:
            The sum over the samples of `(total - mean * count) ** 2`.
        """
        return self.squared_totals - 2 * mean * self.products + mean**2 * self.squared_counts


class _Uncertainty(NamedTuple):
    """For each key: a variance, the samples that it rests on, and its degrees of freedom."""

    variance: np.ndarray
    samples: np.ndarray
    freedom: np.ndarray


class Means:
    """One figure's mean for each key, such as each entrant's or each pair's.

    Add every deal before reading any estimate.

    Args:
        keys: `[stratum, ...]`: whose figure each of a stratum's values is, as flat indices.
        shape: The shape that the keys index, such as `(entrants,)`.
    """

    def __init__(self, keys: np.ndarray, shape: tuple[int, ...]) -> None:
        self._keys = keys
        self._shape = shape
        self._deals = 0
        self._sums = RatioSums.zeros(())  # each grows to [stratum, ...] by broadcasting

    def add(self, totals: np.ndarray, counts: np.ndarray) -> None:
        """Take in the samples of some deals.

        Args:
            totals: `[sample, ...]`: a row for each deal and stratum, in that order. A row has the
                shape of a stratum's keys, and may have further axes, such as one for the rounds.
            counts: What each total is a sum over, in a shape that broadcasts against `totals`.
        """
        strata = len(self._keys)
        totals = totals.reshape(-1, strata, *totals.shape[1:])  # [deal, stratum, ...]
        counts = counts.reshape(-1, strata, *counts.shape[1:])
        terms = RatioSums.terms(totals, counts)
        self._sums = RatioSums(
            *(so_far + term.sum(axis=0) for so_far, term in zip(self._sums, terms, strict=True))
        )
        self._deals += len(totals)

    def of(self, *index: int) -> Estimate:
        """Read one estimate.

        Args:
            *index: The key's position, followed by positions along any further axes.

        Returns:
            The estimate, whose mean is NaN if the key has no games.
        """
        means, uncertainty = self._pooled
        samples = int(uncertainty.samples[index])
        return Estimate(
            mean=float(means[index]),
            variance=float(uncertainty.variance[index]) * samples,
            samples=samples,
            freedom=float(uncertainty.freedom[index]),
        )

    def _by_key(self, by_stratum: np.ndarray) -> np.ndarray:
        """Add up a `[stratum, ...]` array over the strata that each key is in."""
        return sum_by_key(self._keys, by_stratum, self._shape)

    @functools.cached_property
    def _pooled(self) -> tuple[np.ndarray, _Uncertainty]:
        """Each key's mean over all its strata, and the uncertainty of that mean."""
        sums = RatioSums(*np.broadcast_arrays(*self._sums))
        counts = self._by_key(sums.counts)
        with np.errstate(invalid="ignore", divide="ignore"):  # a key may have no games
            means = self._by_key(sums.totals) / counts
            further_axes = means.shape[len(self._shape) :]
            means_by_stratum = means.reshape(-1, *further_axes)[self._keys]
            if self._deals == 1:
                of_total = self._spread_between_strata(sums, means_by_stratum)
            else:
                of_total = self._spread_within_strata(sums, means_by_stratum)
            variance = np.nan_to_num(of_total.variance / counts**2).clip(0)
        return means, of_total._replace(variance=variance)

    def _spread_between_strata(self, sums: RatioSums, means: np.ndarray) -> _Uncertainty:
        """Estimate the variance of each key's total from one deal, by how its strata differ.

        Strata differ for real reasons too, so this errs on the wide side.
        """
        strata = self._by_key(sums.samples > 0)
        squared_residuals = self._by_key(sums.squared_residuals(means))
        return _Uncertainty(
            variance=squared_residuals * strata / (strata - 1),
            samples=self._by_key(sums.samples),
            freedom=strata - 1,
        )

    def _spread_within_strata(self, sums: RatioSums, means: np.ndarray) -> _Uncertainty:
        """Estimate the variance of each key's total by how each stratum's own deals differ."""
        deals = self._deals
        strata = self._by_key(sums.samples > 0)
        samples = self._by_key(sums.samples)

        stratum_offsets = sums.totals - means * sums.counts
        about_own_mean = sums.squared_residuals(means) - stratum_offsets**2 / deals
        stratum_variances = about_own_mean * deals / (deals - 1)
        variance = self._by_key(stratum_variances)

        # Welch's degrees of freedom, in the form that allows for each stratum having few.
        equal_strata = variance**2 / self._by_key(stratum_variances**2)
        equal_strata = np.where(variance > 0, equal_strata, strata)
        freedom = np.maximum(equal_strata * (deals + 1) - 2, deals - 1)
        most_freedom = np.where(samples > strata, samples - strata, samples - 1)
        return _Uncertainty(
            variance=variance, samples=most_freedom + 1, freedom=np.minimum(freedom, most_freedom)
        )
