"""Where jobs run: in this process, on this machine's cores, or on a Dask cluster."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future

import psutil
from joblib import cpu_count
from joblib.externals import loky

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runner import jobs
from fivecrowns_env.eval.storage.outcomes import Played

_CONNECT_SECONDS = 10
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
    signal.signal(signal.SIGINT, signal.SIG_IGN)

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
            with _interrupts_ignored():
                return self._pool.submit(jobs.play_job, job)
        except BrokenExecutor:  # one dead worker breaks the whole pool
            self.close()
            self._pool = self._new_pool()
            return self.submit(job)

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Workers inherit this, so Ctrl-C while they are still importing prints no traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class ClusterWorkers(Workers):
    job_seconds = 3.0  # bots start afresh for each job here

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise FiveCrownsError(
                "--scheduler needs Dask. In the project's folder, run: pip install '.[cluster]'"
            ) from None
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise FiveCrownsError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self.lost_errors = (distributed.KilledWorker,)

    @property
    def slots(self) -> int:
        try:
            return 2 * max(1, sum(self._client.nthreads().values()))
        except Exception as error:  # Dask has no one class for this
            raise FiveCrownsError(f"lost the Dask scheduler: {error}") from None

    def submit(self, job: jobs.Job) -> Future[Played]:
        return self._executor.submit(jobs.play_job_and_release, job)

    def result(self, future: Future[Played]) -> Played:
        if (error := future.exception()) is not None:
            raise FiveCrownsError(
                f"a job failed on the cluster: {type(error).__name__}: {error}. "
                "Every machine needs this release of fivecrowns-env, and the agents' files."
            )
        return future.result()

    def close(self) -> None:
        self._client.close()


def start_workers(count: int | None, scheduler: str | None) -> Workers:
    if scheduler is not None:
        return ClusterWorkers(scheduler)
    count = count or cpu_count()
    return Workers() if count == 1 else LocalWorkers(count)
