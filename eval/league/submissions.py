"""Find the bot among the files that someone handed in. None of their code runs here."""

import ast
import contextlib
import filecmp
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from fivecrowns_env.agents.bots.folders import files_in
from fivecrowns_env.agents.specs import Spec, spec_in_folder
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.eval.league.archives import Allowance, unpack
from fivecrowns_env.eval.league.notebooks import defines_agent, python_files

MOST_FILES, MOST_MEGABYTES = 20_000, 500  # that one entry's zips may hold
_DEEPEST = 10
_MOST_SOURCE_BYTES = 2_000_000  # of a file that is parsed
_LIBRARIES = {"venv", "env", "site-packages", "node_modules"}
_DOCUMENTS = {".doc", ".docx", ".html", ".ipynb", ".jpg", ".md", ".pdf", ".png", ".zip"}
_COPY = re.compile(r" ?\(\d+\)$|-\d+$|( -)? copy( \d+)?$", re.IGNORECASE)


def _syntax_tree(file: Path) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        if file.suffix.lower() == ".py" and file.stat().st_size <= _MOST_SOURCE_BYTES:
            return ast.parse(file.read_bytes())
    return None


def _has_agent(file: Path) -> bool:
    """One that cannot be parsed may have. Starting it will name the line."""
    if file.suffix.lower() != ".py" or re.match(r"_|test_|.*_test$", file.stem):
        return False
    tree = _syntax_tree(file)
    return any(map(defines_agent, ast.walk(tree))) if tree else b"def act" in file.read_bytes()


def _ambiguous(files: Iterable[Path], top: Path) -> AgentError:
    names = sorted(file.relative_to(top).as_posix() for file in files)
    return AgentError(
        f"there are {len(names)} bots in it: {', '.join(names[:5])}. Hand in only the one that "
        "should play, and call it bot.py."
    )


def _bots_in(folder: Path) -> dict[Path, Spec]:
    files = [each for each in sorted(folder.iterdir()) if each.is_file() and each.name[0] != "."]
    named = {each.name.lower(): each for each in files}
    if "bot.toml" in named:
        return {named["bot.toml"]: spec_in_folder(folder)}
    agents = [each for each in files if _has_agent(each)]
    if main := named.get("bot.py"):  # a copy beside it may well be the later version
        copies = (each for each in agents if _COPY.sub("", each.stem).lower() == "bot")
        agents = [main, *(each for each in copies if not filecmp.cmp(each, main, shallow=False))]
    return {each: Spec("class", each.name) for each in agents}


def _open_containers(folder: Path, allowance: Allowance) -> None:
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() == ".zip" and file.is_file():
            packed = file.rename(file.with_name(f".{file.name}"))
            file.mkdir()
            unpack(packed.rename(file / file.name), file, allowance)
            (file / file.name).unlink(missing_ok=True)
        elif file.suffix.lower() == ".ipynb" and file.is_file():
            for name, text in python_files(file).items():
                if not (folder / name).exists():
                    (folder / name).write_text(text, encoding="utf-8", errors="replace")


def find_bot(top: Path) -> tuple[Path, Spec]:
    """The one nearest the top, and its folder. This opens zips and notebooks, so give a copy."""
    level, allowance, seen = [top], Allowance(MOST_FILES, MOST_MEGABYTES), list[Path]()
    for _ in range(_DEEPEST):
        found: dict[Path, Spec] = {}
        for folder in level:
            if not (bots := _bots_in(folder)):
                _open_containers(folder, allowance)
            found |= bots or _bots_in(folder)
        if len({(spec, file.read_bytes()) for file, spec in found.items()}) > 1:
            raise _ambiguous(found, top)
        for file, spec in found.items():
            return file.parent, spec
        seen += level
        inner = (each for folder in level for each in sorted(folder.iterdir()) if each.is_dir())
        level = [each for each in inner if each.name[0] != "." and each.name not in _LIBRARIES]
    for folder in seen:  # a model, or a file that has no class of its own
        with contextlib.suppress(FiveCrownsError):
            return folder, spec_in_folder(folder)
    held = [name for name in files_in(top) if not name.endswith("/")]
    raise AgentError(
        f"there is no bot in it, {'only ' + ', '.join(held[:5]) if held else 'and no file'}. Hand "
        "in a file called bot.py that has a class with an act method, alone or in a .zip."
    )


def fingerprint(folder: Path) -> str:
    """The same for the same code and data, whatever their names, comments and documents."""
    parts = set()
    for file in files_in(folder).values():
        if file.is_file() and file.suffix.lower() not in _DOCUMENTS:
            tree = _syntax_tree(file)
            content = ast.dump(tree).encode() if tree else file.read_bytes()
            parts.add(hashlib.sha256(content).digest())
    return hashlib.sha256(b"".join(sorted(parts))).hexdigest()
