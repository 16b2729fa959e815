"""Processes that share a compile, so that it uses every core. Their work goes to the cache."""

import atexit
import contextlib
import functools
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from fivecrowns_env._core.compiler.cache import own_folder
from fivecrowns_env._util.platforms import own_process_group, uninterrupted

_COMMAND = [sys.executable, "-P", "-m", "fivecrowns_env._core.compiler.helper"]


@functools.cache
def _helpers_of(process: int) -> dict[int, subprocess.Popen[bytes]]:
    """By their places. Keyed on the process, because a fork's are its parent's."""
    helpers: dict[int, subprocess.Popen[bytes]] = {}

    @atexit.register
    def stop() -> None:
        with contextlib.suppress(KeyboardInterrupt):  # they also end once their input closes
            while helpers and os.getpid() == process:
                _dismiss(helpers.popitem()[1])

    return helpers


def _dismiss(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    helper.communicate()


def _send(place: int, request: bytes) -> None:
    helpers = _helpers_of(os.getpid())
    if place in helpers and helpers[place].poll() is not None:  # it grew tired of waiting
        _dismiss(helpers.pop(place))
    if place not in helpers:
        helpers[place] = subprocess.Popen(
            _COMMAND,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            **own_process_group(),
        )
    pipe: Any = helpers[place].stdin
    pipe.write(request)


@contextlib.contextmanager
def working_on(root: Any) -> Iterator[Callable[[int], None]]:
    """Gives a function that asks for up to so many helpers.

    Each needs one of the machine's places, so that many programs that start at once do not each
    fill every core.
    """
    with uninterrupted():  # these are slow to import
        import filelock
        from joblib import cpu_count

    is_importable = root.function.cache and root.function.__module__.startswith("fivecrowns_env.")
    places, recruited = iter(range(cpu_count() - 1 if is_importable else 0)), list[int]()

    def recruit(wanted: int) -> None:
        while len(recruited) < wanted and (place := next(places, None)) is not None:
            with contextlib.suppress(OSError, pickle.PicklingError):
                locks.enter_context(filelock.FileLock(own_folder() / f"{place}.lock", timeout=0))
                _send(place, pickle.dumps(root))
                recruited.append(place)

    with contextlib.ExitStack() as locks:
        yield recruit
