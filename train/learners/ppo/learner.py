"""MaskablePPO, one update at a time, against fixed agents and snapshots of itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.networks.kinds import ARCHITECTURES, FIRST_ARCHITECTURE_OF
from fivecrowns_env.agents.networks.model_file import write_model
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.learners.ppo.lean import LeanRolloutBuffer
from fivecrowns_env.train.learners.ppo.policy import CardPolicy, GraphPolicy
from fivecrowns_env.train.learners.ppo.winning import RoundsOfAGame, SeeingTotals, WinChance
from fivecrowns_env.train.learners.torch_state import (
    check_finite,
    first_weights,
    restore_weights,
    weights_state,
)
from fivecrowns_env.train.opponents import Opponents
from fivecrowns_env.train.progress import Progress

if TYPE_CHECKING:
    from fivecrowns_env.train.learners.ppo.settings import PPOSettings

_FINAL_RATE = 0.02  # of the first learning rate
_POLICIES = {"features-v1": CardPolicy, "raw-v1": GraphPolicy, "history-v2": GraphPolicy}


class PPOLearner(Learner):
    def __init__(self, settings: "PPOSettings", threads: int) -> None:
        self._settings, self._updates = settings, 0
        self._opponents = Opponents(settings, threads)
        plays_to_win = (settings.reward, settings.episodes) == ("win", "game")
        chance = WinChance(settings.rules, settings.encoding) if plays_to_win else None
        env = self._opponents.env
        self._model = MaskablePPO(
            _POLICIES[settings.encoding],
            env if chance is None else RoundsOfAGame(env, chance),
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=1.0,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            rollout_buffer_class=LeanRolloutBuffer,
            device=settings.device,
        )
        assert isinstance(self._model.policy, CardPolicy)
        self._network = self._model.policy.mlp_extractor
        if chance is not None:
            self._model.policy.add_module("mlp_extractor", SeeingTotals(self._network, chance))
        self._optimizer = self._model.policy.optimizer
        if settings.start_from is not None:
            self._network.adopt(first_weights(settings.start_from, settings.encoding))
        self._opponents.pool[:] = self._network.export()
        # Otherwise each `learn` makes its own, in a cycle that keeps a rollout's arrays alive.
        self._callback = ConvertCallback(None)

    def warm_up(self, progress: Progress, seed: int, logger: Logger) -> None:
        self._model.num_timesteps, self._updates = progress.steps, progress.updates
        self._model.set_logger(logger)
        self._opponents.env.seed(seed)
        self._model.learn(0, self._callback, reset_num_timesteps=False)  # compiles the tables

    def update(self, share_done: float) -> int:
        settings, model, left = self._settings, self._model, 1 - share_done
        model.lr_schedule = lambda _: settings.learning_rate * max(left, _FINAL_RATE)
        model.ent_coef = settings.entropy * left
        steps = settings.tables * settings.rollout_steps
        model.learn(steps, self._callback, reset_num_timesteps=False)
        check_finite(self._network)
        self._updates += 1
        snapshots, since = divmod(self._updates, settings.snapshot_updates)
        if since == 0:
            self._opponents.pool[snapshots % settings.pool_size] = self._network.export()[0]
        return steps

    def agent(self) -> Agent:
        architecture = ARCHITECTURES[FIRST_ARCHITECTURE_OF[self._settings.encoding]]
        return architecture.agent(self._network.export())

    def write_model(self, path: Path, training: dict[str, Any]) -> None:
        write_model(path, self._settings.model(self._network.export(), training))

    def state(self) -> dict[str, np.ndarray]:
        pool = self._opponents.pool
        state = {f"pool.{name}": pool[name] for name in pool.dtype.names or ()}
        return state | weights_state(self._network.layers, self._optimizer)

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for name in self._opponents.pool.dtype.names or ():
            self._opponents.pool[name] = state[f"pool.{name}"]
        restore_weights(self._network.layers, self._optimizer, state)

    def close(self) -> None:
        self._opponents.env.close()
