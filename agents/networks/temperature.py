"""The temperature of a model, by which its logits are divided before it draws a move."""

import sys

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env.errors import AgentError

_HOTTEST = sys.float_info.max


def checked_temperature(value: object) -> float:
    """Return a temperature as a float, or raise `AgentError` if the value is no temperature."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _HOTTEST:
        raise AgentError(
            f"temperature must be a number from 0 up, not {brief(value)}. "
            "0 plays the best move, and 1 plays the model's own probabilities."
        )
    return float(value)


def stored_temperature(text: str) -> float:
    """Read the temperature that a file stores as text, or raise `AgentError` if it is none."""
    try:
        number = float(text)
    except ValueError:
        return checked_temperature(text)
    return checked_temperature(number)


def tempered(logits: np.ndarray, temperature: float) -> np.ndarray:
    """Divide each row's logits, less the row's highest, by a temperature above 0."""
    with np.errstate(over="ignore"):  # a move that far behind has no chance
        return (logits - logits.max(axis=-1, keepdims=True)) / temperature


def probabilities_at(logits: np.ndarray, temperature: float) -> np.ndarray:
    """Give the probability of each action at a temperature.

    Args:
        logits: `[..., action]`, which are finite where legal, and otherwise -inf.
        temperature: At 0, the first of the highest logits is certain.

    Returns:
        An array of the same shape, in which each row adds up to 1.
    """
    if temperature == 0:
        return np.eye(logits.shape[-1])[logits.argmax(axis=-1)]
    weights = np.exp(tempered(logits, temperature))
    return weights / weights.sum(axis=-1, keepdims=True)
