"""Start a training run, from Python or for the command line."""

import importlib.util
import os
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.storage.folder import folder_or_new
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.settings import TrainingSettings


def check_installed() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "sb3_contrib", "tensorboard"))):
        raise FiveCrownsError(
            "training needs the extra fivecrowns-env[train]. "
            'In the project\'s folder, run: pip install ".[train]"'
        )


def runnable_settings(config: PathLike | None, keys: dict[str, Any]) -> TrainingSettings:
    """The settings, checked first, and then that the libraries to run them are installed."""
    try:
        settings = training_settings(config, **keys)
    except ModuleNotFoundError:  # a learner in one file may import torch beside its settings
        check_installed()
        raise
    check_installed()
    return settings


def _as_in_toml(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_in_toml(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def train(config: PathLike | None = None, *, out: PathLike | None = None, **keys: Any) -> Path:
    """Train a policy as `fivecrowns train` does, and return the path of its model file.

    `keys` are settings, which override those of `config`. The same call with the same `out` carries
    on. Without `out`, the run gets a new folder: `runs/train-1`, then `runs/train-2`, and so on.
    """
    for name, path in (("config", config), ("out", out)):
        if not isinstance(path, str | os.PathLike | None):
            raise FiveCrownsError(
                f"{name} must be a path, not {brief(path)}. Give settings as keywords."
            )
    paths_as_text = {key: _as_in_toml(value) for key, value in keys.items() if key != "rules"}
    settings = runnable_settings(config, keys | paths_as_text | {"out": out})
    from fivecrowns_env.train.run import MODEL, run_training  # imports torch

    with folder_or_new(settings, "train") as settings:
        run_training(settings, Watcher())
    return Path(settings.out or "", MODEL)
