"""A checkpoint: all that a run needs to carry on, in one safetensors file."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import torch

from fivecrowns_env.agents.builtin.model_file import TENSOR_NAMES, read_tensors, write_tensors
from fivecrowns_env.errors import FileError
from fivecrowns_env.train.learners.ppo.policy import CardPolicy
from fivecrowns_env.train.progress import Evaluation, Progress

FORMAT = "fivecrowns-checkpoint"
VERSION = "1"
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def save_checkpoint(path: Path, policy: CardPolicy, pool: np.ndarray, progress: Progress) -> None:
    tensors = {f"pool.{name}": pool[name] for name in TENSOR_NAMES}
    for name, parameter in policy.mlp_extractor.layers.named_parameters():
        tensors[f"policy.{name}"] = parameter.detach().cpu().numpy()
        for key, value in policy.optimizer.state.get(parameter, {}).items():
            tensors[f"{key}.{name}"] = value.cpu().numpy()
    header = {"progress": json.dumps(dataclasses.asdict(progress))}
    write_tensors(path, tensors, header | {"format": FORMAT, "version": VERSION})


def load_checkpoint(path: Path, policy: CardPolicy, pool: np.ndarray) -> Progress:
    """Restore the policy, its optimiser and the pool in place."""
    tensors, header = read_tensors(path, FORMAT, VERSION)
    layers = policy.mlp_extractor.layers
    try:
        for name in TENSOR_NAMES:
            pool[name] = tensors[f"pool.{name}"]
        names = [name for name, _ in layers.named_parameters()]
        layers.load_state_dict({name: torch.tensor(tensors[f"policy.{name}"]) for name in names})
        moments = {
            index: {key: torch.tensor(tensors[f"{key}.{name}"]) for key in _ADAM_STATE}
            for index, name in enumerate(names)
            if f"step.{name}" in tensors
        }
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": moments})
        fields = json.loads(header["progress"])
        return Progress(**fields | {"curve": [Evaluation(**point) for point in fields["curve"]]})
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise FileError(f"{path} is damaged: {error!r}") from None
