"""A Dask cluster, whose workers may come and go, and may not have what this machine has."""

import asyncio
import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from fivecrowns_env import __version__
from fivecrowns_env.agents.bots.bot_files import BotFiles
from fivecrowns_env.agents.bots.faults import HarnessError
from fivecrowns_env.agents.bots.file_trace import Trace
from fivecrowns_env.agents.bots.startup import Refusal
from fivecrowns_env.agents.identity import Identity, identify
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.play import jobs
from fivecrowns_env.eval.play.seat_cache import release_seats
from fivecrowns_env.eval.play.starting import LimitsBySpec, refusals_here
from fivecrowns_env.eval.play.watcher import Watcher
from fivecrowns_env.eval.play.workers import Workers
from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.rules import Rules

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5
_SAME_EVERYWHERE = "Every machine needs this release of fivecrowns-env, and the same agents' files."


class _Original:
    """What the tournament's own machine has, and a worker must match."""

    def __init__(self, specs: Iterable[str], rules: Rules) -> None:
        self.release, self.rules = __version__, rules
        self._folder, self._home = Path.cwd(), Path.home()
        unstarted: Trace = {"read": [], "written": [], "import_path": []}
        self.identities = {spec: identify(spec, rules, trace=unstarted) for spec in specs}

    def _located(self, path: Path) -> Path:
        """A worker that lacks our folder, or our home, has its own in that place."""
        for ours, its in ((self._folder, Path.cwd()), (self._home, Path.home())):
            if path.is_relative_to(ours) and not ours.is_dir():
                return its / path.relative_to(ours)
        return path

    def _difference(self, spec: str) -> str | None:
        ours = self.identities[spec]
        if ours.parts["kind"] == "built-in":
            return identify(spec, self.rules).change_since(ours.parts)
        files = {label: self._located(self._folder / at) for label, at in ours.found.files.items()}
        unread = Identity(ours.parts, BotFiles(files=files), dict.fromkeys(ours.stamps, ()))
        return (file := unread.edited_file()) and f"{file} is missing or has other content"

    def mismatches(self, specs: Iterable[str]) -> list[Refusal]:
        if self.release != __version__:
            raise HarnessError(f"it has release {__version__}, not {self.release}")
        differences = {spec: self._difference(spec) for spec in set(specs)}
        return [Refusal(spec, how, _SAME_EVERYWHERE) for spec, how in differences.items() if how]


async def _check_on_worker(
    original: _Original, limits: LimitsBySpec, folder: str, dask_worker: Any
) -> list[Refusal]:
    def check() -> list[Refusal]:
        specs = list(original.identities)
        different = original.mismatches(specs)
        failed = refusals_here(limits, original.rules, folder, dask_worker.state.nthreads)
        return list({refusal.spec: refusal for refusal in failed + different}.values())

    return await asyncio.to_thread(check)  # the worker's own loop must go on answering


def _play_on_worker(original: _Original, job: jobs.Job) -> Played:
    """A worker may have joined since the check. It outlives the run, so it keeps no bot."""
    import distributed

    try:
        if different := original.mismatches(each.spec for each in job.entrants.values()):
            raise HarnessError(f"{different[0].spec}: {different[0].cause}")
        return jobs.play_job(job)
    except FiveCrownsError as error:
        reason = getattr(error, "reason", error)
        raise HarnessError(f"on {distributed.get_worker().address}, {reason}") from None
    finally:
        release_seats()


def _failure(place: str, error: BaseException) -> HarnessError:
    reason = error.reason if isinstance(error, HarnessError) else f"{type(error).__name__}: {error}"
    return HarnessError(f"{place} failed: {reason}\n{_SAME_EVERYWHERE}")


class ClusterWorkers(Workers):
    job_seconds = 3.0  # bots start afresh for each job here

    def __init__(self, address: str, specs: Sequence[str], rules: Rules, watcher: Watcher) -> None:
        try:
            import distributed
        except ImportError:
            raise FiveCrownsError(
                '--scheduler needs Dask. In the project\'s folder, run: pip install ".[cluster]"'
            ) from None
        self._address, self._watcher = address, watcher
        self._original = _Original(specs, rules)
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise FiveCrownsError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self._had_threads = True
        self.lost_errors = (distributed.KilledWorker,)

    def _threads(self) -> int:
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:  # Dask has no one class for this
            raise HarnessError(f"lost the Dask scheduler: {error}") from None
        if self._had_threads and not threads:
            self._watcher.tell(
                f"The Dask scheduler has no workers. Start one with: dask worker {self._address}"
            )
        self._had_threads = threads > 0
        return threads

    @property
    def slots(self) -> int:
        return 2 * max(1, self._threads())

    def refusals(self, limits: LimitsBySpec) -> list[Refusal]:
        """The specs that cannot start on some worker, once there is a worker to ask."""
        while not (replies := self._ask_workers(limits)):
            time.sleep(_POLL_SECONDS)
        places: dict[Refusal, list[str]] = {}
        for worker, reply in sorted(replies.items()):
            if isinstance(reply, BaseException):
                raise _failure(f"the check on {worker}", reply)
            for refusal in reply:
                places.setdefault(refusal, []).append(worker)
        return [refusal._replace(workers=tuple(workers)) for refusal, workers in places.items()]

    def _ask_workers(self, limits: LimitsBySpec) -> dict[str, Any]:
        if not self._threads():
            return {}
        arguments = self._original, limits, os.getcwd()
        try:
            replies = self._client.run(_check_on_worker, *arguments, on_error="return")
        except OSError as error:
            raise HarnessError(f"lost the Dask scheduler: {error}") from None
        # An OSError is a worker that has died meanwhile, and so will play nothing.
        return {worker: each for worker, each in replies.items() if not isinstance(each, OSError)}

    def submit(self, job: jobs.Job) -> Future[Played]:
        return self._executor.submit(_play_on_worker, self._original, job)

    def result(self, future: Future[Played]) -> Played:
        if (error := future.exception()) is not None:
            raise _failure("a job on the cluster", error)
        return future.result()

    def close(self) -> None:
        self._client.close()
