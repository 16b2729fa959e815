"""`train`."""

import contextlib
import importlib.util
from pathlib import Path
from typing import Annotated

import typer

from fivecrowns_env.app import console
from fivecrowns_env.errors import FiveCrownsError


def _check_installed() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "sb3_contrib", "tensorboard"))):
        raise FiveCrownsError(
            "training needs the extra fivecrowns-env[train]. "
            'In the project\'s folder, run: pip install ".[train]"'
        )


def train(
    out: Annotated[Path, typer.Option(help="The run's folder. The same command carries on.")],
    config: console.ConfigArgument = None,
    rules: console.RulesOption = None,
    players: console.PlayersOption = None,
    minutes: Annotated[
        float | None, typer.Option(help="Train this long.", show_default="5")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Or for this many steps.")] = None,
    seed: console.SeedOption = None,
    opponents: Annotated[
        list[str] | None,
        typer.Option(help="A spec, or 'self'. Repeat it for a mix.", show_default="by learner"),
    ] = None,
    threads: Annotated[
        int | None, typer.Option(help="Cores to use.", show_default="up to 8")
    ] = None,
    learner: Annotated[
        str | None, typer.Option(help="The method of learning: ppo or guided.", show_default="ppo")
    ] = None,
) -> None:
    """Train a policy, and leave it in OUT/model.safetensors."""
    from fivecrowns_env.eval.report.formatting import figure
    from fivecrowns_env.train.config import training_settings
    from fivecrowns_env.train.progress import Progress

    try:
        settings = training_settings(
            config,
            learner=learner,
            rules=rules,
            players=players,
            minutes=minutes,
            steps=steps,
            seed=seed,
            opponents=opponents or None,
            threads=threads,
        )
    except ModuleNotFoundError:  # a learner in one file may import torch beside its settings
        _check_installed()
        raise
    _check_installed()
    from fivecrowns_env.train.run import MODEL, TrainingRun

    def summary(progress: Progress) -> str:
        wins = figure(vars(progress.curve[-1]), "win_rate", scale=100)
        return f"{progress.steps:,} steps in {progress.seconds:.0f} s; win % against greedy {wins}"

    with (
        contextlib.closing(TrainingRun(settings, out)) as run,
        console.resumable(out),
        console.progress_bar() as bar,
    ):
        progress = run.run(lambda progress, share: bar.show(share, summary(progress)))
    print(summary(progress))
    print(f"The policy is {out / MODEL}")
