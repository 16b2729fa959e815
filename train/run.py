"""A training run, for any learner: its budget, checkpoints, measurements and files."""

import contextlib
import random
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from joblib import cpu_count

from fivecrowns_env._core.rng import NEXT_GAME, derive
from fivecrowns_env._util.checks import seed_word
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entry, entrants_of
from fivecrowns_env.eval.runs.matches.admission import examine, refuse
from fivecrowns_env.eval.runs.matches.held_versions import holding_versions, watch_original_folder
from fivecrowns_env.eval.runs.matches.versions import check_unedited
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.folder import RunFolder, open_folder
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.train.checkpoint import load_checkpoint, save_checkpoint
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.progress import Progress, draw_curve, evaluate, line_names
from fivecrowns_env.train.settings import TrainingSettings

CHECKPOINT_SECONDS = 5
MODEL = "model.safetensors"
CHECKPOINT = "checkpoint.safetensors"
CURVE = "learning-curve.png"
_MOST_THREADS = 8  # the networks are too small to gain from more


def run_training(settings: TrainingSettings, watcher: Watcher) -> Progress:
    """Start a training run in `settings.out`, or carry it on.

    Args:
        settings: The learner, its opponents, its budget and its folder.
        watcher: Hears how the run goes.

    Returns:
        How far the run has come, with its learning curve.

    Raises:
        FiveCrownsError: If the device is missing, an opponent cannot play or has changed, or the
            folder cannot be used.
    """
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
    """Set torch up to train on so many threads, and put it back for a caller that goes on."""
    threads_before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # masked actions make many, and they are slow
    try:
        yield
    finally:
        torch.set_num_threads(threads_before)
        torch.set_flush_denormal(False)


class TrainingRun:
    """Updates a learner until its budget is spent, and measures and saves it along the way."""

    def __init__(self, settings: TrainingSettings, folder: RunFolder, watcher: Watcher) -> None:
        """Identify every agent that the run depends on, and note any that cannot start.

        Args:
            settings: The learner, its opponents and its budget.
            folder: The run's folder, which has been claimed.
            watcher: Hears how the run goes.
        """
        self._settings = settings
        self._folder = folder
        self._watcher = watcher
        self._path = Path(settings.out or "")
        self._progress = Progress()

        specs = [settings.eval_opponent, *settings.other_agents]
        if settings.first_model:
            specs.append(settings.first_model)
        entrants = entrants_of([Entry(spec=spec) for spec in specs], Machines())
        entrants, refusals = examine(entrants, settings.rules, None, watcher)
        if settings.first_model:  # it never plays, and the learner checks it
            refusals = [refusal for refusal in refusals if refusal.name != entrants[-1].name]
        self._refusals = refusals
        self._eval_opponent, *self._training_agents = entrants
        for entrant in self._training_agents:
            watch_original_folder(entrant)  # which the learner loads for itself

    def run(self, threads: int) -> Progress:
        """Train from the checkpoint or from the start, and write the model and the curve.

        Args:
            threads: The number of threads that the learner may use.

        Returns:
            How far the run has come, with its learning curve.

        Raises:
            FiveCrownsError: If an opponent cannot play or has changed, or a file is damaged.
        """
        settings = self._settings
        checkpoint = self._path / CHECKPOINT
        settings.check_opponents()
        if not checkpoint.exists():
            refuse(self._refusals)
        self._seed_generators()
        with contextlib.closing(settings.make_learner(threads)) as self._learner:
            if checkpoint.exists():
                self._progress = load_checkpoint(checkpoint, self._learner)
            if self._share_done() < 1 or not self._is_measured():  # else no bot needs to start
                refuse(self._refusals)
            with holding_versions(
                self._folder, self._training_agents, settings.rules, settings.players[0], settings
            ):
                self._do_what_is_left()
            self._publish()
        return self._progress

    def _do_what_is_left(self) -> None:
        """Spend the rest of the budget, or else only measure a finished run for a new opponent."""
        if self._share_done() < 1:
            seed = self._seed_generators()
            with self._tensorboard() as logger:
                self._learner.warm_up(self._progress, seed, logger)
                self._learn(logger)
        elif not self._is_measured():
            with self._tensorboard() as logger:
                self._evaluate(logger)
            self._save()

    def _tensorboard(self) -> contextlib.closing[Logger]:
        """Open a logger that writes to the folder's `tensorboard/`."""
        return contextlib.closing(Logger(self._path / "tensorboard"))

    def _is_measured(self) -> bool:
        """Tell whether the curve ends on a point against the present `eval_opponent`."""
        curve = self._progress.curve
        return bool(curve) and curve[-1].is_against(self._eval_opponent)

    def _share_done(self) -> float:
        """Give the share of the budget that has been spent, which is 1 for a finished run."""
        return self._settings.share_done(self._progress.steps, self._progress.seconds)

    def _seed_generators(self) -> int:
        """Seed Python, NumPy and torch, and return the seed.

        It depends on the updates so far, so that a run which carries on repeats no deal.
        """
        seed = derive(seed_word(self._settings.seed), NEXT_GAME, self._progress.updates + 1)
        random.seed(seed % 2**32)
        np.random.seed(seed % 2**32)
        torch.manual_seed(seed % 2**32)
        return seed

    def _learn(self, logger: Logger) -> None:
        """Update the learner until the budget is spent, with measurements at even intervals."""
        progress = self._progress
        evaluations = self._settings.evaluations
        if not self._is_measured():
            self._evaluate(logger)  # this compiles, so it is off the clock
        saved_at = time.monotonic()
        clock_start = saved_at - progress.seconds
        while self._share_done() < 1:
            share_before = self._share_done()
            self._watcher.progress(share_before, progress.summary())
            progress.steps += self._learner.update(share_before)
            progress.updates += 1
            progress.seconds = time.monotonic() - clock_start

            evaluations_due = int(self._share_done() * evaluations)
            is_due = evaluations_due > int(share_before * evaluations)
            if is_due:
                self._evaluate(logger)
            if is_due or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._save()
                saved_at = time.monotonic()
            if is_due:
                self._publish()

    def _save(self) -> None:
        """Write the checkpoint, unless an agent's files have changed since the run began."""
        check_unedited([self._eval_opponent, *self._training_agents])
        save_checkpoint(self._path / CHECKPOINT, self._learner, self._progress)
        self._folder.mark_as_required(CHECKPOINT)

    def _evaluate(self, logger: Logger) -> None:
        """Measure the present policy, and add the point to the curve and to TensorBoard's log."""
        progress = self._progress
        policy = self._learner.agent()
        point = evaluate(policy, self._eval_opponent, self._settings, progress, self._watcher)
        progress.curve.append(point)
        line = line_names(progress.curve)[-1]
        logger.record(f"{line}/win_rate", point.win_rate)
        logger.record(f"{line}/margin", point.margin)
        logger.dump(point.steps)

    def _publish(self) -> None:
        """Write the present policy as the run's model, with its recipe, and draw the curve."""
        settings, progress = self._settings, self._progress
        training = settings.recipe() | {"steps": progress.steps, "seconds": progress.seconds}
        self._learner.write_model(self._path / settings.model_name, without_passwords(training))
        draw_curve(progress.curve, settings.players[0], self._path / CURVE)
