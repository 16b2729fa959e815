"""A Dask cluster, whose workers may come and go, and may not have what this machine has."""

import asyncio
import contextlib
import dataclasses
import os
import time
import uuid
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from fivecrowns_env import __version__
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.identity import identify
from fivecrowns_env.agents.outside.loading.left_out_cells import merged
from fivecrowns_env.agents.outside.startup import Refusal
from fivecrowns_env.agents.outside.workspace import LocatedSpec
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches import jobs
from fivecrowns_env.eval.runs.matches.seat_cache import release_seats
from fivecrowns_env.eval.runs.matches.starting import StartReport, start_here
from fivecrowns_env.eval.runs.matches.versions import check_unedited
from fivecrowns_env.eval.runs.matches.workers import JOBS_A_WORKER, Workers
from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.rules import Rules

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5
_SAME_EVERYWHERE = "Every machine needs this release of fivecrowns-env, and the same agents' files."


class _Shipment:
    """What every Dask worker is sent: the folder bots' files, and the identities of the rest.

    Attributes:
        name: The name of the Dask plugin that carries this, which no other run has.
        rules: The run's rules.
    """

    def __init__(self, entrants: Sequence[Entrant], rules: Rules) -> None:
        self.name = f"fivecrowns-{uuid.uuid4().hex}"
        self.rules = rules
        self._release = __version__
        self._identity_parts = {
            entrant.name: entrant.content.parts for entrant in entrants if entrant.content
        }
        self._files = {
            entrant.name: _file_contents(entrant.copy.path) for entrant in entrants if entrant.copy
        }
        self._copies: dict[str, Copy] = {}

    def setup(self, worker: Any) -> None:
        """Write the folder bots' files on a worker. Dask calls this when the plugin arrives."""
        self._copies = {name: Copy(files) for name, files in self._files.items()}

    def teardown(self, worker: Any) -> None:
        """Delete the folder bots' files from a worker. Dask calls this when the run ends."""
        self._copies.clear()

    def on_this_worker(self, entrant: Entrant) -> Entrant:
        """Point an entrant at its files on this worker.

        `HarnessError` is raised if the worker has another release of this package.
        """
        if self._release != __version__:
            raise HarnessError(f"it has release {__version__}, not {self._release}")
        spec, workspace = entrant.located()
        if entrant.name in self._copies:
            workspace = dataclasses.replace(workspace, folder=str(self._copies[entrant.name].path))
        elif not os.path.isdir(workspace.folder):
            workspace = dataclasses.replace(workspace, folder=os.getcwd())
        return dataclasses.replace(entrant, place=LocatedSpec(spec, workspace))

    def identified(self, entrant: Entrant) -> Entrant:
        """Give an entrant the identity that it has on this worker, unless its files were sent."""
        if entrant.name in self._copies or entrant.name not in self._identity_parts:
            return entrant
        spec, workspace = entrant.located()
        return dataclasses.replace(entrant, content=identify(spec, self.rules, workspace))

    def difference(self, entrant: Entrant) -> str | None:
        """Say how an entrant that was `identified` here differs from the run's, if it does."""
        if entrant.content is None:
            return None
        return entrant.content.change_since(self._identity_parts[entrant.name])


def _file_contents(folder: Path) -> dict[str, bytes]:
    """Read a bot's folder into each file's bytes by name. An empty subfolder has no bytes."""
    return {
        name: path.read_bytes() if path.is_file() else b""
        for name, path in files_in(folder).items()
    }


async def _start_on_worker(plugin: str, entrants: list[Entrant], dask_worker: Any) -> StartReport:
    """On a worker, run `_check_entrants` in a thread, so that the worker goes on answering Dask."""
    shipment = dask_worker.plugins[plugin].shipment
    return await asyncio.to_thread(_check_entrants, shipment, entrants, dask_worker.state.nthreads)


def _check_entrants(shipment: _Shipment, entrants: list[Entrant], cores: int) -> StartReport:
    """On a worker, try to start the entrants, and refuse any whose files differ from the run's."""
    entrants = [shipment.on_this_worker(entrant) for entrant in entrants]
    report = start_here(entrants, shipment.rules, cores)
    refusals = {refusal.name: refusal for refusal in report.refusals}
    for entrant in entrants:
        if difference := shipment.difference(shipment.identified(entrant)):
            refusals[entrant.name] = Refusal(entrant.name, difference, _SAME_EVERYWHERE)
    return report._replace(refusals=list(refusals.values()))


def _leave_out_the_same(reports: Sequence[StartReport]) -> bool:
    """Say whether all the workers skip the same statements, of the notebooks that all can start."""
    refused = {refusal.name for report in reports for refusal in report.refusals}
    skipped_by_worker = set()
    for report in reports:
        skipped = frozenset(
            (name, cell.number, cell.statements)
            for name, cells in report.left_out_cells.items()
            for cell in cells
            if name not in refused
        )
        skipped_by_worker.add(skipped)
    return len(skipped_by_worker) == 1


def _without_cells(entrant: Entrant, reports: Iterable[StartReport]) -> Entrant:
    """Have an entrant leave out every cell that any worker has left out."""
    cells = [cell for report in reports for cell in report.left_out_cells.get(entrant.name, ())]
    return dataclasses.replace(entrant, left_out_cells=merged(cells))


