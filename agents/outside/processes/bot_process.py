"""A bot's process: requests go in, JSON lines come out, and nothing that it does can block us."""

import contextlib
import io
import json
import os
import signal
import subprocess
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env._util.call_tally import Tally
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.outside.faults import MAX_REPLY_BYTES, BotFault, FaultKind, too_slow
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.processes import blame, machine
from fivecrowns_env.agents.outside.processes.core_waits import WaitMeter, machine_is_busy
from fivecrowns_env.agents.outside.processes.countdown import (
    FIRST_MEASUREMENT_SECONDS,
    BotStarved,
    Countdown,
)
from fivecrowns_env.agents.outside.processes.launch import launch
from fivecrowns_env.agents.outside.processes.log_reader import LogReader
from fivecrowns_env.agents.outside.processes.pipes import Pipes
from fivecrowns_env.agents.outside.processes.usage import peak_megabytes, process_groups
from fivecrowns_env.agents.outside.workspace import DEFAULT_MEMORY, Workspace

MAX_CHATTER_BYTES = 1_000_000  # of debugging text on standard output, before one reply
_SHORTEST_LINE_BYTES = 20  # what a line counts as, since a flood of empty lines is still a flood
_GRACE_SECONDS = 0.5
_KILL_SIGNAL = 9
ACTION_LINES = tuple(b'{"action": %d}\n' % action for action in range(len(ACTION_NAMES)))
_ACTION_OF_LINE: dict[bytes | None, int] = {
    line: action for action, line in enumerate(ACTION_LINES)
}


def _json_object(line: bytes) -> dict[str, Any]:
    """Parse a line that holds a JSON object. Any other line gives an empty dictionary."""
    if b"{" not in line:
        return {}
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


