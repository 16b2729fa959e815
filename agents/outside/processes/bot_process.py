"""A bot's process: requests go in, JSON lines come out, and nothing that it does can block us."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.faults import MAX_REPLY_BYTES, BotFault, too_slow
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.processes import reaper
from fivecrowns_env.agents.outside.processes.confinement import (
    plain_environment,
    readable_paths,
    workspace_environment,
)
from fivecrowns_env.agents.outside.processes.forked import Forked, Order
from fivecrowns_env.agents.outside.processes.log_reader import LogReader
from fivecrowns_env.agents.outside.processes.pipes import Pipes
from fivecrowns_env.agents.outside.processes.usage import peak_megabytes
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace

MAX_CHATTER_BYTES = 1_000_000  # of debugging text on standard output, before one reply
_GRACE_SECONDS = 0.5
# -P: the user's folder must not shadow the libraries.
_CLASS_SERVER = [
    sys.executable,
    "-P",
    "-u",
    "-m",
    "fivecrowns_env.agents.outside.servers.class_server",
]
ACTION_LINES = tuple(b'{"action": %d}\n' % action for action in range(len(ACTION_NAMES)))
_ACTION_OF_LINE: dict[bytes | None, int] = {line: at for at, line in enumerate(ACTION_LINES)}


class _Family:
    """A bot and all that it starts, with the reaper that kills them if we cannot."""

    def __init__(self, mark: str) -> None:
        self.mark = mark
        self._leader: int | None = None
        command = [sys.executable, "-P", reaper.__file__, "detach", platforms.__file__, self.mark]
        launcher = subprocess.Popen(
            command, bufsize=0, stdin=subprocess.PIPE, **platforms.own_process_group()
        )
        launcher.wait()
        self._to_reaper: Any = launcher.stdin

    def led_by(self, process_id: int) -> None:
        self._leader = process_id
        with contextlib.suppress(OSError):
            self._to_reaper.write(b"%d " % process_id)

    def kill(self) -> None:
        platforms.kill_family(self.mark, self._leader)
        with contextlib.suppress(OSError), self._to_reaper:
            self._to_reaper.write(reaper.DISMISSED)


def _spawn(
    command: Sequence[str], folder: str, variables: dict[str, str], mark: str
) -> tuple[Any, Callable[[], None]]:
    """The process, and what kills it with all that it started."""
    pipe, family = subprocess.PIPE, _Family(mark)
    try:
        process = subprocess.Popen(
            command,
            bufsize=0,
            cwd=folder,
            env=variables | {mark: "1"},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            **platforms.own_process_group(),
        )
    except BaseException:
        family.kill()
        raise
    family.led_by(process.pid)
    return process, family.kill


def _start(
    command: list[str] | None, folder: str, limits: Confinement | None
) -> tuple[Any, Callable[[], None]]:
    mark = f"FIVECROWNS_BOT_{uuid.uuid4().hex.upper()}"  # a variable that its children inherit
    # We read UTF-8, and Python's default for a pipe may not even hold a suit's symbol. The order
    # of a set of cards rests on the hash seed.
    variables = {"PYTHONHASHSEED": "0", **(plain_environment() if limits else os.environ)}
    variables["PYTHONIOENCODING"] = "utf-8:backslashreplace"
    if limits:
        readable = readable_paths(command[0] if command else None)
        order = Order(
            command, folder, workspace_environment(folder, limits), readable, limits.network
        )
    elif command is None and platforms.LINUX:
        order = Order(None, folder, {mark: "1"})
    else:
        return _spawn(command or _CLASS_SERVER, folder, variables, mark)
    process = Forked(order, variables, mark, limits.memory if limits else None)
    return process, process.kill


class BotProcess:
    """With no `command`, it hosts a class. A program that starts with `./` is in its workspace."""

    def __init__(
        self, command: list[str] | None, workspace: Workspace, note: Callable[[str], None]
    ) -> None:
        cleanup, folder = contextlib.ExitStack(), workspace.folder
        if workspace.is_copied:
            copy = Copy(files_in(Path(folder)))
            cleanup.callback(copy.delete)
            folder, self._copy = str(copy.path), copy
        if command and command[0].startswith("./"):
            command = [os.path.join(folder, command[0]), *command[1:]]
        process, kill = _start(command, folder, workspace.confinement)
        self._is_confined = workspace.confinement is not None
        self._process, self._note = process, note
        self.shared: io.FileIO | None = getattr(process, "shared", None)  # if it is a fork
        self._lines: deque[bytes] = deque()
        self._unfinished_line = b""
        self.stop = weakref.finalize(self, _stop, process, kill, cleanup)
        try:
            self._pipes = Pipes(process.stdin, process.stdout)
            cleanup.callback(self._pipes.close)
            self.log = LogReader(process.stderr, note)
            cleanup.callback(self.log.join, _GRACE_SECONDS)
        except BaseException:
            self.stop()
            raise

    def send(self, request: bytes | memoryview) -> None:
        """It is written while a reply is awaited, so it must not change until then."""
        self._pipes.unsent.append(request)

    def quick_action(self, request: bytes, seconds: float) -> int | None:
        """Send a request, and wait once for one of `ACTION_LINES`. All else is left to `receive`.

        The way through `receive` costs more than a simple bot's move.
        """
        self._pipes.unsent.append(request)
        if self._lines or self._unfinished_line:
            return None
        chunk = self._pipes.exchange(seconds)
        action = _ACTION_OF_LINE.get(chunk)
        if action is None and chunk:
            self._add_output(chunk)
        return action

    def receive(self, keys: Sequence[str], seconds: float) -> dict[str, Any]:
        """The next JSON object with one of these keys. Every other line is debugging text."""
        deadline, chatter = bot_clock.seconds() + seconds, 0
        while True:
            if not self._lines:
                self._read_lines(deadline, seconds)
            line = self._lines.popleft()
            if len(line) >= MAX_REPLY_BYTES:
                raise BotFault("flood", f"a line of more than {MAX_REPLY_BYTES:,} bytes")
            reply = _json_object(line)
            if not reply.keys().isdisjoint(keys):
                return reply
            self._note(line.decode(errors="replace") + "\n")
            chatter += max(len(line) + 1, 20)  # a flood of empty lines is still a flood
            if chatter > MAX_CHATTER_BYTES:
                raise BotFault("flood", "too much output without a reply")

    def _read_lines(self, deadline: float, seconds: float) -> None:
        """Wait until `_lines` has one."""
        for wait in bot_clock.waits(deadline):
            chunk = self._pipes.exchange(wait)
            if chunk is None:
                if self._process.poll() is None:
                    continue
                # It has gone, and a child of its own may hold the pipe open.
                chunk = self._pipes.exchange(_GRACE_SECONDS) or b""
            self._add_output(chunk)
            if self._lines:
                return
            if not chunk:
                raise self._exit_fault()
        raise too_slow(seconds)

    def check_usage(self) -> None:
        """The server checks too, but only this puts the fault in the move that caused it."""
        if self._is_confined and (excess := self._process.check_usage()):
            raise BotFault("over limit", excess)

    def peak_megabytes(self) -> float:
        return peak_megabytes(self._process.pid)

    def whereabouts(self) -> str:
        """The line that a class has reached, if it can still say."""
        with contextlib.suppress(AttributeError, OSError, BotFault):  # Windows has no such signal
            os.kill(self._process.pid, signal.SIGUSR1)
            return str(self.receive(["where"], _GRACE_SECONDS / 2)["where"])
        return ""

    def _add_output(self, chunk: bytes) -> None:
        *lines, rest = (self._unfinished_line + chunk).split(b"\n")
        if rest and (not chunk or len(rest) > MAX_REPLY_BYTES):
            lines, rest = [*lines, rest], b""
        self._lines.extend(lines)
        self._unfinished_line = rest

    def _exit_fault(self) -> BotFault:
        try:
            status = self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return BotFault("exit", "it closed its output")
        if self._is_confined and self._process.excess:
            return BotFault("over limit", self._process.excess)
        return BotFault("exit", f"it {platforms.describe_exit(status)}", max(0, -status))


def _json_object(line: bytes) -> dict[str, Any]:
    """Empty if the line is anything else."""
    try:
        value = json.loads(line) if b"{" in line else None
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _stop(process: Any, kill: Callable[[], None], cleanup: contextlib.ExitStack) -> None:
    with cleanup:
        kill()
        process.kill()
        process.wait()
