"""The Python in a notebook that makes its bot."""

import ast
import re
from pathlib import Path

from fivecrowns_env._util.files import read_json
from fivecrowns_env.errors import FileError

_MOST_BYTES = 100_000_000
_WRITES_FILE = re.compile(r"\s*%%writefile\s+([\w-]+\.py)\s*\n")
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture)")
_MAGIC = re.compile(r"^(\s*)(%%?[a-z]|![\w.]).*", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def defines_agent(node: ast.AST) -> bool:
    return isinstance(node, ast.ClassDef) and any(
        getattr(each, "name", "") in ("act", "act_batch") for each in node.body
    )


def _names(node: ast.AST, use: type) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}


def _needed(statements: list[ast.stmt], end: int) -> list[ast.stmt]:
    """All before `end`, and later definitions, with the assignments that any of those read."""
    kept = {at for at, each in enumerate(statements) if at < end or isinstance(each, _DEFINITIONS)}
    while True:
        read = {name for at in kept for name in _names(statements[at], ast.Load)}
        more = {
            at
            for at, each in enumerate(statements)
            if isinstance(each, ast.Assign | ast.AnnAssign) and _names(each, ast.Store) & read
        }
        if more <= kept:
            return [statements[at] for at in sorted(kept)]
        kept |= more


def python_files(path: Path) -> dict[str, str]:
    """By name. Most of what follows the last agent class only tries it out."""
    try:
        cells = read_json(path, _MOST_BYTES)["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (FileError, KeyError, TypeError):
        raise FileError(f"{path.name} is not a notebook that can be read. Save it again.") from None
    files, statements, broken = {}, list[ast.stmt](), []
    for number, source in enumerate(sources, 1):
        if written := _WRITES_FILE.match(source):
            files[written[1]] = source[written.end() :]
        elif not _OTHER_LANGUAGE.match(source):
            try:
                statements += ast.parse(_MAGIC.sub(r"\1pass", source)).body
            except (SyntaxError, ValueError, RecursionError) as error:  # Jupyter runs none of it
                broken += [f"code cell {number}: {error}"] * ("def act" in source)
    if broken:
        raise FileError(f"{path.name} has a mistake in {broken[0]}. Mend or delete that cell.")
    if ends := [at + 1 for at, each in enumerate(statements) if defines_agent(each)]:
        kept = _needed(statements, ends[-1])
        files.setdefault(f"{path.stem}.py", ast.unparse(ast.Module(kept, [])) + "\n")
    return files
