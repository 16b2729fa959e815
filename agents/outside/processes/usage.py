"""Whether a confined bot has gone over its memory, its processes or its disk."""

import contextlib
import glob
import os
import re
import shutil
from pathlib import Path

from fivecrowns_env.agents.outside.workspace import MOST_PROCESSES, MOST_WRITTEN

_MEGABYTE = 1 << 20


def process_groups() -> dict[int, list[int]]:
    groups: dict[int, list[int]] = {}
    for process in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            groups.setdefault(os.getpgid(process), []).append(process)
    return groups


def _megabytes(process: int, file: str, field: str) -> float:
    try:
        found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/{file}").read_text())
    except OSError:
        return 0
    return int(found[1]) / 1024 if found else 0


def peak_megabytes(process: int) -> float:
    """0 where the system does not say."""
    return _megabytes(process, "status", "VmHWM")


def _size(folder: str) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                size += max(os.lstat(os.path.join(parent, name)).st_size, 4096)
    return size


def _unnamed_size(process: int) -> int:
    """Of the files that it has deleted and still holds, as `tempfile` does."""
    size = 0
    for path in glob.glob(f"/proc/{process}/fd/*"):
        with contextlib.suppress(OSError):
            size += (status := os.stat(path)).st_size * (status.st_nlink == 0)
    return size


class Usage:
    """Of one bot, whose processes cannot leave its group."""

    def __init__(self, folder: str, memory: int) -> None:
        self._folder, self._memory, self._first_size = folder, memory, _size(folder)
        self._free, self._taken = shutil.disk_usage(folder).free, 0

    def _written(self, processes: list[int]) -> int:
        """Walking a folder is slow, so that waits until the disk has lost enough room."""
        with contextlib.suppress(OSError):
            before, self._free = self._free, shutil.disk_usage(self._folder).free
            self._taken += max(0, before - self._free)
        if self._taken > MOST_WRITTEN * _MEGABYTE / 4:
            self._taken = (
                _size(self._folder) + sum(map(_unnamed_size, processes)) - self._first_size
            )
        return self._taken

    def excess(self, processes: list[int]) -> str | None:
        if len(processes) > MOST_PROCESSES:
            return f"it went over its limit of {MOST_PROCESSES} processes"
        peaks = list(map(peak_megabytes, processes))
        shares = (_megabytes(each, "smaps_rollup", "Pss") for each in processes)  # slow to read
        if sum(peaks) > self._memory and (max(peaks) > self._memory or sum(shares) > self._memory):
            return f"it went over its limit of {self._memory:,} MB of memory"
        if self._written(processes) > MOST_WRITTEN * _MEGABYTE:
            return f"it went over its limit of {MOST_WRITTEN} MB written to disk"
        return None
