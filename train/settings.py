"""The settings that every training run has. Each learner adds its own in a subclass."""

import abc
import dataclasses
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from fivecrowns_env._util.config_files import Flag, draw_seed
from fivecrowns_env.agents.networks.model_file import Model
from fivecrowns_env.configs.loading import RulesField
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.settings import DrawnSeed, RunSettings
from fivecrowns_env.eval.runs.version_choices import SameBots
from fivecrowns_env.rules import Rules, checked_players
from fivecrowns_env.train.user_code import without_folder

if TYPE_CHECKING:
    from fivecrowns_env.train.learners.base import Learner

SELF = "self"
DEFAULT_LEARNER = "ppo"
DEFAULT_MINUTES = 5.0
MAX_COUNT = 2**20
Threads = Annotated[
    int | None,
    Field(ge=1, le=1024, description="The number of cores for training."),
    Flag(default="up to 8"),
]


class TrainingSettings(SameBots, RunSettings):
    """The settings that every training run has, as a pydantic model.

    A learner gets the run's settings, and reads each as an attribute, such as `settings.players`.
    The manual's reference (docs/reference.md) describes them under "train" and "Training settings".

    To give a plain `Learner` settings of its own, subclass this class with further fields, and name
    the subclass in the learner's attribute `Settings`. A stored run that carries on takes the
    default of any newer field, so that default must suit such a run.
    """

    KIND: ClassVar[str] = "training"
    FORGOTTEN: ClassVar[frozenset[str]] = frozenset({"out", "threads", "device"})
    # These may change when a run is carried on. Any other change makes it a different run.
    FREE: ClassVar[frozenset[str]] = FORGOTTEN | {
        "minutes",
        "steps",
        "eval_deals",
        "eval_opponent",
        "evaluations",
        "exact_points",
    }

    learner: str = Field(DEFAULT_LEARNER, description="The method of learning, or my.py:Learner.")
    rules: RulesField = Rules()
    more_rules: list[RulesField] = Field(
        [], description="Further rules to train on. A list given as rules fills this too."
    )
    players: Annotated[list[int], Flag(int, default="2")] = Field(
        [2], min_length=1, description="The table sizes. Progress is measured at the first."
    )
    opponents: Annotated[list[str], Flag(default="by learner")] = Field(
        ["greedy", SELF], min_length=1, description="An agent to learn against: a spec, or self."
    )
    seed: DrawnSeed = Field(
        default_factory=draw_seed, description="Decides the deals and the first weights."
    )
    minutes: Annotated[float | None, Flag(default="5")] = Field(
        None, gt=0, description="The budget, as a length of time."
    )
    steps: int | None = Field(None, gt=0, description="The budget, as a number of steps.")
    evaluations: int = Field(
        20, ge=1, le=MAX_COUNT, description="Points on the learning curve, after the first."
    )
    exact_points: int = Field(
        3, ge=0, le=MAX_COUNT, description="Points with the exact exploitability, on a small game."
    )
    eval_deals: int = Field(250, ge=2, description="Deals played for each point on the curve.")
    eval_opponent: Annotated[str, Flag(default="by learner")] = Field(
        "greedy", description="The spec that the curve is measured against."
    )
    threads: Threads = None
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where torch computes: cpu, cuda or auto."
    )

    @model_validator(mode="before")
    @classmethod
    def _split_rules(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if isinstance(rules := fields.get("rules"), list | tuple) and rules:
            return fields | {"rules": rules[0], "more_rules": list(rules[1:])}
        return fields

    @property
    def all_rules(self) -> list[Rules]:
        """All the rules that the run trains on, which are `rules` and then `more_rules`.

        The learning curve is measured under the first.
        """
        return [self.rules, *self.more_rules]

    def single_rounds(self) -> list[Rules]:
        """List each round of each of the run's rules, as a game of its own.

        Returns:
            Rules that have one round and no tie-break.
        """
        return [
            dataclasses.replace(rules, rounds=(cards,), tie_break=False)
            for rules in self.all_rules
            for cards in rules.rounds
        ]

    def model(self, network: np.ndarray, training: dict[str, Any]) -> Model:
        more = dict.fromkeys(each.name for each in self.more_rules if each.name != self.rules.name)
        return Model(network, self.rules, training, tuple(more))

    @field_validator("players", "opponents", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    @field_validator("eval_opponent")
    @classmethod
    def _is_fixed(cls, spec: str) -> str:
        if spec == SELF:
            raise FiveCrownsError("eval_opponent must be a fixed agent, such as expert, not self")
        return spec

    @field_validator("steps", mode="before")
    @classmethod
    def _whole_float(cls, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value  # as 1e6

    @model_validator(mode="after")
    def _check_together(self) -> "TrainingSettings":
        if self.minutes is not None and self.steps is not None:
            raise FiveCrownsError("give minutes or steps, not both")
        for rules, players in itertools.product(self.all_rules, self.players):
            checked_players(rules, players)
        return self

    def check_opponents(self) -> None:
        """Raise `AgentError` for an opponent of a kind that this learner cannot play."""

    @abc.abstractmethod
    def make_learner(self, threads: int) -> "Learner":
        """The learner that these settings describe, before it has learned anything."""

    @property
    def model_name(self) -> str:
        """The name of the run's model file, whose suffix says what kind of file it is.

        It is "model.safetensors". A learner that writes ONNX overrides it with "model.onnx".
        """
        return "model.safetensors"

    @property
    def source_files(self) -> list[Path]:
        """The user's Python files that the run depends on."""
        return []

    def process_count(self, threads: int) -> int:
        """Say how many processes train together. Each process makes a learner of its own.

        Args:
            threads: The number of cores that the run may use.

        Returns:
            The number of processes, which is 1 unless a subclass overrides this method.
        """
        return 1

    def torch_threads(self, threads: int) -> int:
        """Say how many threads torch may use in one process.

        Args:
            threads: The number of cores that the process may use.

        Returns:
            All of those, unless a subclass overrides this method.
        """
        return threads

    def recipe(self) -> dict[str, Any]:
        """What makes it this run and no other."""
        return self.model_dump(mode="json", exclude=set(self.FREE))

    def fixed(self) -> dict[str, Any]:
        """Agents are known by their identities, however their specs are spelled."""
        mix = [spec if spec == SELF else "another" for spec in self.opponents]
        start = self.recipe().get("start_from")
        recipe = self.recipe()
        for key in recipe.keys() & {"learner", "network"}:
            recipe[key] = without_folder(recipe[key])
        return recipe | {
            "opponents": mix,
            "start_from": "a model" if self.first_model else start,
        }

    @property
    def other_agents(self) -> list[str]:
        """The specs that the run learns from, and is held to."""
        return [spec for spec in self.opponents if spec != SELF]

    @property
    def first_model(self) -> str | None:
        path = getattr(self, "start_from", None)
        return path if path and path.endswith(".safetensors") else None

    def share_done(self, steps: int, seconds: float) -> float:
        if self.steps is not None:
            return steps / self.steps
        return seconds / 60 / (self.minutes or DEFAULT_MINUTES)
