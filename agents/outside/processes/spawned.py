"""Start a bot as an ordinary child process, which every system can do."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.outside.processes import reaper


def _start_reaper() -> Any:
    """Start the script that kills our bots if we die, and return the pipe to it."""
    launcher = subprocess.Popen(
        [*reaper.BARE_PYTHON, reaper.__file__, "detach", platforms.__file__],
        bufsize=0,
        cwd=os.path.abspath(os.sep),  # Windows cannot delete the folder that a process is in
        stdin=subprocess.PIPE,
        **platforms.own_process_group(),
    )
    launcher.wait()
    return launcher.stdin


class _ReaperLink:
    """This process's link to its one reaper, which starts with the first bot."""

    def __init__(self) -> None:
        self._pipe: Any = None
        self.forget()

    def forget(self) -> None:
        """Start afresh in a fork, whose copy of the pipe would keep the parent's reaper waiting."""
        if self._pipe is not None:
            self._pipe.close()
        self._pipe = None
        self._running: dict[str, str | int] = {}  # each bot's state, by its mark
        # Collecting a forgotten bot stops it, so `tell` can be called in the middle of itself.
        self._lock = threading.RLock()
        self._is_starting = False

    def tell(self, mark: str, state: str | int) -> None:
        """Tell the reaper a bot's state. If there is no reaper, start one and tell it of all."""
        with self._lock:
            self._running[mark] = state
            if state == reaper.STOPPED:
                del self._running[mark]
            if self._pipe is not None:
                with contextlib.suppress(OSError):  # somebody has killed the reaper
                    self._pipe.write(f"{mark} {state}\n".encode())
                    return
                self._pipe.close()
                self._pipe = None
            if not self._running or self._is_starting:
                return
            self._is_starting = True
            try:
                pipe = self._pipe = _start_reaper()
            finally:
                self._is_starting = False
            for running_mark, running_state in list(self._running.items()):
                pipe.write(f"{running_mark} {running_state}\n".encode())


_reaper_link = _ReaperLink()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reaper_link.forget)


class Spawned:
    """A bot's process that is our own child. It offers what `forked.Forked` offers.

    Args:
        command: The program and its arguments.
        folder: The folder to start in.
        environment: The process's environment variables.
        mark: The name of one more variable, by which the bot's descendants are found.

    Attributes:
        pid: The process's id.
        stdin: The pipe to the process's input.
        stdout: The pipe from the process's output.
        stderr: The pipe from the process's standard error.
        shared: None, since only a fork shares a file in memory with us.
        usage: None, since only a fork can be confined.
        excess: None, for the same reason.

    Raises:
        OSError: If the program cannot be started.
    """

    shared = None
    usage = None
    excess = None

    def __init__(
        self, command: Sequence[str], folder: str, environment: Mapping[str, str], mark: str
    ) -> None:
        self._mark = mark
        _reaper_link.tell(mark, reaper.STARTING)
        try:
            self._child = subprocess.Popen(
                command,
                bufsize=0,
                cwd=folder,
                env={**environment, mark: "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                **platforms.own_process_group(),
            )
        except BaseException:
            self._kill_descendants(process_group=None)  # an interrupt may have come too late
            raise
        self.pid = self._child.pid
        self.stdin = self._child.stdin
        self.stdout = self._child.stdout
        self.stderr = self._child.stderr
        with contextlib.suppress(OSError):
            _reaper_link.tell(mark, self.pid)

    def _kill_descendants(self, process_group: int | None) -> None:
        """Kill all of the bot's processes, and tell the reaper that they are gone."""
        platforms.kill_bot_processes(self._mark, process_group)
        with contextlib.suppress(OSError):
            _reaper_link.tell(self._mark, reaper.STOPPED)

    def wait(self, timeout: float | None = None) -> int:
        """Wait for the process to end, and return its exit status, as `Popen.wait` does."""
        return self._child.wait(timeout)

    def poll(self) -> int | None:
        """Return the process's exit status, or None if it is still running."""
        return self._child.poll()

    def kill(self) -> None:
        """Kill the process and all that it started, and wait until the process has gone."""
        self._kill_descendants(process_group=self.pid)
        self._child.kill()
        self._child.wait()
