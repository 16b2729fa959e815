"""The settings of a training run."""

import os
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from fivecrowns_env._util import config_files
from fivecrowns_env.configs.loading import RulesField, beside_config, read_config
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import Rules, checked_players

SELF = "self"
DEFAULT_MINUTES = 5.0
Count = Annotated[int, Field(ge=1, le=2**20)]
Fraction = Annotated[float, Field(ge=0, le=1)]

# These may change when a run is carried on. Any other change makes it a different run.
_FREE = {"minutes", "steps", "threads", "device", "eval_deals", "evaluations"}


class TrainingSettings(config_files.Settings):
    """docs/training.md explains each one."""

    rules: RulesField = Rules()
    players: Annotated[list[int], Field(min_length=1)] = [2]
    opponents: Annotated[list[str], Field(min_length=1)] = ["greedy", SELF]
    seed: config_files.Seed = 0
    start_from: str | None = None
    minutes: Annotated[float, Field(gt=0)] | None = None
    steps: Annotated[int, Field(gt=0)] | None = None
    reward: Literal["margin", "points", "win"] = "margin"
    episodes: Literal["round", "game"] = "round"
    pool_size: Annotated[int, Field(ge=1, le=64)] = 4
    snapshot_updates: Count = 5
    tables: Count = 2048
    rollout_steps: Annotated[int, Field(ge=2, le=4096)] = 16
    batch_size: Annotated[int, Field(ge=2)] = 1024
    epochs: Count = 1
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 8e-3
    entropy: Fraction = 0.02
    gae_lambda: Fraction = 0.85
    clip_range: Annotated[float, Field(gt=0)] = 0.2
    evaluations: Count = 20
    eval_deals: Annotated[int, Field(ge=2)] = 250
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @field_validator("players", "opponents", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    @model_validator(mode="after")
    def _check_together(self) -> "TrainingSettings":
        if self.minutes is not None and self.steps is not None:
            raise FiveCrownsError("give minutes or steps, not both")
        for players in self.players:
            checked_players(self.rules, players)
        return self

    def identity(self) -> dict[str, Any]:
        fields = {name: value for name, value in self if name not in _FREE}
        return fields | {"rules": self.rules.to_dict()}

    def share_done(self, steps: int, seconds: float) -> float:
        if self.steps is not None:
            return steps / self.steps
        return seconds / 60 / (self.minutes or DEFAULT_MINUTES)


def training_settings(
    config: str | os.PathLike[str] | None = None, **flags: Any
) -> TrainingSettings:
    """A config's settings, overridden by each flag that is not None."""
    fields = read_config(config)
    if isinstance(specs := fields.get("opponents"), list):
        fields["opponents"] = [beside_config(spec, config) for spec in specs]
    given = {name: value for name, value in flags.items() if value is not None}
    if given.keys() & {"minutes", "steps"}:
        fields |= {"minutes": None, "steps": None}
    return config_files.checked_settings(TrainingSettings, fields | given, config)
