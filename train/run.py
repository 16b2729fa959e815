"""A training run, for any learner: its budget, checkpoints, measurements and files."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from joblib import cpu_count
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.utils import set_random_seed

from fivecrowns_env._core.rng import NEXT_GAME, derive
from fivecrowns_env._util.checks import seed_word
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entry, check_unedited, entrants_of
from fivecrowns_env.eval.runs.matches.admission import examine, refuse
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.folder import RunFolder, open_folder
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.train.checkpoint import load_checkpoint, save_checkpoint
from fivecrowns_env.train.progress import Progress, draw_curve, evaluate, line_names
from fivecrowns_env.train.settings import TrainingSettings

CHECKPOINT_SECONDS = 5
MODEL, CHECKPOINT, CURVE = "model.safetensors", "checkpoint.safetensors", "learning-curve.png"
_MOST_THREADS = 8  # the networks are too small to gain from more


def run_training(settings: TrainingSettings, watcher: Watcher) -> Progress:
    """Start a run in `settings.out`, or carry it on."""
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise FiveCrownsError("device is 'cuda', but torch finds no GPU")
    if not (settings.out or "").isprintable():
        raise FileError(
            f"TensorBoard cannot write in {settings.out!r}. Give the folder a plain name."
        )
    threads = settings.threads or min(cpu_count(), _MOST_THREADS)
    with open_folder(settings) as folder, _torch_on(threads):
        return TrainingRun(settings, folder, watcher).run(threads)


@contextlib.contextmanager
def _torch_on(threads: int) -> Iterator[None]:
    """A caller in Python goes on after the run."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # masked actions make many, and they are slow
    try:
        yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)


class TrainingRun:
    def __init__(self, settings: TrainingSettings, folder: RunFolder, watcher: Watcher) -> None:
        self._settings, self._run_folder, self._watcher = settings, folder, watcher
        self._folder, self._progress = Path(settings.out or ""), Progress()
        specs = [
            settings.eval_opponent,
            *settings.other_agents,
            *filter(None, [settings.first_model]),
        ]
        entrants = entrants_of([Entry(spec=spec) for spec in specs], Machines())
        self._entrants, refusals = examine(entrants, settings.rules, None, watcher)
        self._refusals = [
            each
            for each in refusals
            if not (settings.first_model and each.name == entrants[-1].name)
        ]

    def run(self, threads: int) -> Progress:
        settings, checkpoint = self._settings, self._folder / CHECKPOINT
        settings.check_opponents()
        if not checkpoint.exists():
            refuse(self._refusals)
        self._seed_generators()
        with contextlib.closing(settings.make_learner(threads)) as self._learner:
            if checkpoint.exists():
                self._progress = load_checkpoint(checkpoint, self._learner)
            unfinished = self._share_done() < 1
            if unfinished or not self._is_measured():  # a finished run needs no bot to start
                refuse(self._refusals)
            self._run_folder.hold_to(self._entrants[1:])
            if unfinished:
                seed = self._seed_generators()
                with self._tensorboard() as logger:
                    self._learner.warm_up(self._progress, seed, logger)
                    self._learn(logger)
            elif not self._is_measured():
                with self._tensorboard() as logger:
                    self._evaluate(logger)
                self._save()
            self._publish()
        return self._progress

    def _tensorboard(self) -> contextlib.closing[Logger]:
        output = TensorBoardOutputFormat(str(self._folder / "tensorboard"))
        return contextlib.closing(Logger(None, [output]))

    def _is_measured(self) -> bool:
        """Whether the curve ends on a point against the present `eval_opponent`."""
        opponent, last = self._entrants[0], self._progress.curve[-1:]
        return any(
            p.opponent == opponent.name and p.identity in (None, opponent.identity) for p in last
        )

    def _share_done(self) -> float:
        return self._settings.share_done(self._progress.steps, self._progress.seconds)

    def _seed_generators(self) -> int:
        """Each start has seeds of its own, so that a resumed run repeats no deal."""
        seed = derive(seed_word(self._settings.seed), NEXT_GAME, self._progress.updates + 1)
        set_random_seed(seed % 2**32)
        return seed

    def _learn(self, logger: Logger) -> None:
        settings, progress = self._settings, self._progress
        if not self._is_measured():
            self._evaluate(logger)  # this compiles, so it is off the clock
        saved = time.monotonic()
        began = saved - progress.seconds
        while (before := self._share_done()) < 1:
            self._watcher.progress(before, progress.summary())
            progress.steps += self._learner.update(before)
            progress.updates += 1
            progress.seconds = time.monotonic() - began
            after = self._share_done()
            due = int(after * settings.evaluations) > int(before * settings.evaluations)
            if due:
                self._evaluate(logger)
            if due or time.monotonic() - saved > CHECKPOINT_SECONDS:
                self._save()
                saved = time.monotonic()
            if due:
                self._publish()

    def _save(self) -> None:
        check_unedited(self._entrants)
        save_checkpoint(self._folder / CHECKPOINT, self._learner, self._progress)
        self._run_folder.needs(CHECKPOINT)

    def _evaluate(self, logger: Logger) -> None:
        curve = self._progress.curve
        curve.append(
            evaluate(self._learner.agent(), self._entrants[0], self._settings, self._progress)
        )
        for figure in ("win_rate", "margin"):
            logger.record(f"{line_names(curve)[-1]}/{figure}", getattr(curve[-1], figure))
        logger.dump(curve[-1].steps)

    def _publish(self) -> None:
        settings, progress = self._settings, self._progress
        training = settings.recipe() | {"steps": progress.steps, "seconds": progress.seconds}
        self._learner.write_model(self._folder / MODEL, without_passwords(training))
        draw_curve(progress.curve, settings.players[0], self._folder / CURVE)
