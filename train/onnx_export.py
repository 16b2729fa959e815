"""Write a torch module as an agent that anyone can play."""

import contextlib
import functools
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from torch import nn

from fivecrowns_env._util.files import PathLike, replacing
from fivecrowns_env.agents.networks.onnx_agent import TEMPERATURE_CURE, OnnxAgent
from fivecrowns_env.agents.networks.temperature import checked_temperature
from fivecrowns_env.encodings.registry import ENCODINGS, encoding_named
from fivecrowns_env.envs.batch import BatchEnv
from fivecrowns_env.errors import AgentError
from fivecrowns_env.train.onnx_graph import put_weights, traced

_TRACED_ROWS = 5
_ROUNDING = 1e-3  # by which a file's outputs may differ from the module's
_REPEATS = 4  # of a module's forward pass, to see whether it samples
_CONTAINERS = ("_parameters", "_buffers", "_modules")  # in which a module keeps its parts


class _Trace(NamedTuple):
    """A module's graph, with all that the graph took as constant."""

    constants: str
    model: onnx.ModelProto


# Tracing takes seconds, so a module that is saved again gets only its new weights.
_traces: "weakref.WeakKeyDictionary[nn.Module, _Trace]" = weakref.WeakKeyDictionary()


def save_onnx(
    module: Any, path: PathLike, encoding: str | None = None, *, temperature: float = 0.0
) -> None:
    """Write a torch module as an ONNX file, which plays without torch or the module's code.

    The module is neither copied nor changed. Saving it again is much quicker than the first time.

    Args:
        module: A module that turns a batch of observations into logits, or into logits and values.
            One with the attribute `state_size` also takes a state, and returns the next state last.
            It may instead be a Stable-Baselines3 model or policy of the PPO kind.
        path: The file to write. A path that ends in `.onnx` is then a spec of the agent.
        encoding: The name of the encoding that the module reads. The default is the module's
            attribute `encoding`.
        temperature: The temperature at which the file plays, unless a spec gives another. At 0 the
            agent plays its best move. Above 0 it divides its logits by the temperature, and draws a
            move by their softmax.

    Raises:
        FiveCrownsError: If the module is no agent, samples by itself, or cannot be exported.
    """
    temperature = checked_temperature(temperature)
    module = _torch_module(module)
    encoding = _encoding_of(module, encoding)
    device = next((weights.device for weights in module.parameters()), torch.device("cpu"))
    observations = torch.tensor(_sample_observations(encoding), device=device)
    with _as_in_play(module, device):
        player = _Player(module, observations)
        inputs = _sample_inputs(player, observations, encoding)
        expected = _checked_outputs(player, inputs)
        constants = repr((encoding, _constants_of(module)))

        def write(model: onnx.ModelProto) -> None:
            metadata = {"encoding": encoding, "temperature": str(temperature)}
            onnx.helper.set_model_props(model, metadata)
            _write_checked(model, path, inputs, expected)

        earlier = _traces.get(module)
        if earlier is not None and earlier.constants == constants:
            put_weights(earlier.model, player)
            with contextlib.suppress(AgentError):  # something else has changed, so trace again
                return write(earlier.model)
        model = _trace(player, inputs)
        write(model)
        _traces[module] = _Trace(constants, model)


class _Player(nn.Module):
    """A module with the inputs and outputs of its file.

    Args:
        module: The user's module.
        observations: A sample, in the encoding's own type.
    """

    def __init__(self, module: nn.Module, observations: torch.Tensor) -> None:
        super().__init__()
        self.module = module
        self.training = False
        self.state_size = getattr(module, "state_size", None) or 0
        self._takes_own_type = _gives_logits_alone(module, observations)
        if self._takes_own_type:
            self.state_size = 0

    def forward(
        self, observations: torch.Tensor, state: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, ...]:
        if self._takes_own_type:
            return (self.module(observations),)
        floats = observations.float()
        if _is_sb3_policy(self.module):
            policy: Any = self.module
            features = policy.pi_features_extractor(floats)
            return (policy.action_net(policy.mlp_extractor.forward_actor(features)),)
        if self.state_size:
            logits, _, next_state = self.module(floats, state)
            return logits, next_state
        outputs = self.module(floats)
        if isinstance(outputs, torch.Tensor):
            return (outputs,)
        logits, _ = outputs
        return (logits,)


