"""A training run, for any learner: its budget, checkpoints, measurements and files."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from joblib import cpu_count
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.utils import set_random_seed

from fivecrowns_env._core.rng import NEXT_GAME, derive
from fivecrowns_env._util.checks import seed_word
from fivecrowns_env._util.files import utf8_path
from fivecrowns_env._util.folders import claim_folder
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.roll import Roll
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runner.entry_check import refusals_here, refuse
from fivecrowns_env.train.checkpoint import load_checkpoint, save_checkpoint
from fivecrowns_env.train.progress import Progress, draw_curve, evaluate
from fivecrowns_env.train.settings import SELF, TrainingSettings

CHECKPOINT_SECONDS = 5
MODEL, CHECKPOINT, CURVE = "model.safetensors", "checkpoint.safetensors", "learning-curve.png"
_MOST_THREADS = 8  # the networks are too small to gain from more


class TrainingRun:
    def __init__(self, settings: TrainingSettings, folder: Path) -> None:
        if settings.device == "cuda" and not torch.cuda.is_available():
            raise FiveCrownsError("device is 'cuda', but torch finds no GPU")
        self._settings, self._folder, self._progress = settings, folder, Progress()
        specs = [spec for spec in settings.opponents if spec != SELF]
        if (model := getattr(settings, "start_from", None) or "").endswith(".safetensors"):
            specs.append(model)
        self._specs, self._roll = specs, Roll(specs, specs, settings.rules)
        self._resumed = os.path.exists(folder / CHECKPOINT)
        if not self._resumed:  # a finished run needs no bot to start
            self._check_opponents()
        threads = settings.threads or min(cpu_count(), _MOST_THREADS)
        self._callers_threads = torch.get_num_threads()
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)  # masked actions make many, and they are slow
        self._seed_generators()
        try:
            self._learner = settings.make_learner(threads)
        except BaseException:
            self._restore_torch()
            raise

    def run(self, report: Callable[[Progress, float], None]) -> Progress:
        """Start or carry on, calling `report` with the share done after each update."""
        settings, folder = self._settings, self._folder
        self._roll.identify({})

        def updated(stored: dict[str, Any]) -> dict[str, Any]:
            stored = settings.with_defaults(stored)
            return stored | {"opponents": self._roll.respelled(stored.get("opponents"))}

        with claim_folder(
            folder, "training", settings.identity(), updated, self._roll.record()
        ) as stored:
            if (folder / CHECKPOINT).exists():
                self._progress = load_checkpoint(folder / CHECKPOINT, self._learner)
            unfinished = self._share_done() < 1
            if unfinished and self._resumed:
                self._check_opponents()
            self._roll.check_stored(folder, "training", stored, self._specs, unfinished)
            if unfinished:
                seed = self._seed_generators()
                with self._tensorboard() as logger:
                    self._learner.warm_up(self._progress, seed, logger)
                    self._learn(report, logger)
            elif not self._is_measured():
                with self._tensorboard() as logger:
                    self._evaluate(logger)
                save_checkpoint(folder / CHECKPOINT, self._learner, self._progress)
            self._publish()
            return self._progress

    def close(self) -> None:
        self._learner.close()
        self._restore_torch()

    def _restore_torch(self) -> None:
        """A caller in Python goes on after the run."""
        torch.set_num_threads(self._callers_threads)
        torch.set_flush_denormal(False)

    @contextlib.contextmanager
    def _tensorboard(self) -> Iterator[Logger]:
        with utf8_path(self._folder) as alias:
            logger = Logger(None, [TensorBoardOutputFormat(str(alias / "tensorboard"))])
            with contextlib.closing(logger):
                yield logger

    def _is_measured(self) -> bool:
        """Whether the curve ends on a point against the present `eval_opponent`."""
        curve = self._progress.curve
        return bool(curve) and curve[-1].opponent == without_passwords(self._settings.eval_opponent)

    def _check_opponents(self) -> None:
        self._settings.check_opponents()
        specs = [spec for spec in self._settings.opponents if spec != SELF]
        specs.append(self._settings.eval_opponent)
        refuse(refusals_here(specs, self._settings.rules, None, os.getcwd()))

    def _share_done(self) -> float:
        return self._settings.share_done(self._progress.steps, self._progress.seconds)

    def _seed_generators(self) -> int:
        """Each start has seeds of its own, so that a resumed run repeats no deal."""
        seed = derive(seed_word(self._settings.seed), NEXT_GAME, self._progress.updates + 1)
        set_random_seed(seed % 2**32)
        return seed

    def _learn(self, report: Callable[[Progress, float], None], logger: Logger) -> None:
        settings, progress = self._settings, self._progress
        if not self._is_measured():
            self._evaluate(logger)  # this compiles, so it is off the clock
        saved = time.monotonic()
        began = saved - progress.seconds
        while (before := self._share_done()) < 1:
            report(progress, before)
            progress.steps += self._learner.update(before)
            progress.updates += 1
            progress.seconds = time.monotonic() - began
            after = self._share_done()
            due = int(after * settings.evaluations) > int(before * settings.evaluations)
            if due:
                self._evaluate(logger)
                self._publish()
            if due or time.monotonic() - saved > CHECKPOINT_SECONDS:
                save_checkpoint(self._folder / CHECKPOINT, self._learner, progress)
                saved = time.monotonic()
        report(progress, 1.0)

    def _evaluate(self, logger: Logger) -> None:
        point = evaluate(self._learner.agent(), self._settings, self._progress)
        self._progress.curve.append(point)
        logger.record(f"{point.opponent}/win_rate", point.win_rate)
        logger.record(f"{point.opponent}/margin", point.margin)
        logger.dump(point.steps)

    def _publish(self) -> None:
        settings, progress = self._settings, self._progress
        training = settings.identity() | {"steps": progress.steps, "seconds": progress.seconds}
        self._learner.write_model(self._folder / MODEL, without_passwords(training))
        draw_curve(progress.curve, settings.players[0], self._folder / CURVE)
