"""A temporary folder for each process, which does not stay for good even after `kill -9`."""

import atexit
import contextlib
import functools
import os
import shutil
import tempfile
from pathlib import Path

from fivecrowns_env._util.files import MACHINE, is_abandoned

_PREFIX = f"fivecrowns{MACHINE}"


def sweep_scratch() -> None:
    """Delete the folders of this machine's processes that have ended."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}-*-*"):
        with contextlib.suppress(OSError, ValueError):
            if is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)


@functools.cache
def _root(process: int) -> str:
    sweep_scratch()
    folder = tempfile.mkdtemp(prefix=f"{_PREFIX}-{process}-")

    @atexit.register
    def delete() -> None:
        if os.getpid() == process:  # and not a fork of it
            shutil.rmtree(folder, ignore_errors=True)

    return folder


def scratch_folder() -> Path:
    """A new, empty and private one."""
    return Path(tempfile.mkdtemp(dir=_root(os.getpid()))).resolve()
