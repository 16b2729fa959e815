"""A bot's process: requests go in, JSON lines come out, and nothing that it does can block us."""

import codecs
import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import uuid
import weakref
from collections.abc import Callable, Sequence
from typing import IO, Any

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.external import bot_clock, reaper
from fivecrowns_env.agents.external.faults import MAX_REPLY_BYTES, BotFault, too_slow

MAX_CHATTER_BYTES = 1_000_000  # of debugging text on standard output, before one reply
_GRACE_SECONDS = 0.5


def _feed(pipe: IO[bytes], requests: "queue.SimpleQueue[bytes | None]") -> None:
    with contextlib.suppress(OSError), pipe:
        for request in iter(requests.get, None):
            pipe.write(request)
            pipe.flush()


def _read_lines(pipe: IO[bytes], lines: "queue.Queue[bytes]", stopped: threading.Event) -> None:
    with pipe:
        while not stopped.is_set():
            line = pipe.readline(MAX_REPLY_BYTES + 1)
            while not stopped.is_set():
                with contextlib.suppress(queue.Full):
                    lines.put(line, timeout=0.05)
                    break
            if not line:
                return


def _read_log(pipe: Any, note: Callable[[str], None]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with pipe:
        while chunk := pipe.read1():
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
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._lines: queue.Queue[bytes] = queue.Queue(64)
        stopped = threading.Event()
        jobs = [
            (_feed, (process.stdin, self._requests)),
            (_read_lines, (process.stdout, self._lines, stopped)),
            (_read_log, (process.stderr, note)),
        ]
        threads = [threading.Thread(target=job, args=args, daemon=True) for job, args in jobs]  # type: ignore[arg-type]
        for thread in threads:
            thread.start()
        self.stop = weakref.finalize(self, _stop, process, family, self._requests, stopped, threads)

    def send(self, request: bytes) -> None:
        self._requests.put(request)

    def receive(self, keys: Sequence[str], seconds: float) -> dict[str, Any]:
        """The next JSON object with one of these keys. Every other line is debugging text."""
        deadline, chatter = bot_clock.seconds() + seconds, 0
        while True:
            line = self._next_line(deadline, seconds)
            if len(line) > MAX_REPLY_BYTES:
                raise BotFault("flood", f"a line of more than {MAX_REPLY_BYTES:,} bytes")
            with contextlib.suppress(ValueError, RecursionError):
                reply = json.loads(line) if b"{" in line else None
                if isinstance(reply, dict) and not reply.keys().isdisjoint(keys):
                    return reply
            self._note(line.decode(errors="replace"))
            chatter += max(len(line), 20)  # a flood of empty lines is still a flood
            if chatter > MAX_CHATTER_BYTES:
                raise BotFault("flood", "too much output without a reply")

    def _next_line(self, deadline: float, seconds: float) -> bytes:
        for wait in bot_clock.waits(deadline):
            try:
                if line := self._lines.get(timeout=wait):
                    return line
            except queue.Empty:
                if self._process.poll() is None:
                    continue
                # It has gone, and a child of its own may hold the pipe open.
                with contextlib.suppress(queue.Empty):
                    if line := self._lines.get(timeout=_GRACE_SECONDS):
                        return line
            try:
                status = self._process.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                raise BotFault("exit", "it closed its output") from None
            raise BotFault("exit", f"it {platforms.describe_exit(status)}")
        raise too_slow(seconds)


def _stop(
    process: subprocess.Popen[bytes],
    family: _Family,
    requests: "queue.SimpleQueue[bytes | None]",
    stopped: threading.Event,
    threads: list[threading.Thread],
) -> None:
    stopped.set()
    family.kill()
    process.kill()
    requests.put(None)
    process.wait()
    for thread in threads:
        if thread is not threading.current_thread():
            thread.join(_GRACE_SECONDS)
