"""A training run, for any learner: its budget, checkpoints, measurements and files."""

import contextlib
import dataclasses
import shutil
import time
from pathlib import Path

import torch.distributed as dist

from fivecrowns_env._util.files import make_folder, replacing
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entry, entrants_of
from fivecrowns_env.eval.runs.matches.admission import examine, refuse
from fivecrowns_env.eval.runs.matches.held_versions import holding_versions, watch_original_folder
from fivecrowns_env.eval.runs.matches.versions import check_unedited
from fivecrowns_env.eval.runs.model_patterns import checkpoint_path
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.folder import RunFolder, open_folder
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.train.checkpoint import (
    CHECKPOINT,
    Checkpoint,
    blamed_on,
    read_checkpoint,
    write_checkpoint,
)
from fivecrowns_env.train.exploitability import Exploitability
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.parallel.children import team_of_children
from fivecrowns_env.train.parallel.plan import plan_of
from fivecrowns_env.train.parallel.team import Alone, Team
from fivecrowns_env.train.process import (
    check_device,
    checked_state,
    checked_update,
    machine_threads,
    open_learner,
    seed_generators,
)
from fivecrowns_env.train.progress import Progress, draw_curve, evaluate, line_names, write_curve
from fivecrowns_env.train.settings import TrainingSettings
from fivecrowns_env.train.user_code import SourceCode

CHECKPOINT_SECONDS = 5
MODEL = "model.safetensors"  # unless the settings' `model_name` is another
CURVE = "learning-curve.png"
CURVE_TABLE = "curve.csv"
_SAVING_SHARE = 0.02  # of the time, beyond which a large network is saved less often


