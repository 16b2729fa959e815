"""The settings of self-play, which can be checked without torch."""

from pydantic import Field

from fivecrowns_env.errors import AgentError
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.learners.rollout_settings import RolloutSettings
from fivecrowns_env.train.settings import MAX_COUNT, SELF


class SelfPlaySettings(RolloutSettings):
    """Plays every seat with one policy, and learns from the margins by magnetic mirror descent."""

    opponents: list[str] = Field([SELF], description="The policy plays every seat itself.")
    evaluations: int = Field(5, ge=1, le=MAX_COUNT, description="Points on the learning curve.")
    eval_deals: int = Field(100, ge=2, description="Deals played for each point on the curve.")
    eval_opponent: str = Field("expert", description="The spec that the curve is measured against.")
    magnet: float = Field(
        0.02, ge=0, le=1, description="The pull towards even chances at the start."
    )
    proximity: float = Field(
        0.1, ge=0, description="The pull towards the policy that played the rollout."
    )
    luck: bool = Field(False, description="Whether to take the luck of the draws out of rewards.")

    def check_opponents(self) -> None:
        """Raise `AgentError` if any opponent was given."""
        if self.opponents != [SELF]:
            raise AgentError("selfplay plays only itself, so leave out opponents, or use ppo.")

    def make_learner(self, threads: int) -> Learner:
        """Build the learner, or raise `FiveCrownsError` if it would not fit in memory."""
        self.check_fits_in_memory()
        from fivecrowns_env.train.learners.selfplay.learner import SelfPlayLearner  # imports torch

        return SelfPlayLearner(self, threads)
