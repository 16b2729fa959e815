"""What a folder of bots holds, and which files are each entry's own. No bot's code runs here."""

import itertools
import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.networks.onnx_files import outside_weights
from fivecrowns_env.agents.outside.diagnosis import Reason
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.named_files import lone_files, spec_texts
from fivecrowns_env.agents.outside.processes.confinement import readable_paths
from fivecrowns_env.agents.outside.startup import Refusal
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace
from fivecrowns_env.agents.specs import (
    KIND_OF_SUFFIX,
    NoBotHere,
    Spec,
    parse_options,
    spec_in_file,
    spec_in_folder,
)
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.eval.classroom.archives import Allowance, unpack
from fivecrowns_env.eval.classroom.classes import (
    Student,
    Submission,
    read_roster,
    submissions_among,
)
from fivecrowns_env.eval.classroom.submissions import find_bot
from fivecrowns_env.eval.runs.entrants import Entrant, without_ids

_KINDS, _MODELS = KIND_OF_SUFFIX | {".toml": None}, ("model", "onnx")
_CONTAINERS = (".zip", ".ipynb")
MOST_CLASS_FILES, MOST_CLASS_MEGABYTES = 100_000, 2000
_ONLY_ITS_OWN = (
    "An entry has only its own files and the installed packages. Leave out what it lacks, or check "
    "and hand in a whole folder that holds bot.py and all that it needs, with no hidden names."
)
_MOST_SEARCH = {"simulations": 10_000, "seconds": 1}


class Intake(NamedTuple):
    sources: dict[str, Path | Submission]  # by name
    ignored: list[str]  # files that are neither entries nor hidden
    unpacked: Copy | None  # which keeps the files of a zip
    roster: dict[str, str]  # the name of each entry that students have ever had here

    def students(self, name: str) -> tuple[Student, ...]:
        return getattr(self.sources.get(name), "students", ())

    def ids(self) -> list[str]:
        students = (each for name in self.sources for each in self.students(name))
        return sorted({text for each in students for text in (each.id, each.email)}, key=len)[::-1]


def _listed(folder: Path) -> list[Path]:
    try:
        return [path for path in sorted(folder.iterdir()) if path.name != "__MACOSX"]
    except OSError as error:
        raise FileError(f"cannot read the folder of bots {folder}: {error.strerror}") from None


def _visible(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.name[0] not in "._~#"]


def _class_entries(
    submissions: Iterable[Submission], taken: set[str], roster: dict[str, str]
) -> dict[str, Submission]:
    """Names are published, so namesakes are told apart by a count and not by their ids."""
    named, distinct = {}, {each.students: each for each in submissions if each.students}
    for students in sorted(distinct, key=lambda each: (len(each[0].id), each[0].id, each)):
        if (who := json.dumps([each[:2] for each in students])) not in roster:
            base = " and ".join(without_ids(each.name, each[1:]) for each in students)
            names = (safe_text(base) + f" ({n})" * (n > 1) for n in itertools.count(1))
            roster[who] = next(n for n in names if n not in taken and n not in roster.values())
        named[roster[who] + "/" * (roster[who] in taken)] = distinct[students]
    return named


def find_entries(source: Path, out: Path, others: set[str]) -> Intake:
    """In a folder or a zip. `others` are the names of entries from elsewhere, which come first."""
    folder, unpacked, roster = source, None, read_roster(out)
    if source.is_file():
        folder = (unpacked := Copy({})).path
        unpack(source, folder, Allowance(MOST_CLASS_FILES, MOST_CLASS_MEGABYTES), "utf-8")
    real_out = Path(os.path.realpath(out))
    paths = [p for p in _listed(folder) if not real_out.is_relative_to(os.path.realpath(p))]
    submitted, shown = submissions_among(folder, paths), _visible(paths)
    if not submitted and len(shown) == 1 and shown[0].is_dir():  # it may only wrap them all
        inner = _listed(shown[0])
        if (submitted := submissions_among(shown[0], inner)) or unpacked:
            shown = _visible(inner)
    entries = Intake({**_class_entries(submitted.values(), others, roster)}, [], unpacked, roster)
    taken = {path.name for path in shown} | others | entries.sources.keys()
    for path in (each for each in shown if each not in submitted):
        # In an export, a stray file's name may hold an id.
        if submitted or not (is_entry(path) or path.suffix.lower() in _KINDS):
            entries.ignored.append(path.name)
            continue
        name = path.stem if path.suffix.lower() == ".py" and path.stem not in taken else path.name
        entries.sources[name + "/" * (name in others)] = path
    return entries


def _lone_entry(file: Path, confined: bool) -> tuple[Spec, dict[str, Path]]:
    """It may use the files beside it that share its stem, or whose names start with `_`.

    An ONNX model may also use the weights that are named after it, such as `x.onnx.data`.
    """
    kind = _KINDS[file.suffix.lower()]
    spec, home = Spec(kind, file.name) if kind else spec_in_file(file), file.parent.absolute()
    used = [home / spec.target] if spec.kind in _MODELS else []
    if spec.kind in ("class", "command"):
        used = list(lone_files(spec, str(home)).files.values())
    weights = outside_weights(used[0]) if spec.kind == "onnx" else []
    own_weights = {path.name for path in weights if path.name == f"{used[0].name}.data"}
    used += weights
    files = {Path(os.path.relpath(path, home)).as_posix(): path for path in used if path.is_file()}
    return spec, {
        name: path
        for name, path in files.items()
        if not name.startswith("..")
        and (
            not confined
            or (
                (name[0] == "_" or os.path.splitext(name)[0] == file.stem or name in own_weights)
                and not path.is_symlink()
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
        if is_outside and (spec.kind in _MODELS or not any(installed)):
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
    try:
        folder, spec = find_bot(everything.path)
    except RecursionError:
        raise AgentError("its code is nested too deeply to read. Hand in a plain bot.py.") from None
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
) -> tuple[Spec, Workspace, Copy]:
    """Copy an entry's own files, so that a resubmission changes nothing in this run."""
    if isinstance(source, Submission):
        spec, copy = _handed_in(source.parts)
    else:
        spec, copy = _own_files(source, confinement is not None)
    _check_budget(spec)
    if confinement:
        _check_reach(spec, name, confinement)
    return spec, Workspace(str(copy.path), True, confinement), copy


def why_rejected(refusal: Refusal, entrants: Iterable[Entrant]) -> str:
    entrant = next(each for each in entrants if each.name == refusal.name)
    if entrant.copy and refusal.diagnosis.lacks_something:
        refusal = refusal._replace(cure=_ONLY_ITS_OWN)
    elif refusal.diagnosis.reason is Reason.CLASS_FAILED:  # an entry's author has no spec
        refusal = refusal._replace(cure="Mend that, and try it with fivecrowns check.")
    return safe_text(entrant.redacted(refusal.reason()))
