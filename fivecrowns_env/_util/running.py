"""A running mean and variance, in constant memory."""

from typing import Any

import numpy as np


class RunningMoments:
    """Of numbers, or of arrays of one shape. Batches are merged by Chan's formula."""

    def __init__(self) -> None:
        self.count = 0
        self.mean: Any = 0.0
        self._squares: Any = 0.0

    def add(self, batch: np.ndarray) -> None:
        """Take the values along the first axis."""
        mean = batch.mean(axis=0)
        self._merge(len(batch), mean, ((batch - mean) ** 2).sum(axis=0))

    def add_one(self, value: float) -> None:
        self._merge(1, value, 0.0)

    def _merge(self, count: int, mean: Any, squares: Any) -> None:
        shift, weight = mean - self.mean, count / (self.count + count)
        self._squares = self._squares + squares + shift**2 * self.count * weight
        self.mean = self.mean + shift * weight
        self.count += count

    @property
    def variance(self) -> Any:
        """Between single values."""
        return self._squares / max(1, self.count - 1)
