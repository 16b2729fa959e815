"""A bot that is a folder: which files it has, and its throwaway copies."""

import os
import shutil
import stat
import weakref
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from fivecrowns_env._util.scratch import scratch_folder
from fivecrowns_env.agents.outside.faults import shortages_as_ours
from fivecrowns_env.errors import AgentError

MOST_FILES = 50_000
MOST_BYTES = 10**9
_KINDS_OF_RUN = ("tournament", "comparison", "league", "benchmark", "tuning", "exploit")


def files_in(folder: Path, *, stay_inside: bool = False) -> dict[str, Path]:
    """List the files of a bot's folder, without hidden files, bytecode and our own runs.

    Args:
        folder: The bot's folder.
        stay_inside: Whether to leave out links that lead out of the folder.

    Returns:
        Each file's path, by its name relative to the folder. A subfolder that has no files of its
        own is listed too, with a name that ends in `/`, since a bot may expect to find it.

    Raises:
        AgentError: The folder has more than `MOST_FILES` files or `MOST_BYTES` bytes.
    """
    files = {}
    total_bytes = 0
    for path in walk_files(folder, stay_inside=stay_inside):
        name = path.relative_to(folder).as_posix()
        if path.is_dir():
            name += "/"
        files[name] = path
        total_bytes += path.stat().st_size
        if len(files) > MOST_FILES or total_bytes > MOST_BYTES:
            raise AgentError(
                f"{folder} is too large: a bot may have {MOST_FILES:,} files and "
                f"{MOST_BYTES / 1e9:g} GB"
            )
    return files


def walk_files(top: Path, *, stay_inside: bool = False) -> Iterator[Path]:
    """Walk through a folder in a fixed order, past hidden files, bytecode and our own runs.

    Args:
        top: The folder to start from.
        stay_inside: Whether to pass over links that lead out of that folder.

    Yields:
        Each file, and each subfolder that has no files of its own.
    """
    real_top = top.resolve()

    def may_visit(path: Path) -> bool:
        return not stay_inside or path.resolve().is_relative_to(real_top)

    for folder_name, subfolders, file_names in os.walk(top, followlinks=True):
        folder = Path(folder_name)
        is_inner_run = is_run_folder(file_names) and folder.resolve() != real_top
        if is_inner_run or _links_to_a_parent(folder, top) or not may_visit(folder):
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(name))
        paths = [folder / name for name in sorted(file_names) if not name.startswith(".")]
        files = [path for path in paths if os.path.isfile(path) and may_visit(path)]
        yield from files
        if not files and folder != top:
            yield folder


def is_hidden(name: str) -> bool:
    """Return whether a name is that of a hidden file or folder, or of Python's bytecode folder."""
    return name.startswith(".") or name == "__pycache__"


def is_run_folder(file_names: Collection[str]) -> bool:
    """Return whether a folder that holds files with these names keeps the results of a run."""
    if "results.sqlite" in file_names:
        return True
    has_manifest = any(f"{kind}.json" in file_names for kind in _KINDS_OF_RUN)
    return has_manifest and "results.json" in file_names


def _links_to_a_parent(folder: Path, top: Path) -> bool:
    """Return whether a folder is a link to one of its parents up to `top`, which makes a loop."""
    real_folder = folder.resolve()
    parents = (parent for parent in folder.parents if parent.is_relative_to(top))
    return any(parent.resolve() == real_folder for parent in parents)


class Copy:
    """Some files in a temporary folder of their own, which is deleted with this object.

    Attributes:
        path: The temporary folder.
        delete: Call this to delete the folder at once.
    """

    def __init__(self, files: Mapping[str, Path | bytes]) -> None:
        """Make the folder and write the files.

        Args:
            files: The file to copy or the bytes to write, by relative name, as `files_in` gives
                them. A name that ends in `/` makes an empty folder.

        Raises:
            HarnessError: The temporary disk is full, which is no fault of the bot's.
            OSError: One of the files cannot be read.
        """
        with shortages_as_ours():
            self.path = scratch_folder()
        self.delete = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        try:
            with shortages_as_ours():
                for name, source in files.items():
                    self._add(name, source)
        except BaseException:
            self.delete()  # at once, to give the room back
            raise

    def _add(self, name: str, source: Path | bytes) -> None:
        """Write one file into the copy, or make an empty folder if the name ends in `/`."""
        target = self.path / name
        if name.endswith("/"):
            target.mkdir(parents=True, exist_ok=True)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, bytes):
            target.write_bytes(source)
        else:
            shutil.copyfile(source, target)
        target.chmod(stat.S_IRWXU)  # an archive may have lost a program's mode
