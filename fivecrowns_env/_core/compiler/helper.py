"""The program that a helper runs. It ends with its parent, or once no more work comes."""

import contextlib
import os
import pickle
import queue
import threading
from typing import BinaryIO

from fivecrowns_env._core.compiler.build import Instance, build

_IDLE_SECONDS = 3.0


def _take_over_input() -> BinaryIO:
    """Move the requests off standard input, and return their new file.

    On Windows, a library such as SciPy never finishes loading while a thread waits for that input.
    """
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return requests


def _listen(requests: BinaryIO, roots: queue.SimpleQueue[Instance]) -> None:
    try:
        while True:
            roots.put(pickle.load(requests))
    finally:
        os._exit(0)


if __name__ == "__main__":
    wanted: queue.SimpleQueue[Instance] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(_take_over_input(), wanted), daemon=True).start()
    with contextlib.suppress(Exception):  # the parent meets any error itself, and reports it
        while True:
            build(wanted.get(timeout=_IDLE_SECONDS), lambda _: None)
    os._exit(0)
