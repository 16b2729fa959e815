"""Any network as an agent, from an ONNX file. It needs neither torch nor its author's code."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from fivecrowns_env._core.state import ACTIONS, DECLARE
from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike, read_bytes
from fivecrowns_env.agents.base import ManagedAgent
from fivecrowns_env.agents.networks.onnx_files import MOST_BYTES, outside_weights
from fivecrowns_env.encodings.registry import ENCODINGS, observe
from fivecrowns_env.errors import AgentError
from fivecrowns_env.game import Game
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, action_mask

INPUT = "observation"
OUTPUT = "logits"
_ONNX_TYPES = {"float32": "tensor(float)", "uint8": "tensor(uint8)"}
_LOG_ONLY_FATAL_ERRORS = 4

# ONNX Runtime's official builds send telemetry unless this is set before they load. It is set on
# import, because an exporter or a hosted bot may load ONNX Runtime before any agent does.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def _load_session(path: PathLike) -> Any:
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
        raise AgentError(f"{path} is not an ONNX model that can load: {_in_short(error)}") from None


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


def _in_short(error: Exception) -> str:
    """Return the last 200 characters of an error's message, on one line."""
    return " ".join(str(error).split())[-200:]


class OnnxAgent(ManagedAgent):
    """An agent that plays the legal action to which an ONNX model gives the highest logit.

    Attributes:
        encoding: The name of the encoding that the model takes, from the model's metadata.
    """

    def __init__(self, path: PathLike) -> None:
        """Load the model, and try it on a sample observation.

        Args:
            path: The `.onnx` file.

        Raises:
            FiveCrownsError: The model cannot be loaded, or has the wrong inputs or outputs.
        """
        self._path = path
        self._session = _load_session(path)
        self.encoding = self._session.get_modelmeta().custom_metadata_map.get("encoding")
        if self.encoding not in ENCODINGS:
            raise AgentError(
                f"{path} needs the metadata 'encoding' to be one of {', '.join(ENCODINGS)}, "
                f"not {brief(self.encoding)}. save_onnx writes it."
            )
        sample = observe(Game().view(), self.encoding)
        self._check_port_names()
        self._check_input_fits(sample)
        for rows in (1, 3):
            self._logits(np.tile(sample, (rows, 1)))

    def check_rules(self, rules: Rules) -> None:
        """Raise AgentError if these rules have more actions than the model has logits."""
        sample = observe(Game().view(), self.encoding)
        self._logits(sample[np.newaxis], rules.action_count)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the agent as its path, since a session cannot be pickled."""
        return type(self), (self._path,)

    def _check_port_names(self) -> None:
        """Raise AgentError unless the model has the one input `INPUT` and an output `OUTPUT`."""
        inputs = [port.name for port in self._session.get_inputs()]
        outputs = [port.name for port in self._session.get_outputs()]
        if inputs != [INPUT] or OUTPUT not in outputs:
            raise AgentError(
                f"{self._path} needs the one input {INPUT!r} and the output {OUTPUT!r}, "
                f"not {brief(inputs)} and {brief(outputs)}"
            )

    def _check_input_fits(self, observation: np.ndarray) -> None:
        """Raise AgentError unless the model takes any number of rows like this observation."""
        port = self._session.get_inputs()[0]
        needed_type = _ONNX_TYPES[observation.dtype.name]
        if port.type != needed_type:
            raise AgentError(
                f"{self._path} takes the type {port.type}, but {self.encoding} is {needed_type}"
            )
        shape = [size if isinstance(size, int) else "any" for size in port.shape]
        needed_shape = ["any", len(observation)]
        if shape not in (needed_shape, ["any", "any"]):
            raise AgentError(
                f"{self._path} takes the shape {shape}, but {self.encoding} needs {needed_shape}"
            )

    def _logits(self, observations: np.ndarray, action_count: int = DECLARE) -> np.ndarray:
        """Run the model on `[row, slot]` observations, and return `[row, action_count]` logits.

        AgentError is raised if the model fails, or gives logits of another shape.
        """
        rows = len(observations)
        try:
            outputs = self._session.run([OUTPUT], {INPUT: observations})
            logits = np.asarray(outputs[0], np.float64)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise AgentError(f"{self._path} failed on {rows} rows: {_in_short(error)}") from None
        if logits.shape not in ((rows, DECLARE), (rows, ACTIONS)):
            raise AgentError(
                f"{self._path} gives logits of shape {logits.shape} for {rows} rows, "
                f"and not {DECLARE} or {ACTIONS} for each"
            )
        if logits.shape[1] < action_count:
            raise AgentError(f"{self._path} has {DECLARE} logits, but declaring needs {ACTIONS}")
        return logits[:, :action_count]

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose the legal action with the highest logit at each of several tables.

        Args:
            observations: `[row, slot]`, in the model's encoding.
            masks: `[row, action]`, which is not zero where an action is legal.

        Returns:
            `[row]` actions.

        Raises:
            AgentError: The model fails, or gives NaN for a legal action.
        """
        logits = self._logits(observations, masks.shape[1])
        is_legal = masks != 0
        if np.isnan(logits[is_legal]).any():
            raise AgentError(f"{self._path} gives NaN for a legal action")
        # Made finite, so that a legal action always beats an illegal one.
        finite_logits = np.nan_to_num(logits)
        return np.where(is_legal, finite_logits, -np.inf).argmax(axis=1)

    def act(self, view: View) -> int:
        """Return the legal action with the highest logit for the seat that has this view."""
        observations = observe(view, self.encoding)[np.newaxis]
        masks = action_mask(view)[np.newaxis]
        return int(self.act_batch(observations, masks)[0])
