"""Named arrays in a safetensors file, with a format, a version and a checksum."""

import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike, read_bytes, replacing
from fivecrowns_env.errors import FileError
from fivecrowns_env.rules import FULL_GAMES

WEIGHTS = Path(__file__).parent.parent / "weights"
MAX_MODEL_BYTES = 20_000_000
_MOST_HEADER_BYTES = 1_000_000


def _checksum(tensors: Mapping[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(tensors[key].tobytes() for key in sorted(tensors))).hexdigest()


def tensor_digest(path: PathLike) -> str | None:
    """The same for the same weights and temperature, whatever else. None if it is not ours."""
    try:
        content = read_bytes(path, MAX_MODEL_BYTES)
        tensors, header = safetensors.numpy.load(content), _header(content)
        # A policy refuses to play any preset but its own.
        preset = json.loads(header.get("rules", "{}")).get("preset")
        temperature = float(header.get("temperature", "0"))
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
    if temperature != 0:  # so that a file from before temperatures keeps its digest
        described.append(temperature)
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()


def _header(content: bytes) -> dict[str, str]:
    size = int.from_bytes(content[:8], "little")
    return json.loads(content[8 : 8 + size]).get("__metadata__") or {}


def stated_format(path: PathLike) -> str | None:
    """Read the format from the start of a file, however large. None if no header names one."""
    try:
        with open(path, "rb") as file:
            return _header(file.read(8 + _MOST_HEADER_BYTES)).get("format")
    except (OSError, ValueError, AttributeError, RecursionError):
        return None


def write_tensors(
    path: PathLike, tensors: Mapping[str, np.ndarray], header: dict[str, str]
) -> None:
    arrays = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, header | {"sha256": _checksum(arrays)}))


def read_tensors(
    path: PathLike, kind: str, version: str, limit: int = MAX_MODEL_BYTES
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Read a file of this format whose checksum holds. No code in it is run.

    The file may have `version` or any earlier one. A file of more than `limit` bytes is refused.
    """
    content = read_bytes(path, limit)
    try:
        tensors = safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise FileError(f"{path} is damaged, or is not a safetensors file: {error}") from None
    header = _header(content)
    if header.get("format") != kind:
        advice = ""
        for name in ("model.onnx", "model.safetensors"):
            beside = Path(path).with_name(name)
            if beside != Path(path) and beside.exists():
                advice = f". The run's agent is {beside}"
        found = brief(header.get("format"))
        raise FileError(f"{path} is not a {kind} file: its format is {found}{advice}")
    known_versions = [str(number) for number in range(1, int(version) + 1)]
    if header.get("version") not in known_versions:
        raise FileError(
            f"{path} has format version {brief(header.get('version'))}; this release reads "
            f"version {version}. Upgrade fivecrowns-env."
        )
    if header.get("sha256") != _checksum(tensors):
        raise FileError(f"{path} is damaged: its weights do not match their checksum")
    return tensors, header


def tensors_of(network: np.ndarray) -> dict[str, np.ndarray]:
    return {name: network[name][0] for name in network.dtype.names or ()}


def _fingerprint(tensors: Mapping[str, np.ndarray]) -> str:
    """The checksum without a refiner, since `master`'s first network makes most of its moves."""
    return _checksum({name: each for name, each in tensors.items() if "refiner" not in name})


@functools.cache
def _shipped_names() -> dict[str, str]:
    """Return the name of each shipped network, by its fingerprint."""
    names = {}
    for preset in FULL_GAMES:
        stems = {"ppo": preset, "master": f"master-{preset}", "critic": f"critic-{preset}"}
        for name, stem in stems.items():
            tensors = safetensors.numpy.load_file(WEIGHTS / f"{stem}.safetensors")
            names[_fingerprint(tensors)] = name
    return names


def shipped_name(network: np.ndarray) -> str | None:
    """Recognise a shipped network by its weights.

    Args:
        network: An array of one record of weights.

    Returns:
        "ppo", "master" or "critic", or None if the weights are not a shipped network's.
    """
    return _shipped_names().get(_fingerprint(tensors_of(network)))


def network_from(tensors: Mapping[str, np.ndarray], kind: np.dtype) -> np.ndarray:
    network = np.zeros(1, kind)
    for name in kind.names or ():
        shape = kind[name].shape
        if name not in tensors or tensors[name].shape != shape:
            raise FileError(f"it has no tensor {name!r} of shape {shape}")
        if not np.isfinite(tensors[name]).all():
            raise FileError(f"the tensor {name!r} holds values that are not finite")
        network[name] = tensors[name]
    return network
