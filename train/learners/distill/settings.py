"""The settings of distillation, which can be checked without torch."""

from typing import Any

from pydantic import Field

from fivecrowns_env._util.memory import check_memory
from fivecrowns_env.envs.teaching import compiled_agent
from fivecrowns_env.errors import AgentError
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.network_settings import NetworkSettings
from fivecrowns_env.train.settings import MAX_COUNT, SELF

_BYTES_A_TABLE = 90_000  # with the network's activations
_GRAPH_DEFAULTS = {"tables": 1024, "learning_rate": 0.012}


class DistillSettings(NetworkSettings):
    """Learns from a teacher's values, or from its moves if it has none. With a graph network,
    the defaults are 1024 tables and a rate of 0.012.
    """

    teacher: str = Field("master", description="The compiled agent to learn from.")
    opponents: list[str] = Field([SELF], description="The student plays every seat itself.")
    evaluations: int = Field(3, ge=1, le=MAX_COUNT, description="Points on the learning curve.")
    eval_deals: int = Field(100, ge=2, description="Deals played for each point on the curve.")
    eval_opponent: str = Field("expert", description="The spec that the curve is measured against.")
    tables: int = Field(512, ge=1, le=MAX_COUNT, description="Positions in each process's lesson.")
    learning_rate: float = Field(
        6e-3, gt=0, le=1, description="The rate at the start, which falls linearly to 2% of that."
    )
    temperature: float = Field(
        0.5,
        gt=0,
        description="The teacher's values are divided by this before their softmax. It is not the "
        "temperature at which the model plays.",
    )

    @classmethod
    def defaults_for(cls, network: str) -> dict[str, Any]:
        """Return the settings whose defaults differ for this network."""
        return _GRAPH_DEFAULTS if network in ("graph", "rule-graph") else {}

    @property
    def other_agents(self) -> list[str]:
        return [self.teacher]

    def check_opponents(self) -> None:
        if self.opponents != [SELF]:
            raise AgentError("distill plays only itself, so leave out opponents. See teacher.")
        teacher = compiled_agent(self.teacher)
        for rules in self.all_rules:
            teacher.check_rules(rules)

    def make_learner(self, threads: int) -> Learner:
        check_memory(self.tables * _BYTES_A_TABLE, f"{self.tables:,} tables", "Use fewer.")
        from fivecrowns_env.train.learners.distill.learner import DistillLearner  # imports torch

        return DistillLearner(self, threads)
