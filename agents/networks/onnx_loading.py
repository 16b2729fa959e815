"""Load an ONNX file into ONNX Runtime, or say why it cannot load."""

import os
import re
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import shortened
from fivecrowns_env._util.files import PathLike, read_bytes
from fivecrowns_env.agents.networks.onnx_files import MOST_BYTES, outside_weights
from fivecrowns_env.errors import AgentError

_LOG_ONLY_FATAL_ERRORS = 4
_MOST_CHARACTERS = 300
# What a file that was only named .onnx really is, by a pattern for its first bytes.
_OTHER_FORMATS = {
    rb"PK\x03\x04": "a zip, as torch.save writes. Export the module with save_onnx.",
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Export the module with save_onnx.",
    rb'.{4}\x00{4}\{"': "a safetensors file. If train wrote it, end its name with .safetensors.",
    rb"version https://git-lfs": "Git LFS's pointer to one. Run: git lfs pull",
    rb"(?i)\s*<(!doctype|html)": "a web page. Download the file itself.",
}
_NOISE = (
    r"^\[ONNXRuntimeError\] : \d+ : \w+ : ",
    # A C++ function, with its parameters as GCC gives it, or by its name alone as on Windows.
    r"\S+\.(?:cc|h):\d+ (?:(?:\S+ ){0,3}?\S*onnxruntime::[^\s(]*\(.*?\)(?: const)? |\S+ )",
    r" : \(.*\) -> \(.*\) (?=, Error)",  # all of a node's inputs and outputs
)

# ONNX Runtime's official builds send telemetry unless this is set before they load. It is set on
# import, because an exporter or a hosted bot may load ONNX Runtime before any agent does.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def load_session(path: PathLike) -> Any:
    """Load a model into an ONNX Runtime session on one core, or say why it cannot load."""
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise AgentError(
            "an ONNX model needs the extra fivecrowns-env[onnx]. Run: pip install onnxruntime"
        ) from None
    except ImportError as error:
        raise AgentError(f"onnxruntime is installed, but cannot be imported: {error}") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # each worker has one core
    options.log_severity_level = _LOG_ONLY_FATAL_ERRORS
    model = _model_to_load(path)
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        cause = _cause(error, read_bytes(path, MOST_BYTES), onnxruntime.__version__)
        raise AgentError(f"{path} {cause}") from None


def _model_to_load(path: PathLike) -> bytes | str:
    """Return the model's bytes, or its absolute path if it keeps weights in other files.

    Given bytes, ONNX Runtime would look for those files in the working directory. AgentError is
    raised if one of them is missing, or lies outside the model's folder.
    """
    weights_files = outside_weights(path)
    if not weights_files:
        return read_bytes(path, MOST_BYTES)
    folder = os.path.abspath(Path(path).parent)
    for file in weights_files:
        if not Path(os.path.abspath(file)).is_relative_to(folder):
            raise AgentError(f"{path} keeps its weights in {file}, which is outside its folder")
        if not os.path.isfile(file):
            raise AgentError(
                f"{path} keeps its weights in {file.name}, which is missing. Put the two in one "
                "folder, or export the model as one file, with external_data=False."
            )
    return os.path.abspath(path)


def _cause(error: Exception, content: bytes, version: str) -> str:
    """Say why a file with this content did not load, in words that follow the file's name."""
    message = str(error)
    runtime = f"onnxruntime {version}"
    if not content:
        return "is not an ONNX model, since it is empty. Export or copy it again."
    for start, cause in _OTHER_FORMATS.items():
        if re.match(start, content, re.DOTALL):
            return f"is not an ONNX model, but {cause}"
    if "INVALID_PROTOBUF" in message or "No graph was found" in message:
        return "is not an ONNX model, or was damaged or cut short. Export or copy it again."

    newer_format = re.search(r"IR version: (\d+), max supported IR version: (\d+)", message)
    if newer_format:
        used, newest = newer_format.groups()
        return (
            f"is too new: it has IR version {used}, and {runtime} reads up to {newest}. "
            f"Upgrade onnxruntime, or export the model with ir_version={newest}."
        )
    newer_operators = re.search(r"Opset (\d+) is under development.* till opset (\d+)", message)
    if newer_operators:
        used, newest = newer_operators.groups()
        return (
            f"is too new: it has opset {used}, and {runtime} runs up to {newest}. "
            f"Upgrade onnxruntime, or export the model for opset {newest}."
        )
    unknown = re.search(r"No Op registered for (\S+)|(\S+)\(-?\d+\) is not a registered", message)
    if unknown:
        return (
            f"uses the operator {unknown[1] or unknown[2]}, which {runtime} lacks in the file's "
            "opset. Export the model with ONNX's standard operators."
        )
    wrong_types = re.search(r"Could not find an implementation for (\w+)", message)
    if wrong_types:
        return (
            f"uses the operator {wrong_types[1]} on types for which {runtime} cannot run it on a "
            "CPU. Export the model in float32."
        )
    if "External initializer" in message:
        return (
            "keeps its weights in another file, which is cut short or belongs to another model. "
            "Copy both files again."
        )
    return f"is refused by {runtime}: {runtime_words(error)}"


def runtime_words(error: Exception) -> str:
    """Return what ONNX Runtime said, on one short line, without its own code's names."""
    words = " ".join(str(error).split())
    for noise in _NOISE:
        words = re.sub(noise, "", words)
    return shortened(words, _MOST_CHARACTERS)
