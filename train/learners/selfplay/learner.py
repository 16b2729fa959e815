"""Self-play by magnetic mirror descent (Sokota et al., 2023), with one policy in every seat."""

import numpy as np
import torch

from fivecrowns_env._core.rewards import POINTS_PER_UNIT
from fivecrowns_env.train.learners.network_learner import NetworkLearner
from fivecrowns_env.train.learners.rollout import Minibatch, Rollout
from fivecrowns_env.train.learners.selfplay.settings import SelfPlaySettings
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.networks.policy import sample_actions
from fivecrowns_env.train.progress import Progress


class SelfPlayLearner(NetworkLearner):
    """The `selfplay` learner."""

    Settings = SelfPlaySettings
    settings: SelfPlaySettings
    parallel = True
    temperature = 1.0  # an equilibrium may mix its moves

    def warm_up(self, progress: Progress, seed: int, logger: Logger) -> None:
        """Deal the tables."""
        super().warm_up(progress, seed, logger)
        self._batch, step = self.deal_tables(self.settings.tables, luck=self.settings.luck)
        self._rivals = np.array([players - 1 for _, players in self._batch.variants])
        self._now = self.positions(step.observation, step.action_mask, step.player, step.terminated)
        self._states = self.first_states(self._batch.num_envs, self._batch.players)
        self._rollout = Rollout(self.settings.rollout_steps, self._now, self._batch.players)
        with torch.no_grad():
            self.policy(self._now, self._states)  # compiles

    def update(self, share_done: float) -> int:
        """Play a rollout, and take a step for each of its minibatches."""
        self._play_rollout()
        for minibatch in self._rollout.minibatches(
            self.settings.batch_size, self.settings.gradient_share
        ):
            self.descend(self._loss(minibatch, share_done), share_done)
        return len(self._rollout)

    @torch.no_grad()
    def _play_rollout(self) -> None:
        """Fill the rollout with the policy's moves in every seat."""
        first_states = self._states
        for index in range(self.settings.rollout_steps):
            ratings = self.policy(self._now, self._states)
            actions = sample_actions(ratings.log_chances[0])
            step = self._batch.step(actions.cpu().numpy())
            rewards = step.rewards
            if step.luck is not None:
                # Where a round has ended, the luck is that of the next round's deal.
                draws_luck = step.luck * ~step.round_over[:, np.newaxis]
                rewards = rewards - draws_luck / POINTS_PER_UNIT
            self._rollout.add(index, self._now, ratings, actions, rewards, step.round_over)
            self._states = ratings.states
            self._now = self.positions(
                step.observation, step.action_mask, step.player, step.terminated
            )

        # The margins add up to zero, so the waiting seats share the opposite of the mover's value.
        movers_values = self.policy(self._now, self._states).values[0].cpu().numpy()
        last_values = np.empty_like(step.rewards)
        last_values[:] = (-movers_values / self._rivals)[:, np.newaxis]
        last_values[np.arange(len(last_values)), step.player] = movers_values
        self._rollout.finish(first_states, last_values, self.settings.gae_lambda)

    def _loss(self, minibatch: Minibatch, share_done: float) -> torch.Tensor:
        """Return the loss of mirror descent, with the value's error."""
        log_chances, values, _ = self.policy(minibatch.positions, minibatch.states)
        played = log_chances.gather(2, minibatch.actions)[:, :, 0]
        log_ratios = played - minibatch.log_chances
        ratios = log_ratios.exp()
        gain = minibatch.mean(ratios * minibatch.advantages)
        # An estimate of the divergence from the rollout's policy, by the moves that it played.
        divergence = minibatch.mean(ratios * log_ratios - ratios + 1)
        entropy = minibatch.mean(-(log_chances.exp() * log_chances).sum(2))
        value_error = minibatch.mean((values - minibatch.returns).square())
        self.logger.record("train/value_loss", value_error)
        self.logger.record("train/entropy", entropy)
        magnet = self.settings.magnet * (1 - share_done)
        return value_error / 2 - gain + self.settings.proximity * divergence - magnet * entropy
