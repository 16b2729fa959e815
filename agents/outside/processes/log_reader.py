"""Pass on what a bot's process prints."""

import codecs
import contextlib
import threading
from collections.abc import Callable
from typing import Any

from fivecrowns_env._util import platforms

_CHUNK_BYTES = 1 << 16
_WAIT_MILLISECONDS = 60_000


class LogReader:
    """Reads a process's standard error in a thread, so that printing never blocks the process.

    Args:
        pipe: Our end of the process's standard error, unbuffered. It is closed at its end.
        note: The function that is given each piece of text, from any thread.
    """

    def __init__(self, pipe: Any, note: Callable[[str], None]) -> None:
        self._pipe = platforms.unrelayed(pipe)
        self._note = note
        self._reading = threading.Lock()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._wait_for_output = platforms.waiter(self._pipe)
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _pass_on_output(self) -> bool:
        """Pass on the text that is waiting in the pipe, and say whether the pipe is still open."""
        with self._reading:
            chunk = self._pipe.read(_CHUNK_BYTES)  # None if nothing is waiting
            if chunk:
                self._note(self._decoder.decode(chunk))
        return chunk != b""

    def _follow(self) -> None:
        """Pass on the process's output as it comes, until the process closes the pipe."""
        wait_for_output = platforms.waiter(self._pipe)  # two threads cannot share a waiter
        with contextlib.closing(self._pipe), contextlib.suppress(OSError):
            is_open = True
            while is_open:
                if wait_for_output(_WAIT_MILLISECONDS):
                    is_open = self._pass_on_output()

    def catch_up(self) -> None:
        """Pass on all output so far now, so that it is logged under the move that printed it."""
        try:
            if self._wait_for_output(0) or self._reading.locked():
                self._pass_on_output()
        except (OSError, ValueError):  # the thread has closed the pipe
            pass

    def join(self, seconds: float) -> None:
        """Wait for at most `seconds` until the thread has passed on the last of the output."""
        if self._thread is not threading.current_thread():  # garbage collection can run there
            self._thread.join(seconds)
