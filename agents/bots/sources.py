"""Read a bot's source, without running it, for the modules and files that it names."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from importlib.machinery import all_suffixes
from pathlib import Path

from fivecrowns_env.agents.bots.own_files import is_own

_MAX_SOURCE_BYTES = 2_000_000
_SCRIPTS = (".sh", ".bat", ".cmd", ".ps1", ".js", ".mjs", ".cjs", ".ts", ".rb", ".lua", ".jl")


def file_named(text: str, folders: Iterable[Path]) -> Path | None:
    """The user's own file that some text names, in the first of the folders that has it.

    A log is never one.
    """
    if ".py:" in text:  # a spec
        text = text.partition(".py:")[0] + ".py"
    for folder in folders:
        path = folder / os.path.expanduser(text.replace("\0", ""))
        if path.suffix != ".log" and os.path.isfile(path) and is_own(path):
            return Path(os.path.abspath(path))
    return None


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


def _runs_only_as_main(statement: ast.stmt) -> bool:
    is_if = isinstance(statement, ast.If) and not statement.orelse
    return is_if and ast.unparse(statement).startswith("if __name__ == '__main__':")


class Source:
    """A script of any language. One that is not Python is read as words."""

    def __init__(self, path: Path, is_main: bool) -> None:
        self._path, self._nodes, self._words = path, list[ast.AST](), list[str]()
        try:
            with open(path, "rb") as file:
                content = file.read(_MAX_SOURCE_BYTES)
        except OSError:
            content = b""
        first_line = content.partition(b"\n")[0] if content.startswith(b"#!") else b""
        self._knows_its_folder = b"__file__" in content
        if path.suffix == ".py" or b"python" in first_line:
            try:
                body = ast.parse(content).body
            except (SyntaxError, ValueError, RecursionError):
                body = []
            for statement in body:
                if is_main or not _runs_only_as_main(statement):
                    self._nodes += ast.walk(statement)
        elif first_line or path.suffix in _SCRIPTS:
            text, self._knows_its_folder = content.decode(errors="replace"), True
            text = re.sub(r"(?m)^\s*(?:#|//).*", "", text)
            text = re.sub(r"""(\$\w+|[)}"'])/""", " ", text)  # as in "$(dirname "$0")/bot.py"
            self._words = re.findall(r"[\w./~-]+", text)

    @property
    def is_script(self) -> bool:
        return bool(self._nodes or self._words)

    def imports(self, import_path: list[str]) -> Iterator[Path]:
        """Every module that it imports, in functions too."""
        for node in self._nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from module_files(alias.name, import_path)
            elif isinstance(node, ast.ImportFrom):
                folders = self._path.parents[node.level - 1 : node.level] if node.level else None
                for alias in node.names:
                    name = ".".join(filter(None, (node.module, alias.name)))
                    yield from module_files(name, folders or import_path)
            elif isinstance(node, ast.Call) and _called(node) in ("import_module", "__import__"):
                for name in _strings(ast.walk(node)):
                    yield from module_files(name, import_path)
        for word in self._words:
            scripts = (file_named(word + end, [self._path.parent]) for end in ("", *_SCRIPTS))
            found = next(filter(None, scripts), None) if word.startswith(".") else None
            if found and found.suffix in _SCRIPTS:  # as in require("./helper")
                yield found

    def named_files(self) -> Iterator[Path]:
        """The files that its strings name, whole or as a folder and a name."""
        texts = {*_strings(self._nodes), *self._words}
        names = sorted(text for text in texts if 0 < len(text) < 250 and text.isprintable())
        folders = [self._path.parent, Path.cwd()][:: 1 if self._knows_its_folder else -1]
        for _ in range(2):
            inner = (folder / name for folder in folders for name in names if name.strip("./\\"))
            folders = list(dict.fromkeys([*folders, *filter(os.path.isdir, inner)]))
        yield from filter(None, (file_named(name, folders) for name in names))


def _strings(nodes: Iterable[ast.AST]) -> list[str]:
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")
