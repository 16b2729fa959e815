"""Self-play by magnetic mirror descent (Sokota et al., 2023), with no teacher.

One policy plays every seat. Each update plays a rollout, and then follows the policy gradient of
the round's margin, with two pulls: towards the policy that played, and towards even chances.

The value sees only the mover's view, and the rewards keep their luck. In equal time, neither a
value that saw the hidden cards nor rewards with the luck taken out learned more.
"""

from typing import Any

import numpy as np
import torch
from pydantic import Field, model_validator

from fivecrowns_env._core.state import MAX_PLAYERS
from fivecrowns_env.errors import AgentError
from fivecrowns_env.train.learners.network_learner import NetworkLearner
from fivecrowns_env.train.learners.rollout import Minibatch, Rollout
from fivecrowns_env.train.learners.rollout_settings import RolloutSettings
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.networks.policy import entropies, sample_actions
from fivecrowns_env.train.progress import Progress
from fivecrowns_env.train.settings import MAX_COUNT, SELF

_STEPS_A_SEAT = 8


class SelfPlaySettings(RolloutSettings):
    """Plays every seat with one policy, and learns from the margins by magnetic mirror descent.
    By default, `rollout_steps` is 8 for each seat of the largest table.
    """

    opponents: list[str] = Field([SELF], description="The policy plays every seat itself.")
    evaluations: int = Field(5, ge=1, le=MAX_COUNT, description="Points on the learning curve.")
    eval_deals: int = Field(100, ge=2, description="Deals played for each point on the curve.")
    eval_opponent: str = Field("expert", description="The spec that the curve is measured against.")
    magnet: float = Field(
        0.1, ge=0, le=1, description="The pull towards even chances, which falls to zero."
    )
    learning_rate: float = Field(
        3e-3, gt=0, le=1, description="The rate at the start, which falls linearly to 2% of that."
    )
    gae_lambda: float = Field(0.4, ge=0, le=1, description="The lambda of advantage estimation.")
    proximity: float = Field(
        0.3, ge=0, description="The pull towards the policy that played the rollout."
    )

    @model_validator(mode="before")
    @classmethod
    def _with_rollout_for_the_seats(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A waiting seat's last move of a rollout teaches nothing, so more seats get more steps."""
        players = fields.get("players")
        sizes: list[Any] = players if isinstance(players, list) else [players]
        seats = max((size for size in sizes if size in range(2, MAX_PLAYERS + 1)), default=2)
        return {"rollout_steps": _STEPS_A_SEAT * seats} | fields

    def check_opponents(self) -> None:
        """Raise `AgentError` if any opponent was given."""
        if self.opponents != [SELF]:
            raise AgentError("selfplay plays only itself, so leave out opponents, or use ppo.")

    def make_learner(self, threads: int) -> "SelfPlayLearner":
        """Build the learner."""
        return SelfPlayLearner(self, threads)


class SelfPlayLearner(NetworkLearner):
    """The `selfplay` learner."""

    Settings = SelfPlaySettings
    settings: SelfPlaySettings
    parallel = True
    temperature = 1.0  # an equilibrium may mix its moves

    def __init__(self, settings: SelfPlaySettings, threads: int) -> None:
        settings.check_fits_in_memory()
        super().__init__(settings, threads)

    def warm_up(self, progress: Progress, seed: int, logger: Logger) -> None:
        """Deal the tables."""
        super().warm_up(progress, seed, logger)
        self._batch, step = self.deal_tables(self.settings.tables)
        self._now = self.positions(step.observation, step.action_mask, step.player, step.terminated)
        self._states = self.first_states(self._batch.num_envs, self._batch.players)
        self._rollout = Rollout(self.settings.rollout_steps, self._now, self._batch.players)
        with torch.no_grad():
            self.policy(self._now, self._states)  # compiles

    def update(self, share_done: float) -> int:
        """Play a rollout, and take a step for each of its minibatches."""
        settings = self.settings
        self._play_rollout()
        for minibatch in self._rollout.minibatches(settings.batch_size, settings.gradient_share):
            self.descend(self._loss(minibatch, share_done), share_done)
        return len(self._rollout)

    @torch.no_grad()
    def _play_rollout(self) -> None:
        """Fill the rollout with the policy's moves in every seat. Each round is an episode."""
        first_states = self._states
        for index in range(self.settings.rollout_steps):
            ratings = self.policy(self._now, self._states)
            actions = sample_actions(ratings.log_chances[0])
            step = self._batch.step(actions.cpu().numpy())
            self._rollout.add(index, self._now, ratings, actions, step.rewards, step.round_over)
            self._states = ratings.states
            self._now = self.positions(
                step.observation, step.action_mask, step.player, step.terminated
            )

        # A waiting seat gets no value. The mover's cannot stand in, as it rests on another hand.
        movers_values = self.policy(self._now, self._states).values[0].cpu().numpy()
        last_values = np.full_like(step.rewards, np.nan)
        last_values[np.arange(len(last_values)), step.player] = movers_values
        self._rollout.finish(first_states, last_values, self.settings.gae_lambda)

    def _loss(self, minibatch: Minibatch, share_done: float) -> torch.Tensor:
        """Return the loss of mirror descent, with the value's error."""
        log_chances, values, _ = self.policy(minibatch.positions, minibatch.states)
        played = log_chances.gather(2, minibatch.actions)[:, :, 0]
        log_ratios = played - minibatch.log_chances
        ratios = log_ratios.exp()

        gain = minibatch.mean(ratios * minibatch.advantages)
        # The divergence from the policy that played, estimated from the moves that it played.
        divergence = minibatch.mean(ratios * log_ratios - ratios + 1)
        entropy = minibatch.mean(entropies(log_chances))
        value_error = minibatch.mean((values - minibatch.returns).square())
        self.logger.record("train/value_loss", value_error)
        self.logger.record("train/entropy", entropy)

        magnet = self.settings.magnet * (1 - share_done)
        policy_loss = -gain + self.settings.proximity * divergence - magnet * entropy
        return policy_loss + value_error / 2
