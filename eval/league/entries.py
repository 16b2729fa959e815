"""What a folder of bots holds, and which files are each entry's own. No bot's code runs here."""

import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.bots.confinement import readable_paths
from fivecrowns_env.agents.bots.folders import Copy, files_in
from fivecrowns_env.agents.bots.room import Confinement, Room
from fivecrowns_env.agents.bots.startup import Refusal
from fivecrowns_env.agents.identity import lone_files, spec_texts
from fivecrowns_env.agents.specs import NoBotHere, Spec, parse_options, spec_in_file, spec_in_folder
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.eval.league.archives import Allowance, unpack
from fivecrowns_env.eval.league.classes import Student, Submission, submissions_among
from fivecrowns_env.eval.league.submissions import find_bot
from fivecrowns_env.eval.runs.entrants import Entrant, without_ids

_KINDS = {".py": "class", ".safetensors": "model", ".toml": None}
_CONTAINERS = (".zip", ".ipynb")
MOST_CLASS_FILES, MOST_CLASS_MEGABYTES = 100_000, 2000
_ONLY_ITS_OWN = (
    "An entry has only its own files and the installed packages. Hand in a folder that holds "
    "bot.py and all that it needs, under names that are not hidden."
)
_MOST_SEARCH = {"simulations": 10_000, "seconds": 1}


class Intake(NamedTuple):
    sources: dict[str, Path | Submission]  # by name
    ignored: list[str]  # files that are neither entries nor hidden
    unpacked: Copy | None  # which keeps the files of a zip

    def students(self, name: str) -> tuple[Student, ...]:
        return getattr(self.sources.get(name), "students", ())

    def ids(self) -> list[str]:
        students = (each for name in self.sources for each in self.students(name))
        return sorted({text for each in students for text in (each.id, each.email)}, key=len)[::-1]


def _visible(folder: Path) -> list[Path]:
    try:
        return [path for path in sorted(folder.iterdir()) if path.name[0] not in "._~#"]
    except OSError as error:
        raise FileError(f"cannot read the folder of bots {folder}: {error.strerror}") from None


def _class_entries(submissions: Iterable[Submission], taken: set[str]) -> dict[str, Submission]:
    """Names are published, so namesakes are told apart by a count and not by their ids."""
    named: dict[str, Submission] = {}
    distinct = {each.students: each for each in submissions if each.students}
    for students in sorted(distinct, key=lambda each: (len(each[0].id), each[0].id, each)):
        base = " and ".join(without_ids(each.name, each[1:]) for each in students)
        names = (base + f" ({count})" * (count > 1) for count in itertools.count(1))
        named[next(n for n in names if n not in named and n not in taken)] = distinct[students]
    return named


def find_entries(source: Path, out: Path, others: set[str]) -> Intake:
    """In a folder or a zip. `others` are the names of entries from elsewhere, which come first."""
    folder, unpacked = source, None
    if source.is_file():
        folder = (unpacked := Copy({})).path
        unpack(source, folder, Allowance(MOST_CLASS_FILES, MOST_CLASS_MEGABYTES), "utf-8")
    real_out = Path(os.path.realpath(out))
    paths = [p for p in _visible(folder) if not real_out.is_relative_to(os.path.realpath(p))]
    submitted = submissions_among(folder, paths)
    if not submitted and len(paths) == 1 and paths[0].is_dir():  # it may only wrap them all
        inner = _visible(paths[0])
        if (submitted := submissions_among(paths[0], inner)) or unpacked:
            paths = inner
    entries = Intake({**_class_entries(submitted.values(), others)}, [], unpacked)
    taken = {path.name for path in paths} | others | entries.sources.keys()
    for path in (each for each in paths if each not in submitted):
        if not (is_entry(path) or path.suffix.lower() in _KINDS):
            entries.ignored.append(path.name)
            continue
        name = path.stem if path.suffix.lower() == ".py" and path.stem not in taken else path.name
        entries.sources[name + "/" * (name in others or name in entries.sources)] = path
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


def _handed_in(parts: Mapping[str, Path]) -> tuple[Spec, Copy]:
    files: dict[str, Path] = {}
    for name, path in parts.items():
        if path.is_dir() and not path.is_symlink():
            inner = files_in(path, stay_inside=True)
            files |= {f"{name}/{each}".lstrip("/"): file for each, file in inner.items()}
        elif path.is_file() and not path.is_symlink() and name.strip("."):
            files[name] = path
    everything = Copy(files)
    folder, spec = find_bot(everything.path)
    return spec, Copy(files_in(folder))


def _own_files(path: Path, confined: bool) -> tuple[Spec, Copy]:
    if (confined and path.is_symlink()) or not os.path.exists(path):
        raise AgentError(f"{path.name} is a link. Put the entry itself in the folder.")
    if path.is_dir():
        copy = Copy(files_in(path, stay_inside=confined))
        try:
            return spec_in_folder(copy.path), copy
        except NoBotHere:
            return _handed_in({"": copy.path})
    if not path.is_file():
        raise AgentError(f"{path.name} is not a plain file")
    if path.suffix.lower() in _CONTAINERS:
        return _handed_in({path.name: path.resolve()})
    spec, files = _lone_entry(path, confined)
    return spec, Copy(files)


def is_entry(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and path.suffix.lower() in (*_KINDS, *_CONTAINERS))


def take_in(
    name: str, source: Path | Submission, confinement: Confinement | None
) -> tuple[Spec, Room, Copy]:
    """Copy an entry's own files, so that a resubmission changes nothing in this run."""
    if isinstance(source, Submission):
        spec, copy = _handed_in(source.parts)
    else:
        spec, copy = _own_files(source, confinement is not None)
    _check_budget(spec)
    if confinement:
        _check_reach(spec, name, confinement)
    return spec, Room(str(copy.path), True, confinement), copy


def why_rejected(refusal: Refusal, entrants: Iterable[Entrant]) -> str:
    entrant = next(each for each in entrants if each.name == refusal.name)
    if entrant.copy and re.search("No module named|No such file|cannot find", refusal.cause):
        refusal = refusal._replace(cure=_ONLY_ITS_OWN)
    return safe_text(entrant.redacted(refusal.reason()))
