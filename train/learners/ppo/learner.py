"""Proximal policy optimisation in one seat, against fixed agents and snapshots of itself."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import torch

from fivecrowns_env.train.learners.network_learner import NetworkLearner, half_of
from fivecrowns_env.train.learners.ppo.tables import TrainingTables
from fivecrowns_env.train.learners.ppo.winning import WinChance
from fivecrowns_env.train.learners.rollout import Minibatch, Rollout
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.networks.policy import Positions, Ratings, entropies, sample_actions
from fivecrowns_env.train.progress import Progress

if TYPE_CHECKING:
    from fivecrowns_env.train.learners.ppo.settings import PPOSettings

_VALUE_WEIGHT = 0.5


class PPOLearner(NetworkLearner):
    """The `ppo` learner. Its pool holds the weights of its earlier selves, one record for each."""

    settings: "PPOSettings"
    parallel = True

    def __init__(self, settings: "PPOSettings", threads: int) -> None:
        super().__init__(settings, threads)
        self._pool = self._trainee.weights().repeat(settings.pool_size)
        slots = [self._pool[slot : slot + 1] for slot in range(settings.pool_size)]
        selves = [self._trainee.agent(weights, self.temperature) for weights in slots]
        rule_sets = self.table_rules() if settings.episodes == "round" else settings.all_rules
        self._tables = TrainingTables(settings, rule_sets, self.encoding, selves, threads)
        self._win_chance = None
        if (settings.reward, settings.episodes) == ("win", "game"):
            self._win_chance = WinChance(settings.rules, self.encoding)

    def warm_up(self, progress: Progress, seed: int, logger: Logger) -> None:
        """Deal the tables, with half of them at a draw and half at a discard."""
        super().warm_up(progress, seed, logger)
        count = self.settings.tables
        self._updates = progress.updates
        first = self._tables.reset(seed)
        step = self._tables.step(first.action_mask.argmax(axis=1), restart=half_of(count))
        self._seats = np.zeros(count, np.int64)  # the learner is the only seat that it knows of
        self._now = self.positions(step.observation, step.action_mask, self._seats, step.terminated)
        self._states = self.first_states(count, 1)
        self._rollout = Rollout(self.settings.rollout_steps, self._now, 1)
        with torch.no_grad():
            self._rate(self._now, self._states)  # compiles

    def update(self, share_done: float) -> int:
        """Play a rollout, learn from it, and now and then put a snapshot in the pool."""
        settings = self.settings
        self._play_rollout()
        for _ in range(settings.epochs):
            for minibatch in self._rollout.minibatches(
                settings.batch_size, settings.gradient_share
            ):
                self.descend(self._loss(minibatch, share_done), share_done)
        self._updates += 1
        snapshots, updates_since = divmod(self._updates, settings.snapshot_updates)
        if updates_since == 0:
            self._pool[snapshots % settings.pool_size] = self._trainee.weights()[0]
        return len(self._rollout)

    @torch.no_grad()
    def _play_rollout(self) -> None:
        """Fill the rollout with the present policy's moves."""
        first_states = self._states
        for index in range(self.settings.rollout_steps):
            before = self._now
            ratings = self._rate(before, self._states)
            actions = sample_actions(ratings.log_chances[0])
            step, round_over = self._tables.play(actions.cpu().numpy())
            self._states = ratings.states
            self._now = self.positions(
                step.observation, step.action_mask, self._seats, step.terminated
            )
            rewards, ended = step.reward, round_over
            if self._win_chance is not None:
                rewards = self._win_chance.rewards(
                    before.observations[0], self._now.observations[0], step
                )
            elif self.settings.episodes == "game":
                ended = step.terminated
            self._rollout.add(index, before, ratings, actions, rewards[:, np.newaxis], ended)
        last_values = self._rate(self._now, self._states).values.T.cpu().numpy()
        self._rollout.finish(first_states, last_values, self.settings.gae_lambda)

    def _rate(self, positions: Positions, states: torch.Tensor) -> Ratings:
        """Run the policy. When it plays to win, the totals say what a round's margin is worth."""
        ratings = self.policy(positions, states)
        if self._win_chance is None:
            return ratings
        worth = self._win_chance.worth_of_margin(positions.observations.flatten(0, 1))
        return ratings._replace(values=ratings.values * worth.view_as(ratings.values))

    def _loss(self, minibatch: Minibatch, share_done: float) -> torch.Tensor:
        """Return PPO's clipped loss, with the value's error and the entropy bonus."""
        settings = self.settings
        log_chances, values, _ = self._rate(minibatch.positions, minibatch.states)
        played = log_chances.gather(2, minibatch.actions)[:, :, 0]
        ratios = (played - minibatch.log_chances).exp()
        advantages = minibatch.advantages
        clipped = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        gain = minibatch.mean(torch.minimum(ratios * advantages, clipped * advantages))
        value_error = minibatch.mean((values - minibatch.returns).square())
        entropy = minibatch.mean(entropies(log_chances))
        self.logger.record("train/value_loss", value_error)
        self.logger.record("train/entropy", entropy)
        return _VALUE_WEIGHT * value_error - gain - settings.entropy * (1 - share_done) * entropy

    def state(self) -> dict[str, np.ndarray]:
        """Name the weights, their moments and the pool."""
        pool = {f"pool.{name}": self._pool[name] for name in self._pool.dtype.names or ()}
        return pool | super().state()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Do the reverse of `state`."""
        for name in self._pool.dtype.names or ():
            self._pool[name] = state[f"pool.{name}"]
        super().restore(state)

    def close(self) -> None:
        """Close the opponents."""
        self._tables.close()
