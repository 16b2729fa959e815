"""Stratified sampling: groups of games that are dealt apart, and that each play every deal number.

Games that share their deals are one stratum. With fresh deals each line-up is one, so the gaps
between line-ups, which are no accident, stay out of the errors.
"""

import functools
import math

import numpy as np

from fivecrowns_env._util.running import RunningMoments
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


class Stratified:
    """A figure that each stratum measures once a deal. `keys[stratum, ...]` says whose it is."""

    def __init__(self, keys: np.ndarray, shape: tuple[int, ...]) -> None:
        self._keys, self._shape, self._moments = keys, shape, RunningMoments()

    @property
    def deals(self) -> int:
        return self._moments.count

    def add(self, values: np.ndarray) -> None:
        """Take a row for each deal and stratum, in that order. Read nothing until all are in."""
        self._moments.add(values.reshape(-1, len(self._keys), *values.shape[1:]))

    @functools.cached_property
    def _pooled(self) -> tuple[np.ndarray, ...]:
        """For each key: its strata, a deal's total, that total's variance, and its freedom."""
        total = functools.partial(sum_by_key, self._keys, shape=self._shape)
        means, variances = self._moments.mean, self._moments.variance
        strata, sums = np.maximum(total(np.ones_like(means)), 1), total(means)
        if self.deals == 1:  # only the spread between strata is left, which errs on the wide side
            squares = np.maximum(0, total(means**2) - sums**2 / strata)
            return strata, sums, squares * strata / np.maximum(1, strata - 1), strata - 1
        variance, squares = total(variances), total(variances**2)
        alike = np.divide(variance**2, squares, out=strata.copy(), where=squares > 0)
        # Welch's degrees of freedom, in the form that allows for each stratum having few deals.
        each = self.deals - 1
        return strata, sums, variance, np.clip(alike * (each + 2) - 2, each, strata * each)

    def total(self, *index: int) -> Estimate:
        """The sum of the key's strata, in a mean deal."""
        strata, total, variance, freedom = (float(each[index]) for each in self._pooled)
        samples = int(strata) * (self.deals - 1) + 1 if self.deals > 1 else int(strata)
        return Estimate(total, variance * (samples / self.deals), samples, freedom)

    def mean(self, *index: int) -> Estimate:
        """The mean of the key's strata."""
        return self.total(*index).over(float(self._pooled[0][index]))

    @property
    def means(self) -> np.ndarray:
        return self._pooled[1] / self._pooled[0]


class Leads:
    """How far the mean of each entrant in an order is above that of the next."""

    def __init__(self, members: np.ndarray, order: list[int]) -> None:
        ranks, last = np.argsort(order)[members], len(order) - 1
        follows = ranks[:, None, :] == ranks[:, :, None] + 1
        self._has_next, self._next = follows.any(axis=2), follows.argmax(axis=2)
        self._strata = np.bincount(members.ravel())[members]
        # Neighbours in one stratum vary together, so they are one term. The last rank takes the
        # terms that belong to no lead.
        as_lower = np.where(follows.any(axis=1) | (ranks == 0), last, ranks - 1)
        self._leads = Stratified(np.concatenate([ranks, as_lower], axis=1), (len(order),))

    def add(self, values: np.ndarray) -> None:
        parts = values.reshape(-1, *self._strata.shape) / self._strata
        below = np.take_along_axis(parts, self._next[None], axis=2) * self._has_next
        self._leads.add(np.concatenate([parts - below, -parts], axis=2).reshape(len(values), -1))

    def of(self, rank: int) -> Estimate:
        return self._leads.total(rank)
