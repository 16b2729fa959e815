"""The identities under which earlier releases stored an entry, so that it keeps its games.

Those leagues hashed more than the files that were handed in: they also unpacked the zips beside
a bot, and made Python files from its notebooks. This file makes them again, only to hash them.
Nothing that is made here ever runs, and an entry must still repeat its stored moves.
"""

import ast
import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from fivecrowns_env._util.files import read_json
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.identity import digest_of, identify
from fivecrowns_env.agents.outside.workspace import Workspace
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.classroom.archives import Allowance, unpack
from fivecrowns_env.eval.classroom.exports import Submission, System, canvas_file_name
from fivecrowns_env.eval.classroom.finding import (
    DEEPEST,
    LIBRARY_FOLDERS,
    MOST_FILES,
    MOST_MEGABYTES,
    FoundBot,
)
from fivecrowns_env.eval.classroom.submissions import files_of_parts
from fivecrowns_env.rules import Rules

_UNPACKED = " unpacked"
_CANVAS_COUNT = re.compile(r"-\d+(?=\.\w+$)")
_MOST_NOTEBOOK_BYTES = 100_000_000
_WRITES_FILE = re.compile(r"\s*%%writefile\s+([\w-]+\.py)\s*\n")
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture)")
_MAGIC = re.compile(r"^(\s*)(%%?[a-z]|![\w.]).*", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def former_identities(bot: FoundBot, source: Path | Submission, rules: Rules) -> frozenset[str]:
    """Work out the digests that an entry with these very files may have been stored under.

    Args:
        bot: The entry's bot, as it is found today.
        source: The entry's file, folder or submission.
        rules: The league's rules.

    Returns:
        The digests. There are none if the entry's identity is what it always was.
    """
    if bot.spec.kind not in ("class", "command"):
        return frozenset()
    files = own_files = files_in(bot.copy.path)
    if isinstance(source, Submission) and source.system is System.CANVAS and not bot.place:
        files = files_of_parts(_with_former_names(source.parts))
    has_containers = any(name.lower().endswith((".zip", ".ipynb")) for name in files)
    if files.keys() == own_files.keys() and not has_containers:
        return frozenset()
    digests = _digests_of(bot, Copy(files), rules, "\n")
    if has_containers:  # on Windows, the files made from a notebook had other line endings
        digests |= _digests_of(bot, Copy(files), rules, "\r\n")
    return frozenset(digests)


def _digests_of(bot: FoundBot, copy: Copy, rules: Rules, newline: str) -> set[str]:
    """Add to a copy of an entry what those leagues made, with this line ending, and hash it."""
    try:
        _open_containers(copy.path, Allowance(MOST_FILES, MOST_MEGABYTES), newline, depth=1)
        parts = identify(bot.spec, rules, Workspace(str(copy.path), is_copied=True)).parts
    except HarnessError:
        raise
    except (ValueError, RecursionError, MemoryError):  # so it was rejected, and has no games
        return set()
    digests = {digest_of(parts)}
    own_files = files_in(bot.copy.path)
    for name in os.listdir(copy.path):
        if name not in own_files and name.endswith(".py"):  # which then stood for the bot's file
            digests.add(digest_of(parts | {"source": name}))
    return digests


def _with_former_names(parts: Mapping[str, Path]) -> dict[str, Path]:
    """Name Canvas's uploads as they were when only a count before the last suffix was undone."""
    former = {}
    for path in parts.values():
        name = canvas_file_name(path)
        former[_CANVAS_COUNT.sub("", name)] = path
        if path.suffix.lower() not in (".py", ".ipynb", ".toml", ".zip"):
            former[name] = path
    return former


def _open_containers(folder: Path, allowance: Allowance, newline: str, depth: int) -> None:
    """Unpack each zip into a folder beside it, and write each notebook's Python files."""
    for file in sorted(path for path in folder.iterdir() if path.is_file()):
        with contextlib.suppress(FileError):
            if file.suffix.lower() == ".zip":
                unpack(file, file.with_name(file.name + _UNPACKED), allowance)
            elif file.suffix.lower() == ".ipynb":
                _write_python_files(file, newline)
    has_main_file = any(name.lower() in ("bot.py", "bot.toml") for name in os.listdir(folder))
    for inner in sorted(path for path in folder.iterdir() if path.is_dir()):
        is_skipped = inner.name.startswith(".") or inner.name in LIBRARY_FOLDERS
        is_bots_own = has_main_file and not inner.name.endswith(_UNPACKED)
        if depth < DEEPEST and not is_skipped and not is_bots_own:
            _open_containers(inner, allowance, newline, depth + 1)


def _write_python_files(notebook: Path, newline: str) -> None:
    """Write the files of a notebook's `%%writefile` cells, and one with the code of its bot."""
    texts = {}
    statements: list[ast.stmt] = []
    for cell in _code_cells(notebook):
        written = _WRITES_FILE.match(cell)
        if written:
            texts[written[1]] = cell[written.end() :]
        elif not _OTHER_LANGUAGE.match(cell):
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                statements += ast.parse(_MAGIC.sub(r"\1pass", cell)).body
    kept = _statements_of_bot(statements)
    if kept:
        texts.setdefault(f"{notebook.stem}.py", ast.unparse(ast.Module(kept, [])) + "\n")
    for name, text in texts.items():
        with contextlib.suppress(OSError):  # as for a name that is too long
            if not notebook.with_name(name).exists():
                notebook.with_name(name).write_text(text, "utf-8", "replace", newline)


def _code_cells(notebook: Path) -> list[str]:
    """Return the source of each code cell, or none if the file is no notebook."""
    try:
        cells = read_json(notebook, _MOST_NOTEBOOK_BYTES)["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (KeyError, TypeError):
        return []


def _statements_of_bot(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Keep all up to the last agent class, later definitions, and the assignments they read."""
    agent_classes = [number for number, each in enumerate(statements) if _is_agent_class(each)]
    if not agent_classes:
        return []
    kept: set[int] = set()
    wanted = {
        number
        for number, statement in enumerate(statements)
        if number <= agent_classes[-1] or isinstance(statement, _DEFINITIONS)
    }
    while not wanted <= kept:
        kept |= wanted
        read = {name for number in kept for name in _names(statements[number], ast.Load)}
        wanted = {
            number
            for number, each in enumerate(statements)
            if isinstance(each, ast.Assign | ast.AnnAssign) and _names(each, ast.Store) & read
        }
    return [statements[number] for number in sorted(kept)]


def _is_agent_class(statement: ast.stmt) -> bool:
    """Say whether a statement is a class that spells out `act` or `act_batch`."""
    if not isinstance(statement, ast.ClassDef):
        return False
    return any(getattr(member, "name", "") in ("act", "act_batch") for member in statement.body)


def _names(statement: ast.stmt, use: type) -> set[str]:
    """Return the names that a statement reads, for `ast.Load`, or assigns, for `ast.Store`."""
    nodes = ast.walk(statement)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}
