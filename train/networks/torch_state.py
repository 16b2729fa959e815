"""A torch network and its Adam optimiser, as the named arrays of a checkpoint."""

from collections.abc import Mapping

import numpy as np
import torch

from fivecrowns_env.errors import FiveCrownsError

DIVERGED = (
    "training diverged: the network's numbers are no longer finite. The last checkpoint is kept. "
    "Start another run with a lower learning_rate."
)
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def check_finite(network: torch.nn.Module) -> None:
    """Raise `FiveCrownsError` if any weight is infinite or NaN."""
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise FiveCrownsError(DIVERGED)


def weights_state(
    layers: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> dict[str, np.ndarray]:
    """Name each of a module's weights and buffers, and the optimiser's moments of each weight."""
    state = {f"policy.{name}": each.cpu().numpy() for name, each in layers.state_dict().items()}
    for name, parameter in layers.named_parameters():
        for key, value in optimizer.state.get(parameter, {}).items():
            state[f"{key}.{name}"] = value.cpu().numpy()
    return state


def load_weights(layers: torch.nn.Module, state: Mapping[str, np.ndarray]) -> None:
    """Give a module the weights and buffers that `weights_state` named.

    Raises:
        KeyError: If one is missing.
        RuntimeError: If one has another shape.
    """
    names = layers.state_dict()
    layers.load_state_dict({name: torch.tensor(state[f"policy.{name}"]) for name in names})


def restore_weights(
    layers: torch.nn.Module, optimizer: torch.optim.Optimizer, state: Mapping[str, np.ndarray]
) -> None:
    """Do the reverse of `weights_state`. It raises as `load_weights` does."""
    load_weights(layers, state)
    moments = {
        index: {
            key: torch.tensor(state[f"{key}.{name}"])
            for key in _ADAM_STATE
            if f"{key}.{name}" in state  # Muon keeps no second moment of a matrix
        }
        for index, (name, _) in enumerate(layers.named_parameters())
        if f"step.{name}" in state
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
