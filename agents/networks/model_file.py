"""`model.safetensors`: a policy's weights, with its format version, encoding and rules."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.networks.kinds import KINDS
from fivecrowns_env.agents.networks.policy import Origin
from fivecrowns_env.agents.networks.solved import SolvedAgent
from fivecrowns_env.agents.networks.solved_file import is_solved_model, read_solved_model
from fivecrowns_env.agents.networks.tensor_file import (
    WEIGHTS,
    network_from,
    read_tensors,
    tensors_of,
    write_tensors,
)
from fivecrowns_env.errors import FileError
from fivecrowns_env.rules import PRESETS, Rules

FORMAT = "fivecrowns-policy"
VERSION = "1"


class Model(NamedTuple):
    network: np.ndarray  # an array of one record, of a type in KINDS
    rules: Rules
    training: dict[str, Any]  # how it was made
    more_presets: tuple[str, ...] = ()  # that it plays, beside that of its rules

    @property
    def presets(self) -> tuple[str, ...]:
        """A policy that sees the rules may try any."""
        own = (self.rules.name, *self.more_presets)
        return tuple(PRESETS if self.encoding == "history-v2" else dict.fromkeys(own))

    @property
    def encoding(self) -> str:
        return next(name for name, kind in KINDS.items() if kind.weights == self.network.dtype)


def _already_holds(path: PathLike, model: Model) -> bool:
    try:
        old = read_model(path)
    except FileError:
        return False
    # Settings and rules that are newer than the file have their defaults.
    made = {key: model.training.get(key) for key in old.training if key != "rules"}
    same_run = bool(made) and json.loads(json.dumps(made)).items() <= old.training.items()
    return (
        same_run and old.rules == model.rules and old.network.tobytes() == model.network.tobytes()
    )


def write_model(path: PathLike, model: Model) -> None:
    if _already_holds(path, model):
        return  # its bytes would change, and tournaments of release 0.1 know it by its bytes
    header = {
        "format": FORMAT,
        "version": VERSION,
        "encoding": model.encoding,
        "rules": json.dumps(model.rules.to_dict()),
        "training": json.dumps(model.training),
    } | ({"more_presets": " ".join(model.more_presets)} if model.more_presets else {})
    write_tensors(path, tensors_of(model.network), header)


def read_model(path: PathLike) -> Model:
    """Read a network's file, or raise `FileError` if it is damaged or holds no network."""
    if is_solved_model(path):
        raise FileError(f"{path} is a solved game's strategy, and holds no network")
    tensors, header = read_tensors(path, FORMAT, VERSION)
    if (kind := KINDS.get(header.get("encoding", ""))) is None:
        found = brief(header.get("encoding"))
        raise FileError(
            f"{path} is for the encoding {found}; policies here play {' or '.join(KINDS)}"
        )
    try:
        rules = Rules.from_dict(json.loads(header["rules"]))
        network, more = network_from(tensors, kind.weights), header.get("more_presets", "").split()
        return Model(network, rules, json.loads(header["training"]), tuple(more))
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(f"{path} is damaged: {error}") from None


def model_agent(path: PathLike) -> Agent:
    """Make the agent that a model file holds, which is a network or a solved game's strategy.

    Raises:
        FileError: The file is missing or damaged, or is from a later release.
    """
    if is_solved_model(path):
        return SolvedAgent(read_solved_model(path).strategy, str(path))
    model = read_model(path)
    return KINDS[model.encoding].agent(model.network, Origin(str(path), model.presets))


@functools.cache
def shipped_network(name: str) -> np.ndarray:
    return read_model(WEIGHTS / f"{name}.safetensors").network
