"""Start a run's followers on this machine, and see that none outlives the run."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil
import torch.distributed as dist

from fivecrowns_env._util.platforms import describe_exit
from fivecrowns_env._util.scratch import scratch_folder
from fivecrowns_env.agents.outside.loading.import_scope import callers_import_path
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.train.parallel import follower
from fivecrowns_env.train.parallel.team import Place, Team, is_lost_contact

_POLL_SECONDS = 0.02
_EXIT_SECONDS = 5.0  # that a follower gets to end by itself


class _Child(NamedTuple):
    """A follower's process, with the file that takes all that it prints."""

    rank: int
    process: subprocess.Popen[bytes]
    log: Path

    def death(self) -> FiveCrownsError:
        """Make the error for a process that has ended without reporting a failure."""
        message = f"training process {self.rank} {describe_exit(self.process.returncode)}"
        lines = self.log.read_text(errors="replace").strip().splitlines()
        if lines:
            message += f". Its last line was: {lines[-1]}"
        return FiveCrownsError(message)


@contextlib.contextmanager
def team_of_children(size: int) -> Iterator[Team]:
    """Lead new processes on this machine until the block ends.

    Args:
        size: The number of processes, with this one.

    Yields:
        The team, whose followers are waiting for the plan.

    Raises:
        FiveCrownsError: A follower failed or was killed.
    """
    with contextlib.ExitStack() as stack:
        folder = scratch_folder()
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(_on_loopback())
        store = dist.FileStore(str(folder / "store"))
        team = stack.enter_context(contextlib.closing(Team(store, Place(0, size, 0, size))))
        children = [stack.enter_context(_started(rank, size, folder)) for rank in range(1, size)]
        _wait_until_ready(children, store)
        try:
            yield team
        except Exception as error:
            if not is_lost_contact(error):
                raise
            failure = team.first_failure(error)
            if failure is not None:
                raise failure.as_error() from None
            _wait_for_exits(children)
            raise _silent_death(children) from None
        _wait_for_exits(children)


@contextlib.contextmanager
def _on_loopback() -> Iterator[None]:
    """Have gloo and NCCL listen only on the loopback interface, here and in the children."""
    interfaces = [
        name
        for name, addresses in psutil.net_if_addrs().items()
        if any(each.address == "127.0.0.1" for each in addresses)
    ]
    if not interfaces:
        raise FiveCrownsError("this machine has no loopback interface, so train with --threads 1")
    before = {name: os.environ.get(name) for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")}
    os.environ.update(dict.fromkeys(before, interfaces[0]))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _started(rank: int, size: int, folder: Path) -> Iterator[_Child]:
    """Run a follower until the block ends. It imports what this process does, but not its script.

    It stays in the terminal's process group, so Ctrl-C also ends a wait for a busy follower.
    """
    arguments = [folder / "store", rank, size, os.getpid()]
    command = [sys.executable, "-P", "-m", follower.__name__, *map(str, arguments)]
    import_path = os.pathsep.join(map(os.path.abspath, callers_import_path()))
    log = folder / f"{rank}.log"
    with open(log, "wb") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=output,
            env=os.environ | {"PYTHONPATH": import_path},
        )
    try:
        yield _Child(rank, process, log)
    finally:
        process.kill()
        process.wait()


def _wait_until_ready(children: list[_Child], store: dist.Store) -> None:
    """Wait for the children's imports here, since torch would not notice a death or Ctrl-C."""
    while not store.check([f"ready {child.rank}" for child in children]):
        for child in children:
            if child.process.poll() is not None:
                raise child.death()
        time.sleep(_POLL_SECONDS)


def _wait_for_exits(children: list[_Child]) -> None:
    """Give the children a moment to end by themselves."""
    deadline = time.monotonic() + _EXIT_SECONDS
    for child in children:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0.0, deadline - time.monotonic()))


def _silent_death(children: list[_Child]) -> FiveCrownsError:
    """Make the error for a run whose contact was lost, though no process reported a failure."""
    for child in children:
        if child.process.poll() not in (None, follower.STOPPED_STATUS):
            return child.death()
    return FiveCrownsError("the training processes have lost contact with each other")
