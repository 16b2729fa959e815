"""A process's input and output, served by the caller's own thread without ever blocking."""

import contextlib
from collections import deque
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.outside.processes.spinning import spinner

_CHUNK_BYTES = 1 << 16


class Pipes:
    def __init__(self, to_process: Any, from_process: Any) -> None:
        platforms.widen_pipe(to_process)
        self._input = platforms.selectable(to_process)
        self._output = platforms.selectable(from_process)
        self.unsent: deque[bytes | memoryview] = deque()
        self._await_output = platforms.waiter(self._output)
        self._await_either = platforms.waiter(self._output, self._input)
        self._spin = spinner(self._await_output)

    def exchange(self, seconds: float) -> bytes | None:
        """Write what fits of `unsent`, and wait for some output, which is empty at its end.

        None means that there is none yet.
        """
        unsent = self.unsent
        try:
            while unsent:
                written = self._input.write(unsent[0]) or 0
                if written < len(unsent[0]):
                    unsent[0] = memoryview(unsent[0])[written:]
                    break
                unsent.popleft()
        except (OSError, ValueError):  # it reads no more, but may still have something to say
            unsent.clear()
        try:
            if unsent:
                ready = self._await_either(seconds * 1000)
            else:
                ready = self._spin() or self._await_output(seconds * 1000)
            return self._output.read(_CHUNK_BYTES) if ready else None
        except (OSError, ValueError):  # as when another thread has closed it
            return b""

    def close(self) -> None:
        for pipe in (self._input, self._output):
            with contextlib.suppress(OSError):
                pipe.close()
