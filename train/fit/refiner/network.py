"""The refiner in torch, and how it learns the first network's errors."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from fivecrowns_env.agents._core import master
from fivecrowns_env.train.fit.refiner.lessons import Lessons
from fivecrowns_env.train.learners.guided.networks import DenseLayers

WINDOW = 0.4  # points. Refining moves that lie further apart gains little, and takes time.
_EPOCHS, _DECISIONS_A_BATCH = 2, 2048
_FIRST_RATE, _WEIGHT_DECAY = 2e-3, 0.1


class RefinerNetwork(DenseLayers):
    """A network that corrects ratings. Untrained, it corrects nothing.

    Args:
        first: An array of one `MASTER` record. The hidden layers begin as its first network's.
    """

    def __init__(self, first: np.ndarray) -> None:
        super().__init__(master.REFINER_LAYERS, master.MASTER, ["refiner_output"])
        self._first = first
        weights = self.export()
        weights["refiner_wide_weight"][:, : master.MOVE_INPUTS] = first["wide_weight"]
        for field in ("wide_bias", "narrow_weight", "narrow_bias"):
            weights[f"refiner_{field}"] = first[field]
        self.load(weights)

    def export(self) -> np.ndarray:
        """Return the weights of both networks, as an array of one `MASTER` record."""
        weights = super().export()
        for field in master.FIRST_NETWORK_FIELDS:
            weights[field] = self._first[field]
        weights["refiner_window"] = WINDOW
        return weights

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return each move's correction."""
        with torch.autocast("cpu", torch.bfloat16):
            wide = self.layers["refiner_wide"](inputs).relu_()
            narrow = self.layers["refiner_narrow"](wide).relu_()
        return self.layers["refiner_output"](narrow.float())[:, 0]

    def loss(self, lessons: Lessons) -> torch.Tensor:
        """Return the mean squared error in the gaps between the moves of each decision."""
        counts = torch.from_numpy(lessons.counts)
        decision = torch.repeat_interleave(counts)
        misses = self(torch.from_numpy(lessons.inputs)) - torch.from_numpy(lessons.errors)
        means = torch.zeros(len(counts)).index_add(0, decision, misses) / counts
        return ((misses - means[decision]) ** 2).mean()


def _batches(part: Lessons) -> Iterator[Lessons]:
    """Cut a part into batches of whole decisions."""
    row = 0
    for first in range(0, len(part.counts), _DECISIONS_A_BATCH):
        counts = part.counts[first : first + _DECISIONS_A_BATCH]
        rows = slice(row, row + counts.sum())
        yield Lessons(part.inputs[rows], part.ratings[rows], part.errors[rows], counts)
        row = rows.stop


def fit_refiner(first: np.ndarray, parts: Sequence[Lessons], seed: int) -> np.ndarray:
    """Return a `MASTER` with the first network of `first`, and a refiner fitted to the lessons."""
    torch.manual_seed(seed)
    network, random = RefinerNetwork(first), np.random.default_rng(seed)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    batches = [batch for part in parts for batch in _batches(part)]
    order = np.concatenate([random.permutation(len(batches)) for _ in range(_EPOCHS)])
    for update, place in enumerate(order):
        optimizer.param_groups[0]["lr"] = _FIRST_RATE * (1 - update / len(order))
        optimizer.zero_grad()
        network.loss(batches[place]).backward()
        optimizer.step()
    return network.export()
