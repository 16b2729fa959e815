"""Start a bot as an ordinary child process, which every system can do."""

import contextlib
import functools
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.outside.processes import reaper

_reaper_lock = threading.RLock()  # collecting a forgotten bot stops it, at any moment


@functools.cache
def _pipe_to_reaper(owner: int) -> Any:
    """Start the script that kills our bots if we die, once for each `owner`, which is our id."""
    launcher = subprocess.Popen(
        [*reaper.BARE_PYTHON, reaper.__file__, "detach", platforms.__file__],
        bufsize=0,
        cwd=os.path.abspath(os.sep),  # Windows cannot delete the folder that a process is in
        stdin=subprocess.PIPE,
        **platforms.own_process_group(),
    )
    launcher.wait()
    return launcher.stdin


def _tell_reaper(mark: str, state: str | int) -> None:
    """Tell this process's reaper a bot's state, and start another reaper if it was killed."""
    line = f"{mark} {state}\n".encode()
    with _reaper_lock:
        try:
            _pipe_to_reaper(os.getpid()).write(line)
        except OSError:
            _pipe_to_reaper.cache_clear()
            _pipe_to_reaper(os.getpid()).write(line)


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
        _tell_reaper(mark, reaper.STARTING)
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
            _tell_reaper(mark, self.pid)

    def _kill_descendants(self, process_group: int | None) -> None:
        """Kill all of the bot's processes, and tell the reaper that they are gone."""
        platforms.kill_bot_processes(self._mark, process_group)
        with contextlib.suppress(OSError):
            _tell_reaper(self._mark, reaper.STOPPED)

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
