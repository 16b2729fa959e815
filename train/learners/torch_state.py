"""A torch network and its Adam optimiser, as the named arrays of a checkpoint."""

from collections.abc import Mapping

import numpy as np
import torch

from fivecrowns_env.agents.networks.model_file import read_model
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.errors import FileError, FiveCrownsError

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def first_weights(path: str, encoding: str) -> np.ndarray:
    """Those of a run's `start_from`."""
    if (first := read_model(path)).encoding not in ENCODINGS:
        raise FileError(f"{path} was made by another learner than ppo or distill")
    if first.encoding != encoding:
        raise FileError(
            f"{path} reads {first.encoding}, but this run's encoding is {encoding}. "
            "Give the run the same encoding."
        )
    return first.network


def check_finite(network: torch.nn.Module) -> None:
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise FiveCrownsError(
            "training diverged: the weights are no longer finite. The last checkpoint is "
            "kept. Start another run with a lower learning_rate."
        )


def weights_state(
    layers: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> dict[str, np.ndarray]:
    state = {}
    for name, parameter in layers.named_parameters():
        state[f"policy.{name}"] = parameter.detach().cpu().numpy()
        for key, value in optimizer.state.get(parameter, {}).items():
            state[f"{key}.{name}"] = value.cpu().numpy()
    return state


def restore_weights(
    layers: torch.nn.Module, optimizer: torch.optim.Optimizer, state: Mapping[str, np.ndarray]
) -> None:
    names = [name for name, _ in layers.named_parameters()]
    layers.load_state_dict({name: torch.tensor(state[f"policy.{name}"]) for name in names})
    moments = {
        index: {
            key: torch.tensor(state[f"{key}.{name}"])
            for key in _ADAM_STATE
            if f"{key}.{name}" in state  # Muon keeps no second moment of a matrix
        }
        for index, name in enumerate(names)
        if f"step.{name}" in state
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
