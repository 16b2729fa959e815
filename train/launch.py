"""Start a training run, from Python or for the command line."""

import contextlib
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.storage.folder import folder_or_new
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.progress import Progress
from fivecrowns_env.train.settings import TrainingSettings
from fivecrowns_env.train.user_code import refuse_while_loading

if TYPE_CHECKING:
    from fivecrowns_env.train.parallel.team import Team

Display = Callable[[TrainingSettings], contextlib.AbstractContextManager[Watcher]]


def check_installed() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "tensorboard"))):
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


class Trained(NamedTuple):
    """How a run has ended, for one of its processes.

    Attributes:
        settings: The run's settings, with its folder.
        progress: How far the run has come, or None in each process of `torchrun` but the first.
    """

    settings: TrainingSettings
    progress: Progress | None

    @property
    def model(self) -> Path:
        """The path of the run's model file."""
        return Path(self.settings.out or "", self.settings.model_name)


def launch(config: PathLike | None, keys: dict[str, Any], display: Display) -> Trained:
    """Train as a config and keys say. Under `torchrun`, only those of the first process count.

    Args:
        config: A config file, the name of a shipped one, or None.
        keys: Settings that override the config's.
        display: Takes the settings, and opens the watcher that shows the run.

    Returns:
        The settings that were used, and how far the run has come.

    Raises:
        FiveCrownsError: A setting is wrong, or the run fails.
    """
    refuse_while_loading()
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return _lead(runnable_settings(config, keys), display, None)
    # These import torch.
    from fivecrowns_env.train.parallel.follower import follow
    from fivecrowns_env.train.parallel.torchrun import check_parallel, torchrun_team

    with torchrun_team() as team:
        if team.place.rank > 0:
            return Trained(follow(team), None)
        settings = runnable_settings(config, keys)
        check_parallel(settings, team.place)
        return _lead(settings, display, team)


def _lead(settings: TrainingSettings, display: Display, torchruns_team: "Team | None") -> Trained:
    """Run the training in its folder, or in a new one."""
    from fivecrowns_env.train.run import run_training  # imports torch

    with folder_or_new(settings, "train") as settings, display(settings) as watcher:
        return Trained(settings, run_training(settings, watcher, torchruns_team))


def _as_in_toml(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_in_toml(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def train(config: PathLike | None = None, *, out: PathLike | None = None, **keys: Any) -> Path:
    """Train a policy, as `fivecrowns train` does.

    Args:
        config: A TOML file of settings, or the name of a shipped config.
        out: The run's folder. The same call with the same `out` carries the run on. By default the
            run gets a new folder: `runs/train-1`, then `runs/train-2`, and so on.
        **keys: The command's flags and any other training settings, which override the config. The
            most used are `learner`, `network`, `rules`, `players`, `seed`, and a budget in
            `minutes` or in `steps`.

    Returns:
        The path of the run's model file. As text, that path is a spec of the trained agent.

    Raises:
        FiveCrownsError: If a setting is wrong, the `train` extra is not installed, `out` holds
            another run, or the run fails.

    Examples:
        >>> model = train(out="runs/first", minutes=1, seed=0)
        >>> agent = make_agent(str(model))
    """
    for name, path in (("config", config), ("out", out)):
        if not isinstance(path, str | os.PathLike | None):
            raise FiveCrownsError(
                f"{name} must be a path, not {brief(path)}. Give settings as keywords."
            )
    paths_as_text = {key: _as_in_toml(value) for key, value in keys.items() if key != "rules"}
    keys = keys | paths_as_text | {"out": out}
    return launch(config, keys, lambda _: contextlib.nullcontext(Watcher())).model