class BotProcess:
    """One running process of a bot. It is killed by `stop`, or when this object is collected.

    Args:
        command: The program and its arguments, or None to host a class. A program that starts
            with `./` is looked for in the workspace.
        workspace: Where the bot runs, and what it may do there.
        note: The function that is given whatever the bot prints, apart from its replies.

    Attributes:
        shared: A file in memory that the process also has, if it is a fork.
        log: The reader of the process's standard error.
        tally: Which built-in agents the process and its children have called.
        stop: Call this to kill the bot's processes and delete its throwaway copy.

    Raises:
        OSError: If the process cannot be started.
        HarnessError: If the machine or the fork server is the reason.
    """

    def __init__(
        self, command: list[str] | None, workspace: Workspace, note: Callable[[str], None]
    ) -> None:
        self._note = note
        self._confinement = workspace.confinement
        self._lines: deque[bytes] = deque()
        self._unfinished_line = b""
        self._unanswered: Countdown | None = None  # of a request that `quick_action` left open
        self._memory_kills_at_start = machine.out_of_memory_kills()
        cleanup = contextlib.ExitStack()
        self.stop = weakref.finalize(self, cleanup.close)
        try:
            self._start(command, workspace, cleanup)
        except BaseException:
            self.stop()
            raise

    def _start(
        self, command: list[str] | None, workspace: Workspace, cleanup: contextlib.ExitStack
    ) -> None:
        """Copy the bot's folder if needed and start its process. `cleanup` will undo both."""
        self._folder = workspace.folder
        if workspace.is_copied:
            self._copy = Copy(files_in(Path(workspace.folder)))
            cleanup.callback(self._copy.delete)
            self._folder = str(self._copy.path)
        if command and command[0].startswith("./"):
            command = [os.path.join(self._folder, command[0]), *command[1:]]
        # Callbacks run last first, and the log ends only once the process has been killed.
        after_kill = cleanup.enter_context(contextlib.ExitStack())
        self.tally = Tally(self._folder if workspace.is_copied else None)
        after_kill.callback(self.tally.close)
        self._process = launch(command, self._folder, workspace.confinement, self.tally.variables)
        cleanup.callback(self._process.kill)
        self.shared: io.FileIO | None = self._process.shared
        self._meter = WaitMeter(self._process.pid)
        self._pipes = Pipes(self._process.stdin, self._process.stdout)
        after_kill.callback(self._pipes.close)
        self.log = LogReader(self._process.stderr, self._note)
        after_kill.callback(self.log.join, _GRACE_SECONDS)

    def send(self, request: bytes | memoryview) -> None:
        """Queue a request, which must not change until `receive` has written it to the bot."""
        self._pipes.unsent.append(request)

    def quick_action(self, request: bytes, seconds: float) -> int | None:
        """Ask for a move by the short way, since `receive` costs more than a simple bot's move.

        Args:
            request: The request for a move.
            seconds: The move's whole limit. Only a moment of it is waited here.

        Returns:
            The action, if the bot's next output was exactly one of `ACTION_LINES`. Otherwise
            None, and the caller must call `receive`, whose time then counts from this request.
        """
        self._pipes.unsent.append(request)
        if self._lines or self._unfinished_line:
            return None
        asked_at = perf_counter()
        if asked_at > self._meter.stale_at:
            self._meter.measure()  # so that earlier waits are not credited to this move
        wait = FIRST_MEASUREMENT_SECONDS
        if seconds < 4 * wait:
            wait = seconds / 4
        chunk = self._pipes.exchange(wait)
        action = _ACTION_OF_LINE.get(chunk)
        if action is None:
            self._unanswered = Countdown(self._meter, asked_at)
            if chunk:
                self._add_output(chunk)
        elif perf_counter() - asked_at >= FIRST_MEASUREMENT_SECONDS:  # we were slow to wake
            Countdown(self._meter, asked_at).finish()
        return action

    def receive(self, keys: Sequence[str], seconds: float) -> dict[str, Any]:
        """Write the queued requests, and wait for the bot's reply.

        Args:
            keys: A line is the reply if it is a JSON object with one of these keys. All other
                lines go to the bot's log.
            seconds: The time that the bot has, not counting time in which it waits for a core.

        Returns:
            The reply.

        Raises:
            BotFault: If the bot is too slow, exits, is killed for going over a limit, or floods
                its output.
            HarnessError: If the machine is too busy to give the bot its time.
        """
        countdown = self._unanswered or self._new_countdown()
        self._unanswered = None
        try:
            reply = self._read_reply(keys, countdown.waits(seconds))
        except BotStarved:
            if self._starved_itself():
                raise too_slow(seconds) from None
            raise
        if reply is None:
            raise too_slow(seconds)
        countdown.finish()
        return reply

    def _new_countdown(self) -> Countdown:
        """Start timing a request that is about to be written."""
        if perf_counter() > self._meter.stale_at:
            self._meter.measure()  # so that earlier waits are not credited to this request
        return Countdown(self._meter, asked_at=perf_counter())

    def _starved_itself(self) -> bool:
        """Say whether a confined bot that got no core was the only load, by killing it to see.

        Processes that live for only a moment escape our readings and look like other people's
        work, and no entry may stop a league that way. An unconfined bot is trusted.
        """
        if self._confinement is None:
            return False
        self._process.kill()
        return not machine_is_busy()

    def _read_reply(self, keys: Sequence[str], waits: Iterator[float]) -> dict[str, Any] | None:
        """Log lines until one is a JSON object with one of `keys`. Return None if `waits` end."""
        chatter_bytes = 0
        while self._lines or self._wait_for_line(waits):
            line = self._lines.popleft()
            if len(line) >= MAX_REPLY_BYTES:
                raise BotFault(FaultKind.FLOOD, f"a line of more than {MAX_REPLY_BYTES:,} bytes")
            reply = _json_object(line)
            if not reply.keys().isdisjoint(keys):
                return reply
            self._note(line.decode(errors="replace") + "\n")
            chatter_bytes += max(len(line) + 1, _SHORTEST_LINE_BYTES)
            if chatter_bytes > MAX_CHATTER_BYTES:
                raise BotFault(FaultKind.FLOOD, "too much output without a reply")
        return None

    def _wait_for_line(self, waits: Iterator[float]) -> bool:
        """Read the bot's output until `_lines` has a line or `waits` end, and say if it has one.

        Raises:
            BotFault: If the bot has exited or closed its output.
        """
        for wait in waits:
            chunk = self._pipes.exchange(wait)
            if chunk is None:
                if self._process.poll() is None:
                    continue
                # The bot has gone, and a child of its own may hold the pipe open.
                chunk = self._pipes.exchange(_GRACE_SECONDS) or b""
            self._add_output(chunk)
            if self._lines:
                return True
            if not chunk:
                raise self._exit_fault()
        return False

    def _add_output(self, chunk: bytes) -> None:
        """Split more of the bot's output into `_lines`. An empty chunk is the output's end."""
        *lines, unfinished = (self._unfinished_line + chunk).split(b"\n")
        has_ended = not chunk
        if unfinished and (has_ended or len(unfinished) > MAX_REPLY_BYTES):
            lines.append(unfinished)
            unfinished = b""
        self._lines.extend(lines)
        self._unfinished_line = unfinished

    def _exit_fault(self) -> BotFault:
        """Return the fault that says why the bot's output has ended."""
        try:
            status = self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return BotFault(FaultKind.EXIT, "it closed its output")
        if self._process.excess:
            return BotFault(FaultKind.OVER_LIMIT, self._process.excess)
        signal_number = -status if status < 0 else 0
        return BotFault(FaultKind.EXIT, f"it {platforms.describe_exit(status)}", signal_number)

    def _process_ids(self) -> list[int]:
        """List all the processes of a confined bot, and only the first one of any other bot."""
        if self._confinement is None:
            return [self._process.pid]
        return process_groups().get(self._process.pid, [])

    def check_usage(self) -> None:
        """Check a confined bot against its limits on memory, processes and disk.

        The fork server checks too, but only this puts the fault in the move that caused it.

        Raises:
            BotFault: If the bot is over a limit.
        """
        usage = self._process.usage
        if usage is None:
            return
        excess = usage.excess(self._process_ids())
        if excess:
            raise BotFault(FaultKind.OVER_LIMIT, excess)

    def raise_if_machine_was_full(self, fault: BotFault, *, says_no_space: bool) -> None:
        """Stop the run if a full disk or a lack of memory explains a fault. Call it before `stop`.

        Args:
            fault: How the bot has just failed.
            says_no_space: Whether the bot's error or output speaks of a full disk.

        Raises:
            HarnessError: If by our own measurement the machine could not give the bot its
                allowance of disk space or memory.
        """
        if fault.kind not in (FaultKind.CRASH, FaultKind.EXIT, FaultKind.TIMEOUT):
            return
        processes = self._process_ids()
        if fault.kind is not FaultKind.TIMEOUT:  # a full disk fails a write at once
            folders = [self._folder]
            if self._confinement is None:
                folders.append(tempfile.gettempdir())
            usage = self._process.usage
            blame.raise_if_disk_was_full(folders, usage, processes, says_no_space=says_no_space)
        system_has_killed = machine.out_of_memory_kills() > self._memory_kills_at_start
        blame.raise_if_memory_was_full(
            allowed_megabytes=self._confinement.memory if self._confinement else DEFAULT_MEMORY,
            held_megabytes=sum(peak_megabytes(process_id) for process_id in processes),
            was_killed_for_memory=system_has_killed and fault.signal == _KILL_SIGNAL,
        )

    def peak_megabytes(self) -> float:
        """Return the most memory that the process has held, or 0 where the system does not say."""
        return peak_megabytes(self._process.pid)

    def line_reached(self) -> str:
        """Ask a class that has timed out which line of its code it has reached.

        Returns:
            The file and the line in brackets, or an empty string if the class cannot say.
        """
        if not hasattr(signal, "SIGUSR1") or self._process.poll() is not None:
            return ""
        try:
            os.kill(self._process.pid, signal.SIGUSR1)
            return str(self.receive(["where"], _GRACE_SECONDS / 2)["where"])
        except (OSError, BotFault):
            return ""
