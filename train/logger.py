"""The figures that a run and its learner write for TensorBoard."""

from pathlib import Path
from typing import Any, SupportsFloat


class Logger:
    """Collects figures, which the run writes after each update.

    Args:
        folder: Where TensorBoard's files go, or None to write nothing.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._figures: dict[str, float] = {}
        self._writer: Any = None
        if folder is not None:
            from torch.utils.tensorboard import SummaryWriter  # slow to import

            self._writer = SummaryWriter(str(folder))

    def record(self, key: str, value: SupportsFloat) -> None:
        """Note a figure, in the place of any with that name since the last update ended.

        Args:
            key: The name of the figure's chart, such as `train/loss`.
            value: A number, or a tensor that holds one.
        """
        self._figures[key] = float(value.item() if hasattr(value, "item") else value)

    def dump(self, step: int) -> None:
        """Write the figures that have been noted, at this number of steps."""
        if self._writer is not None:
            for key, value in self._figures.items():
                self._writer.add_scalar(key, value, step)
        self._figures.clear()

    def close(self) -> None:
        """Finish writing."""
        if self._writer is not None:
            self._writer.close()