def _gives_logits_alone(module: nn.Module, observations: torch.Tensor) -> bool:
    """Say whether a module turns observations of the encoding's own type into one tensor."""
    if _is_sb3_policy(module):
        return False
    try:
        return isinstance(module(observations.clone()), torch.Tensor)
    except Exception:  # the module wants floats or a state, or is broken, which shows later
        return False


def _is_sb3_policy(module: nn.Module) -> bool:
    """Recognise an actor-critic policy of Stable-Baselines3, whose `forward` draws actions."""
    return hasattr(module, "pi_features_extractor") and hasattr(module, "mlp_extractor")


def _torch_module(given: Any) -> nn.Module:
    """Return a module as it is, or the policy of a Stable-Baselines3 model."""
    if isinstance(given, nn.Module):
        return given
    if isinstance(given, type):
        raise AgentError(f"give a module and not its class, as in {given.__name__}()")
    policy = getattr(given, "policy", None)
    if not isinstance(policy, nn.Module):
        raise AgentError(f"save_onnx takes a torch module, not a {type(given).__name__}")
    if getattr(getattr(given, "env", None), "norm_obs", False):
        raise AgentError(
            "the model was trained on observations that VecNormalize had changed, and its file "
            "would get them unchanged. Save a module of your own that normalises them first."
        )
    return policy


def _encoding_of(module: nn.Module, given: str | None) -> str:
    """Return the name of the encoding that was given, or else of the module's own."""
    wanted = given or getattr(module, "encoding", None)
    if wanted is not None:
        return encoding_named(wanted).name
    if _is_sb3_policy(module):
        shape = getattr(module.observation_space, "shape", None)
        fitting = [name for name, each in ENCODINGS.items() if shape == (each.size,)]
        if len(fitting) == 1:
            return fitting[0]
    raise AgentError(
        'give save_onnx the encoding that the module reads, such as "raw-v1", '
        "or give the module the attribute encoding"
    )


@contextlib.contextmanager
def _as_in_play(module: nn.Module, device: torch.device) -> Iterator[None]:
    """Put a module in evaluation mode, and afterwards restore its modes and the random numbers."""
    modes = [(part, part.training) for part in module.modules()]
    had_fast_path = torch.backends.mha.get_fastpath_enabled()
    devices = [] if device.type == "cpu" else [device]
    try:
        module.eval()
        # Attention's fast path cannot be exported, and treats padding otherwise than training does.
        torch.backends.mha.set_fastpath_enabled(False)
        with torch.no_grad(), torch.random.fork_rng(devices, device_type=device.type):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(had_fast_path)
        for part, training in modes:
            part.training = training


@functools.cache
def _sample_observations(encoding: str) -> np.ndarray:
    """Return observations of both halves of a turn, in rounds of every size."""
    rounds = [{"rounds": [cards]} for cards in range(3, 14)]
    batch = BatchEnv(len(rounds), rounds, encoding=encoding, seed=0)
    steps = [batch.reset().observation.copy()]
    for _ in range(3):
        steps.append(batch.step(batch.random_actions()).observation.copy())
    return np.concatenate(steps)


def _run(player: _Player, inputs: Sequence[torch.Tensor]) -> list[np.ndarray]:
    """Return a module's outputs for copies of the inputs, on which the module may write."""
    outputs = player(*[tensor.clone() for tensor in inputs])
    return [tensor.cpu().double().numpy() for tensor in outputs]


