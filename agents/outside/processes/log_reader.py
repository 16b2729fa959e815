"""Pass on what a process prints."""

import codecs
import contextlib
import threading
from collections.abc import Callable
from typing import Any

from fivecrowns_env._util import platforms

_CHUNK_BYTES = 1 << 16
_PATIENCE_MILLISECONDS = 60_000


class LogReader:
    """A thread reads it, so that the process never blocks."""

    def __init__(self, pipe: Any, note: Callable[[str], None]) -> None:
        self._pipe, self._note, self._lock = platforms.selectable(pipe), note, threading.Lock()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._is_ready = platforms.waiter(self._pipe)
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _read(self) -> bool:
        """False at its end."""
        with self._lock:
            if chunk := self._pipe.read(_CHUNK_BYTES):
                self._note(self._decoder.decode(chunk))
        return chunk != b""

    def _follow(self) -> None:
        wait = platforms.waiter(self._pipe)
        with self._pipe, contextlib.suppress(OSError):
            while not wait(_PATIENCE_MILLISECONDS) or self._read():
                pass

    def catch_up(self) -> None:
        """Do not wait for the thread, so that the text falls under the move that printed it."""
        try:
            if self._is_ready(0) or self._lock.locked():
                self._read()
        except (OSError, ValueError):  # the thread has closed it
            pass

    def join(self, seconds: float) -> None:
        if self._thread is not threading.current_thread():
            self._thread.join(seconds)
