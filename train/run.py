"""A training run, from top to bottom: MaskablePPO, one update at a time."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from joblib import cpu_count
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.utils import set_random_seed

from fivecrowns_env._core.rng import NEXT_GAME, derive
from fivecrowns_env._util.checks import seed_word
from fivecrowns_env._util.folders import claim_folder
from fivecrowns_env.agents.builtin.model_file import Model, read_model, write_model
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import with_default_rules
from fivecrowns_env.train.checkpoint import load_checkpoint, save_checkpoint
from fivecrowns_env.train.learners.ppo.lean import LeanRolloutBuffer
from fivecrowns_env.train.learners.ppo.policy import CardPolicy
from fivecrowns_env.train.opponents import Opponents
from fivecrowns_env.train.progress import Progress, against_greedy, draw_curve
from fivecrowns_env.train.settings import TrainingSettings

CHECKPOINT_SECONDS = 5
MODEL, CHECKPOINT, CURVE = "model.safetensors", "checkpoint.safetensors", "learning-curve.png"
_FINAL_RATE = 0.02  # of the first learning rate
_MOST_THREADS = 8  # the network is too small to gain from more


class TrainingRun:
    def __init__(self, settings: TrainingSettings, folder: Path) -> None:
        if settings.device == "cuda" and not torch.cuda.is_available():
            raise FiveCrownsError("device is 'cuda', but torch finds no GPU")
        self._settings, self._folder = settings, folder
        threads = settings.threads or min(cpu_count(), _MOST_THREADS)
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)  # masked actions make many, and they are slow
        self._opponents = Opponents(settings, threads)
        self._seed_generators(0)
        self._model = MaskablePPO(
            CardPolicy,
            self._opponents.env,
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
        self._policy = self._model.policy
        if settings.start_from is not None:
            self._policy.mlp_extractor.adopt(read_model(settings.start_from).network)
        self._progress = Progress()
        # Otherwise each `learn` makes its own, in a cycle that keeps a rollout's arrays alive.
        self._callback = ConvertCallback(None)

    def run(self, report: Callable[[Progress, float], None]) -> Progress:
        """Start or carry on, calling `report` with the share done after each update."""
        with claim_folder(self._folder, "training", self._settings.identity(), with_default_rules):
            self._restore()
            if self._share_done() < 1:
                logs = [TensorBoardOutputFormat(str(self._folder / "tensorboard"))]
                self._model.set_logger(Logger(None, logs))  # type: ignore[arg-type]
                try:
                    self._learn(report)
                finally:
                    self._model.logger.close()
            self._publish()
            return self._progress

    def close(self) -> None:
        self._opponents.env.close()

    def _share_done(self) -> float:
        return self._settings.share_done(self._progress.steps, self._progress.seconds)

    def _seed_generators(self, updates: int) -> int:
        """Each start has seeds of its own, so that a resumed run repeats no deal."""
        seed = derive(seed_word(self._settings.seed), NEXT_GAME, updates + 1)
        set_random_seed(seed % 2**32)
        return seed

    def _restore(self) -> None:
        pool = self._opponents.pool
        pool[:] = self._policy.mlp_extractor.export()
        if (self._folder / CHECKPOINT).exists():
            self._progress = load_checkpoint(self._folder / CHECKPOINT, self._policy, pool)
        self._opponents.store(slice(None), pool)
        self._model.num_timesteps = self._progress.steps
        self._opponents.env.seed(self._seed_generators(self._progress.updates))

    def _learn(self, report: Callable[[Progress, float], None]) -> None:
        settings, progress = self._settings, self._progress
        # Both of these compile, which is off the clock.
        self._model.learn(0, self._callback, reset_num_timesteps=False)
        if not progress.curve:
            self._evaluate()
        saved = time.monotonic()
        began = saved - progress.seconds
        while (before := self._share_done()) < 1:
            report(progress, before)
            self._update(before)
            progress.seconds = time.monotonic() - began
            after = self._share_done()
            due = int(after * settings.evaluations) > int(before * settings.evaluations)
            if due:
                self._evaluate()
                self._publish()
            if due or time.monotonic() - saved > CHECKPOINT_SECONDS:
                pool = self._opponents.pool
                save_checkpoint(self._folder / CHECKPOINT, self._policy, pool, progress)
                saved = time.monotonic()
        report(progress, 1.0)

    def _update(self, share_done: float) -> None:
        settings, progress, model = self._settings, self._progress, self._model
        left = 1 - share_done
        model.lr_schedule = lambda _: settings.learning_rate * max(left, _FINAL_RATE)
        model.ent_coef = settings.entropy * left
        model.learn(
            settings.tables * settings.rollout_steps, self._callback, reset_num_timesteps=False
        )
        progress.steps, progress.updates = model.num_timesteps, progress.updates + 1
        snapshots, since = divmod(progress.updates, settings.snapshot_updates)
        if since == 0:
            network = self._policy.mlp_extractor.export()
            self._opponents.store(snapshots % settings.pool_size, network[0])

    def _evaluate(self) -> None:
        settings, logger = self._settings, self._model.logger
        network, players = self._policy.mlp_extractor.export(), settings.players[0]
        point = against_greedy(
            network, settings.rules, players, settings.eval_deals, self._progress
        )
        self._progress.curve.append(point)
        logger.record("greedy/win_rate", point.win_rate)
        logger.record("greedy/margin", point.margin)
        logger.dump(point.steps)

    def _publish(self) -> None:
        settings, progress = self._settings, self._progress
        training = settings.identity() | {"steps": progress.steps, "seconds": progress.seconds}
        network = self._policy.mlp_extractor.export()
        write_model(self._folder / MODEL, Model(network, settings.rules, training))
        draw_curve(progress.curve, settings.players[0], self._folder / CURVE)
