"""Measure a bot's memory, processes and disk, and say when a confined bot has gone over a limit.

psutil reports neither a process's peak memory nor its deleted files, so those come from /proc.
"""

import contextlib
import glob
import os
import shutil

import psutil

from fivecrowns_env.agents.outside.processes.machine import SMALLEST_FILE_BYTES, number_in_file
from fivecrowns_env.agents.outside.workspace import MOST_PROCESSES, MOST_WRITTEN

MEGABYTE = 1 << 20
_RECOUNT_BYTES = MOST_WRITTEN * MEGABYTE // 4


def process_groups() -> dict[int, list[int]]:
    """Return the ids of all this machine's processes, by the id of their process group."""
    groups: dict[int, list[int]] = {}
    for process_id in psutil.pids():
        with contextlib.suppress(OSError):  # it has just ended
            groups.setdefault(os.getpgid(process_id), []).append(process_id)
    return groups


def peak_megabytes(process_id: int) -> float:
    """Return the most memory that a process has held, or 0 where the system does not say."""
    kilobytes = number_in_file(f"/proc/{process_id}/status", "VmHWM")
    return kilobytes / 1024


def _present_megabytes(process_id: int) -> float:
    """Return a process's memory now, with each shared page divided among those that share it."""
    try:
        return psutil.Process(process_id).memory_full_info().pss / MEGABYTE
    except (OSError, psutil.Error):
        return 0.0


def _folder_bytes(folder: str) -> int:
    """Return the size of all the files in a folder and below it."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                file_bytes = os.lstat(os.path.join(parent, name)).st_size
                size += max(file_bytes, SMALLEST_FILE_BYTES)
    return size


def _deleted_file_bytes(process_id: int) -> int:
    """Return the size of the files that a process has deleted but holds open, as tempfile does."""
    size = 0
    for path in glob.glob(f"/proc/{process_id}/fd/*"):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if status.st_nlink == 0:
                size += status.st_size
    return size


class Usage:
    """Watches what one confined bot uses. Make it before the bot starts.

    Args:
        folder: The only folder that the bot can write to.
        memory: The bot's limit on memory, in MB.
    """

    def __init__(self, folder: str, memory: int) -> None:
        self._folder = folder
        self._allowed_megabytes = memory
        self._bytes_at_start = _folder_bytes(folder)
        self._last_free_bytes = shutil.disk_usage(folder).free
        self._written_estimate = 0

    def written_bytes(self, processes: list[int]) -> int:
        """Count what the bot has added to the disk, which is slow for a folder of many files.

        Args:
            processes: The ids of the bot's processes.

        Returns:
            The growth of the bot's folder, plus the deleted files that the bot holds open.
        """
        deleted = sum(_deleted_file_bytes(process_id) for process_id in processes)
        return _folder_bytes(self._folder) + deleted - self._bytes_at_start

    def _is_over_disk_limit(self, processes: list[int]) -> bool:
        """Say whether the bot wrote too much. Files are counted only once the disk loses room."""
        with contextlib.suppress(OSError):
            free_bytes = shutil.disk_usage(self._folder).free
            self._written_estimate += max(0, self._last_free_bytes - free_bytes)
            self._last_free_bytes = free_bytes
        if self._written_estimate > _RECOUNT_BYTES:
            self._written_estimate = self.written_bytes(processes)
        return self._written_estimate > MOST_WRITTEN * MEGABYTE

    def _is_over_memory_limit(self, processes: list[int]) -> bool:
        """Say whether one process has ever been over the limit, or all together are over it now."""
        peaks = [peak_megabytes(process_id) for process_id in processes]
        if sum(peaks) <= self._allowed_megabytes:
            return False
        if max(peaks) > self._allowed_megabytes:
            return True
        # This is slow to read, so it comes last. Unlike the peaks, it counts a shared page once.
        together = sum(_present_megabytes(process_id) for process_id in processes)
        return together > self._allowed_megabytes

    def excess(self, processes: list[int]) -> str | None:
        """Check the bot against its limits.

        Args:
            processes: The ids of the bot's processes, which cannot leave their process group.

        Returns:
            Words that name the limit that the bot went over, or None if it is within them all.
        """
        if len(processes) > MOST_PROCESSES:
            return f"it went over its limit of {MOST_PROCESSES} processes"
        if self._is_over_memory_limit(processes):
            return f"it went over its limit of {self._allowed_megabytes:,} MB of memory"
        if self._is_over_disk_limit(processes):
            return f"it went over its limit of {MOST_WRITTEN} MB written to disk"
        return None
