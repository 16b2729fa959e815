"""What an ONNX file's bytes tell: which other files hold its weights, and whether it may sample."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from fivecrowns_env._util.files import PathLike, read_bytes
from fivecrowns_env.errors import FileError

MOST_BYTES = 1_000_000_000
# Playing a model must not need the onnx package, so its protobuf is searched as bytes. A tensor
# names its file in an `external_data` entry (tag 0x6a, then a length of one or two bytes), whose
# key is "location" and whose value follows with its own length.
_LOCATION_KEY = re.compile(rb"\x0a\x08location\x12(?P<low>[\x80-\xff]?)(?P<high>[\x00-\x7f])")
_ENDS_IN_EXTERNAL_DATA_TAG = re.compile(rb"\x6a[\x80-\xff]?[\x00-\x7f]\Z")
# A node names its operator in field 4 (tag 0x22), after the name's length.
_RANDOM_OPERATORS = (
    "Bernoulli",
    "Dropout",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
)


def random_operators(path: PathLike) -> list[str]:
    """List the operators in an ONNX file that may draw random numbers.

    Raises:
        FileError: The file cannot be read.
    """
    content = read_bytes(path, MOST_BYTES)
    return [
        name for name in _RANDOM_OPERATORS if bytes([0x22, len(name)]) + name.encode() in content
    ]


def outside_weights(path: PathLike) -> list[Path]:
    """List the other files in which an ONNX model keeps weights, such as `model.onnx.data`.

    Args:
        path: The `.onnx` file.

    Returns:
        The files that the model names, whether or not they exist. The list is empty if the model
        is whole in one file, or cannot be read.
    """
    try:
        content = read_bytes(path, MOST_BYTES)
    except FileError:  # loading the model will say what is wrong
        return []
    folder = Path(path).parent
    return [folder / location for location in sorted(set(_locations(content)))]


def _locations(model: bytes) -> Iterator[str]:
    """Yield the relative path that each tensor of a serialised model gives for its outside data."""
    for match in _LOCATION_KEY.finditer(model):
        before = model[max(0, match.start() - 3) : match.start()]
        if not _ENDS_IN_EXTERNAL_DATA_TAG.search(before):
            continue  # the model's metadata may have a key "location" too
        length = ord(match["high"])
        if match["low"]:  # protobuf writes seven bits to a byte, the lowest first
            length = length * 128 + ord(match["low"]) - 128
        location = model[match.end() : match.end() + length]
        if b"\0" not in location:
            yield os.fsdecode(location)
