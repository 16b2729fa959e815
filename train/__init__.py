"""Training with Stable-Baselines3. These names need the `train` extra."""

import importlib
from typing import TYPE_CHECKING, Any

if __name__ != "fivecrowns_env.train":
    raise ImportError("import this package as fivecrowns_env.train")

if TYPE_CHECKING:
    from fivecrowns_env.train.policy import CardPolicy, save_policy
    from fivecrowns_env.train.vec_env import make_vec_env

__all__ = ["CardPolicy", "make_vec_env", "save_policy"]
_HOMES = {"CardPolicy": "policy", "save_policy": "policy", "make_vec_env": "vec_env"}


def __getattr__(name: str) -> Any:
    """Import torch only on demand, so that settings can be checked without it."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