def _sample_inputs(
    player: _Player, observations: torch.Tensor, encoding: str
) -> list[torch.Tensor]:
    """Run a module once, and return the observations with the states that the module left, if any.

    Raises:
        AgentError: The module fails.
    """
    inputs = [observations]
    try:
        if player.state_size:
            inputs.append(observations.new_zeros(len(observations), player.state_size).float())
        outputs = _run(player, inputs)
    except Exception as error:
        duty = f"a batch of {encoding} into logits, or into (logits, values)"
        if player.state_size:
            duty = f"a batch of {encoding} and a state into (logits, values, state)"
        raise AgentError(f"the module must turn {duty}, but it fails: {error}") from error
    if player.state_size:
        if outputs[1].shape != inputs[1].shape:
            raise AgentError(
                f"the module must return a state of the shape that it takes, "
                f"{tuple(inputs[1].shape)}, and not {outputs[1].shape}"
            )
        inputs[1] = inputs[1].new_tensor(outputs[1])
    return inputs


def _checked_outputs(player: _Player, inputs: Sequence[torch.Tensor]) -> list[np.ndarray]:
    """Return a module's outputs, or raise `AgentError` if they are NaN or rest on chance."""
    outputs = _run(player, inputs)
    if any(np.isnan(output).any() for output in outputs):
        raise AgentError("the module gives NaN")
    for _ in range(_REPEATS):
        if not _agree(_run(player, inputs), outputs):
            raise AgentError(
                "the module samples inside, as by multinomial or by dropout that eval() leaves on, "
                f"so no seed could repeat its games. {TEMPERATURE_CURE}, as in "
                "save_onnx(module, path, temperature=1)."
            )
    return outputs


def _agree(outputs: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> bool:
    """Say whether outputs equal the expected ones up to rounding, in as many rows as they have."""
    return all(
        np.allclose(output, wanted[: len(output)], rtol=_ROUNDING, atol=_ROUNDING)
        for output, wanted in zip(outputs, expected, strict=False)
    )


def _constants_of(module: nn.Module) -> list[Any]:
    """List all that a trace of a module takes as constant, which is all but the weights' values."""
    constants: list[Any] = []
    for part in module.modules():
        attributes = {name: value for name, value in vars(part).items() if name not in _CONTAINERS}
        constants.append((type(part), attributes))
    for name, tensor in [*module.named_parameters(), *module.named_buffers()]:
        constants.append((name, tensor.shape, tensor.dtype))
    return constants


def _trace(player: _Player, inputs: Sequence[torch.Tensor]) -> onnx.ModelProto:
    """Trace a module, or raise `AgentError` with the exporter's first line."""
    try:
        return traced(player, [tensor[:_TRACED_ROWS].clone() for tensor in inputs])
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise AgentError(
            "cannot export the module, which must use only torch, and have no branch on its "
            f"tensors' values or number of rows: {cause}"
        ) from error


def _write_checked(
    model: onnx.ModelProto,
    path: PathLike,
    inputs: Sequence[torch.Tensor],
    expected: Sequence[np.ndarray],
) -> None:
    """Write a model, or raise `AgentError` unless it plays and gives the expected outputs."""
    observations = inputs[0].cpu().numpy()
    states = inputs[1].cpu().numpy() if len(inputs) > 1 else np.zeros((len(observations), 0))
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())
        try:
            agent = OnnxAgent(partial)
            together = agent.forward(observations, states)
            alone = agent.forward(observations[:1], states[:1])
        except AgentError as error:
            raise AgentError(str(error).replace(str(partial), "the module")) from None
        if not _agree(together, expected):
            raise AgentError("the exported module gives other outputs than it does in torch")
        if not _agree(alone, expected):
            raise AgentError(
                "the module's logits for one row depend on the other rows, which are other games. "
                "Look for attention without batch_first=True, or a sum over the wrong dimension."
            )
