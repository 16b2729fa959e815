"""The server that bots are forked from. It never holds a seed, a key or anything of a bot's.

It has already imported our code and loaded the compiled parts, so a fork starts in milliseconds.
It also watches the confined bots, guards their signals on older kernels, and stops each bot when
the bot's owner asks or dies.
`processes.forked` is the owner's end.

Standard input is a socket on which owners ask for bots. Each request brings a *control* socket for
that one bot. On it the server first sends the bot's process id, or `[errno, message]` if it cannot
fork, and at the end `[exit status, limit that was exceeded]`. The owner closes it to stop the bot.
"""

import contextlib
import gc
import json
import multiprocessing
import os
import pickle
import select
import selectors
import signal
import socket
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from typing import Any, NoReturn

from fivecrowns_env._util import platforms
from fivecrowns_env._util.scratch import sweep_scratch
from fivecrowns_env.agents.outside.processes import confinement, signal_guard
from fivecrowns_env.agents.outside.processes.forked import SHARED_FILE, ForkInstructions
from fivecrowns_env.agents.outside.processes.usage import Usage, process_groups
from fivecrowns_env.agents.outside.servers import class_server
from fivecrowns_env.agents.outside.servers.warm_up import warm_up

_CHECK_SECONDS = 0.1  # between two looks at what the confined bots are using
_MOST_REQUEST_BYTES = 65_536
_FILES_IN_A_REQUEST = 5  # the control socket, the file of instructions and the standard streams
_HANDOVER_SOCKET = SHARED_FILE + 1  # in a fork, until it has given the server any listener


@dataclass
class _RunningBot:
    """A fork that the server has not yet stopped."""

    control: socket.socket  # the connection to the bot's owner
    mark: str  # an environment variable by which an unconfined bot's descendants are found
    usage: Usage | None  # the meter of a confined bot, or None for an unconfined one
    handover: socket.socket  # on which a confined bot may send its listener for `signal_guard`
    listener: int | None = None
    excess: str | None = None  # how the bot went over a limit, once it has


def _tell_owner(control: socket.socket, message: Any) -> None:
    """Send a message as JSON on a bot's control socket, unless the bot's owner has gone."""
    with contextlib.suppress(OSError):
        control.send(json.dumps(message).encode())


def _detach_from_server(instructions_file: int, streams: list[int], handover: int) -> None:
    """Give a new fork its own session and files, and close all that it inherited from the server.

    The three `streams` become its standard input, output and error, and `instructions_file`
    becomes the file that it shares with its owner. The socket `handover` stays open too.
    """
    os.setsid()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.dup2(instructions_file, SHARED_FILE, inheritable=False)
    os.dup2(handover, _HANDOVER_SOCKET, inheritable=False)
    os.closerange(_HANDOVER_SOCKET + 1, os.sysconf("SC_OPEN_MAX"))


def _confine(folder: str, readable: list[str], network: bool, handover: socket.socket) -> None:
    """Confine this fork, and give the server the listener that guards its signals, if any."""
    listener = confinement.confine(folder, readable, network)
    if listener is not None:
        socket.send_fds(handover, [b"."], [listener])
        os.close(listener)
    # Python 3.14's default needs a Unix socket, which a confined bot may not open.
    # `set_start_method` would not do, since the bot could then not call it.
    default_context: Any = multiprocessing.context._default_context
    default_context._default_context = multiprocessing.get_context("fork")


def _carry_out(instructions: ForkInstructions) -> None:
    """Enter the bot's folder and confinement, and then run its program or host its class."""
    os.chdir(instructions.folder)
    os.environ.update(instructions.variables)
    tempfile.tempdir = None  # so that it is looked up again, in the new variables
    with socket.socket(fileno=_HANDOVER_SOCKET) as handover:
        if instructions.readable is not None:
            _confine(instructions.folder, instructions.readable, instructions.network, handover)
    if instructions.command:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec keeps that
        os.execv(instructions.command[0], instructions.command)
    class_server.serve()


def _exit_status(leaving: SystemExit) -> int:
    """Return the status with which Python would end after this call of `sys.exit`."""
    if leaving.code is None:
        return 0
    if isinstance(leaving.code, int):
        return leaving.code
    return 1


def _become_bot(instructions_file: int, streams: list[int], handover: int) -> NoReturn:
    """Turn a new fork into the bot that the pickled `ForkInstructions` describe.

    The process always ends here, so that it can never return into the server's loop.
    """
    status = 1
    try:
        with open(instructions_file, "rb", closefd=False) as file:
            instructions: ForkInstructions = pickle.load(file)
        _detach_from_server(instructions_file, streams, handover)
        _carry_out(instructions)
        status = 0
    except SystemExit as leaving:
        status = _exit_status(leaving)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _socket_woken_by_children() -> socket.socket:
    """Return a socket that becomes readable whenever a child of this process ends."""
    reading_end, writing_end = socket.socketpair()
    writing_end.setblocking(False)
    signal.set_wakeup_fd(writing_end.detach())
    signal.signal(signal.SIGCHLD, lambda *_: None)  # only a signal with a handler wakes the socket
    return reading_end


