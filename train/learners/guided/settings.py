"""The settings of the guided learner, which can be checked without torch."""

from typing import Any

from pydantic import Field, model_validator

from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.settings import SELF, TrainingSettings


def _plays_compiled(spec: str) -> bool:
    """Found out without running any of a user's code."""
    return located(spec)[0].kind in ("built-in", "model") and is_compiled(make_agent(spec))


class GuidedSettings(TrainingSettings):
    """Learns from a critic, under one set of rules and against compiled opponents."""

    start_from: str | None = Field(None, description="Begin from master, or from a guided model.")
    opponents: list[str] = Field(
        [SELF, SELF, "expert"], min_length=1, description="Compiled agents to learn against."
    )
    critic_share: float = Field(
        0.2, ge=0, lt=1, description="The budget's share for the critic alone."
    )
    draws: int = Field(8192, ge=256, le=2**16, description="Draws played for each update.")
    replays: int = Field(6, ge=1, le=16, description="How often each lesson is used, on average.")
    td_lambda: float = Field(0.7, ge=0, le=1, description="The lambda of the critic's TD targets.")
    learning_rate: float = Field(
        3e-3, gt=0, le=1, description="The rate at the start, which falls to 1% of that."
    )

    @model_validator(mode="before")
    @classmethod
    def _takes_no_encoding(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("more_rules") or isinstance(fields.get("rules"), list):
            raise FiveCrownsError("the guided learner takes one set of rules, for its one critic")
        if "encoding" in fields:
            raise FiveCrownsError(
                "the guided learner takes no encoding: it rates afterstates, with inputs of its "
                "own. Leave encoding out, or choose the ppo learner."
            )
        return fields

    def check_opponents(self) -> None:
        for spec in self.opponents:
            if spec != SELF and not _plays_compiled(spec):
                raise AgentError(
                    f"the guided learner plays only compiled opponents, and {spec} is not one. "
                    "Give self, random, greedy, expert, ppo, master or a model file."
                )

    def make_learner(self, threads: int) -> Learner:
        from fivecrowns_env.train.learners.guided.learner import GuidedLearner  # imports torch

        return GuidedLearner(self, threads)
