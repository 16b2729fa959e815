"""The temperature of a model, by which its logits are divided before it draws a move."""

import sys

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