def _has_exited(process_id: int) -> bool:
    """Say whether a child has ended, without reaping it, so that its id cannot yet be reused."""
    return os.waitid(os.P_PID, process_id, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _has_question(listener: int) -> bool:
    """Tell a question from the end of a bot, which also wakes us but would block a read."""
    poller = select.poll()
    poller.register(listener, select.POLLIN)
    return any(events & select.POLLIN for _, events in poller.poll(0))


class _Server:
    """Forks bots on request, and watches over them."""

    def __init__(self, requests: socket.socket) -> None:
        self._requests = requests
        self._takes_requests = True
        self._child_endings = _socket_woken_by_children()
        self._bots: dict[int, _RunningBot] = {}  # by process id
        self._next_usage_check = 0.0
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._requests, selectors.EVENT_READ)
        self._selector.register(self._child_endings, selectors.EVENT_READ)

    def serve(self) -> None:
        """Work until the owner has closed the socket for requests and every bot has stopped."""
        while self._takes_requests or self._bots:
            has_confined_bots = any(bot.usage for bot in self._bots.values())
            self._handle_messages(_CHECK_SECONDS if has_confined_bots else None)
            for process_id in list(self._bots):
                if _has_exited(process_id):
                    self._stop(process_id)
            if has_confined_bots and time.monotonic() > self._next_usage_check:
                self._stop_bots_over_limits()
                self._next_usage_check = time.monotonic() + _CHECK_SECONDS
        sweep_scratch()

    def _handle_messages(self, most_seconds: float | None) -> None:
        """Wait until a socket is readable, for ever if `most_seconds` is None, and act on it."""
        for key, _ in self._selector.select(most_seconds):
            if key.fileobj is self._requests:
                self._take_request()
            elif key.fileobj is self._child_endings:
                self._child_endings.recv(4096)  # it only had to end the wait
            elif key.data in self._bots:
                self._handle_bots_file(key.data, key.fileobj)

    def _handle_bots_file(self, process_id: int, file: object) -> None:
        """Act on one of a running bot's files, which has become ready."""
        bot = self._bots[process_id]
        if file is bot.control:  # the owner has closed it
            self._stop(process_id)
        elif file is bot.handover:
            _, listeners, _, _ = socket.recv_fds(bot.handover, 1, 1)
            self._selector.unregister(bot.handover)
            bot.handover.close()
            if listeners:
                bot.listener = listeners[0]
                self._selector.register(bot.listener, selectors.EVENT_READ, process_id)
        elif bot.listener is not None and _has_question(bot.listener):
            signal_guard.answer_question(bot.listener, group=process_id)

    def _take_request(self) -> None:
        """Start the bot that the next request asks for, or note that no more requests can come."""
        request, files, _, _ = socket.recv_fds(
            self._requests, _MOST_REQUEST_BYTES, _FILES_IN_A_REQUEST
        )
        if not request:
            self._selector.unregister(self._requests)
            self._requests.close()
            self._takes_requests = False
            return
        control_file, instructions_file, *streams = files
        control = socket.socket(fileno=control_file)
        try:
            self._fork(request, control, instructions_file, streams)
        except OSError as error:
            _tell_owner(control, [error.errno, error.strerror])
            control.close()
        for file in (instructions_file, *streams):  # only the fork needs them
            os.close(file)

    def _fork(
        self, request: bytes, control: socket.socket, instructions_file: int, streams: list[int]
    ) -> None:
        """Fork one bot, start watching it, and tell its owner the process id.

        The request is JSON with the bot's mark, and with its memory limit and its folder if it is
        confined.
        """
        mark, memory_limit, folder = json.loads(request)
        usage = Usage(folder, memory_limit) if memory_limit else None
        handover, forks_end = socket.socketpair()
        with forks_end:
            process_id = os.fork()
            if process_id == 0:
                _become_bot(instructions_file, streams, forks_end.fileno())
        self._bots[process_id] = _RunningBot(control, mark, usage, handover)
        self._selector.register(handover, selectors.EVENT_READ, process_id)
        self._selector.register(control, selectors.EVENT_READ, process_id)
        _tell_owner(control, process_id)

    def _stop_bots_over_limits(self) -> None:
        """Stop each confined bot that uses too much memory or disk, or too many processes."""
        members_of_group = process_groups()
        for process_id, bot in list(self._bots.items()):
            if bot.usage is None:
                continue
            bot.excess = bot.usage.excess(members_of_group.get(process_id, []))
            if bot.excess:
                self._stop(process_id)

    def _stop(self, process_id: int) -> None:
        """Kill a bot with all that it started, and tell its owner how it ended."""
        bot = self._bots.pop(process_id)
        if bot.usage is None:  # an unconfined bot's children may have left its process group
            platforms.kill_bot_processes(bot.mark, process_id)
        with contextlib.suppress(OSError):
            os.killpg(process_id, signal.SIGKILL)
        with contextlib.suppress(OSError):  # a very new fork does not lead a group yet
            os.kill(process_id, signal.SIGKILL)
        _, wait_status = os.waitpid(process_id, 0)
        _tell_owner(bot.control, [os.waitstatus_to_exitcode(wait_status), bot.excess])
        for connection in (bot.control, bot.handover):
            if connection.fileno() >= 0:  # a handover that is over has been closed
                self._selector.unregister(connection)
                connection.close()
        if bot.listener is not None:
            self._selector.unregister(bot.listener)
            os.close(bot.listener)


def main() -> NoReturn:
    """Warm up, leave a detached copy of this process to serve, and exit to say that it is ready.

    With the argument `confined`, the server is for bots that confine themselves.
    """
    is_confining = sys.argv[1:] == ["confined"]
    del sys.argv[1:]
    warm_up(may_compile=is_confining)  # a confined bot cannot add to the cache
    if is_confining:
        obstacle = confinement.why_unconfinable()  # a cluster's worker may differ from its client
        if obstacle:
            sys.exit(obstacle)
    gc.freeze()  # so that forks go on sharing these pages
    # The copy is no descendant of the owner, since a pool kills a worker with all its descendants.
    if os.fork() == 0:
        _Server(socket.socket(fileno=0)).serve()
    os._exit(0)


if __name__ == "__main__":
    main()
