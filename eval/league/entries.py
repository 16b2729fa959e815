"""What a folder of bots holds. No bot's code runs here."""

import ast
import math
import os
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.files import read_bytes, read_toml
from fivecrowns_env.agents.specs import parse_options, parse_spec, with_files_found
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.rules import check_config_version

_MAX_SOURCE_BYTES = 20_000_000
_SUFFIXES = (".py", ".safetensors", ".toml")
_MOST_SEARCH = {"simulations": 10_000, "seconds": 1}
_MOVE_METHODS = {"act", "act_batch"}


class Entries(NamedTuple):
    specs: dict[str, str]  # by name
    rejected: dict[str, str]  # the cause, by name
    ignored: list[str]  # files that are neither entries nor hidden


def _defines_moves(kind: ast.ClassDef) -> bool:
    names = {getattr(statement, "name", None) for statement in kind.body}
    assigned = (each.targets for each in kind.body if isinstance(each, ast.Assign))
    names |= {getattr(target, "id", None) for targets in assigned for target in targets}
    return bool(names & _MOVE_METHODS)


def _agent_class(file: Path) -> str:
    try:
        module = ast.parse(read_bytes(file, _MAX_SOURCE_BYTES))
    except SyntaxError as error:
        place = f", line {error.lineno}" if error.lineno else ""
        raise AgentError(f"{file.name}{place}: SyntaxError: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise AgentError(f"{file.name} is not Python that can be read: {error}") from None
    classes = [each for each in module.body if isinstance(each, ast.ClassDef)]
    bases = {kind.name: {ast.unparse(base) for base in kind.bases} for kind in classes}
    agents: set[str] = set()
    for kind in classes:
        if _defines_moves(kind) or bases[kind.name] & agents:
            agents.add(kind.name)
    # A class may also inherit its moves from another file.
    agents = agents or {name for name in bases if bases[name] - {"object"}}
    leaves = sorted(agents.difference(*(bases[name] for name in agents)))
    chosen = [name for name in leaves if not name.startswith("_")] or leaves
    if not chosen:
        raise AgentError(f"{file.name} defines no class with act or act_batch")
    if len(chosen) > 1:
        raise AgentError(
            f"{file.name} has {len(chosen)} agent classes: {', '.join(chosen)}. "
            "Keep one, or start the others' names with an underscore."
        )
    return chosen[0]


def _check_budget(spec: str) -> None:
    """Built-in agents play with no time limit, so one entry's search could stall the league."""
    if (parsed := parse_spec(spec)).kind == "built-in":
        for key, value in parse_options(parsed.options).items():
            if isinstance(value, int | float) and value > _MOST_SEARCH.get(key, math.inf):
                raise AgentError(f"an entry's {key} can be at most {_MOST_SEARCH[key]:,}")


def _named_spec(file: Path) -> str:
    fields = read_toml(file)
    check_config_version(fields, file)
    for key in fields:
        one_of("key", key, ["spec"])
    if not isinstance(spec := fields.get("spec"), str):
        raise AgentError(f'{file.name} needs a line such as spec = "expert", not {brief(spec)}')
    _check_budget(spec)

    def beside(name: str) -> str:
        return str(file.parent / name) if os.path.exists(file.parent / name) else name

    return with_files_found(spec, beside)


def _is_stray(path: Path) -> bool:
    return path.name.startswith((".", "_", "~", "#"))


def _spec_in_folder(folder: Path) -> str:
    files = [path for path in sorted(folder.iterdir()) if not _is_stray(path)]
    for pattern in ("bot.toml", "bot.py", "*.toml", "model.safetensors"):
        found = [file for file in files if file.match(pattern)]
        if len(found) == 1:
            return _spec_of(found[0])
    raise AgentError("the folder holds neither bot.py nor one TOML file that names a spec")


def _spec_of(path: Path) -> str:
    if path.is_dir():
        return _spec_in_folder(path)
    if not path.is_file():
        raise AgentError(f"{path.name} is not a plain file, or is a link that leads nowhere")
    if path.suffix == ".toml":
        return _named_spec(path)
    return f"{path}:{_agent_class(path)}" if path.suffix == ".py" else str(path)


def find_entries(folder: Path, out: Path, others: dict[str, str]) -> Entries:
    """`others` are entries from elsewhere, whose names come first."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise FileError(f"cannot read the folder of bots {folder}: {error.strerror}") from None
    entries = Entries(dict(others), {}, [])
    taken = {path.name for path in paths} | others.keys()
    for path in paths:
        if _is_stray(path) or Path(os.path.realpath(out)).is_relative_to(os.path.realpath(path)):
            continue
        if not (path.is_dir() or path.suffix in _SUFFIXES):
            entries.ignored.append(path.name)
            continue
        name = path.stem if path.suffix == ".py" and path.stem not in taken else path.name
        name += "/" * (name in others)
        try:
            entries.specs[name] = _spec_of(path)
        except FiveCrownsError as error:
            entries.rejected[name] = str(error)
        except OSError as error:
            entries.rejected[name] = f"cannot read {path}: {error.strerror}"
    return entries
