"""Any network as an agent, from an ONNX file. It needs neither torch nor its author's code."""

import os
from typing import Any

import numpy as np

from fivecrowns_env._core.state import ACTIONS, DECLARE
from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike, read_bytes
from fivecrowns_env.encodings.registry import ENCODINGS, observe
from fivecrowns_env.errors import AgentError
from fivecrowns_env.game import Game
from fivecrowns_env.view import View, action_mask

INPUT, OUTPUT = "observation", "logits"
_MOST_BYTES = 1_000_000_000
_TYPES = {"float32": "tensor(float)", "uint8": "tensor(uint8)"}

# ONNX Runtime's official builds send telemetry unless this is set before they load. It is set on
# import, because an exporter or a hosted bot may load ONNX Runtime before any agent does.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def _session(path: PathLike) -> Any:
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise AgentError(
            "an ONNX model needs the extra fivecrowns-env[onnx]. Run: pip install onnxruntime"
        ) from None
    options, content = onnxruntime.SessionOptions(), read_bytes(path, _MOST_BYTES)
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # each worker has one core
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base
        raise AgentError(
            f"{path} is not an ONNX model that is whole in one file: {_in_short(error)}"
        ) from None


def _in_short(error: Exception) -> str:
    return " ".join(str(error).split())[-200:]


class OnnxAgent:
    """Plays the legal action with the highest logit."""

    def __init__(self, path: PathLike, action_count: int = DECLARE) -> None:
        self._path, self._session = path, _session(path)
        self.encoding = self._session.get_modelmeta().custom_metadata_map.get("encoding")
        if self.encoding not in ENCODINGS:
            raise AgentError(
                f"{path} needs the metadata 'encoding' to be one of {', '.join(ENCODINGS)}, "
                f"not {brief(self.encoding)}. save_onnx writes it."
            )
        sample = observe(Game().view(), self.encoding)
        self._check_ports(_TYPES[sample.dtype.name], len(sample))
        for rows in (1, 3):
            self._logits(np.tile(sample, (rows, 1)), action_count)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._path,)

    def _check_ports(self, kind: str, size: int) -> None:
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        names = [[port.name for port in ports] for ports in (inputs, outputs)]
        if names[0] != [INPUT] or OUTPUT not in names[1]:
            raise AgentError(
                f"{self._path} needs the one input {INPUT!r} and the output {OUTPUT!r}, "
                f"not {brief(names[0])} and {brief(names[1])}"
            )
        if inputs[0].type != kind:
            raise AgentError(
                f"{self._path} takes the type {inputs[0].type}, but {self.encoding} is {kind}"
            )
        shape = [each if isinstance(each, int) else "any" for each in inputs[0].shape]
        if shape not in (["any", size], ["any", "any"]):
            raise AgentError(
                f"{self._path} takes the shape {shape}, but {self.encoding} needs {['any', size]}"
            )

    def _logits(self, observations: np.ndarray, count: int = DECLARE) -> np.ndarray:
        try:
            logits = np.asarray(self._session.run([OUTPUT], {INPUT: observations})[0], np.float64)
        except Exception as error:
            rows = len(observations)
            raise AgentError(f"{self._path} failed on {rows} rows: {_in_short(error)}") from None
        if logits.shape not in [(len(observations), each) for each in (DECLARE, ACTIONS)]:
            raise AgentError(
                f"{self._path} gives logits of shape {logits.shape} for {len(observations)} rows, "
                f"and not {DECLARE} or {ACTIONS} for each"
            )
        if logits.shape[1] < count:
            raise AgentError(f"{self._path} has {DECLARE} logits, but declaring needs {ACTIONS}")
        return logits[:, :count]

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits, is_legal = self._logits(observations, masks.shape[1]), masks != 0
        if np.isnan(logits[is_legal]).any():
            raise AgentError(f"{self._path} gives NaN for a legal action")
        return np.where(is_legal, np.nan_to_num(logits), -np.inf).argmax(axis=1)

    def act(self, view: View) -> int:
        return int(self.act_batch(observe(view, self.encoding)[None], action_mask(view)[None])[0])
