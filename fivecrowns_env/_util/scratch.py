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
    """Delete the temporary folders that this machine's ended processes have left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}-*-*"):
        with contextlib.suppress(OSError, ValueError):
            if is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)


@functools.cache
def _root(process_id: int) -> str:
    """Make this process's temporary folder, once. The id keys the cache, so a fork gets its own."""
    sweep_scratch()
    folder = tempfile.mkdtemp(prefix=f"{_PREFIX}-{process_id}-")

    @atexit.register
    def delete() -> None:
        """Delete the folder when the process that made it exits, but not when a fork of it does."""
        if os.getpid() == process_id:
            shutil.rmtree(folder, ignore_errors=True)

    return folder


def scratch_folder() -> Path:
    """Make a new, empty and private folder, which is deleted at the latest after this process ends.

    Returns:
        The folder's real path.

    Raises:
        OSError: If the folder cannot be made, as on a full disk.
    """
    return Path(tempfile.mkdtemp(dir=_root(os.getpid()))).resolve()
