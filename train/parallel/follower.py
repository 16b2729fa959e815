"""A process that only learns, at the leader's orders. The leader starts one as:

python -m fivecrowns_env.train.parallel.follower STORE RANK SIZE LEADERS_PROCESS_ID
"""

import contextlib
import gc
import os
import sys
import threading

import psutil
import torch.distributed as dist

from fivecrowns_env.errors import FileError
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.parallel.team import Place, Team
from fivecrowns_env.train.process import (
    check_device,
    checked_update,
    machine_threads,
    open_learner,
    seed_generators,
)
from fivecrowns_env.train.progress import Progress
from fivecrowns_env.train.settings import TrainingSettings
from fivecrowns_env.train.user_code import SourceCode

STOPPED_STATUS = 2  # of a follower that has reported its failure, or has lost the others


def follow(team: Team) -> TrainingSettings:
    """Learn with the others until the leader ends the run.

    Args:
        team: This process's link to the others.

    Returns:
        The leader's settings.

    Raises:
        FiveCrownsError: This machine cannot run those settings, or the learner fails.
    """
    plan = team.follow()
    settings = plan.training_settings()
    check_device(settings)
    source = SourceCode(settings.source_files)
    changed_file = source.changed_file(plan.source_digests)
    if changed_file is not None:
        raise FileError(
            f"{changed_file} is not the same in training processes 0 and {team.place.rank}"
        )

    progress = Progress.from_json(plan.progress)
    threads = team.place.share_of(machine_threads(settings))
    with source.errors_reported(), open_learner(settings, threads) as learner:
        if plan.has_checkpoint:
            learner.restore(team.receive_state())
        if settings.share_done(progress.steps, progress.seconds) < 1:
            seed = seed_generators(settings, progress.updates, team.place.rank)
            learner.warm_up(progress, seed, Logger())
            team.total(0)
        for share_done in team.orders():
            progress.steps += team.total(checked_update(learner, share_done))
            progress.updates += 1
    return settings


def _exit_after(process_id: int) -> None:
    """End this process once another has ended, whatever the main thread is doing."""
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(process_id).wait()
    os._exit(STOPPED_STATUS)


def _main(store_path: str, rank: int, size: int, leaders_id: int) -> None:
    """Follow the leader that started this process, and leave any failure for it to report."""
    threading.Thread(target=_exit_after, args=(leaders_id,), daemon=True).start()
    store = dist.FileStore(store_path)
    store.set(f"ready {rank}", "yes")
    with contextlib.closing(Team(store, Place(rank, size, rank, size))) as team:
        try:
            follow(team)
        except Exception as error:
            team.first_failure(error)
            os._exit(STOPPED_STATUS)  # to leave a group whose work is under way may block
    gc.freeze()  # collecting all of numba's objects would hold up the exit


if __name__ == "__main__":
    _main(sys.argv[1], *map(int, sys.argv[2:]))
