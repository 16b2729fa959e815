"""A Dask cluster, whose workers may come and go, and may not have what this machine has."""

import asyncio
import contextlib
import dataclasses
import os
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from fivecrowns_env import __version__
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.identity import identify
from fivecrowns_env.agents.outside.startup import Refusal
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches import jobs
from fivecrowns_env.eval.runs.matches.seat_cache import release_seats
from fivecrowns_env.eval.runs.matches.starting import start_here
from fivecrowns_env.eval.runs.matches.workers import Workers
from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.rules import Rules

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5
_SAME_EVERYWHERE = "Every machine needs this release of fivecrowns-env, and the same agents' files."


class _Luggage:
    """What a worker is given: the bots' copied files, and the identities that it must match."""

    def __init__(self, entrants: Sequence[Entrant], rules: Rules) -> None:
        self.name, self.release, self.rules = f"fivecrowns-{uuid.uuid4().hex}", __version__, rules
        self._parts = {each.name: each.content.parts for each in entrants if each.content}
        self._files = {
            each.name: {
                name: path.read_bytes() if path.is_file() else b""
                for name, path in files_in(each.copy.path).items()
            }
            for each in entrants
            if each.copy
        }

    def setup(self, worker: Any) -> None:
        self._copies = {name: Copy(files) for name, files in self._files.items()}

    def teardown(self, worker: Any) -> None:
        self._copies.clear()

    def unpacked(self, entrant: Entrant) -> Entrant:
        if self.release != __version__:
            raise HarnessError(f"it has release {__version__}, not {self.release}")
        spec, workspace = entrant.located()
        if entrant.name in self._copies:
            workspace = dataclasses.replace(workspace, folder=str(self._copies[entrant.name].path))
        elif not os.path.isdir(workspace.folder):
            workspace = dataclasses.replace(workspace, folder=os.getcwd())
        return dataclasses.replace(entrant, place=(spec, workspace))

    def difference(self, entrant: Entrant) -> str | None:
        spec, workspace = entrant.located()
        if entrant.name in self._copies or entrant.name not in self._parts:
            return None
        return identify(spec, self.rules, workspace).change_since(self._parts[entrant.name])


async def _start_on_worker(
    name: str, entrants: list[Entrant], dask_worker: Any
) -> tuple[dict[str, list[str]], list[Refusal]]:
    def check() -> tuple[dict[str, list[str]], list[Refusal]]:
        luggage = dask_worker.plugins[name].luggage
        here = list(map(luggage.unpacked, entrants))
        classes, failed = start_here(here, luggage.rules, dask_worker.state.nthreads)
        failed += [
            Refusal(e.name, how, _SAME_EVERYWHERE) for e in here if (how := luggage.difference(e))
        ]
        return classes, list({refusal.name: refusal for refusal in failed}.values())

    return await asyncio.to_thread(check)  # the worker's own loop must go on answering


def _play_on_worker(name: str, job: jobs.Job) -> Played:
    """A worker may have joined since the check. It outlives the run, so it keeps no bot."""
    import distributed

    worker = distributed.get_worker()
    luggage = worker.plugins[name].luggage
    try:
        here = {number: luggage.unpacked(each) for number, each in job.entrants.items()}
        for entrant in here.values():
            if how := luggage.difference(entrant):
                raise HarnessError(f"{entrant.name}: {how}")
        return jobs.play_job(dataclasses.replace(job, entrants=here))
    except FiveCrownsError as error:
        raise HarnessError(f"on {worker.address}, {getattr(error, 'reason', error)}") from None
    finally:
        release_seats()


def _failure(place: str, error: BaseException) -> HarnessError:
    reason = error.reason if isinstance(error, HarnessError) else f"{type(error).__name__}: {error}"
    return HarnessError(f"{place} failed: {reason}\n{_SAME_EVERYWHERE}")


class ClusterWorkers(Workers):
    job_seconds = 3.0  # bots start afresh for each job here

    def __init__(
        self, address: str, entrants: Sequence[Entrant], rules: Rules, watcher: Watcher
    ) -> None:
        try:
            import distributed
        except ImportError:
            raise FiveCrownsError(
                '--scheduler needs Dask. In the project\'s folder, run: pip install ".[cluster]"'
            ) from None
        self._address, self._watcher = address, watcher
        luggage, self._entrants = _Luggage(entrants, rules), [each.portable() for each in entrants]
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise FiveCrownsError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        # A plugin also reaches the workers that join later.
        methods = {"luggage": luggage, "setup": luggage.setup, "teardown": luggage.teardown}
        self._name = luggage.name
        try:
            self._client.register_plugin(
                type("Bots", (distributed.WorkerPlugin,), methods)(), self._name
            )
        except Exception as error:
            self._client.close()
            raise _failure("sending the bots to the cluster", error) from None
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

    def start(self) -> tuple[dict[str, list[str]], list[Refusal]]:
        """What `start_here` gives on the workers, once there is a worker to ask."""
        while not (replies := self._ask_workers()):
            time.sleep(_POLL_SECONDS)
        places: dict[Refusal, list[str]] = {}
        for worker, reply in sorted(replies.items()):
            if isinstance(reply, BaseException):
                raise _failure(f"the check on {worker}", reply)
            classes, refusals = reply
            for refusal in refusals:
                places.setdefault(refusal, []).append(worker)
        return classes, [refusal._replace(workers=tuple(at)) for refusal, at in places.items()]

    def _ask_workers(self) -> dict[str, Any]:
        if not self._threads():
            return {}
        try:
            replies = self._client.run(
                _start_on_worker, self._name, self._entrants, on_error="return"
            )
        except OSError as error:
            raise HarnessError(f"lost the Dask scheduler: {error}") from None
        # An OSError is a worker that has died meanwhile, and so will play nothing.
        return {worker: each for worker, each in replies.items() if not isinstance(each, OSError)}

    def submit(self, job: jobs.Job) -> Future[Played]:
        return self._executor.submit(_play_on_worker, self._name, job)

    def result(self, future: Future[Played]) -> Played:
        if (error := future.exception()) is not None:
            raise _failure("a job on the cluster", error)
        return future.result()

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the scheduler may have gone
            self._client.unregister_worker_plugin(self._name)
        self._client.close()
