"""A process's input and output, served by the caller's own thread without ever blocking."""

import contextlib
from collections import deque
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.outside.processes.spinning import spinner

_CHUNK_BYTES = 1 << 16


class Pipes:
    """Our ends of a process's standard input and standard output.

    Args:
        to_process: The unbuffered pipe to the process's input.
        from_process: The unbuffered pipe from the process's output.

    Attributes:
        unsent: The requests that `exchange` has yet to write, oldest first.
    """

    def __init__(self, to_process: Any, from_process: Any) -> None:
        platforms.widen_pipe(to_process)
        self._input = platforms.selectable(to_process)
        self._output = platforms.selectable(from_process)
        self.unsent: deque[bytes | memoryview] = deque()
        self._wait_for_output = platforms.waiter(self._output)
        self._wait_for_output_or_room = platforms.waiter(self._output, self._input)
        self._spin_for_output = spinner(self._wait_for_output)

    def exchange(self, seconds: float) -> bytes | None:
        """Write as much of `unsent` as the pipe has room for, and then wait for some output.

        Args:
            seconds: The longest to wait. The wait also ends when there is room to write more.

        Returns:
            What a read that does not block returns: some output, or None if there is none yet,
            or empty bytes if the output has ended.
        """
        unsent = self.unsent
        try:
            while unsent:
                written = self._input.write(unsent[0]) or 0
                if written < len(unsent[0]):
                    unsent[0] = memoryview(unsent[0])[written:]
                    break
                unsent.popleft()
        except (OSError, ValueError):  # the process reads no more, but may have something to say
            unsent.clear()
        try:
            if unsent:
                is_ready = self._wait_for_output_or_room(seconds * 1000)
            else:
                is_ready = self._spin_for_output() or self._wait_for_output(seconds * 1000)
            return self._output.read(_CHUNK_BYTES) if is_ready else None
        except (OSError, ValueError):  # as when another thread has closed the pipe
            return b""

    def close(self) -> None:
        """Close both pipes, and drop whatever was not yet sent or read."""
        for pipe in (self._input, self._output):
            with contextlib.suppress(OSError):
                pipe.close()
