"""What a folder of bots holds, and which files are each entry's own. No bot's code runs here."""

import math
import os
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env.agents.bots.confinement import readable_paths
from fivecrowns_env.agents.bots.folders import Copy, files_in
from fivecrowns_env.agents.bots.room import Confinement, Room
from fivecrowns_env.agents.identity import lone_files, spec_texts
from fivecrowns_env.agents.specs import Spec, parse_options, spec_in_file, spec_in_folder
from fivecrowns_env.errors import AgentError, FileError

_KINDS = {".py": "class", ".safetensors": "model", ".toml": None}
_MOST_SEARCH = {"simulations": 10_000, "seconds": 1}


class Entries(NamedTuple):
    paths: dict[str, Path]  # by name
    ignored: list[str]  # files that are neither entries nor hidden


def find_entries(folder: Path, out: Path, others: set[str]) -> Entries:
    """`others` are the names of entries from elsewhere, which come first."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise FileError(f"cannot read the folder of bots {folder}: {error.strerror}") from None
    entries, taken = Entries({}, []), {path.name for path in paths} | others
    for path in paths:
        if path.name[0] in "._~#" or Path(os.path.realpath(out)).is_relative_to(
            os.path.realpath(path)
        ):
            continue
        if not (path.is_dir() or path.suffix.lower() in _KINDS):
            entries.ignored.append(path.name)
            continue
        name = path.stem if path.suffix.lower() == ".py" and path.stem not in taken else path.name
        entries.paths[name + "/" * (name in others)] = path
    return entries


def _lone_entry(file: Path, confined: bool) -> tuple[Spec, dict[str, Path]]:
    """It may use the files beside it that share its stem, or whose names start with `_`."""
    kind = _KINDS[file.suffix.lower()]
    spec, home = Spec(kind, file.name) if kind else spec_in_file(file), file.parent.absolute()  # type: ignore[arg-type]
    used = [home / spec.target] if spec.kind == "model" else []
    if spec.kind in ("class", "command"):
        used = list(lone_files(spec, str(home))[0].values())
    files = {Path(os.path.relpath(path, home)).as_posix(): path for path in used if path.is_file()}
    return spec, {
        name: path
        for name, path in files.items()
        if not name.startswith("..")
        and (
            not confined
            or (
                (name[0] == "_" or os.path.splitext(name)[0] == file.stem) and not path.is_symlink()
            )
        )
    }


def _check_reach(spec: Spec, name: str, confinement: Confinement) -> None:
    if spec.kind == "web" and not confinement.network:
        raise AgentError(f'it names a URL, which needs --allow-network "{name}"')
    texts = spec_texts(spec).values() if spec.kind in ("class", "command") else [spec.target]
    for text in map(str, texts) if spec.kind != "web" else ():
        is_outside = os.path.isabs(text) or text.startswith("~") or ".." in Path(text).parts
        installed = (Path(os.path.realpath(text)).is_relative_to(each) for each in readable_paths())
        if is_outside and (spec.kind == "model" or not any(installed)):
            raise AgentError(f"it names {text}, which is outside the entry")


def _check_budget(spec: Spec) -> None:
    """Built-in agents play with no time limit, so one entry's search could stall the league."""
    for key, value in parse_options(spec.options if spec.kind == "built-in" else "").items():
        if isinstance(value, int | float) and value > _MOST_SEARCH.get(key, math.inf):
            raise AgentError(f"an entry's {key} can be at most {_MOST_SEARCH[key]:,}")


def take_in(name: str, path: Path, confinement: Confinement | None) -> tuple[Spec, Room, Copy]:
    """Copy an entry's own files, so that a resubmission changes nothing in this run."""
    if (confinement and path.is_symlink()) or not os.path.exists(path):
        raise AgentError(f"{path.name} is a link. Put the entry itself in the folder.")
    if path.is_dir():
        copy = Copy(files_in(path, stay_inside=confinement is not None))
        spec = spec_in_folder(copy.path)
    elif path.is_file():
        spec, files = _lone_entry(path, confinement is not None)
        copy = Copy(files)
    else:
        raise AgentError(f"{path.name} is not a plain file")
    _check_budget(spec)
    if confinement:
        _check_reach(spec, name, confinement)
    return spec, Room(str(copy.path), True, confinement), copy
