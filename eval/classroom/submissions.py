"""Find the bot among the files that someone handed in. None of their code runs here."""

import ast
import contextlib
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from fivecrowns_env.agents.outside.folders import files_in
from fivecrowns_env.agents.specs import Spec, spec_in_folder
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.classroom.archives import Allowance, unpack
from fivecrowns_env.eval.classroom.notebooks import defines_agent, python_files

MOST_FILES, MOST_MEGABYTES = 20_000, 500  # that one entry's zips may hold
_DEEPEST = 10
_MOST_SOURCE_BYTES = 2_000_000  # of a file that is parsed
_LIBRARIES = {"venv", "env", "site-packages", "node_modules"}
_DOCUMENTS = {".doc", ".docx", ".html", ".ipynb", ".jpg", ".md", ".pdf", ".png", ".zip"}
_UNPACKED = " unpacked"


def _syntax_tree(file: Path) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        if file.suffix.lower() == ".py" and file.stat().st_size <= _MOST_SOURCE_BYTES:
            return ast.parse(file.read_bytes())
    return None


def _classes_in(file: Path) -> list[ast.ClassDef]:
    if re.match(r"_|test_|.*_test$", file.stem) or not (tree := _syntax_tree(file)):
        return []
    return [each for each in ast.walk(tree) if isinstance(each, ast.ClassDef)]


def _agent_files(files: list[Path]) -> list[Path]:
    """Those with an agent class that no other file builds on."""
    classes = {file: _classes_in(file) for file in files}

    def bases(file: Path) -> set[str]:
        return {ast.unparse(b).rpartition(".")[2] for each in classes[file] for b in each.bases}

    agents = {file: {each.name for each in classes[file] if defines_agent(each)} for file in files}
    heirs = {file: [o for o in files if o != file and bases(file) & agents[o]] for file in files}
    unparsed = (f for f in files if f.suffix.lower() == ".py" and not _syntax_tree(f))
    return [
        file
        for file in files
        if (agents[file] or heirs[file]) and not any(file in each for each in heirs.values())
    ] + [file for file in unparsed if b"def act" in file.read_bytes()]  # starting names the line


def _ambiguous(files: Iterable[Path], top: Path) -> AgentError:
    names = sorted(file.relative_to(top).as_posix().replace(_UNPACKED, "") for file in files)
    return AgentError(
        f"there are {len(names)} bots in it: {', '.join(names[:5])}. Hand in only the one that "
        "should play, and call it bot.py."
    )


def _bots_in(folder: Path) -> dict[Path, Spec]:
    files = [each for each in sorted(folder.iterdir()) if each.is_file() and each.name[0] != "."]
    named = {each.name.lower(): each for each in files}
    if "bot.toml" in named:
        return {named["bot.toml"]: spec_in_folder(folder)}
    agents = _agent_files(files)
    if main := named.get("bot.py"):  # any other may be its later version, unless it uses that
        words = set(re.findall(rb"\w+", main.read_bytes()))
        agents = [main, *(each for each in agents if os.fsencode(each.stem) not in words)]
    return {each: Spec("class", each.name) for each in agents}


def _open_containers(folder: Path, allowance: Allowance, troubles: list[FileError]) -> None:
    """A zip becomes a folder beside it, and a notebook gives Python files."""
    for file in sorted(each for each in folder.iterdir() if each.is_file()):
        try:
            if file.suffix.lower() == ".zip":
                unpack(file, file.with_name(f"{file.name}{_UNPACKED}"), allowance)
            elif file.suffix.lower() == ".ipynb":
                for name, text in python_files(file).items():
                    if not (folder / name).exists():  # which was made from it
                        (folder / name).write_text(text, encoding="utf-8", errors="replace")
        except FileError as error:
            troubles.append(error)


def find_bot(top: Path) -> tuple[Path, Spec]:
    """The only one, and its folder. This opens zips and notebooks, so give it a copy."""
    level, allowance, seen = [top], Allowance(MOST_FILES, MOST_MEGABYTES), list[Path]()
    found, troubles = dict[Path, Spec](), list[FileError]()
    for _ in range(_DEEPEST):
        for folder in level:
            _open_containers(folder, allowance, troubles)
            found |= _bots_in(folder)
        seen += level
        # What lies in the folders of a bot.py is its own, but a zip beside it is another upload.
        mains = {file.parent for file in found if file.stem.lower() == "bot"}
        level = [
            each
            for folder in level
            for each in sorted(folder.iterdir())
            if each.is_dir() and each.name[0] != "." and each.name not in _LIBRARIES
            if folder not in mains or each.name.endswith(_UNPACKED)
        ]
    if len({_code_of(file) for file in found}) > 1:
        raise _ambiguous(found, top)
    for file, spec in found.items():
        return file.parent, spec
    if troubles:
        raise troubles[0]
    for folder in seen:  # a model, or a file that has no class of its own
        with contextlib.suppress(FiveCrownsError):
            return folder, spec_in_folder(folder)
    held = [name for name in files_in(top) if not name.endswith("/")]
    raise AgentError(
        f"there is no bot in it, {'only ' + ', '.join(held[:5]) if held else 'and no file'}. Hand "
        "in a file called bot.py that has a class with an act method, alone or in a .zip."
    )


def _code_of(file: Path) -> bytes:
    """A hash that leaves out a Python file's comments and layout."""
    with contextlib.suppress(RecursionError):
        if tree := _syntax_tree(file):
            return hashlib.sha256(ast.dump(tree).encode()).digest()
    with open(file, "rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def fingerprint(folder: Path) -> str:
    """The same for the same code and data, whatever their names, comments and documents."""
    files = (each for each in files_in(folder).values() if each.is_file())
    parts = {_code_of(each) for each in files if each.suffix.lower() not in _DOCUMENTS}
    return hashlib.sha256(b"".join(sorted(parts))).hexdigest()
