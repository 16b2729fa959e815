"""What a training run asks of a method of learning."""

import abc
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fivecrowns_env.agents.base import Agent

if TYPE_CHECKING:
    from fivecrowns_env.train.logger import Logger
    from fivecrowns_env.train.progress import Progress


class Learner(abc.ABC):
    """A run calls `restore` if it has a checkpoint, then `warm_up`, then `update` until it ends.

    The run seeds the global generators of Python, NumPy and torch.
    """

    def warm_up(self, progress: "Progress", seed: int, logger: "Logger") -> None:  # noqa: B027
        """Get ready, off the clock. `seed` differs at each resumption, so that no deal repeats."""

    @abc.abstractmethod
    def update(self, share_done: float) -> int:
        """Learn a little, with this share of the budget spent, and return the steps it took."""

    @abc.abstractmethod
    def agent(self) -> Agent:
        """An agent that plays what has been learned so far."""

    @abc.abstractmethod
    def write_model(self, path: Path, training: dict[str, Any]) -> None:
        """Write that agent's file. `training` says how it was made."""

    @abc.abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """All that the learner needs to carry on, for the checkpoint."""

    @abc.abstractmethod
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """The reverse of `state`."""

    def close(self) -> None:  # noqa: B027
        """Release whatever the learner holds."""
