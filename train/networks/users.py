"""The user's own network, which is checked before it trains and saved as an ONNX file."""

import inspect
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from fivecrowns_env._core.state import ACTIONS, DECLARE
from fivecrowns_env._util.checks import brief, whole_number
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.networks.logit_agent import LogitAgent
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.envs.batch import BatchEnv
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.train.checkpoint import CHECKPOINT, read_checkpoint
from fivecrowns_env.train.network_settings import NetworkSettings
from fivecrowns_env.train.networks.torch_state import load_weights
from fivecrowns_env.train.networks.trainee import Trainee
from fivecrowns_env.train.onnx_export import save_onnx
from fivecrowns_env.train.user_code import class_from

_MOST_STATE = 2**16
_TRIAL_ROWS = 3


class UsersTrainee(Trainee):
    """The module that `settings.network` names, with the weights of `start_from` if given.

    Raises:
        FiveCrownsError: If the class cannot be loaded, or does not have the form that is asked for.
    """

    def __init__(self, settings: NetworkSettings) -> None:
        self._spec = settings.network
        self._class = _module_class(self._spec)
        self._first_random_state = torch.get_rng_state()
        network = self._class()
        _check_attributes(network, settings)
        _turn_off_dropout(network)
        super().__init__(network)
        self._check_forward(settings)
        carries_on = settings.out is not None and Path(settings.out, CHECKPOINT).exists()
        if settings.start_from is not None and not carries_on:
            self._start_from(settings.start_from)

    def weights(self) -> np.ndarray:
        """Copy the present weights into an array of one record."""
        arrays = {name: each.cpu().numpy() for name, each in self.network.state_dict().items()}
        fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
        weights = np.zeros(1, np.dtype(fields, align=True))
        for name, array in arrays.items():
            weights[name] = array
        return weights

    def agent(self, weights: np.ndarray, temperature: float) -> Agent:
        """Make an agent that reads these weights in place."""
        with torch.random.fork_rng(devices=[]):  # so that measuring does not change the training
            torch.set_rng_state(self._first_random_state)  # for tensors that are not weights
            network = self._class()
        names = weights.dtype.names or ()
        in_place = {name: torch.from_numpy(weights[name][0, ...]) for name in names}
        network.load_state_dict(in_place, assign=True)
        return _ModuleAgent(network.eval(), self._spec, temperature)

    def write(self, path: Path, temperature: float, training: dict[str, Any]) -> None:
        """Write the ONNX file, which does not say how it was made."""
        save_onnx(self.network, path, temperature=temperature)

    def _check_forward(self, settings: NetworkSettings) -> None:
        """Try the network on a few real positions, and raise `AgentError` for a wrong result."""
        step = BatchEnv(_TRIAL_ROWS, settings.rules, encoding=self.encoding).reset()
        inputs = [torch.from_numpy(step.observation).float()]
        form = "forward(self, observations) must return (logits, values)"
        if self.state_size:
            inputs.append(torch.zeros(_TRIAL_ROWS, self.state_size))
            form = "forward(self, observations, state) must return (logits, values, state)"
        try:
            inspect.signature(self.network.forward).bind(*inputs)
        except TypeError:
            raise AgentError(
                f"{self._spec}: {form}. A network takes a state only if it has a state_size."
            ) from None
        with torch.no_grad():
            outputs = self.network(*inputs)
        is_sequence = isinstance(outputs, tuple | list)
        if not is_sequence or len(outputs) != len(inputs) + 1:
            found = f"{len(outputs)} things" if is_sequence else f"a {type(outputs).__name__}"
            raise AgentError(f"{self._spec}: {form}, but returns {found}")

        rows = _TRIAL_ROWS
        allowed: dict[str, list[tuple[int, ...]]] = {
            "logits": [(rows, DECLARE), (rows, ACTIONS)],
            "values": [(rows,), (rows, 1)],
            "state": [(rows, self.state_size)],
        }
        for (name, shapes), output in zip(allowed.items(), outputs, strict=False):
            if not isinstance(output, torch.Tensor):
                raise AgentError(f"{self._spec} must give its {name} as a tensor")
            if output.shape not in shapes:
                raise AgentError(
                    f"{self._spec} gives {name} of shape {tuple(output.shape)} for {rows} rows, "
                    f"but this run needs {' or '.join(map(str, shapes))}"
                )
        if outputs[0].shape[1] < settings.action_count:
            raise AgentError(
                f"{self._spec} gives {DECLARE} logits, but manual declaring needs {ACTIONS}"
            )

    def _start_from(self, path: str) -> None:
        """Take the weights from an earlier run's checkpoint, or raise `FileError`."""
        if not path.endswith(".safetensors") or not os.path.isfile(path):
            raise FileError(
                f"start_from is {path}, which is no checkpoint. Give the {CHECKPOINT} of a run "
                f"that trained {self._spec}."
            )
        try:
            load_weights(self.network, read_checkpoint(Path(path)).state)
        except KeyError as error:
            raise FileError(f"{path} lacks {error}, which {self._spec} needs") from None
        except RuntimeError as error:  # which lists each weight that has another shape
            first_misfit = str(error).splitlines()[1].strip()
            raise FileError(f"{path} does not fit {self._spec}: {first_misfit}") from None


def _module_class(spec: str) -> Any:
    """Load the class, and raise `AgentError` unless it is a module that takes no arguments."""
    found = class_from(spec)
    if not issubclass(found, nn.Module):
        raise AgentError(f"{spec} must be a subclass of torch.nn.Module")
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise AgentError(f"{spec} is made with no arguments, but is {error}") from None
    return found


def _turn_off_dropout(network: nn.Module) -> None:
    """Make a network learn as it will play. Dropout's noise would pass for a change of policy."""
    network.eval()
    for part in network.modules():
        if isinstance(part, nn.RNNBase):  # on a GPU, these have a gradient only in training mode
            part.dropout = 0.0
            part.train()


def _check_attributes(network: nn.Module, settings: NetworkSettings) -> None:
    """Raise `FiveCrownsError` for a wrong `encoding` or `state_size`, or if nothing can learn."""
    spec = settings.network
    encoding = getattr(network, "encoding", None)
    if not isinstance(encoding, str) or encoding not in ENCODINGS:
        raise AgentError(
            f"{spec} needs the attribute encoding to be one of {', '.join(ENCODINGS)}, "
            f"not {brief(encoding)}"
        )
    if settings.encoding not in (None, encoding):
        raise AgentError(f"{spec} reads {encoding}, not {settings.encoding}. Leave out encoding.")
    whole_number(f"the state_size of {spec}", getattr(network, "state_size", 0), 0, _MOST_STATE)
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise AgentError(f"{spec} has no parameters to learn")


class _ModuleAgent(LogitAgent):
    """Plays a torch module on the CPU, as its ONNX file would."""

    def __init__(self, network: Any, name: str, temperature: float) -> None:
        self._network = network
        self.encoding = network.encoding
        self.state_size = getattr(network, "state_size", 0)
        self.name = name
        self.temperature = temperature

    @torch.no_grad()
    def forward(self, observations: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, Any]:
        """Return the logits and the next states."""
        seen = torch.tensor(observations, dtype=torch.float32)
        if not self.state_size:
            return self._network(seen)[0].numpy(), states
        logits, _, next_states = self._network(seen, torch.tensor(states))
        return logits.numpy(), next_states.numpy()
