"""The encodings by name, and `observe`."""

import pkgutil

import numpy as np

from fivecrowns_env._util.checks import one_of
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.view import View, checked_view

DEFAULT_ENCODING = "features-v1"
_MODULES = ("features", "raw", "history", "history_with_rules")
_FOUND = [pkgutil.resolve_name(f"{__package__}.{module}:ENCODING") for module in _MODULES]
ENCODINGS: dict[str, Encoding] = {each.name: each for each in _FOUND}
assert len(ENCODINGS) == len(_FOUND), "two encodings have the same name"


def encoding_named(name: str | Encoding = DEFAULT_ENCODING) -> Encoding:
    """Look up an encoding, which says how long an observation is and what its slots mean.

    Args:
        name: "features-v1", "raw-v1", "history-v1" or "history-v2". An `Encoding` is returned as it
            is.

    Returns:
        The encoding, with its `size`, its `slots` and its method `split`.

    Raises:
        FiveCrownsError: If no encoding has that name.
    """
    return name if isinstance(name, Encoding) else ENCODINGS[one_of("encoding", name, ENCODINGS)]


def observe(view: View, encoding: str | Encoding = DEFAULT_ENCODING) -> np.ndarray:
    """Turn a view into an observation, exactly as the environments do.

    Args:
        view: What one seat knows.
        encoding: The encoding, or its name.

    Returns:
        A flat array with the encoding's `size` and `dtype`.

    Raises:
        FiveCrownsError: If no encoding has that name.

    Examples:
        >>> fc.observe(fc.Game().view(), "raw-v1").shape
        (448,)
    """
    return encoding_named(encoding)._write(checked_view(view)._table, view.seat, view._packed)
