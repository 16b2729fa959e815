"""The program that a helper runs. It ends with its parent, or once no more work comes."""

import contextlib
import os
import pickle
import queue
import threading
from typing import BinaryIO

from fivecrowns_env._core.compiler.build import Instance, build
from fivecrowns_env._util.platforms import take_over_input

_IDLE_SECONDS = 3.0


def _listen(requests: BinaryIO, roots: queue.SimpleQueue[Instance]) -> None:
    try:
        while True:
            roots.put(pickle.load(requests))
    finally:
        os._exit(0)


if __name__ == "__main__":
    wanted: queue.SimpleQueue[Instance] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(take_over_input(), wanted), daemon=True).start()
    with contextlib.suppress(Exception):  # the parent meets any error itself, and reports it
        while True:
            build(wanted.get(timeout=_IDLE_SECONDS), lambda _: None)
    os._exit(0)
