"""The settings of PPO, which can be checked without torch."""

from typing import Any

from pydantic import Field, model_validator

from fivecrowns_env._util.memory import check_memory
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.settings import MAX_COUNT, TableSettings

_BYTES_A_STEP = 4_200  # its observation, mask and figures in the rollout
# A copy of those, and the network's activations.
_BYTES_IN_A_BATCH = {"features-v1": 20_000, "raw-v1": 80_000, "history-v2": 90_000}
_RAW_DEFAULTS = {
    "opponents": ["greedy"],
    "evaluations": 10,
    "tables": 1024,
    "learning_rate": 4e-3,
    "gae_lambda": 0.6,
}


class PPOSettings(TableSettings):
    """Learns from rewards, against `greedy` and `self`. With `raw-v1` or `history-v2` it plays only
    `greedy`, and has 10 evaluations, 1024 tables, a rate of 0.004 and a lambda of 0.6.
    """

    start_from: str | None = Field(None, description="A model file that gives the first weights.")
    snapshot_updates: int = Field(5, ge=1, le=MAX_COUNT, description="Updates between snapshots.")
    rollout_steps: int = Field(16, ge=2, le=4096, description="Steps at each table in an update.")
    batch_size: int = Field(1024, ge=2, description="Steps in each minibatch.")
    epochs: int = Field(1, ge=1, le=MAX_COUNT, description="Passes over each rollout.")
    learning_rate: float = Field(
        8e-3, gt=0, le=1, description="The rate at the start, which falls linearly to 2% of that."
    )
    entropy: float = Field(
        0.02, ge=0, le=1, description="The entropy bonus at the start, which falls to zero."
    )
    gae_lambda: float = Field(0.85, ge=0, le=1, description="The lambda of advantage estimation.")
    clip_range: float = Field(0.2, gt=0, description="How far a probability ratio may stray.")

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_encoding(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return (
            _RAW_DEFAULTS | fields if fields.get("encoding") in ("raw-v1", "history-v2") else fields
        )

    def make_learner(self, threads: int) -> Learner:
        steps = self.tables * self.rollout_steps
        check_memory(
            steps * _BYTES_A_STEP + min(steps, self.batch_size) * _BYTES_IN_A_BATCH[self.encoding],
            f"an update of {steps:,} steps",
            "Lower tables, rollout_steps or batch_size.",
        )
        from fivecrowns_env.train.learners.ppo.learner import PPOLearner  # imports torch

        return PPOLearner(self, threads)
