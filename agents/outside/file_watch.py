"""Notice that a file was written, replaced or removed, without reading the file."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env.agents.outside.folders import walk_files
from fivecrowns_env.agents.outside.loading.own_files import is_own


class Stamp(NamedTuple):
    """What the file system says of a file. Any write changes the stamp, even one that is undone.

    Attributes:
        size: The file's size in bytes.
        inode: The file's number on its disk, which changes when another file takes its place.
        modified: When the content was last written, in nanoseconds. Programs can set this back.
        status_changed: When the file was last written or moved, in nanoseconds.
    """

    size: int
    inode: int
    modified: int
    status_changed: int


def stamp_of(path: Path) -> Stamp | None:
    """Return a file's stamp, or None if the file is missing or out of reach."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Stamp(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


class FileWatch:
    """Remembers the stamps of some files, to tell later whether any file has been edited."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        """Begin to watch these files. One that is missing counts as edited when it appears."""
        self._stamps = {file: stamp_of(file) for file in files}
        self._folders: list[Path] = []

    def add_folder(self, folder: Path) -> None:
        """Also watch every file of a bot's folder, and count a new file there as an edit."""
        self._folders.append(folder)
        for file in _files_below(folder):
            self._stamps[file] = stamp_of(file)

    def watches(self, file: Path) -> bool:
        """Return whether this file is among those that are watched."""
        return file in self._stamps

    def edited_file(self) -> Path | None:
        """Return a file that was written, replaced, removed or added since the watch began.

        Returns:
            The first such file, even if its content is now as it was, or None if there is none.
        """
        for file, old_stamp in self._stamps.items():
            if _was_edited(file, old_stamp):
                return file
        for folder in self._folders:
            for file in _files_below(folder):
                if file not in self._stamps:
                    return file
        return None


def _files_below(folder: Path) -> list[Path]:
    """List the files of a bot's folder and of its subfolders, but not those of runs under way."""
    files = [path for path in walk_files(folder) if path.is_file()]
    subfolders = {file.parent for file in files} - {folder}
    run_folders = {subfolder for subfolder in subfolders if _is_claimed_by_a_run(subfolder)}
    return [file for file in files if run_folders.isdisjoint(file.parents)]


def _is_claimed_by_a_run(folder: Path) -> bool:
    """Return whether a run has locked a folder, other than training, whose model a bot may load."""
    return (folder / ".lock").exists() and not (folder / "training.json").exists()


def _was_edited(file: Path, old_stamp: Stamp | None) -> bool:
    """Return whether a file's stamp now differs from the old stamp, which is None for no file."""
    stamp = stamp_of(file)
    if stamp == old_stamp:
        return False
    if stamp is None or old_stamp is None or is_own(file):
        return True
    # An installer that links a package's file into another environment changes only its status.
    return stamp._replace(status_changed=old_stamp.status_changed) != old_stamp
