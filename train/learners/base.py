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
    """The base class of a method of learning, which `--learner my.py:Mine` names.

    The run makes the learner as `Mine(settings, threads)`. It calls `restore` if it has a
    checkpoint, then `warm_up`, and then `update` until the budget is spent. The run looks after the
    learning curve and the checkpoints, and seeds the global generators of Python, NumPy and torch.

    For settings of its own, a subclass sets its attribute `Settings` to a subclass of
    `TrainingSettings`. To train the network that `--network` names, subclass `NetworkLearner`.
    """

    def warm_up(self, progress: "Progress", seed: int, logger: "Logger") -> None:  # noqa: B027
        """Get ready to learn, in time that does not count against the budget. This is optional.

        Args:
            progress: How far the run has come, in `steps`, `updates` and `seconds`.
            seed: A seed for the learner's games. It is new each time that the run carries on, so
                that no deal repeats.
            logger: Takes figures with `logger.record(key, value)`. They go to TensorBoard after
                each update.
        """

    @abc.abstractmethod
    def update(self, share_done: float) -> int:
        """Learn for a fraction of a second.

        Args:
            share_done: The share of the budget that has been spent, from 0 to 1.

        Returns:
            The number of steps that this update took, which count against a budget in `steps`.
        """

    @abc.abstractmethod
    def agent(self) -> Agent:
        """Make an agent that plays the present policy.

        Returns:
            The agent, which the run measures for the learning curve.
        """

    @abc.abstractmethod
    def write_model(self, path: Path, training: dict[str, Any]) -> None:
        """Write the present policy as the run's model file.

        Args:
            path: The file to write, whose name is `settings.model_name`.
            training: The run's settings with its `steps` and `seconds`, for the file to record.
        """

    @abc.abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """Gather all that the learner needs to carry on, for the run's checkpoint.

        Returns:
            NumPy arrays by name, which `restore` gets back.
        """

    @abc.abstractmethod
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Carry on from a checkpoint.

        Args:
            state: The arrays that `state` returned.
        """

    def close(self) -> None:  # noqa: B027
        """Release whatever the learner holds, once the run has ended. This is optional."""
