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


def _is_definition(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return not any(isinstance(each, ast.Call) for each in ast.walk(node))
    return isinstance(node, _DEFINITIONS)


def python_files(path: Path) -> dict[str, str]:
    """By name. After the last agent class only definitions are kept, as the rest tries it out."""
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
        kept = statements[: ends[-1]] + list(filter(_is_definition, statements[ends[-1] :]))
        files.setdefault(f"{path.stem}.py", ast.unparse(ast.Module(kept, [])) + "\n")
    return files
