"""`model.safetensors`: a policy's weights, with its architecture, rules and temperature."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.networks.kinds import ARCHITECTURES, FIRST_ARCHITECTURE_OF
from fivecrowns_env.agents.networks.policy import Origin
from fivecrowns_env.agents.networks.solved import SOLVED_TEMPERATURE, SolvedAgent
from fivecrowns_env.agents.networks.solved_file import is_solved_model, read_solved_model
from fivecrowns_env.agents.networks.temperature import stored_temperature
from fivecrowns_env.agents.networks.tensor_file import (
    WEIGHTS,
    network_from,
    read_tensors,
    tensors_of,
    write_tensors,
)
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.rules import PRESETS, Rules

FORMAT = "fivecrowns-policy"
VERSION = "2"


class Model(NamedTuple):
    """What a network's file holds.

    Attributes:
        network: An array of one record, with the weights of an architecture in `ARCHITECTURES`.
        rules: The rules that the network was trained for.
        training: How the network was made.
        more_presets: The presets that the network plays, beside that of its rules.
        temperature: The temperature at which the network plays, unless a spec gives another.
    """

    network: np.ndarray
    rules: Rules
    training: dict[str, Any]
    more_presets: tuple[str, ...] = ()
    temperature: float = 0.0

    @property
    def presets(self) -> tuple[str, ...]:
        """A policy that sees the rules may try any."""
        own = (self.rules.name, *self.more_presets)
        return tuple(PRESETS if self.encoding == "history-v2" else dict.fromkeys(own))

    @property
    def architecture(self) -> str:
        """The network's key in `ARCHITECTURES`."""
        weights = self.network.dtype
        return next(name for name, each in ARCHITECTURES.items() if each.weights == weights)

    @property
    def encoding(self) -> str:
        """The name of what the network reads."""
        return ARCHITECTURES[self.architecture].encoding


def _already_holds(path: PathLike, model: Model) -> bool:
    try:
        old = read_model(path)
    except FileError:
        return False
    # Settings and rules that are newer than the file have their defaults.
    made = {key: model.training.get(key) for key in old.training if key != "rules"}
    same_run = bool(made) and json.loads(json.dumps(made)).items() <= old.training.items()
    same_weights = old.network.tobytes() == model.network.tobytes()
    same_play = old.rules == model.rules and old.temperature == model.temperature
    return same_run and same_weights and same_play


def write_model(path: PathLike, model: Model) -> None:
    """Write a network's file, unless the file already holds this model from this run."""
    if _already_holds(path, model):
        return  # its bytes would change, and tournaments of release 0.1 know it by its bytes
    header = {
        "format": FORMAT,
        "version": VERSION,
        "network": model.architecture,
        "encoding": model.encoding,
        "temperature": str(float(model.temperature)),
        "rules": json.dumps(model.rules.to_dict()),
        "training": json.dumps(model.training),
    } | ({"more_presets": " ".join(model.more_presets)} if model.more_presets else {})
    write_tensors(path, tensors_of(model.network), header)


def read_model(path: PathLike) -> Model:
    """Read a network's file, or raise `FileError` if it is damaged or holds no network."""
    if is_solved_model(path):
        raise FileError(f"{path} is a solved game's strategy, and holds no network")
    tensors, header = read_tensors(path, FORMAT, VERSION)
    weights = ARCHITECTURES[_architecture_in(header, path)].weights
    try:
        rules = Rules.from_dict(json.loads(header["rules"]))
        network = network_from(_with_refiner(tensors, weights), weights)
        more_presets = tuple(header.get("more_presets", "").split())
        temperature = stored_temperature(header.get("temperature", "0"))
        return Model(network, rules, json.loads(header["training"]), more_presets, temperature)
    except (ValueError, KeyError, TypeError, AgentError) as error:
        raise FileError(f"{path} is damaged: {error}") from None


def _with_refiner(tensors: dict[str, np.ndarray], weights: np.dtype) -> dict[str, np.ndarray]:
    """Give a model that was stored without a refiner an empty one, which changes no move."""
    names = [name for name in weights.names or () if name.startswith("refiner_")]
    if any(name in tensors for name in names):
        return tensors
    return tensors | {name: np.zeros(weights[name].shape, np.float32) for name in names}


def _architecture_in(header: dict[str, str], path: PathLike) -> str:
    """Return the architecture that a file's header names, or raise `FileError` if it is unknown."""
    if header["version"] == "1":
        encoding = header.get("encoding", "")
        if encoding not in FIRST_ARCHITECTURE_OF:
            known = " or ".join(FIRST_ARCHITECTURE_OF)
            raise FileError(
                f"{path} is for the encoding {brief(encoding)}; policies here play {known}"
            )
        return FIRST_ARCHITECTURE_OF[encoding]
    name = header.get("network", "")
    if name not in ARCHITECTURES:
        raise FileError(
            f"{path} holds the network {brief(name)}, and this release knows only "
            f"{', '.join(ARCHITECTURES)}. Upgrade fivecrowns-env."
        )
    return name


def model_agent(path: PathLike, temperature: float | None = None) -> Agent:
    """Make the agent that a model file holds, which is a network or a solved game's strategy.

    Args:
        path: The file.
        temperature: The temperature to play at. The default is the file's own.

    Raises:
        FileError: The file is missing or damaged, or is from a later release.
    """
    if is_solved_model(path):
        if temperature is None:
            temperature = SOLVED_TEMPERATURE
        return SolvedAgent(read_solved_model(path).strategy, str(path), temperature)
    model = read_model(path)
    if temperature is None:
        temperature = model.temperature
    origin = Origin(str(path), model.presets)
    return ARCHITECTURES[model.architecture].agent(model.network, origin, temperature)


@functools.cache
def shipped_network(name: str) -> np.ndarray:
    return read_model(WEIGHTS / f"{name}.safetensors").network
