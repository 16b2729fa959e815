"""Write the reference and the observations' slots from the code's own descriptions.

python docs/make_reference.py
"""

import dataclasses
import importlib
import inspect
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

import fivecrowns_env as fc
from fivecrowns_env.app.cli import application
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.encodings.slots import Slot, Slots
from fivecrowns_env.rules import rule_description
from fivecrowns_env.train.learners.registry import LEARNERS, settings_of
from fivecrowns_env.train.network_settings import NetworkSettings
from fivecrowns_env.train.settings import TrainingSettings

PACKAGES = ["fivecrowns_env", *(f"fivecrowns_env.{name}" for name in ("agents", "eval", "train"))]
_MADE_BY_USERS = "BatchEnv", "Game", "Pool", "SB3Agent", "Muon"
_PROGRAM: Any = typer.main.get_command(application())


def _item(name: str, default: object, text: str) -> str:
    return f"- `{name}`{f' ({default})' * (default != '')}: {text}"


def _section(heading: str, opening: str, items: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [heading, opening, "\n".join(items)])) + "\n\n"


def _flag(parameter: Any) -> tuple[str, str]:
    name, default = parameter.opts[0], getattr(parameter, "show_default", None)
    if not isinstance(default, str):
        default = {None: "", False: "off", True: "on"}.get(parameter.default, parameter.default)
    name = name if name.startswith("-") else name.upper()
    if str(default).startswith("on") and parameter.secondary_opts:
        name += f"/{parameter.secondary_opts[0]}"
    label = f"{name} {parameter.metavar}" if name[0] == "-" and parameter.metavar else name
    return name, _item(label, "" if default == "off" else default, parameter.help)


def commands() -> Iterator[str]:
    flags = {name: list(map(_flag, each.params)) for name, each in _PROGRAM.commands.items()}
    uses = Counter(flag for own in flags.values() for flag in own)
    usual = {flag[0]: flag for flag, count in uses.most_common()[::-1] if count > 1}
    shared = [flag for flag in uses if flag in usual.values()]
    opening = (
        "A flag is also a keyword in Python and a key in a config, with `_` for `-`. "
        "Several commands take these."
    )
    yield _section("", opening, (item for _, item in shared))
    for name, own in flags.items():
        also = " ".join(flag[0] for flag in own if flag in shared)
        opening = _PROGRAM.commands[name].help + f" It also takes `{also}`." * bool(also)
        yield _section(f"### {name}", opening, (flag[1] for flag in own if flag not in shared))


def training_settings() -> Iterator[str]:
    def items(kind: Any, base: Any = None) -> Iterator[str]:
        flags = {each.name for each in _PROGRAM.commands["train"].params}
        for name, field in kind.model_fields.items():
            default = "" if field.default in (None, []) else field.default
            shared = base and base.model_fields.get(name)
            if not (shared or name in flags):
                yield _item(name, default, field.description)
            elif base and not (shared and shared.default == field.default):
                yield f"- `{name}` is {json.dumps(default)} by default."

    opening = "Give these with `--set` or in a config, beside the flags of [`train`](#train)."
    yield _section("## Training settings", opening, items(TrainingSettings))
    shared = items(NetworkSettings, TrainingSettings)
    yield _section("### Learners of any network", _summary(NetworkSettings), shared)
    for learner in LEARNERS:
        kind = settings_of(learner)
        base = NetworkSettings if issubclass(kind, NetworkSettings) else TrainingSettings
        yield _section(f"### {learner}", _summary(kind), items(kind, base))


def _summary(thing: Any) -> str:
    return " ".join((inspect.getdoc(thing) or "").partition("\n\n")[0].split())


def _call(name: str, thing: Any) -> str:
    if isinstance(thing, type):
        return name
    marks = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    parameters = inspect.signature(thing).parameters.values()
    words = [marks.get(each.kind, "") + each.name for each in parameters if each.name != "self"]
    return f"{name}({', '.join(words)})"


def _members(kind: type) -> dict[str, str]:
    """Each public member, with its docstring or the comment on its declaration."""
    found: dict[str, str] = {}
    for each in reversed(kind.__mro__):
        if not each.__module__.startswith("fivecrowns_env"):
            continue
        declared = r"^(?: {4}(?=\w+:)| {8}self\.)([a-z]\w*)(?::| =).*?(?:  # (?!type:)([^#\n]*))?$"
        for name, comment in re.findall(declared, inspect.getsource(each), re.MULTILINE):
            sentence = comment and f"{comment[0].upper()}{comment[1:]}."
            found[name] = found.get(name) or sentence
        for name, member in vars(each).items():
            if name[0] != "_" and (name not in found or isinstance(member, property)):
                thing = getattr(kind, name)
                label = _call(name, thing) if callable(thing) else name
                found[label] = _summary(thing) if member.__doc__ else ""
    if kind is fc.Rules:
        for field in dataclasses.fields(kind):
            found[field.name] = rule_description(field.name)
    return found


def python_names() -> Iterator[str]:
    for package in map(importlib.import_module, PACKAGES):
        things = {name: getattr(package, name) for name in package.__all__}
        if package is fc:  # these are not imported by name
            things |= {each.__name__: each for each in (type(fc.encoding()), Slots, Slot)}
        members = {name: _members(each) for name, each in things.items() if isinstance(each, type)}
        plain = (
            _item(_call(name, each), "", _summary(each))
            for name, each in sorted(things.items(), key=lambda pair: isinstance(pair[1], type))
            if not members.get(name)
        )
        yield _section(f"## {package.__name__}", "", plain)
        for name, own in members.items():
            bare = ", ".join(f"`{each}`" for each, text in own.items() if not text)
            opening = _summary(things[name]) + f" It has {bare}." * bool(bare)
            if name in _MADE_BY_USERS:
                opening = f"`{_call(name, things[name].__init__)}`. {opening}"
            described = (_item(each, "", text) for each, text in own.items() if text)
            yield _section(f"### {name}", opening, described) * bool(own)


def slots() -> Iterator[str]:
    def items(table: Slots, first: int = 0) -> Iterator[str]:
        for name, (start, stop, description, row) in table.items():
            if start >= first:
                place = f"{start}–{stop - 1}" if stop > start + 1 else start
                yield _item(name, place, description)
                yield from (f"  {each}" for each in items(row or Slots()))

    yield "Each part has its slots in brackets, which within a row count from the row's start.\n\n"
    listed: dict[str, Any] = {}
    for name, encoding in sorted(ENCODINGS.items(), key=lambda pair: pair[1].size):
        starts = [each for each in listed.values() if each.slots.items() <= encoding.slots.items()]
        opening = f"It has {encoding.size} slots."
        opening += "".join(f" It begins with those of `{each.name}`." for each in starts)
        yield _section(
            f"### {name}", opening, items(encoding.slots, starts[0].size if starts else 0)
        )
        listed[name] = encoding


def pages() -> dict[Path, str]:
    """Each page is written by hand down to one heading."""
    parts = {
        "reference.md": ("## Commands\n", [*commands(), *training_settings(), *python_names()]),
        "observations.md": ("## Slots\n", list(slots())),
    }
    texts = {}
    for name, (heading, sections) in parts.items():
        opening = (path := Path(__file__).with_name(name)).read_text("utf-8").partition(heading)[0]
        texts[path] = f"{opening}{heading}\n{''.join(sections).rstrip()}\n"
    return texts


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
