"""The settings of PPO, which can be checked without torch."""

from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.learners.rollout_settings import RolloutSettings
from fivecrowns_env.train.settings import MAX_COUNT

_CARDS_DEFAULTS = {"tables": 2048, "learning_rate": 8e-3, "gae_lambda": 0.85}
_OTHER_DEFAULTS = {"opponents": ["greedy"], "evaluations": 10}


class PPOSettings(RolloutSettings):
    """Learns from rewards in one seat. With the network `cards`, which is its default, it plays
    `greedy` and `self` at 2048 tables, with a rate of 0.008 and a lambda of 0.85. With any other
    network the default opponent is `greedy`, and there are 10 evaluations.
    """

    DEFAULT_NETWORK: ClassVar[str] = "cards"

    reward: Literal["margin", "points", "win"] = Field(
        "margin", description="What is rewarded: margin, points or win."
    )
    episodes: Literal["round", "game"] = Field(
        "round", description="What one episode lasts: a round or a game."
    )
    pool_size: int = Field(4, ge=1, le=64, description="How many earlier policies play as 'self'.")
    snapshot_updates: int = Field(5, ge=1, le=MAX_COUNT, description="Updates between snapshots.")
    epochs: int = Field(1, ge=1, le=MAX_COUNT, description="Passes over each rollout.")
    entropy: float = Field(
        0.02, ge=0, le=1, description="The entropy bonus at the start, which falls to zero."
    )
    clip_range: float = Field(0.2, gt=0, description="How far a probability ratio may stray.")

    @classmethod
    def defaults_for(cls, network: str) -> dict[str, Any]:
        """Return the settings whose defaults differ for this network."""
        return _CARDS_DEFAULTS if network == "cards" else _OTHER_DEFAULTS

    @model_validator(mode="after")
    def _check_tables(self) -> "PPOSettings":
        if self.has_users_network and (self.reward, self.episodes) == ("win", "round"):
            raise FiveCrownsError(
                "your own network learns in whole games, so reward=win needs episodes=game"
            )
        if len({each.declare for each in self.all_rules}) > 1:
            raise FiveCrownsError("this learner needs the same declare setting in all the rules")
        return self

    def make_learner(self, threads: int) -> Learner:
        """Build the learner, or raise `FiveCrownsError` if it would not fit in memory."""
        self.check_fits_in_memory()
        from fivecrowns_env.train.learners.ppo.learner import PPOLearner  # imports torch

        return PPOLearner(self, threads)
