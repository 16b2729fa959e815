"""Load an ONNX file into ONNX Runtime, or say why it cannot load."""

import os
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import PathLike, read_bytes
from fivecrowns_env.agents.networks.onnx_files import MOST_BYTES, outside_weights
from fivecrowns_env.errors import AgentError

_LOG_ONLY_FATAL_ERRORS = 4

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
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # each worker has one core
    options.log_severity_level = _LOG_ONLY_FATAL_ERRORS
    model = _model_to_load(path)
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise AgentError(
            f"{path} is not an ONNX model that can load: {runtime_words(error)}"
        ) from None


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


def runtime_words(error: Exception) -> str:
    """Return the last 200 characters of an error's message, on one line."""
    return " ".join(str(error).split())[-200:]
