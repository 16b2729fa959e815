"""The settings of the learners that play a rollout, and then learn from its rewards."""

from pydantic import Field

from fivecrowns_env._util.memory import check_memory
from fivecrowns_env.train.network_settings import NetworkSettings

_BYTES_A_STEP = 4_200  # its observation, mask and figures in the rollout
_BYTES_IN_A_BATCH = 60_000  # for the activations of our largest network


class RolloutSettings(NetworkSettings):
    """The settings that `ppo` and `selfplay` share."""

    rollout_steps: int = Field(16, ge=2, le=4096, description="Steps at each table in an update.")
    batch_size: int = Field(1024, ge=2, description="Steps in each process's minibatch.")
    gradient_share: float = Field(
        0.4, gt=0, le=1, description="The share of a minibatch whose gradient is computed."
    )
    gae_lambda: float = Field(0.6, ge=0, le=1, description="The lambda of advantage estimation.")

    def check_fits_in_memory(self) -> None:
        """Raise `FiveCrownsError` if one update would need more memory than there is."""
        steps = self.tables * self.rollout_steps
        check_memory(
            steps * _BYTES_A_STEP + min(steps, self.batch_size) * _BYTES_IN_A_BATCH,
            f"an update of {steps:,} steps",
            "Lower tables, rollout_steps or batch_size.",
        )
