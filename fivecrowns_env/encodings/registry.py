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
    """The encoding with this name, which has its `size`, `slots` and `split`."""
    return name if isinstance(name, Encoding) else ENCODINGS[one_of("encoding", name, ENCODINGS)]


def observe(view: View, encoding: str | Encoding = DEFAULT_ENCODING) -> np.ndarray:
    """The view as an array, exactly as the environments give it."""
    return encoding_named(encoding)._write(checked_view(view)._table, view.seat, view._packed)
