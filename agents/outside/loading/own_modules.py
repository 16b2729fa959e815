"""Find the user's own modules that a script imports, without running it."""

import ast
import os
from collections.abc import Iterable, Iterator
from importlib.machinery import all_suffixes
from pathlib import Path

from fivecrowns_env.agents.outside.loading.own_files import is_own


def module_files(name: str, import_path: Iterable[str | Path]) -> Iterator[Path]:
    """The user's own files that importing a dotted name runs."""
    folders = [Path(folder) for folder in import_path]
    for part in name.split("."):
        if not part.isidentifier() or part == "fivecrowns_env":
            return
        endings = [os.sep + "__init__.py", *all_suffixes()]
        files = (f"{folder / part}{ending}" for folder in folders for ending in endings)
        found = next(filter(os.path.isfile, files), None)
        if found is None:  # a namespace package, or nothing
            folders = [folder / part for folder in folders if os.path.isdir(folder / part)]
        elif is_own(found):
            yield Path(os.path.abspath(found))
            folders = [Path(found).parent] if found.endswith(endings[0]) else []
        else:
            return


def _imports(script: Path, import_path: list[str]) -> Iterator[Path]:
    try:
        nodes = ast.walk(ast.parse(script.read_bytes() if script.suffix == ".py" else ""))
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):  # starting it will say
        return
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None)
            for alias in node.names:
                name = ".".join(filter(None, (package, alias.name)))
                yield from module_files(
                    name, script.parents[level - 1 : level] if level else import_path
                )


def own_modules(scripts: Iterable[Path], import_path: list[str]) -> set[Path]:
    """All that they import, directly or not, and inside functions too."""
    waiting, found = list(scripts), set[Path]()
    while waiting:
        new = set(_imports(waiting.pop(), import_path)) - found
        found |= new
        waiting += new
    return found
