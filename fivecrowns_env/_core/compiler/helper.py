"""The program that a helper runs. It ends with its parent, or once no more work comes."""

import contextlib
import os
import pickle
import queue
import sys
import threading

from fivecrowns_env._core.compiler.build import Instance, build

_IDLE_SECONDS = 3.0


def _listen(roots: queue.SimpleQueue[Instance]) -> None:
    try:
        while True:
            roots.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    wanted: queue.SimpleQueue[Instance] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(wanted,), daemon=True).start()
    with contextlib.suppress(Exception):  # the parent meets any error itself, and reports it
        while True:
            build(wanted.get(timeout=_IDLE_SECONDS), lambda _: None)
    os._exit(0)
