"""The server that bots are forked from. It never holds a seed, a key or anything of a bot's.

It also watches the confined ones, and stops each bot when its owner asks or dies.
"""

import contextlib
import gc
import json
import os
import pickle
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
from fivecrowns_env.agents.outside.processes import confinement
from fivecrowns_env.agents.outside.processes.forked import SHARED_FILE, Order
from fivecrowns_env.agents.outside.processes.usage import Usage, process_groups
from fivecrowns_env.agents.outside.servers import class_server
from fivecrowns_env.agents.outside.servers.warm_up import warm_up

_CHECK_SECONDS = 0.1


@dataclass
class _Bot:
    control: socket.socket
    mark: str
    usage: Usage | None
    excess: str | None = None


def _say(control: socket.socket, value: Any) -> None:
    with contextlib.suppress(OSError):
        control.send(json.dumps(value).encode())


def _become(orders: int, pipes: list[int]) -> NoReturn:
    status = 1
    try:
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with open(orders, "rb", closefd=False) as file:
            order: Order = pickle.load(file)
        for number, pipe in enumerate(pipes):
            os.dup2(pipe, number)
        os.dup2(orders, SHARED_FILE, inheritable=False)
        os.closerange(SHARED_FILE + 1, os.sysconf("SC_OPEN_MAX"))
        os.chdir(order.folder)
        os.environ.update(order.variables)
        tempfile.tempdir = None
        if order.readable is not None:
            confinement.confine(order.folder, order.readable, order.network)
        if order.command:
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execv(order.command[0], order.command)
        class_server.serve()
        status = 0
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


class _Server:
    def __init__(self, requests: socket.socket) -> None:
        self._requests, self._events = requests, selectors.DefaultSelector()
        self._bots: dict[int, _Bot] = {}
        self._endings, wake = socket.socketpair()
        wake.setblocking(False)
        signal.set_wakeup_fd(wake.detach())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for each in (requests, self._endings):
            self._events.register(each, selectors.EVENT_READ)

    def serve(self) -> None:
        due = 0.0
        while self._bots or self._requests.fileno() >= 0:
            is_watching = any(bot.usage for bot in self._bots.values())
            for key, _ in self._events.select(_CHECK_SECONDS if is_watching else None):
                if key.fileobj is self._requests:
                    self._fork()
                elif key.fileobj is self._endings:
                    self._endings.recv(4096)
                elif key.data in self._bots:
                    self._stop(key.data)
            for process in list(self._bots):
                if os.waitid(os.P_PID, process, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    self._stop(process)
            if is_watching and time.monotonic() > due:
                self._check_usage()
                due = time.monotonic() + _CHECK_SECONDS
        sweep_scratch()

    def _fork(self) -> None:
        request, files, _, _ = socket.recv_fds(self._requests, 65536, 5)
        if not request:
            self._events.unregister(self._requests)
            return self._requests.close()
        (mark, memory, folder), control = json.loads(request), socket.socket(fileno=files[0])
        try:
            usage = Usage(folder, memory) if memory else None
            if not (process := os.fork()):
                _become(files[1], files[2:])
        except OSError as error:
            _say(control, [error.errno, error.strerror])
            control.close()
        else:
            self._bots[process] = _Bot(control, mark, usage)
            self._events.register(control, selectors.EVENT_READ, process)
            _say(control, process)
        for file in files[1:]:
            os.close(file)

    def _check_usage(self) -> None:
        groups = process_groups()
        for process, bot in list(self._bots.items()):
            bot.excess = bot.usage.excess(groups.get(process, [])) if bot.usage else None
            if bot.excess:
                self._stop(process)

    def _stop(self, process: int) -> None:
        bot = self._bots.pop(process)
        if not bot.usage:  # its children may have left the group
            platforms.kill_family(bot.mark, process)
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(process, signal.SIGKILL)
        _say(bot.control, [os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]), bot.excess])
        self._events.unregister(bot.control)
        bot.control.close()


if __name__ == "__main__":
    is_confining = sys.argv[1:] == ["confined"]
    del sys.argv[1:]
    warm_up(may_compile=is_confining)  # a confined bot cannot add to the cache
    if is_confining and (reason := confinement.why_unconfinable()):  # as on a cluster's worker
        sys.exit(reason)
    gc.freeze()  # so that forks go on sharing these pages
    if not os.fork():  # a pool kills each worker with all of its descendants
        _Server(socket.socket(fileno=0)).serve()
    os._exit(0)