def run_training(
    settings: TrainingSettings, watcher: Watcher, torchruns_team: Team | None = None
) -> Progress:
    """Start a training run in `settings.out`, or carry it on.

    Args:
        settings: The learner, its opponents, its budget and its folder.
        watcher: Hears how the run goes.
        torchruns_team: The processes to lead, if `torchrun` has started them. Otherwise the run
            starts as many as its settings ask for.

    Returns:
        How far the run has come, with its learning curve.

    Raises:
        FiveCrownsError: If the device is missing, an opponent cannot play or has changed, the
            folder cannot be used, or the user's code or another process fails.
    """
    check_device(settings)
    if not (settings.out or "").isprintable():
        raise FileError(
            f"TensorBoard cannot write in {settings.out!r}. Give the folder a plain name."
        )
    with open_folder(settings) as folder:
        return TrainingRun(settings, folder, watcher).run(torchruns_team)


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
        self._threads = machine_threads(settings)
        self._source = SourceCode(settings.source_files)
        self._exploitability = Exploitability(settings, self._threads, watcher)
        self._next_save = 0.0  # by `time.monotonic`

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

    def run(self, torchruns_team: Team | None) -> Progress:
        """Train from the checkpoint or from the start, and write the model and the curve.

        Args:
            torchruns_team: The processes to lead, or None to start any that are needed.

        Returns:
            How far the run has come, with its learning curve.

        Raises:
            FiveCrownsError: If an opponent cannot play or has changed, a file is damaged or has
                been edited, or the user's code or another process fails.
        """
        settings = self._settings
        settings.check_opponents()
        checkpoint = self._checked_checkpoint()
        if checkpoint is not None:
            self._progress = checkpoint.progress
        if self._share_done() < 1 or not self._has_last_point():  # else no bot needs to start
            refuse(self._refusals)

        with contextlib.ExitStack() as stack:
            stack.enter_context(self._source.errors_reported())
            self._team = torchruns_team or stack.enter_context(self._own_team())
            place = self._team.place
            self._team.lead(plan_of(settings, self._source.digests, checkpoint, place.local_size))
            self._learner = stack.enter_context(
                open_learner(settings, place.share_of(self._threads))
            )
            if checkpoint is not None:
                self._restore(checkpoint)
            del checkpoint  # a large network's is worth freeing
            with holding_versions(
                self._folder, self._training_agents, settings.rules, settings.players[0], settings
            ):
                self._do_what_is_left()
            self._team.dismiss()
        return self._progress

    def _checked_checkpoint(self) -> Checkpoint | None:
        """Read the checkpoint, if there is one, and refuse it if the user's code has changed."""
        if not (self._path / CHECKPOINT).exists():
            return None
        checkpoint = read_checkpoint(self._path / CHECKPOINT)
        changed_file = self._source.changed_file(checkpoint.source_digests)
        if changed_file is not None:
            raise FileError(
                f"{self._path} holds a different training: {changed_file} has changed. "
                "Undo that, or choose another --out."
            )
        return checkpoint

    def _own_team(self) -> contextlib.AbstractContextManager[Alone]:
        """Start the followers that the settings ask for, if there is anything left to learn."""
        if dist.is_initialized():  # the learner would take it for the run's
            raise FiveCrownsError("train forms its own process group, so call it outside yours")
        size = self._settings.process_count(self._threads)
        if size > 1 and self._share_done() < 1:
            return team_of_children(size)
        return contextlib.nullcontext(Alone())

    def _restore(self, checkpoint: Checkpoint) -> None:
        """Put the checkpoint's state into the learner, and then into the followers' learners."""
        with blamed_on(self._path / CHECKPOINT), self._source.errors_reported():
            self._learner.restore(checkpoint.state)
        self._team.send_state(checkpoint.state)

    def _do_what_is_left(self) -> None:
        """Spend the rest of the budget, or else only complete a finished run's files."""
        if self._share_done() < 1:
            seed = seed_generators(self._settings, self._progress.updates)
            with self._tensorboard() as logger:
                self._learner.warm_up(self._progress, seed, logger)
                self._learn(logger)
            return
        if not self._has_last_point():
            with self._tensorboard() as logger:
                self._evaluate(logger)
            self._save()
        self._publish()
        self._measure_exactly(Logger())

    def _tensorboard(self) -> contextlib.closing[Logger]:
        """Open a logger that writes to the folder's `tensorboard/`."""
        return contextlib.closing(Logger(self._path / "tensorboard"))

    def _is_measured(self) -> bool:
        """Tell whether the curve ends on a point against the present `eval_opponent`."""
        curve = self._progress.curve
        return bool(curve) and curve[-1].is_against(self._eval_opponent)

    def _has_last_point(self) -> bool:
        """Tell whether the present policy is measured. It need not be if the budget was cut."""
        return self._is_measured() and self._progress.curve[-1].steps == self._progress.steps

    def _share_done(self) -> float:
        """Give the share of the budget that has been spent, which is 1 for a finished run."""
        return self._settings.share_done(self._progress.steps, self._progress.seconds)

    def _learn(self, logger: Logger) -> None:
        """Update the learner until the budget is spent, with measurements at even intervals."""
        progress = self._progress
        evaluations = self._settings.evaluations
        if not self._is_measured():
            self._evaluate(logger)  # this compiles, so it is off the clock
            if progress.updates > 0:  # until then, the user may still mend their code
                self._save()
        self._publish()  # which also completes the files of a run that stopped at a point
        self._team.total(0)  # the followers warm up off the clock too

        self._next_save = time.monotonic() + CHECKPOINT_SECONDS
        clock_start = time.monotonic() - progress.seconds
        while self._share_done() < 1:
            share_before = self._share_done()
            self._watcher.progress(share_before, progress.status())
            self._team.order_update(share_before)
            progress.steps += self._team.total(checked_update(self._learner, share_before))
            progress.updates += 1
            progress.seconds = time.monotonic() - clock_start
            logger.dump(progress.steps)

            if int(self._share_done() * evaluations) > int(share_before * evaluations):
                self._evaluate(logger)
                self._save()  # first, so that no other file is ever ahead of the checkpoint
                self._publish()
                paused_at = time.monotonic()
                self._measure_exactly(logger)
                clock_start += time.monotonic() - paused_at
            elif time.monotonic() > self._next_save:
                self._save()

    def _save(self) -> None:
        """Write the checkpoint, unless an agent's files have changed since the run began."""
        began = time.monotonic()
        check_unedited([self._eval_opponent, *self._training_agents])
        checkpoint = Checkpoint(checked_state(self._learner), self._progress, self._source.digests)
        write_checkpoint(self._path / CHECKPOINT, checkpoint)
        self._folder.mark_as_required(CHECKPOINT)
        ended = time.monotonic()
        self._next_save = ended + max(CHECKPOINT_SECONDS, (ended - began) / _SAVING_SHARE)

    def _evaluate(self, logger: Logger) -> None:
        """Measure the present policy, and add the point to the curve and to TensorBoard's log."""
        progress = self._progress
        policy = self._learner.agent()
        point = evaluate(policy, self._eval_opponent, self._settings, progress, self._watcher)
        if progress.curve and progress.curve[-1].steps == point.steps:  # only the opponent is new
            point = dataclasses.replace(point, exploitability=progress.curve[-1].exploitability)
        progress.curve.append(point)
        line = line_names(progress.curve)[-1]
        logger.record(f"{line}/win_rate", point.win_rate)
        logger.record(f"{line}/margin", point.margin)
        logger.dump(point.steps)

    def _measure_exactly(self, logger: Logger) -> None:
        """Add the exploitability of the published model to the curve's last point, if it is due."""
        curve = self._progress.curve
        if not self._exploitability.is_due(curve):
            return
        self._watcher.progress(min(self._share_done(), 1), "measuring the exact exploitability")
        figure = self._exploitability.of(self._path / self._settings.model_name)
        if figure is None:
            return
        curve[-1] = dataclasses.replace(curve[-1], exploitability=figure)
        logger.record("exploitability", figure)
        logger.dump(curve[-1].steps)
        self._save()
        write_curve(curve, self._path / CURVE_TABLE)

    def _publish(self) -> None:
        """Write the present policy as the run's model, keep a copy for its point, and the curve."""
        settings, progress = self._settings, self._progress
        model = self._path / settings.model_name
        training = settings.recipe() | {"steps": progress.steps, "seconds": progress.seconds}
        self._learner.write_model(model, without_passwords(training))
        if not model.is_file():
            raise FileError(f"the learner's write_model did not write {model}")
        if progress.curve[-1].steps == progress.steps:
            copy = checkpoint_path(self._path, progress.steps, model.suffix)
            make_folder(copy.parent)
            with replacing(copy) as partial:
                shutil.copyfile(model, partial)
        write_curve(progress.curve, self._path / CURVE_TABLE)
        if progress.updates > 0:
            draw_curve(progress.curve, settings.players[0], self._path / CURVE)
