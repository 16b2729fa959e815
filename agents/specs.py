"""Specs: the text that names an agent in Python, on the command line and in a config."""

import inspect
import os
import pkgutil
import re
import shlex
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import brief, one_of, unknown
from fivecrowns_env._util.files import read_toml
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.rules import check_config_version

# Imported on demand, so that no agent pays for another's start-up.
BUILT_IN = {
    "random": "builtin.random:RandomAgent",
    "greedy": "builtin.greedy:GreedyAgent",
    "expert": "builtin.expert:ExpertAgent",
    "mcts": "search.mcts:MctsAgent",
    "champion": "search.mcts:ChampionAgent",
    "ppo": "builtin.ppo:PretrainedAgent",
    "master": "builtin.master:MasterAgent",
}
_USER_CLASS = re.compile(r"(.+\.[pP][yY]|[\w.]+):([^\W\d]\w*)(?::(.*))?", re.DOTALL)
_PATH_AND_OPTIONS = re.compile(r"(.+?)(?::(\s*\w+\s*=.*))?", re.DOTALL)
_IN_A_FOLDER = ("bot.toml", "bot.py", "*.toml", "model.safetensors", "model.onnx", "*.py")
KIND_OF_SUFFIX: dict[str, Any] = {".py": "class", ".safetensors": "model", ".onnx": "onnx"}


class NoBotHere(AgentError):
    """A folder has no file that is plainly its bot."""


class Spec(NamedTuple):
    kind: Literal["built-in", "class", "folder", "model", "onnx", "command", "web"]
    target: str
    class_name: str = ""
    options: str = ""


def is_file_name(source: str) -> bool:
    return source.lower().endswith(".py")


def parse_spec(spec: str) -> Spec:
    if isinstance(spec, os.PathLike):  # as `train` returns
        spec = os.fspath(spec)
    if not isinstance(spec, str):
        raise AgentError(f"an agent's spec must be text, such as 'greedy', not {brief(spec)}")
    if "\0" in spec:
        raise AgentError(f"a spec cannot hold a null character: {brief(spec)}")
    spec = spec.strip()
    name, _, options = spec.partition(":")
    if name in BUILT_IN:
        return Spec("built-in", name, options=options)
    if name == "cmd":
        return Spec("command", options)
    if name.lower() in ("http", "https"):
        return Spec("web", spec)
    if spec.lower().endswith((".safetensors", ".onnx")):
        return Spec(KIND_OF_SUFFIX[spec[spec.rindex(".") :].lower()], spec)
    if match := _USER_CLASS.fullmatch(spec):
        return Spec("class", match[1], match[2], match[3] or "")
    path, options = match.groups("") if (match := _PATH_AND_OPTIONS.fullmatch(spec)) else ("", "")
    if is_file_name(path):
        return Spec("class", path, "", options)
    if os.path.isdir(os.path.expanduser(path)) or (os.path.dirname(path) and ".zip" not in path):
        return Spec("folder", path, "", options)
    if spec.endswith(".zip"):
        raise AgentError(
            f"{spec} is not loaded, because a Stable-Baselines3 .zip can run code. "
            "Load it in a class of your own, with fivecrowns_env.agents.SB3Agent."
        )
    others = "Or give a .py file, a folder, a .safetensors or .onnx model, cmd:PROGRAM or a URL."
    raise AgentError(f"{unknown('agent', name, BUILT_IN)} {others}")


def spec_in_file(file: Path) -> Spec:
    """The one that a TOML file names."""
    fields = read_toml(file)
    check_config_version(fields, file)
    for key in fields:
        one_of("key", key, ["spec"])
    if not isinstance(text := fields.get("spec"), str):
        raise AgentError(f'{file.name} needs a line such as spec = "expert", not {brief(text)}')
    if (spec := parse_spec(text)).kind == "folder":
        raise AgentError(f"{file.name} must name a file, and not the folder {spec.target}")
    return spec


def spec_in_folder(folder: Path) -> Spec:
    """Its paths start from that folder."""
    if not folder.is_dir():
        raise AgentError(f"cannot find the folder {folder}")
    files = [p for p in sorted(folder.iterdir()) if p.name[0] not in "._~#" and p.is_file()]
    for pattern in _IN_A_FOLDER:
        found = [p for p in files if fnmatch(p.name.lower(), pattern) and p.stem != "pyproject"]
        if len(found) == 1 and pattern.endswith(".toml"):
            return spec_in_file(found[0])
        if len(found) == 1:
            return Spec(KIND_OF_SUFFIX[found[0].suffix.lower()], found[0].name)
    raise NoBotHere(
        "the folder holds neither bot.py nor one TOML file that names a spec. Call the main file "
        'bot.py, or add a bot.toml with a line such as spec = "cmd:node bot.js"'
    )


def with_options(spec: Spec, options: str) -> Spec:
    """These replace any of the same names."""
    given = parse_options(options)
    kept = (item for item in spec.options.split(",") if item.partition("=")[0].strip() not in given)
    return spec._replace(options=",".join(filter(None, [*kept, options])))


def _option_value(text: str) -> Any:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def parse_options(text: str) -> dict[str, Any]:
    options = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or key in options:
            raise AgentError(f"write each option once, as key=value, not {brief(item)}")
        options[key] = _option_value(value)
    return options


def with_files_found(spec: Any, find: Callable[[str], str]) -> Any:
    """A spec in which `find` has replaced each path. Any other value is left for its own check."""
    try:
        kind, target, class_name, options = parse_spec(spec)
        words = platforms.split_command(target) if kind == "command" else []
    except (AgentError, ValueError):  # it may be a folder that lies elsewhere
        return (
            os.path.join(".", find(spec)) if isinstance(spec, str) and find(spec) != spec else spec
        )

    def found(item: str, start: str = "") -> str:
        key, equals, value = item.rpartition("=")
        is_path = {*value} & {*"./\\"} and find(value.strip()) != value.strip()
        return key + equals + os.path.join(start, find(value.strip())) if is_path else item

    if kind in ("model", "onnx"):
        return find(target)
    if kind == "folder":
        return ":".join(filter(None, [find(target), options]))
    if kind == "class":
        # Absolute, because a class may join an option to its own folder.
        items = ",".join(found(item, os.getcwd()) for item in options.split(","))
        parts = [find(target) if is_file_name(target) else target, class_name, items]
        return spec if parts == [target, class_name, options] else ":".join(filter(None, parts))
    # A program's bare name is for PATH to find.
    moved = [found(word) if at or os.path.dirname(word) else word for at, word in enumerate(words)]
    return spec if moved == words else f"cmd:{shlex.join(moved)}"


def built_in_class(name: str) -> Any:
    return pkgutil.resolve_name(f"fivecrowns_env.agents.{BUILT_IN[name]}")


def built_in_defaults(name: str) -> dict[str, Any]:
    parameters = inspect.signature(built_in_class(name)).parameters
    return {key: parameter.default for key, parameter in parameters.items()}


def make_built_in(name: str, options: str) -> Agent:
    kind = built_in_class(name)
    try:
        settings = parse_options(options)
        for key in settings:
            one_of("option", key, inspect.signature(kind).parameters)
        return kind(**settings)
    except FiveCrownsError as error:
        raise AgentError(f"{name}: {error}") from None
