"""Measure what this machine has left of disk space and memory."""

import contextlib
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import psutil

SMALLEST_FILE_BYTES = 4096  # what even an empty file is counted as


class _GroupFiles(NamedTuple):
    """Where one version of Linux's control groups states a group's limit and use of memory.

    Attributes:
        controller: The name in this version's line of /proc/self/cgroup, and of its folder.
        limit_file: The file that holds the limit, in bytes.
        used_field: The line of memory.stat with the bytes that cannot be reclaimed.
    """

    controller: str
    limit_file: str
    used_field: str


_GROUP_VERSIONS = (
    _GroupFiles("", "memory.max", "anon"),
    _GroupFiles("memory", "memory.limit_in_bytes", "total_rss"),
)


def number_in_file(path: str | Path, field: str) -> int:
    """Read a figure from one of Linux's files of named figures, such as /proc/vmstat.

    Args:
        path: The file.
        field: The name at the start of the figure's line.

    Returns:
        The figure, or 0 if the file or the line is missing, as on other systems.
    """
    try:
        text = Path(path).read_text(errors="replace")
    except OSError:
        return 0
    found = re.search(rf"^{field}:?\s+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0


def free_disk_bytes(folder: str) -> float:
    """Return how much more can be written to the disk that holds a folder.

    Args:
        folder: Any folder on the disk.

    Returns:
        The bytes, which are few if the disk has run out of entries for files. They are infinite
        for a disk that cannot be measured or is read-only, since such a disk cannot fill up.
    """
    try:
        if not hasattr(os, "statvfs"):  # Windows
            return shutil.disk_usage(folder).free
        disk = os.statvfs(folder)
    except OSError:
        return float("inf")
    if disk.f_flag & os.ST_RDONLY or disk.f_blocks == 0:
        return float("inf")
    free_bytes = disk.f_bavail * disk.f_frsize
    if disk.f_files == 0:  # it sets no limit on the number of files
        return free_bytes
    return min(free_bytes, disk.f_favail * SMALLEST_FILE_BYTES)


def _free_bytes_of_each_cgroup(version: _GroupFiles) -> list[int]:
    """List the memory left under each limit of this process's control group and its parents."""
    try:
        memberships = Path("/proc/self/cgroup").read_text()
    except OSError:
        return []
    membership = re.search(rf"^\d+:{version.controller}:/(.*)", memberships, re.MULTILINE)
    if membership is None:
        return []
    own_group = Path(membership[1])
    free_bytes = []
    for group in (own_group, *own_group.parents):
        folder = Path("/sys/fs/cgroup", version.controller, group)
        with contextlib.suppress(OSError, ValueError):  # the group is hidden, or has no limit
            limit = int((folder / version.limit_file).read_text())
            free_bytes.append(limit - number_in_file(folder / "memory.stat", version.used_field))
    return free_bytes


def free_memory_bytes() -> int:
    """Return how much more memory our processes can have, within any container's limit."""
    amounts = [psutil.virtual_memory().available]
    for version in _GROUP_VERSIONS:
        amounts += _free_bytes_of_each_cgroup(version)
    return int(min(amounts))


def out_of_memory_kills() -> int:
    """Return how many processes Linux has killed for lack of memory since it booted."""
    return number_in_file("/proc/vmstat", "oom_kill")
