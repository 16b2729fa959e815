"""`train`."""

from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands.run_display import run_display
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.train.assignments import parse_assignments
from fivecrowns_env.train.launch import launch
from fivecrowns_env.train.network_settings import NetworkSettings

# Every other setting is given by --set, or in a config.
_FLAGS = [
    "out",
    "learner",
    "network",
    "encoding",
    "rules",
    "players",
    "minutes",
    "steps",
    "seed",
    "opponents",
    "eval_opponent",
    "threads",
    "same_bot",
]


@with_flags(NetworkSettings, _FLAGS)
def train(
    flags: dict[str, Any],
    config: console.ConfigArgument = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any setting. It may be repeated."),
    ] = None,
) -> None:
    """Train a policy, and leave it in OUT/model.safetensors or OUT/model.onnx."""
    keys = parse_assignments(assignments or [])
    given_twice = sorted(keys.keys() & flags.keys())
    if given_twice:
        raise FiveCrownsError(f"{given_twice[0]} is given twice: by its own flag, and by --set")
    trained = launch(config, flags | keys, run_display)
    if trained.progress is not None:
        print(f"{trained.progress.summary()}.")
        print(f"The policy is {trained.model}, from seed {trained.settings.seed}.")
