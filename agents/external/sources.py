"""Read a bot's source, without running it, for the modules and files that it names."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from importlib.machinery import all_suffixes
from pathlib import Path

from fivecrowns_env.agents.external.own_files import is_own

_MAX_SOURCE_BYTES = 2_000_000
_SCRIPTS = (".sh", ".bat", ".cmd", ".ps1", ".js", ".mjs", ".cjs", ".ts", ".rb", ".lua", ".jl")
_LOG = re.compile(r"(?<![a-z])log(s|file|ging)?(?![a-z])", re.IGNORECASE)
_WRITES = re.compile(r"^(write_|save|dump$|to_csv|touch|unlink|basicConfig)|FileHandler$")
_READS = re.compile(r"^(read|load|from)")


def is_log(name: str) -> bool:
    """Whether a file's name, or the option or flag before it, says that it is a log."""
    return bool(_LOG.search(name))


def file_named(text: str, folders: Iterable[Path]) -> Path | None:
    """The user's own file that some text names, in the first of the folders that has it."""
    if ".py:" in text:  # a spec
        text = text.partition(".py:")[0] + ".py"
    for folder in folders:
        path = folder / os.path.expanduser(text.replace("\0", ""))
        if os.path.isfile(path) and is_own(path):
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


def _mentions(node: ast.AST) -> set[str]:
    """The strings in an expression, and its variables as `$name`."""
    found = set()
    for each in ast.walk(node):
        if isinstance(each, ast.Constant) and isinstance(each.value, str):
            found.add(each.value)
        elif isinstance(each, ast.Attribute) and getattr(each.value, "id", None) == "self":
            found.add(f"${each.attr}")
        elif isinstance(each, ast.Name) and each.id != "self":
            found.add(f"${each.id}")
    return found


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
            outputs = r"(?<![=-])>+\s*\S+|\btee\b.*|(?:write|append)\w*\(\s*\S+|^\s*(?:#|//).*"
            text = re.sub(outputs, "", text, flags=re.IGNORECASE | re.MULTILINE)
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
                for name in sorted(_mentions(node)):
                    yield from module_files(name, import_path)
        for word in self._words:
            scripts = (file_named(word + end, [self._path.parent]) for end in ("", *_SCRIPTS))
            found = next(filter(None, scripts), None) if word.startswith(".") else None
            if found and found.suffix in _SCRIPTS:  # as in require("./helper")
                yield found

    def outputs(self) -> set[str]:
        """The strings and `$variables` that lead to a file which it writes and never reads."""
        written, read = set[str](), set[str]()
        for node in self._nodes:
            if not isinstance(node, ast.Call):
                continue
            called = _called(node)
            # A method's subject is its file, if it has one: `path.write_text(data)`.
            is_method = called in ("write_text", "write_bytes")
            used = _mentions(node.func if is_method else node)
            if called == "open":
                given = [*node.args, *(keyword.value for keyword in node.keywords)]
                texts = (str(each.value) for each in given if isinstance(each, ast.Constant))
                modes = [text for text in texts if re.fullmatch(r"[rwaxbt+]{1,3}", text)]
                (written if {*"".join(modes)} & {*"wax"} else read).update(used)
            elif _WRITES.search(called):
                written |= used
            elif _READS.search(called):
                read |= used
        return self._origins(written) - self._origins(read)

    def _origins(self, used: set[str]) -> set[str]:
        """`used`, and all that was assigned to its variables."""
        assigned: dict[str, set[str]] = {}
        for node in self._nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                if not (isinstance(node.value, ast.Call) and _READS.search(_called(node.value))):
                    for name in set().union(*map(_mentions, targets)):
                        assigned.setdefault(name, set()).update(_mentions(node.value))
            elif isinstance(node, ast.arguments):
                pairs = zip(reversed(node.args), reversed(node.defaults), strict=False)
                for argument, default in pairs:
                    assigned.setdefault(f"${argument.arg}", set()).update(_mentions(default))
        found, waiting = set(used), list(used)
        while waiting:
            new = assigned.pop(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    def named_files(self) -> Iterator[Path]:
        """The files that its strings name, whole or as a folder and a name, but for outputs."""
        constants = (node.value for node in self._nodes if isinstance(node, ast.Constant))
        texts = {text for text in (*constants, *self._words) if isinstance(text, str)}
        names = sorted(text for text in texts if 0 < len(text) < 250 and text.isprintable())
        folders = [self._path.parent, Path.cwd()][:: 1 if self._knows_its_folder else -1]
        for _ in range(2):
            inner = (folder / name for folder in folders for name in names if name.strip("./\\"))
            folders = list(dict.fromkeys([*folders, *filter(os.path.isdir, inner)]))
        outputs = self.outputs()
        for name in names:
            wanted = name not in outputs and not is_log(os.path.basename(name))
            if wanted and (found := file_named(name, folders)):
                yield found


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")
