"""The Muon optimiser. torch's own is newer than our oldest torch, and has no Adam beside it."""

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM = 0.9
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # a quintic that drives every singular value near to 1
_ITERATIONS = 5
_SCALE = 0.6  # the root mean square of a matrix's step, in learning rates
_NARROWEST = 8  # an output layer is narrower, and is left to Adam


def orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """Roughly the nearest matrix with orthonormal rows or columns, for each of a stack."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
    return matrices


class Muon(torch.optim.Adam):
    """The Muon optimiser for a network's weight matrices, with Adam for its other parameters.

    A matrix with at least 8 rows and 8 columns moves along its orthogonalised momentum. Every other
    parameter, such as a bias or a narrow output layer, moves as it does under Adam.

    Args:
        parameters: The tensors to train, as one group.
        lr: The learning rate.
        eps: The small number that Adam adds to its denominator.
    """

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float, eps: float = 1e-8) -> None:
        super().__init__(parameters, lr, eps=eps, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Move every parameter that has a gradient, and clear the gradients of Muon's matrices.

        Args:
            closure: A function that is passed on to Adam's `step`. It runs after the matrices have
                moved, so call `backward` before `step` and not in the closure.

        Returns:
            What the closure returned, or None without one.
        """
        (group,) = self.param_groups
        by_shape: dict[torch.Size, list[tuple[torch.Tensor, torch.Tensor]]] = {}
        for matrix in group["params"]:
            if matrix.grad is not None and matrix.ndim == 2 and min(matrix.shape) >= _NARROWEST:
                state = self.state[matrix]
                if not state:  # under Adam's names, which checkpoints know
                    state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(matrix))
                momentum = state["exp_avg"].lerp_(matrix.grad, 1 - _MOMENTUM)
                nesterov = matrix.grad.lerp(momentum, _MOMENTUM)
                by_shape.setdefault(matrix.shape, []).append((matrix, nesterov))
                matrix.grad = None  # so that Adam passes it over
        for shape, pairs in by_shape.items():
            matrices, directions = zip(*pairs, strict=True)
            rate = group["lr"] * _SCALE * max(shape) ** 0.5
            for matrix, step in zip(matrices, orthogonalised(torch.stack(directions)), strict=True):
                matrix.sub_(step, alpha=rate)
        return super().step(closure)
