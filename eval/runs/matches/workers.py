"""Where jobs run: in this process, or on this machine's cores."""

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

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class Workers:
    """This process alone."""

    job_seconds = 0.4  # long enough to hide the cost of sending a job, short enough to lose
    lost_errors: tuple[type[BaseException], ...] = ()

    @property
    def slots(self) -> int:
        """How many jobs to keep submitted."""
        return 1

    def submit(self, job: jobs.Job) -> Future[Played]:
        future: Future[Played] = Future()
        future.set_result(jobs.play_job(job))
        return future

    def result(self, future: Future[Played]) -> Played:
        return future.result()

    def close(self) -> None:
        """Stop at once, whatever is running."""


def _serve_until_orphaned(parent: int) -> None:
    """Leave Ctrl-C to the tournament, and never outlive it, even after `kill -9`."""
    platforms.ignore_interrupts()

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            tournament = psutil.Process(parent)
            while tournament.is_running() and tournament.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class LocalWorkers(Workers):
    lost_errors = (BrokenExecutor,)

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = self._new_pool()

    def _new_pool(self) -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            self._count, initializer=_serve_until_orphaned, initargs=(os.getpid(),), env=_ONE_THREAD
        )

    @property
    def slots(self) -> int:
        return 2 * self._count

    def submit(self, job: jobs.Job) -> Future[Played]:
        try:
            with platforms.interrupts_held():  # so a worker that is importing prints no traceback
                return self._pool.submit(jobs.play_job, job)
        except BrokenExecutor:  # one dead worker breaks the whole pool
            self.close()
            self._pool = self._new_pool()
            return self.submit(job)

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


class Threads(Workers):
    """For games that are compiled throughout. Those release the GIL, so no process need start."""

    def __init__(self, count: int) -> None:
        self._count, self._pool = count, ThreadPoolExecutor(count)

    @property
    def slots(self) -> int:
        return 2 * self._count

    def submit(self, job: jobs.Job) -> Future[Played]:
        return self._pool.submit(jobs.play_job, job)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def local_workers(count: int | None, all_compiled: bool) -> Workers:
    count = count or cpu_count()
    return Workers() if count == 1 else (Threads if all_compiled else LocalWorkers)(count)
