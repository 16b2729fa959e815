"""`model.safetensors`: a policy's weights, with its format version, encoding and rules."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike, read_bytes, replacing
from fivecrowns_env.agents._core.master import MASTER
from fivecrowns_env.agents._core.network import NETWORK
from fivecrowns_env.agents.builtin.graph_layers import GRAPH_NETWORK
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.rules import Rules

FORMAT = "fivecrowns-policy"
VERSION = "1"
# What each kind of network reads, and the record of its weights.
NETWORKS = {"features-v1": NETWORK, "afterstates-v1": MASTER, "raw-v1": GRAPH_NETWORK}
MAX_MODEL_BYTES = 20_000_000


class Model(NamedTuple):
    network: np.ndarray  # an array of one record, of a type in NETWORKS
    rules: Rules
    training: dict[str, Any]  # how it was made

    @property
    def encoding(self) -> str:
        return next(name for name, kind in NETWORKS.items() if kind == self.network.dtype)


def check_preset(path: PathLike, preset: str, rules: Rules) -> None:
    """A model plays any table size and house rules of its own preset."""
    if rules.name != preset:
        raise AgentError(f"{path} was trained for {preset}, not for {rules.name}")


def _checksum(tensors: Mapping[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(tensors[key].tobytes() for key in sorted(tensors))).hexdigest()


def tensor_digest(path: PathLike) -> str | None:
    """The same for the same weights, whatever else the header says. None if it is not ours."""
    try:
        content = read_bytes(path, MAX_MODEL_BYTES)
        tensors, header = safetensors.numpy.load(content), _header(content)
        # A policy refuses to play any preset but its own.
        preset = json.loads(header.get("rules", "{}")).get("preset")
    except (
        FileError,
        safetensors.SafetensorError,
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
    ):
        return None
    if not header.get("format", "").startswith("fivecrowns-"):
        return None
    layout = [(name, str(tensors[name].dtype), tensors[name].shape) for name in sorted(tensors)]
    described = [header.get("encoding"), preset, layout, _checksum(tensors)]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()


def _header(content: bytes) -> dict[str, str]:
    size = int.from_bytes(content[:8], "little")
    return json.loads(content[8 : 8 + size]).get("__metadata__") or {}


def write_tensors(
    path: PathLike, tensors: Mapping[str, np.ndarray], header: dict[str, str]
) -> None:
    arrays = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, header | {"sha256": _checksum(arrays)}))


def read_tensors(
    path: PathLike, kind: str, version: str
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Read a file of this format and version whose checksum holds. No code in it is run."""
    content = read_bytes(path, MAX_MODEL_BYTES)
    try:
        tensors = safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise FileError(f"{path} is damaged, or is not a safetensors file: {error}") from None
    header = _header(content)
    if header.get("format") != kind:
        beside = Path(path).with_name("model.safetensors")
        advice = (
            f". The run's agent is {beside}" if beside != Path(path) and beside.exists() else ""
        )
        found = brief(header.get("format"))
        raise FileError(f"{path} is not a {kind} file: its format is {found}{advice}")
    if header.get("version") != version:
        raise FileError(
            f"{path} has format version {brief(header.get('version'))}; this release reads "
            f"version {version}. Upgrade fivecrowns-env."
        )
    if header.get("sha256") != _checksum(tensors):
        raise FileError(f"{path} is damaged: its weights do not match their checksum")
    return tensors, header


def tensors_of(network: np.ndarray) -> dict[str, np.ndarray]:
    return {name: network[name][0] for name in network.dtype.names or ()}


def network_from(tensors: Mapping[str, np.ndarray], kind: np.dtype = NETWORK) -> np.ndarray:
    network = np.zeros(1, kind)
    for name in kind.names or ():
        shape = kind[name].shape
        if name not in tensors or tensors[name].shape != shape:
            raise FileError(f"it has no tensor {name!r} of shape {shape}")
        if not np.isfinite(tensors[name]).all():
            raise FileError(f"the tensor {name!r} holds values that are not finite")
        network[name] = tensors[name]
    return network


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
    }
    write_tensors(path, tensors_of(model.network), header)


def read_model(path: PathLike) -> Model:
    tensors, header = read_tensors(path, FORMAT, VERSION)
    if (kind := NETWORKS.get(header.get("encoding", ""))) is None:
        found = brief(header.get("encoding"))
        raise FileError(
            f"{path} is for the encoding {found}; policies here play {' or '.join(NETWORKS)}"
        )
    try:
        rules = Rules.from_dict(json.loads(header["rules"]))
        return Model(network_from(tensors, kind), rules, json.loads(header["training"]))
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(f"{path} is damaged: {error}") from None
