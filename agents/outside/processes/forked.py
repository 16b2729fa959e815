"""Start a bot as a fork of the warm `fork_server`, which takes milliseconds.

Each bot has a control socket to the server. The server sends on it, as JSON, first the fork's
process id or `[errno, message]`, and at the end `[exit status, excess]`. Closing our end asks the
server to kill the bot.
"""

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
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

from fivecrowns_env.agents.outside.faults import HarnessError, server_failed
from fivecrowns_env.agents.outside.processes.usage import Usage

SHARED_FILE = 3  # the file descriptor of `Forked.shared` in a class's process
_FORK_SERVER = "fivecrowns_env.agents.outside.servers.fork_server"
_CLOSE_ON_EXEC = 1  # memfd_create's flag
_servers_lock = threading.Lock()


class ForkInstructions(NamedTuple):
    """What a new fork is to run. Only the fork reads this, so the server never holds it.

    Attributes:
        command: The program and its arguments, or None to host a class.
        folder: The folder to run in.
        variables: The environment variables to add to the server's.
        readable: The paths outside its folder that a confined bot may read, or None if the bot
            is not confined.
        network: Whether a confined bot may use the network.
    """

    command: list[str] | None
    folder: str
    variables: Mapping[str, str]
    readable: list[str] | None = None
    network: bool = False


def _file_in_memory() -> io.FileIO:
    """Make a file that lies on no disk. conda's Pythons lack `os.memfd_create`, but libc has it."""
    libc = ctypes.CDLL(None, use_errno=True)
    descriptor = libc.memfd_create(b"fivecrowns", _CLOSE_ON_EXEC)
    if descriptor < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return io.FileIO(descriptor, "r+")


def _pipe() -> tuple[io.FileIO, io.FileIO]:
    """Make a pipe, and return its reading end and its writing end as unbuffered files."""
    reading_end, writing_end = os.pipe()
    return io.FileIO(reading_end, "r"), io.FileIO(writing_end, "w")


class _ServerSocket(socket.socket):
    """The socket that carries requests to a fork server."""

    def __del__(self) -> None:
        """Close the socket without a warning. The server then ends, once its bots have stopped."""
        self.close()


@functools.lru_cache(4)
def _server(environment: frozenset[tuple[str, str]], confined: bool, owner: int) -> socket.socket:
    """Start a fork server, or find the one that was started with the same arguments.

    Args:
        environment: The server's environment variables, as pairs of a name and a value.
        confined: Whether the server's bots are confined.
        owner: Our process id. It is part of the cache's key, so that a fork of this process
            starts a server of its own.

    Returns:
        The socket to send requests on.

    Raises:
        HarnessError: If the server cannot start.
    """
    command = [sys.executable, "-P", "-u", "-m", _FORK_SERVER]
    if confined:
        command.append("confined")
    our_end, servers_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with our_end, servers_end, _file_in_memory() as output:
        # The command ends once it is warm, and has left a copy of itself that is no child of ours.
        launcher = subprocess.run(
            command,
            env=dict(environment),
            stdin=servers_end.fileno(),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        if launcher.returncode != 0:
            output.seek(0)
            last_words = " ".join(output.read()[-300:].decode(errors="replace").split())
            raise server_failed(last_words)
        return _ServerSocket(fileno=our_end.detach())


def _ask_for_fork(
    environment: Mapping[str, str], confined: bool, request: bytes, files: list[int]
) -> None:
    """Send a request and the fork's file descriptors to the right server, starting it if needed."""
    key = (frozenset(environment.items()), confined, os.getpid())
    with _servers_lock:
        try:
            socket.send_fds(_server(*key), [request], files)
        except ConnectionError:  # somebody has killed the server
            _server.cache_clear()
            socket.send_fds(_server(*key), [request], files)


class Forked:
    """A bot's process that is a child of the fork server. It offers a part of what `Popen` does.

    Args:
        instructions: What the fork is to run.
        environment: The environment variables of the server that it is forked from.
        mark: The environment variable by which an unconfined bot's descendants are found.
        memory: A confined bot's limit on memory in MB, or None if the bot is not confined.

    Attributes:
        pid: The process's id.
        stdin: The pipe to the process's input.
        stdout: The pipe from the process's output.
        stderr: The pipe from the process's standard error.
        shared: A file in memory that both ends have. It carries the instructions, and later a
            class's batches, since a pipe is slow for megabytes.
        usage: What the bot has used, if it is confined.
        returncode: The exit status, once the process is known to have ended.
        excess: Words that name the limit for which the server killed the bot, if it did.

    Raises:
        OSError: If the server cannot fork.
        HarnessError: If the server cannot start, or has died.
    """

    def __init__(
        self,
        instructions: ForkInstructions,
        environment: Mapping[str, str],
        mark: str,
        memory: int | None,
    ) -> None:
        self.returncode: int | None = None
        self.excess: str | None = None
        self.usage = None if memory is None else Usage(instructions.folder, memory)
        self.shared = _file_in_memory()
        os.pwrite(self.shared.fileno(), pickle.dumps(instructions), 0)
        self._control, servers_control = socket.socketpair(type=socket.SOCK_SEQPACKET)
        bots_input, self.stdin = _pipe()
        self.stdout, bots_output = _pipe()
        self.stderr, bots_errors = _pipe()
        is_confined = memory is not None
        watched_folder = instructions.folder if is_confined else None
        request = json.dumps([mark, memory, watched_folder]).encode()
        with servers_control, bots_input, bots_output, bots_errors:
            files = (servers_control, self.shared, bots_input, bots_output, bots_errors)
            _ask_for_fork(environment, is_confined, request, [file.fileno() for file in files])
        self.pid = self._receive_process_id()

    def _receive_from_server(self) -> Any:
        """Wait for the server's next message about this bot. It is None if the server has died."""
        try:
            message = self._control.recv(4096)
        except OSError:
            return None
        return json.loads(message) if message else None

    def _receive_process_id(self) -> int:
        """Wait for the server to fork and return the new process's id, or raise why it failed."""
        reply = self._receive_from_server()
        if reply is None:
            raise HarnessError("the server that starts bots has died")
        if isinstance(reply, list):
            error_number, message = reply
            raise OSError(error_number, message)
        return int(reply)

    def _server_has_spoken(self, timeout: float | None) -> bool:
        """Wait up to `timeout` seconds, or for ever if None, and say if a message has come."""
        poller = select.poll()
        try:
            poller.register(self._control, select.POLLIN)
        except ValueError:  # another thread has stopped the bot, so there is nothing to wait for
            return True
        milliseconds = None if timeout is None else 1000 * timeout
        return bool(poller.poll(milliseconds))

    def wait(self, timeout: float | None = None) -> int:
        """Wait for the process to end.

        Args:
            timeout: The most seconds to wait, or None for no limit.

        Returns:
            The exit status, which is minus the signal's number if a signal ended the process.

        Raises:
            subprocess.TimeoutExpired: If the process is still running after that time.
        """
        if self.returncode is not None:
            return self.returncode
        if not self._server_has_spoken(timeout):
            raise subprocess.TimeoutExpired("", timeout or 0)
        ending = self._receive_from_server()
        if ending is None:  # the server has died, and cannot stop the bot
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
            ending = (-signal.SIGKILL, None)
        status, self.excess = ending
        self.returncode = int(status)
        return self.returncode

    def poll(self) -> int | None:
        """Return the process's exit status, or None if it is still running."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def kill(self) -> None:
        """Have the server kill the process and all that it started, and wait until it has."""
        with self._control, contextlib.closing(self.shared):
            with contextlib.suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)
            self.wait()
