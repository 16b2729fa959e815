"""The settings that every training run has. Each learner adds its own in a subclass."""

import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field, field_validator, model_validator

from fivecrowns_env._util import config_files
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.builtin.graph_policy import GraphAgent
from fivecrowns_env.agents.builtin.policy import NetworkAgent
from fivecrowns_env.configs.loading import RulesField
from fivecrowns_env.encodings.registry import encoding_named
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import Rules, checked_players, with_default_rules

if TYPE_CHECKING:
    from fivecrowns_env.train.learners.base import Learner

SELF = "self"
DEFAULT_LEARNER = "ppo"
DEFAULT_MINUTES = 5.0
MAX_COUNT = 2**20
# For each encoding that has a network, the agent that plays its weights.
POLICY_AGENTS: dict[str, Callable[[Any], Agent]] = {
    "features-v1": NetworkAgent,
    "raw-v1": GraphAgent,
}


class TrainingSettings(config_files.Settings):
    """A new setting's default must give the old behaviour, because stored runs take it."""

    # These may change when a run is carried on. Any other change makes it a different run.
    FREE: ClassVar[frozenset[str]] = frozenset(
        {"minutes", "steps", "threads", "device", "eval_deals", "eval_opponent", "evaluations"}
    )

    learner: str = Field(DEFAULT_LEARNER, description="The method of learning.")
    rules: RulesField = Field(Rules(), description="A preset, a rules file or a table of rules.")
    players: list[int] = Field(
        [2], min_length=1, description="The table sizes. Progress is measured at the first."
    )
    opponents: list[str] = Field(
        ["greedy", SELF], min_length=1, description="Specs of the agents to learn against."
    )
    seed: config_files.Seed = Field(0, description="Decides the deals and the first weights.")
    minutes: float | None = Field(None, gt=0, description="The budget, as a length of time.")
    steps: int | None = Field(None, gt=0, description="The budget, as a number of steps.")
    evaluations: int = Field(20, ge=1, le=MAX_COUNT, description="Points on the learning curve.")
    eval_deals: int = Field(250, ge=2, description="Deals played for each point on the curve.")
    eval_opponent: str = Field("greedy", description="The spec that the curve is measured against.")
    threads: int | None = Field(None, ge=1, le=1024, description="Cores to use.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where torch computes.")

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
        for players in self.players:
            checked_players(self.rules, players)
        return self

    def check_opponents(self) -> None:
        """Raise `AgentError` for an opponent of a kind that this learner cannot play."""

    @abc.abstractmethod
    def make_learner(self, threads: int) -> "Learner":
        """The learner that these settings describe, before it has learned anything."""

    def identity(self) -> dict[str, Any]:
        """What a run's folder records, to tell that run from any other."""
        fields = self.model_dump(mode="json", exclude={"rules", *self.FREE})
        return {"learner": self.learner, "rules": self.rules.to_dict()} | fields

    @classmethod
    def with_defaults(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """A stored identity, in which every setting or rule newer than the run has its default."""
        return with_default_rules(cls.model_construct().identity() | stored)

    def share_done(self, steps: int, seconds: float) -> float:
        if self.steps is not None:
            return steps / self.steps
        return seconds / 60 / (self.minutes or DEFAULT_MINUTES)


class TableSettings(TrainingSettings):
    """The further settings of a learner that plays at the tables of `opponents.py`."""

    encoding: str = Field("features-v1", description="What the network reads.")
    reward: Literal["margin", "points", "win"] = Field("margin", description="What is rewarded.")
    episodes: Literal["round", "game"] = Field("round", description="What one episode lasts.")
    pool_size: int = Field(4, ge=1, le=64, description="Snapshots that play as 'self'.")
    tables: int = Field(2048, ge=1, le=MAX_COUNT, description="Tables that are played at once.")

    @field_validator("encoding")
    @classmethod
    def _has_a_network(cls, name: str) -> str:
        if encoding_named(name).name not in POLICY_AGENTS:
            raise FiveCrownsError(
                f"the trainer has no network for {name}. Choose {' or '.join(POLICY_AGENTS)}, "
                f"or train a network of your own on {name} in one of the environments."
            )
        return name
