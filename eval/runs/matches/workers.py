"""Where jobs run on this machine: in the calling thread, in more threads, or in processes."""

import contextlib
import os
import threading
import time
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor

import psutil
from joblib import cpu_count
from joblib.externals import loky

from fivecrowns_env._util import platforms
from fivecrowns_env.eval.runs.matches import jobs
from fivecrowns_env.eval.runs.outcomes import Played

JOBS_A_WORKER = 2  # one that runs and one that waits, so that no worker is idle between them
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_ORPHAN_POLL_SECONDS = 0.2


class Workers:
    """Runs jobs. This base class plays each job at once, in the calling thread.

    Attributes:
        job_seconds: How long a job should last: long enough to hide the cost of sending it, and
            short enough to lose.
        lost_errors: The errors that mean that a job's worker died, so that the job can be resent.
    """

    job_seconds = 0.4
    lost_errors: tuple[type[BaseException], ...] = ()

    @property
    def slots(self) -> int:
        """How many jobs to keep submitted."""
        return 1

    def submit(self, job: jobs.Job) -> Future[Played]:
        """Hand a job over to be played.

        Args:
            job: The job.

        Returns:
            A future for the job's games.
        """
        future: Future[Played] = Future()
        future.set_result(jobs.play_job(job))
        return future

    def was_lost(self, future: Future[Played]) -> bool:
        """Say whether a job has ended only because its worker died.

        Args:
            future: The job's future, which is done.

        Returns:
            Whether the job should be submitted again.
        """
        return future.cancelled() or isinstance(future.exception(), self.lost_errors)

    def result(self, future: Future[Played]) -> Played:
        """Take a finished job's games, or raise what the job raised.

        Args:
            future: The job's future, which is done.

        Returns:
            The games.
        """
        return future.result()

    def close(self) -> None:
        """Stop at once, whatever is running."""


def _set_up_worker_process(parent_pid: int) -> None:
    """Make a new worker leave Ctrl-C to its parent, and never outlive the parent."""
    platforms.ignore_interrupts()
    threading.Thread(target=_exit_with, args=(parent_pid,), daemon=True).start()


def _exit_with(parent_pid: int) -> None:
    """Wait until another process has ended, even by `kill -9`, and then end this process."""
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_ORPHAN_POLL_SECONDS)
    os._exit(1)


class LocalWorkers(Workers):
    """Runs jobs in a pool of processes.

    Args:
        count: The number of processes.
    """

    lost_errors = (BrokenExecutor,)

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = self._new_pool()

    def _new_pool(self) -> loky.ProcessPoolExecutor:
        """Make a pool of processes that each use one thread, and end when this process does."""
        return loky.ProcessPoolExecutor(
            self._count,
            initializer=_set_up_worker_process,
            initargs=(os.getpid(),),
            env=_ONE_THREAD,
        )

    @property
    def slots(self) -> int:
        """How many jobs to keep submitted."""
        return JOBS_A_WORKER * self._count

    def submit(self, job: jobs.Job) -> Future[Played]:
        """Queue a job and return its future. A pool that a dead worker broke is replaced first."""
        try:
            with platforms.interrupts_held():  # so a worker that is importing prints no traceback
                return self._pool.submit(jobs.play_job, job)
        except BrokenExecutor:
            self.close()
            self._pool = self._new_pool()
            return self.submit(job)

    def close(self) -> None:
        """Kill the processes."""
        self._pool.shutdown(kill_workers=True)


class Threads(Workers):
    """Runs jobs in threads. That suits games that are compiled throughout, which release the GIL.

    Args:
        count: The number of threads.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = ThreadPoolExecutor(count)

    @property
    def slots(self) -> int:
        """How many jobs to keep submitted."""
        return JOBS_A_WORKER * self._count

    def submit(self, job: jobs.Job) -> Future[Played]:
        """Queue a job and return its future."""
        return self._pool.submit(jobs.play_job, job)

    def close(self) -> None:
        """Drop the jobs that are waiting, and let those that have begun finish."""
        self._pool.shutdown(cancel_futures=True)


def local_workers(count: int | None, all_compiled: bool) -> Workers:
    """Choose how to run jobs on this machine.

    Args:
        count: The number of cores to use, or None for all.
        all_compiled: Whether every agent is compiled, so that no process needs to start.

    Returns:
        The workers, which the caller must close.
    """
    if count is None:
        count = cpu_count()
    if count == 1:
        return Workers()
    if all_compiled:
        return Threads(count)
    return LocalWorkers(count)
