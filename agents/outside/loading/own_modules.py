"""Find the user's own modules that a script imports, without running the script."""

import ast
import os
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import all_suffixes
from pathlib import Path

from fivecrowns_env.agents.outside.loading.own_files import is_own

_PACKAGE_FILE = "__init__.py"


def own_modules(scripts: Iterable[Path], import_path: Sequence[str]) -> set[Path]:
    """Find the user's own modules that some scripts import, directly or through one another.

    Args:
        scripts: The files to start from. Imports inside functions count too.
        import_path: The folders in which Python would look for modules.

    Returns:
        The modules' files, as absolute paths.
    """
    modules: set[Path] = set()
    unread = list(scripts)
    while unread:
        script = unread.pop()
        new_modules = set(_imported_files(script, import_path)) - modules
        modules |= new_modules
        unread.extend(new_modules)
    return modules


def module_files(name: str, import_path: Iterable[str | Path]) -> Iterator[Path]:
    """Find the user's own files that run when a dotted name is imported.

    Args:
        name: A name such as `parts.search`.
        import_path: The folders in which Python would look for the first part of the name.

    Yields:
        The `__init__.py` of each package on the way, and then the module's own file. Nothing more
        is yielded once the name leads into an installed library.
    """
    folders = [Path(folder) for folder in import_path]
    for part in name.split("."):
        if not part.isidentifier() or part == "fivecrowns_env":
            return
        file = _find_module(part, folders)
        if file is None:  # the part is a namespace package, or is no module at all
            folders = [folder / part for folder in folders if os.path.isdir(folder / part)]
            continue
        if not is_own(file):
            return
        yield Path(os.path.abspath(file))
        if file != file.parent.parent / part / _PACKAGE_FILE:
            return  # a plain module has no modules inside it
        folders = [file.parent]


def _find_module(name: str, folders: Iterable[Path]) -> Path | None:
    """Return the file of the first package or module with this name in the folders, or None."""
    for folder in folders:
        files = [folder / name / _PACKAGE_FILE]
        files += [folder / f"{name}{suffix}" for suffix in all_suffixes()]
        for file in files:
            if os.path.isfile(file):
                return file
    return None


def _imported_files(script: Path, import_path: Sequence[str]) -> Iterator[Path]:
    """Yield the user's own files that the import statements of one Python file would run."""
    if script.suffix != ".py":
        return
    try:
        tree = ast.parse(script.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return  # starting the bot will say what is wrong
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from module_files(alias.name, import_path)
        elif isinstance(node, ast.ImportFrom):
            yield from _files_of_from_import(node, script, import_path)


def _files_of_from_import(
    statement: ast.ImportFrom, script: Path, import_path: Sequence[str]
) -> Iterator[Path]:
    """Yield the user's own files that a script's `from package import name` would run."""
    folders: Sequence[str | Path] = import_path
    dots = statement.level
    if dots:  # one dot is the script's own folder, and two are the folder above
        folders = script.parents[dots - 1 : dots]
    for alias in statement.names:
        name = f"{statement.module}.{alias.name}" if statement.module else alias.name
        yield from module_files(name, folders)
