"""A network that learns from its latest lessons, and from some earlier ones again."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from fivecrowns_env.train.networks.torch_state import check_finite, restore_weights, weights_state


class Student:
    """A network, its optimiser, and its recent lessons.

    Args:
        network: A `DenseLayers` with a method `loss(lessons)`.
        batch: The most lessons for one step of the optimiser.
        remembered: The number of updates whose lessons are kept.
        device: Where torch computes.
    """

    def __init__(self, network: Any, batch: int, remembered: int, device: str) -> None:
        self.network, self._batch, self._device = network.to(device), batch, device
        self.optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), fused=True)
        self._lessons: deque[Any] = deque(maxlen=remembered)

    def study(self, parts: list[Any], replays: int, rate: float) -> float:
        """Pass over the new lessons and some older ones, mixed.

        Args:
            parts: The new lessons, as named tuples of arrays with a row for each lesson.
            replays: The number of updates' lessons to pass over, including the new ones.
            rate: The learning rate.

        Returns:
            The mean loss.

        Raises:
            FiveCrownsError: If the weights are no longer finite.
        """
        columns = (torch.from_numpy(np.concatenate(each)) for each in zip(*parts, strict=True))
        self._lessons.append(type(parts[0])(*(column.to(self._device) for column in columns)))
        chosen = [-1, *torch.randperm(len(self._lessons))[: replays - 1].tolist()]
        batches = [
            (lessons, rows)
            for lessons in map(self._lessons.__getitem__, chosen)
            for rows in torch.randperm(len(lessons[0])).chunk(1 + len(lessons[0]) // self._batch)
            if len(rows)
        ]
        self.optimizer.param_groups[0]["lr"], losses = rate, 0.0
        for lessons, rows in map(batches.__getitem__, torch.randperm(len(batches)).tolist()):
            rows = rows.to(self._device)
            loss = self.network.loss(
                type(lessons)(*(each.index_select(0, rows) for each in lessons))
            )
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses += loss.item()
        check_finite(self.network)
        return losses / max(1, len(batches))


def students_state(students: Mapping[str, Student]) -> dict[str, np.ndarray]:
    """Return the weights and the optimisers' moments of some named students, for a checkpoint."""
    state: dict[str, np.ndarray] = {}
    for name, student in students.items():
        own = weights_state(student.network.layers, student.optimizer)
        state |= {f"{name}/{key}": value for key, value in own.items()}
    return state


def restore_students(students: Mapping[str, Student], state: Mapping[str, np.ndarray]) -> None:
    """Give some named students what `students_state` returned."""
    for name, student in students.items():
        own = {key.removeprefix(f"{name}/"): value for key, value in state.items()}
        restore_weights(student.network.layers, student.optimizer, own)
