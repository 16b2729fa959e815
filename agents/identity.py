"""What makes an agent this one and no other, by content: its options, files and version."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.bots.bot_files import BotFiles, class_files, program_files
from fivecrowns_env.agents.bots.class_bot import ClassBot
from fivecrowns_env.agents.bots.faults import BotFault, Limits
from fivecrowns_env.agents.bots.file_trace import Trace
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS, tensor_digest
from fivecrowns_env.agents.specs import built_in_class, built_in_defaults, parse_options, parse_spec
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.rules import Rules

Parts = dict[str, Any]
Stamp = tuple[int, ...] | None
_CONTENT = "sha256:"


class Edited(FileError):
    """An agent's file changed under it. The advice is for a run that stops there."""

    def __init__(self, reason: str, name: str, advice: str) -> None:
        super().__init__(reason, name, advice)
        self.reason, self.name, self._advice = reason, name, advice

    def __str__(self) -> str:
        return f"{self.reason}. {self._advice}"


def _stamp(path: Path) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _content(path: Path) -> str | None:
    digest = tensor_digest(path) if path.suffix == ".safetensors" else None
    try:
        if path.parent == WEIGHTS and digest is None:  # git may change a text file's line ends
            digest = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        with open(path, "rb") as file:
            return _CONTENT + (digest or hashlib.file_digest(file, "sha256").hexdigest())
    except OSError:
        return None


def _is_content(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_CONTENT)


def _gather(spec: str, rules: Rules, trace: Trace | None) -> BotFiles:
    kind, target, class_name, text = parse_spec(spec)
    match kind:
        case "built-in":
            agent = built_in_class(target)
            version, weights = getattr(agent, "version", 1), getattr(agent, "weights", ())
            options, defaults = parse_options(text), built_in_defaults(target)
            texts = {"name": target, "version": version} | {
                f"option {key}": value
                for key, value in options.items()
                if value != defaults.get(key)
            }
            names = [f"{name.format(preset=rules.name)}.safetensors" for name in weights]
            found = BotFiles(texts, {f"weights {name}": WEIGHTS / name for name in names})
        case "model":
            found = BotFiles({}, {"weights": Path(os.path.expanduser(target))})
        case "web":
            return BotFiles({"address": target})
        case "command":
            return program_files(target)
        case "class":
            return class_files(target, class_name, parse_options(text), trace)
    found.certain = {path.resolve() for path in found.files.values()}
    return found


@dataclass
class Identity:
    """`parts` is all of it. The rest is for noticing and naming a change."""

    parts: Parts
    found: BotFiles = field(default_factory=BotFiles)
    stamps: dict[str, Stamp] = field(default_factory=dict)
    is_whole: bool = True  # False for a class that would not start, and so opened nothing

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.parts, sort_keys=True).encode()).hexdigest()[:16]

    def _forget(self, label: str) -> None:
        """Take a file for one that the bot writes."""
        del self.parts[label], self.stamps[label]
        if label in self.found.texts:
            self.parts[label] = self.found.texts[label]

    def _is_only_named(self, label: str) -> bool:
        return label in self.stamps and self.found.files[label].resolve() not in self.found.certain

    def _file_name(self, label: str) -> str:
        if (path := self.found.files.get(label)) is None:
            return f"its {label}"
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def edited_file(self) -> str | None:
        """A file whose content is no longer what it was. Untouched files are not read again."""
        for label, stamp in self.stamps.items():
            if (now := _stamp(self.found.files[label])) != stamp:
                if _content(self.found.files[label]) != self.parts[label]:
                    return self._file_name(label)
                self.stamps[label] = now
        return None

    def change_since(self, stored: Parts) -> str | None:
        """The first difference from a stored identity, in words."""
        for label in self.stamps.keys() - self.found.listed:
            # It was not there at the first start, which went well, so the bot has made it since.
            if self._is_only_named(label) and stored.get(label) == self.found.texts.get(label):
                self._forget(label)
        for label in self.parts | stored:
            old, new = stored.get(label), self.parts.get(label)
            if json.dumps(old) == json.dumps(new) or (new is None and not self.is_whole):
                continue
            if _is_content(new):
                return f"{self._file_name(label)} {'has changed' if old else 'is new to it'}"
            if _is_content(old):
                return f"{self._file_name(label)} is missing, or is no longer used"
            was, now = ("not given" if each is None else brief(each) for each in (old, new))
            return f"its {label} was {was}, and is now {now}"
        return None


def file_stamps(specs: Iterable[str], rules: Rules) -> dict[Path, Stamp]:
    """The state of the agents' files before they start, for `identify`."""
    stamps: dict[Path, Stamp] = {}
    for spec in set(specs):
        with contextlib.suppress(FiveCrownsError):  # starting it will say what is wrong
            stamps |= {path: _stamp(path) for path in _gather(spec, rules, None).files.values()}
    return stamps


def _trace_start(spec: str, limits: Limits | None) -> Trace | None:
    with ClassBot(spec, limits) as bot, contextlib.suppress(BotFault):
        bot.start()
        return bot.trace
    return None


def identify(
    spec: str,
    rules: Rules,
    limits: Limits | None = None,
    trace: Trace | None = None,
    before: Mapping[Path, Stamp] | None = None,
) -> Identity:
    """An agent's identity under these rules.

    A class is started to see what it opens, unless the `trace` of a start is given. A file that
    is only named, and that differs from `before`, is one that the agent wrote as it started.
    """
    is_class = parse_spec(spec).kind == "class"
    if is_class and trace is None:
        trace = _trace_start(spec, limits)
    found = _gather(spec, rules, trace)
    stamps = {label: _stamp(path) for label, path in found.files.items()}
    parts = {"kind": parse_spec(spec).kind} | without_passwords(found.texts)
    parts |= {label: _content(path) for label, path in found.files.items()}
    identity = Identity(parts, found, stamps, is_whole=not is_class or trace is not None)
    for label, path in found.files.items():
        if before is not None and before.get(path) != stamps[label]:
            if identity._is_only_named(label) and (path in before or not is_class):
                identity._forget(label)
            elif path in before:
                raise Edited(f"{path} changed while {spec} was starting", spec, "Run it again.")
    return identity
