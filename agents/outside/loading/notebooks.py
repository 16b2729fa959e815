"""Run a notebook as the body of a module, as Jupyter's "Run all" would."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType

from fivecrowns_env._util import platforms
from fivecrowns_env._util.scratch import scratch_folder
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.loading.cells import (
    IN_CELL_VARIABLE,
    Cell,
    NotebookRun,
    read_cells,
)

SHELL_MODULE = "fivecrowns_env.agents.outside.loading.notebook_shell"
_WRITTEN_FILES = "__written_files__"  # among a notebook's globals
_VARIABLES = {
    IN_CELL_VARIABLE: "1",
    "MPLBACKEND": "Agg",  # a plot's window would wait to be closed
    "PIP_RETRIES": "0",  # without a network, pip would wait for one in every start
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


@contextlib.contextmanager
def _unattended() -> Iterator[None]:
    """Set, for the length of a block, those of `_VARIABLES` that the user has not set."""
    added = _VARIABLES.keys() - os.environ.keys()
    os.environ.update({name: _VARIABLES[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _enter_stand_in_folder(cells: Sequence[Cell]) -> None:
    """Move to a temporary folder if any cell writes a file, so as not to overwrite the user's.

    The new folder links to all else that the working folder holds. Windows lets few users make
    links, so there it has a copy, as for a bot that is a folder.
    """
    written_files = [cell.written_file for cell in cells if cell.written_file is not None]
    if not written_files:
        return
    folder = scratch_folder()
    written_names = {part for file in written_files for part in file.parts[:1]}
    if platforms.WINDOWS:
        copy = Copy(files_in(Path.cwd()))
        for path in list(copy.path.iterdir()):
            if path.name not in written_names:
                path.rename(folder / path.name)
    else:
        for path in Path.cwd().iterdir():
            if path.name not in written_names:
                (folder / path.name).symlink_to(path)
    os.chdir(folder)
    sys.path.insert(0, str(folder))


def _forget_module_in(file: Path) -> None:
    """Have the next import read a file that has just been written, and not an earlier version."""
    importlib.invalidate_caches()
    if getattr(sys.modules.get(file.stem), "__file__", None) == str(file):
        del sys.modules[file.stem]


def run_notebook(path: Path, module: ModuleType, run: NotebookRun) -> None:
    """Run a notebook's cells through IPython. This may change the working folder.

    `module_with_bot` comes next, and tells the run's watcher of the end.

    Args:
        path: The notebook's file.
        module: The new module whose globals the cells fill. It is renamed `__main__`.
        run: What to leave out, what the cells may do, and who hears how they fare.

    Raises:
        FileError: If the file is no notebook. What the watcher raises reaches the caller too.
    """
    from fivecrowns_env.agents.outside.loading.notebook_shell import NotebookShell

    cells = read_cells(path)
    if not run.is_in_copy:
        _enter_stand_in_folder(cells)
    module.__name__ = "__main__"
    origin = {"__file__": module.__file__, "__spec__": module.__spec__}
    written: dict[Path, Cell] = {}
    shell = NotebookShell(module, run, scratch_folder())
    with _unattended(), shell.as_only_shell():
        for cell in cells:
            has_run = shell.run_notebook_cell(cell, path.name)
            file = cell.written_file
            if has_run and file is not None and file.suffix == ".py" and file.is_file():
                written[file.absolute()] = cell
                _forget_module_in(file.absolute())
    shell.forget_history()
    vars(module).update(origin)  # which `%reset` deletes
    vars(module)[_WRITTEN_FILES] = written


def written_files(module: ModuleType) -> dict[Path, Cell]:
    """Return the Python files that a notebook's module wrote, in order, each with its cell."""
    return vars(module).get(_WRITTEN_FILES, {})
