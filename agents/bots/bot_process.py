"""A bot's process: requests go in, JSON lines come out, and nothing that it does can block us."""

import codecs
import contextlib
import json
import os
import subprocess
import sys
import threading
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.bots import bot_clock, reaper
from fivecrowns_env.agents.bots.faults import MAX_REPLY_BYTES, BotFault, too_slow
from fivecrowns_env.agents.bots.pipes import Pipes

MAX_CHATTER_BYTES = 1_000_000  # of debugging text on standard output, before one reply
_LOG_CHUNK_BYTES = 8192
_GRACE_SECONDS = 0.5
ACTION_LINES = tuple(b'{"action": %d}\n' % action for action in range(len(ACTION_NAMES)))
_ACTION_OF_LINE: dict[bytes | None, int] = {line: at for at, line in enumerate(ACTION_LINES)}


def _read_log(pipe: Any, note: Callable[[str], None]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with pipe:
        while chunk := pipe.read(_LOG_CHUNK_BYTES):
            note(decoder.decode(chunk))


class _Family:
    """A bot and all that it starts, with the reaper that kills them if we cannot."""

    def __init__(self) -> None:
        self.mark = f"FIVECROWNS_BOT_{uuid.uuid4().hex.upper()}"  # a variable that they inherit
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


class BotProcess:
    def __init__(self, command: Sequence[str], folder: str, note: Callable[[str], None]) -> None:
        pipe, family = subprocess.PIPE, _Family()
        # We read UTF-8, and Python's default for a pipe may not even hold a suit's symbol.
        added = {family.mark: "1", "PYTHONIOENCODING": "utf-8:backslashreplace"}
        try:
            process = subprocess.Popen(
                command,
                bufsize=0,
                cwd=folder,
                env=os.environ | added,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                **platforms.own_process_group(),
            )
        except BaseException:
            family.kill()
            raise
        family.led_by(process.pid)
        self._process, self._note = process, note
        self._lines: deque[bytes] = deque()
        self._unfinished_line = b""
        cleanup = contextlib.ExitStack()
        self.stop = weakref.finalize(self, _stop, process, family, cleanup)
        try:
            self._pipes = Pipes(process.stdin, process.stdout)
            cleanup.callback(self._pipes.close)
            logger = threading.Thread(target=_read_log, args=(process.stderr, note), daemon=True)
            logger.start()
            cleanup.callback(_join, logger)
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
        return BotFault("exit", f"it {platforms.describe_exit(status)}", max(0, -status))


def _json_object(line: bytes) -> dict[str, Any]:
    """Empty if the line is anything else."""
    try:
        value = json.loads(line) if b"{" in line else None
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _join(thread: threading.Thread) -> None:
    if thread is not threading.current_thread():
        thread.join(_GRACE_SECONDS)


def _stop(process: subprocess.Popen[bytes], family: _Family, cleanup: contextlib.ExitStack) -> None:
    with cleanup:
        family.kill()
        process.kill()
        process.wait()
