"""A bot that is a folder: which files it is, and its throwaway copies."""

import os
import shutil
import stat
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path

from fivecrowns_env._util.scratch import scratch_folder
from fivecrowns_env.errors import AgentError

MOST_FILES, MOST_BYTES = 50_000, 10**9
_RUNS = ("tournament", "comparison", "league", "benchmark", "tuning", "exploit")


def _walk(folder: Path, stay_inside: bool) -> Iterator[Path]:
    home = folder.resolve()
    for parent, inner, names in os.walk(folder, followlinks=True):
        here, real = Path(parent), Path(parent).resolve()
        is_run = "results.sqlite" in names or (
            "results.json" in names and any(f"{kind}.json" in names for kind in _RUNS)
        )
        is_loop = any(
            each.resolve() == real for each in here.parents if each.is_relative_to(folder)
        )
        if is_loop or (is_run and real != home) or (stay_inside and not real.is_relative_to(home)):
            inner.clear()
            continue
        inner[:] = sorted(name for name in inner if name[0] != "." and name != "__pycache__")
        paths = filter(os.path.isfile, (here / name for name in sorted(names) if name[0] != "."))
        files = [path for path in paths if not stay_inside or path.resolve().is_relative_to(home)]
        yield from files or [here] * (here != folder)  # a bot may expect an empty folder


def files_in(folder: Path, *, stay_inside: bool = False) -> dict[str, Path]:
    """All that it holds, less hidden files, bytecode and our own runs, by relative name."""
    files, size = {}, 0
    for path in _walk(folder, stay_inside):
        name = path.relative_to(folder).as_posix() + "/" * path.is_dir()
        files[name], size = path, size + path.stat().st_size
        if len(files) > MOST_FILES or size > MOST_BYTES:
            raise AgentError(
                f"{folder} is too large: a bot may have {MOST_FILES:,} files and "
                f"{MOST_BYTES / 1e9:g} GB"
            )
    return files


class Copy:
    """Some files in a folder of their own, which is deleted with this object."""

    def __init__(self, files: Mapping[str, Path | bytes]) -> None:
        self.path = scratch_folder()
        self.delete = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        for name, source in files.items():
            (self.path / name.rpartition("/")[0]).mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                continue
            if isinstance(source, bytes):
                (self.path / name).write_bytes(source)
            else:
                shutil.copyfile(source, self.path / name)
            (self.path / name).chmod(stat.S_IRWXU)  # an archive may have lost a program's mode
