"""Start a bot as a fork of the warm `fork_server`, which takes milliseconds."""

import contextlib
import ctypes
import functools
import io
import json
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.agents.outside.processes.usage import Usage, process_groups

SHARED_FILE = 3  # its number in a class's process
_CLOSE_ON_EXEC = 1  # memfd_create's flag
_lock = threading.Lock()


class Order(NamedTuple):
    """What a fork is to become. It reads this only after the fork, so the server never holds it."""

    command: list[str] | None  # or None, to host a class
    folder: str
    variables: Mapping[str, str]
    readable: list[str] | None = None  # if it is confined
    network: bool = False


def _file_in_memory() -> io.FileIO:
    """Make a file that lies on no disk. conda's Pythons lack `os.memfd_create`, but libc has it."""
    libc = ctypes.CDLL(None, use_errno=True)
    descriptor = libc.memfd_create(b"fivecrowns", _CLOSE_ON_EXEC)
    if descriptor < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return io.FileIO(descriptor, "r+")


class _Requests(socket.socket):
    def __del__(self) -> None:
        self.close()  # its server then ends, once its bots have stopped


@functools.lru_cache(4)
def _server(environment: frozenset[tuple[str, str]], confined: bool, owner: int) -> socket.socket:
    ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
    command = [
        sys.executable,
        "-P",
        "-u",
        "-m",
        "fivecrowns_env.agents.outside.servers.fork_server",
        *["confined"] * confined,
    ]
    with its, tempfile.TemporaryFile() as said:
        # It returns once it is warm, and has left a copy that is no child of ours.
        started = subprocess.run(
            command,
            env=dict(environment),
            stdin=its.fileno(),
            stdout=said,
            stderr=said,
            start_new_session=True,
        )
        if started.returncode:
            ours.close()
            said.seek(0)
            words = " ".join(said.read()[-300:].decode(errors="replace").split())
            raise HarnessError(f"the process that hosts a class failed: {words}")
    return _Requests(fileno=ours.detach())


class Forked:
    """As much of `Popen` as a bot's process needs. `memory` is a confined one's limit."""

    def __init__(
        self, order: Order, environment: Mapping[str, str], mark: str, memory: int | None
    ) -> None:
        self.returncode: int | None = None
        self.excess: str | None = None  # how it went over a limit, if it did
        self._usage = Usage(order.folder, memory) if memory else None
        self._control, its_control = socket.socketpair(type=socket.SOCK_SEQPACKET)
        # The order lies here first. Later a class's batches do, since a pipe is slow for megabytes.
        self.shared = _file_in_memory()
        with contextlib.ExitStack() as its, its_control:
            os.pwrite(self.shared.fileno(), pickle.dumps(order), 0)
            pipes = [list(map(io.FileIO, os.pipe(), "rw")) for _ in range(3)]
            self.stdin, self.stdout, self.stderr = pipes[0].pop(), pipes[1].pop(0), pipes[2].pop(0)
            ends = [its.enter_context(pipe[0]).fileno() for pipe in pipes]
            request = json.dumps([mark, memory, order.folder if memory else None]).encode()
            files = [its_control.fileno(), self.shared.fileno(), *ends]
            key = frozenset(environment.items()), bool(memory), os.getpid()
            with _lock:
                try:
                    socket.send_fds(_server(*key), [request], files)
                except ConnectionError:  # somebody killed the server
                    _server.cache_clear()
                    socket.send_fds(_server(*key), [request], files)
        if isinstance(reply := self._hear(), list | None):
            raise (
                OSError(*reply or ())
                if reply
                else HarnessError("the server that starts bots has died")
            )
        self.pid: int = reply

    def _hear(self) -> Any:
        with contextlib.suppress(OSError):
            return json.loads(self._control.recv(4096) or "null")

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            waiting = select.poll()
            with contextlib.suppress(ValueError):  # another thread has stopped it
                waiting.register(self._control, select.POLLIN)
                if not waiting.poll(None if timeout is None else 1000 * timeout):
                    raise subprocess.TimeoutExpired("", timeout or 0)
            if (ending := self._hear()) is None:  # the server has died, and cannot stop it
                with contextlib.suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
            self.returncode, self.excess = ending or (-signal.SIGKILL, None)
        return self.returncode

    def poll(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def check_usage(self) -> str | None:
        return self._usage.excess(process_groups().get(self.pid, [])) if self._usage else None

    def kill(self) -> None:
        """With all that it started."""
        with self._control, contextlib.closing(self.shared):
            with contextlib.suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)
            self.wait()
