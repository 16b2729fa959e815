"""What makes an agent this one and no other, by content: its options, files and version."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS, tensor_digest
from fivecrowns_env.agents.outside.folders import files_in
from fivecrowns_env.agents.outside.loading.import_scope import callers_import_path
from fivecrowns_env.agents.outside.loading.own_files import is_own
from fivecrowns_env.agents.outside.loading.own_modules import module_files, own_modules
from fivecrowns_env.agents.outside.workspace import Workspace, located
from fivecrowns_env.agents.specs import (
    Spec,
    built_in_class,
    built_in_defaults,
    is_file_name,
    parse_options,
)
from fivecrowns_env.rules import Rules

Parts = dict[str, Any]
_CONTENT = "sha256:"
MOVES = "moves"  # a part that only some runs add


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _content(path: Path) -> str | None:
    digest = tensor_digest(path) if path.suffix == ".safetensors" else None
    try:
        with open(path, "rb") as file:
            return _CONTENT + (digest or hashlib.file_digest(file, "sha256").hexdigest())
    except OSError:
        return None


def spec_texts(spec: Spec) -> Parts:
    """What a class's or a program's spec says, by labels that do not depend on where it lies."""
    if spec.kind == "class":
        options = parse_options(spec.options)
        return {"class": spec.class_name, "source": spec.target} | {
            f"option {k}": options[k] for k in options
        }
    try:
        program, *words = platforms.split_command(spec.target)
    except ValueError:  # starting it will say what is wrong
        program, words = spec.target, []
    texts = {"program": program}
    for place, word in enumerate(words, 1):
        flag, equals, value = word.partition("=")
        is_pair = equals and not os.path.isfile(word)
        texts |= (
            {f"argument {place}": flag, f"argument {place} ({flag})": value}
            if is_pair
            else {f"argument {place}": word}
        )
    return texts


def lone_files(spec: Spec, folder: str) -> tuple[dict[str, Path], set[str]]:
    """The files that a spec names and their own modules, by label, and the labels that are code."""
    texts, import_path, files = spec_texts(spec), [folder, *callers_import_path()], {}
    places = [
        folder,
        os.path.join(folder, os.path.dirname(os.path.expanduser(texts.get("source", "")))),
    ]
    for label, text in texts.items():
        named = (os.path.join(place, os.path.expanduser(str(text))) for place in places)
        if (
            label != "class"
            and (path := next(filter(os.path.isfile, named), None))
            and is_own(path)
        ):
            files[label] = Path(os.path.abspath(path))
    modules = set[Path]()
    if spec.kind == "class" and not is_file_name(spec.target):
        modules = set(module_files(spec.target, import_path))
    code = set(list(files)[:1]) - {label for label in files if label.startswith("option")}
    home = next((files[label].parent for label in code), Path(folder))
    modules |= own_modules([*modules, *map(files.__getitem__, code)], [str(home), *import_path[1:]])
    for file in sorted(modules - {*files.values()}):
        name = (
            file.relative_to(home).as_posix() if file.is_relative_to(home) else f".../{file.name}"
        )
        files[f"file {name}"] = file
        code.add(f"file {name}")
    return files, code


@dataclass
class Identity:
    """`parts` is all of it. `watched` has the files whose edit would change it during a run."""

    parts: Parts
    watched: Mapping[str, Path] = field(default_factory=dict)
    stamps: dict[str, Any] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.parts, sort_keys=True).encode()).hexdigest()[:16]

    def edited_file(self) -> Path | None:
        """One whose content is no longer what it was. Untouched files are not read again."""
        for label, path in self.watched.items():
            if (now := _stamp(path)) != self.stamps.get(label, ()):
                if _content(path) != self.parts[label]:
                    return path
                self.stamps[label] = now
        return None

    def change_since(self, stored: Parts) -> str | None:
        """The first difference from a stored identity, in words. Earlier releases listed more
        files.
        """
        for label in self.parts | {
            k: v for k, v in stored.items() if not k.startswith("file ") and "/" not in k
        }:
            old, new = stored.get(label), self.parts.get(label)
            if json.dumps(old) == json.dumps(new):
                continue
            if label == MOVES:
                if old and new:
                    return "it makes other moves"
                continue
            if any(str(each).startswith(_CONTENT) for each in (old, new)):
                return f"{self.watched.get(label) or f'its {label}'} has changed"
            was, now = ("not given" if each is None else brief(each) for each in (old, new))
            return f"its {label} was {was}, and is now {now}"
        return None


def identify(given: str | Spec, rules: Rules, workspace: Workspace | None = None) -> Identity:
    """No bot is started for it."""
    spec, workspace = located(given, workspace)
    texts: Parts = {}
    files, code = dict[str, Path](), set[str]()
    match spec.kind:
        case "built-in":
            agent, defaults = built_in_class(spec.target), built_in_defaults(spec.target)
            options = parse_options(spec.options).items()
            texts = {"name": spec.target, "version": getattr(agent, "version", 1)}
            texts |= {
                f"option {key}": value for key, value in options if value != defaults.get(key)
            }
            names = (
                f"{each.format(preset=rules.name)}.safetensors"
                for each in getattr(agent, "weights", ())
            )
            files = {f"weights {name}": WEIGHTS / name for name in names}
        case "model" | "onnx":
            files, code = (
                {"weights": Path(workspace.folder, os.path.expanduser(spec.target))},
                {"weights"},
            )
        case "web":
            texts = {"address": spec.target}
            if query := spec.target.partition("?")[2]:  # which is not stored
                texts["query"] = (
                    _CONTENT + hashlib.sha256(query.encode(errors="replace")).hexdigest()
                )
        case _ if workspace.is_copied:
            texts = spec_texts(spec)
            files = {
                f"own {name}": path
                for name, path in files_in(Path(workspace.folder)).items()
                if path.is_file()
            }
        case _:
            texts, (files, code) = spec_texts(spec), lone_files(spec, workspace.folder)
            if "program" in texts:
                texts["program"] = os.path.basename(texts["program"])
    contents = {label: _content(path) for label, path in files.items()}
    watched = {} if workspace.is_copied else {label: files[label] for label in sorted(code)}
    return Identity({"kind": spec.kind} | without_passwords(texts) | contents, watched)
