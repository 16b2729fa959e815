"""Any network as an agent, from an ONNX file. It needs neither torch nor its author's code."""

from typing import Any

import numpy as np

from fivecrowns_env._core.state import ACTIONS, DECLARE
from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents.networks.logit_agent import LogitAgent
from fivecrowns_env.agents.networks.onnx_files import random_operators
from fivecrowns_env.agents.networks.onnx_loading import load_session, runtime_words
from fivecrowns_env.agents.networks.temperature import checked_temperature, stored_temperature
from fivecrowns_env.encodings.registry import ENCODINGS, observe
from fivecrowns_env.errors import AgentError
from fivecrowns_env.game import Game
from fivecrowns_env.rules import Rules

INPUT = "observation"
OUTPUT = "logits"
STATE = "state"
NEXT_STATE = "next_state"
MOST_STATE_SIZE = 2**16  # so that a file cannot ask for more than 256 kB at each table
TEMPERATURE_CURE = "Give plain logits, and the agent will draw its moves if it has a temperature"
_ONNX_TYPES = {"float32": "tensor(float)", "uint8": "tensor(uint8)"}
_SAMPLING_TRIALS, _ROWS_A_TRIAL = 16, 128


class OnnxAgent(LogitAgent):
    """An agent that plays by the logits of an ONNX model.

    Attributes:
        encoding: The name of the encoding that the model takes, from the model's metadata.
        state_size: The width of the model's input `state`, or 0 if the model has no memory.
        temperature: What the logits are divided by before a move is drawn. 0 plays the best move.
    """

    def __init__(self, path: PathLike, temperature: float | None = None) -> None:
        """Load the model, and try it on a sample observation.

        Args:
            path: The `.onnx` file.
            temperature: The default is the one in the model's metadata, or else 0.

        Raises:
            FiveCrownsError: The model cannot be loaded, has the wrong inputs or outputs, or samples
                by itself.
        """
        self.name = str(path)
        self._session = load_session(path)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.encoding = self._stated_encoding(metadata)
        self.temperature = self._stated_temperature(metadata)
        if temperature is not None:
            self.temperature = checked_temperature(temperature)

        sample = observe(Game().view(), self.encoding)
        self._check_port_names()
        self._check_input_fits(sample)
        self.state_size = self._stated_state_size()
        for rows in (1, 3):
            logits, _ = self.forward(np.tile(sample, (rows, 1)), self._first_states(rows))
        self._logit_count = logits.shape[1]
        self._check_does_not_sample(sample)
        # Drawing is compiled at its first use, which must not take the time of a move.
        self._choose(np.zeros((1, DECLARE)), np.zeros(1), np.zeros(1))

    def check_rules(self, rules: Rules) -> None:
        """Raise AgentError if these rules have more actions than the model has logits."""
        self._check_action_count(self._logit_count, rules.action_count)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the session, which cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Load the model again, for a copy that remembers all that the original does."""
        vars(self).update(fields)
        self._session = load_session(self.name)

    def forward(self, observations: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, Any]:
        """Run the model, and return its logits and its next states.

        Raises:
            AgentError: The model fails, or gives an output of the wrong shape.
        """
        rows = len(observations)
        inputs, wanted = {INPUT: observations}, [OUTPUT]
        if self.state_size:
            inputs[STATE] = states
            wanted.append(NEXT_STATE)
        try:
            outputs = self._session.run(wanted, inputs)
            logits = np.asarray(outputs[0], np.float64)
            next_states = np.asarray(outputs[1], np.float32) if self.state_size else states
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise AgentError(f"{self.name} failed on {rows} rows: {runtime_words(error)}") from None
        if logits.shape not in ((rows, DECLARE), (rows, ACTIONS)):
            raise AgentError(
                f"{self.name} gives logits of shape {logits.shape} for {rows} rows, "
                f"and not {DECLARE} or {ACTIONS} for each"
            )
        if next_states.shape != states.shape:
            raise AgentError(
                f"{self.name} gives a {NEXT_STATE} of shape {next_states.shape} for a {STATE} of "
                f"shape {states.shape}, and the two must be alike"
            )
        return logits, next_states

    def _stated_encoding(self, metadata: dict[str, str]) -> str:
        """Return the encoding in the model's metadata, or raise AgentError if it names none."""
        encoding = metadata.get("encoding")
        if encoding not in ENCODINGS:
            raise AgentError(
                f"{self.name} needs the metadata 'encoding' to be one of {', '.join(ENCODINGS)}, "
                f"not {brief(encoding)}. save_onnx writes it."
            )
        return encoding

    def _stated_temperature(self, metadata: dict[str, str]) -> float:
        """Return the temperature in the model's metadata, which is 0 if there is none."""
        try:
            return stored_temperature(metadata.get("temperature", "0"))
        except AgentError as error:
            raise AgentError(f"in the metadata of {self.name}, {error}") from None

    def _check_port_names(self) -> None:
        """Raise AgentError unless the model has the ports of a model with or without memory."""
        inputs = list(self._inputs())
        outputs = [port.name for port in self._session.get_outputs()]
        if OUTPUT in outputs:
            if inputs == [INPUT]:
                return
            if set(inputs) == {INPUT, STATE} and NEXT_STATE in outputs:
                return
        raise AgentError(
            f"{self.name} needs the one input {INPUT!r} and the output {OUTPUT!r}, with "
            f"{STATE!r} and {NEXT_STATE!r} beside them if it has a memory, "
            f"not {brief(inputs)} and {brief(outputs)}"
        )

    def _inputs(self) -> dict[str, tuple[str, list[int | str]]]:
        """Return each input's type and shape by its name, with "any" for a size that is free."""
        inputs = {}
        for port in self._session.get_inputs():
            shape: list[int | str] = [
                size if isinstance(size, int) else "any" for size in port.shape
            ]
            inputs[port.name] = port.type, shape
        return inputs

    def _check_input_fits(self, observation: np.ndarray) -> None:
        """Raise AgentError unless the model takes any number of rows like this observation."""
        port_type, shape = self._inputs()[INPUT]
        needed_type = _ONNX_TYPES[observation.dtype.name]
        if port_type != needed_type:
            raise AgentError(
                f"{self.name} takes the type {port_type}, but {self.encoding} is {needed_type}"
            )
        needed_shape = ["any", len(observation)]
        if shape not in (needed_shape, ["any", "any"]):
            raise AgentError(
                f"{self.name} takes the shape {shape}, but {self.encoding} needs {needed_shape}"
            )

    def _stated_state_size(self) -> int:
        """Return the width of the model's state, or raise AgentError if it cannot be carried."""
        if STATE not in self._inputs():
            return 0
        port_type, shape = self._inputs()[STATE]
        match port_type, shape:
            case "tensor(float)", ["any", int(size)] if 0 < size <= MOST_STATE_SIZE:
                return size
        raise AgentError(
            f"{self.name} takes a {STATE} of type {port_type} and shape {shape}, but needs "
            f"tensor(float) with any number of rows, and 1 to {MOST_STATE_SIZE:,} columns"
        )

    def _check_does_not_sample(self, observation: np.ndarray) -> None:
        """Raise AgentError if the model's own random numbers reach its logits or its state.

        No seed can reach those numbers. They do no harm if they feed only an output that is unused.
        """
        operators = random_operators(self.name)
        if not operators:
            return
        inputs = np.tile(observation, (_ROWS_A_TRIAL, 1)), self._first_states(_ROWS_A_TRIAL)
        trials = {np.hstack(self.forward(*inputs)).tobytes() for _ in range(_SAMPLING_TRIALS)}
        if len(trials) > 1:
            raise AgentError(
                f"{self.name} draws random numbers of its own, with {' and '.join(operators)}, so "
                f"no seed could repeat its games. {TEMPERATURE_CURE}, from the metadata "
                "'temperature' or from a spec such as model.onnx:temperature=1."
            )
