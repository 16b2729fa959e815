"""`train`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from fivecrowns_env.app import console
from fivecrowns_env.errors import FiveCrownsError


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
    encoding: Annotated[
        str | None,
        typer.Option(help="What ppo reads: features-v1 or raw-v1.", show_default="features-v1"),
    ] = None,
    eval_opponent: Annotated[
        str | None, typer.Option(help="The spec to measure against.", show_default="greedy")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any setting. Repeat it for more."),
    ] = None,
) -> None:
    """Train a policy, and leave it in OUT/model.safetensors."""
    from fivecrowns_env.eval.report.formatting import figure
    from fivecrowns_env.train.assignments import parse_assignments
    from fivecrowns_env.train.launch import runnable_settings
    from fivecrowns_env.train.progress import Progress

    flags = {
        "learner": learner,
        "encoding": encoding,
        "rules": rules,
        "players": players,
        "minutes": minutes,
        "steps": steps,
        "seed": seed,
        "opponents": opponents or None,
        "eval_opponent": eval_opponent,
        "threads": threads,
    }
    keys = parse_assignments(assignments or [])
    for key in keys:
        if flags.get(key) is not None:
            raise FiveCrownsError(f"{key} is given twice: by its own flag, and by --set")
    settings = runnable_settings(config, flags | keys)
    from fivecrowns_env.train.run import MODEL, TrainingRun

    def summary(progress: Progress) -> str:
        point = progress.curve[-1]
        wins = f"win % against {point.opponent} {figure(vars(point), 'win_rate', scale=100)}"
        return f"{progress.steps:,} steps in {progress.seconds:.0f} s; {wins}"

    with (
        contextlib.closing(TrainingRun(settings, out)) as run,
        console.resumable(out),
        console.progress_bar() as bar,
    ):
        progress = run.run(lambda progress, share: bar.show(share, summary(progress)))
    print(summary(progress))
    print(f"The policy is {out / MODEL}")