def _play_on_worker(plugin: str, job: jobs.Job) -> Played:
    """On a worker, play a job, and check before and after that the bots' files are the run's.

    The worker may have joined since the run's first check. It outlives the run, so it keeps no bot.
    """
    import distributed

    worker = distributed.get_worker()
    shipment: _Shipment = worker.plugins[plugin].shipment
    try:
        entrants = {
            number: shipment.identified(shipment.on_this_worker(entrant))
            for number, entrant in job.entrants.items()
        }
        for entrant in entrants.values():
            if difference := shipment.difference(entrant):
                raise HarnessError(f"{entrant.name}: {difference}")
        played = jobs.play_job(dataclasses.replace(job, entrants=entrants))
        check_unedited(entrants.values())
        return played
    except FiveCrownsError as error:
        reason = error.reason if isinstance(error, HarnessError) else error
        raise HarnessError(f"on {worker.address}, {reason}") from None
    finally:
        release_seats()


def _cluster_failure(step: str, error: BaseException) -> HarnessError:
    """Make the error that stops a run when a step on the cluster has raised another error."""
    reason = error.reason if isinstance(error, HarnessError) else f"{type(error).__name__}: {error}"
    return HarnessError(f"{step} failed: {reason}\n{_SAME_EVERYWHERE}")


class ClusterWorkers(Workers):
    """Runs jobs on a Dask cluster.

    Args:
        address: The address of the cluster's scheduler.
        entrants: The run's entrants, with their identities.
        rules: The run's rules.
        watcher: Hears when the cluster has no workers.

    Raises:
        FiveCrownsError: Dask is not installed, or the scheduler cannot be reached.
        HarnessError: The bots cannot be sent to the workers.
    """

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
        self._address = address
        self._watcher = watcher
        self._entrants = [entrant.portable() for entrant in entrants]
        shipment = _Shipment(entrants, rules)
        self._plugin_name = shipment.name
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise FiveCrownsError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._send(shipment)
        self._executor = self._client.get_executor(pure=False)
        self._had_threads = True
        self.lost_errors = (distributed.KilledWorker,)

    def _send(self, shipment: _Shipment) -> None:
        """Send the bots as a Dask plugin, which also reaches the workers that join later."""
        import distributed

        # The class is made here because Dask is optional, and so is not imported with this module.
        members = {"shipment": shipment, "setup": shipment.setup, "teardown": shipment.teardown}
        plugin_class = type("Bots", (distributed.WorkerPlugin,), members)
        try:
            self._client.register_plugin(plugin_class(), shipment.name)
        except Exception as error:
            self._client.close()
            raise _cluster_failure("sending the bots to the cluster", error) from None

    def _count_threads(self) -> int:
        """Count the threads of the cluster's workers, and tell the watcher when none is left."""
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
        """How many jobs to keep submitted, for the workers that the cluster has now."""
        return JOBS_A_WORKER * max(1, self._count_threads())

    def start(self) -> StartReport:
        """Try to start the entrants on every worker, waiting first until there is a worker.

        A notebook's cell that any worker leaves out is left out on all. They then try once more,
        since other cells may rest on that one.

        Returns:
            What the bots' starts found, and the refusals, each with the workers that gave it.

        Raises:
            HarnessError: The check itself failed on a worker, or the scheduler has gone.
        """
        reports = self._start_on_every_worker()
        while not _leave_out_the_same(list(reports.values())):
            self._entrants = [_without_cells(each, reports.values()) for each in self._entrants]
            reports = self._start_on_every_worker()
        workers_by_refusal: dict[Refusal, list[str]] = {}
        for worker, report in reports.items():
            for refusal in report.refusals:
                workers_by_refusal.setdefault(refusal, []).append(worker)
        refusals = [
            refusal._replace(workers=tuple(workers))
            for refusal, workers in workers_by_refusal.items()
        ]
        *_, last_report = reports.values()
        return last_report._replace(refusals=refusals)

    def _start_on_every_worker(self) -> dict[str, StartReport]:
        """Wait until there is a worker, and return each worker's report by address, in order."""
        while not (replies := self._ask_workers_to_start()):
            time.sleep(_POLL_SECONDS)
        reports = dict(sorted(replies.items()))
        for worker, reply in reports.items():
            if isinstance(reply, BaseException):
                raise _cluster_failure(f"the check on {worker}", reply)
        return reports

    def _ask_workers_to_start(self) -> dict[str, Any]:
        """Have each living worker try the entrants, and return its report or error by address."""
        if not self._count_threads():
            return {}
        try:
            replies = self._client.run(
                _start_on_worker, self._plugin_name, self._entrants, on_error="return"
            )
        except OSError as error:
            raise HarnessError(f"lost the Dask scheduler: {error}") from None
        # An OSError is a worker that has died meanwhile, and so will play nothing.
        return {
            worker: reply for worker, reply in replies.items() if not isinstance(reply, OSError)
        }

    def submit(self, job: jobs.Job) -> Future[Played]:
        """Send a job to the cluster and return its future."""
        return self._executor.submit(_play_on_worker, self._plugin_name, job)

    def result(self, future: Future[Played]) -> Played:
        """Take a finished job's games. Whatever the job raised becomes a `HarnessError`."""
        error = future.exception()
        if error is not None:
            raise _cluster_failure("a job on the cluster", error)
        return future.result()

    def close(self) -> None:
        """Take the bots' files off the workers, and disconnect."""
        with contextlib.suppress(Exception):  # the scheduler may have gone
            self._client.unregister_worker_plugin(self._plugin_name)
        self._client.close()
