"""Specs: the text that names an agent in Python, on the command line and in a config."""

import contextlib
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
from fivecrowns_env.agents.networks.temperature import checked_temperature
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import check_config_version

SpecKind = Literal["built-in", "class", "folder", "model", "onnx", "command", "web"]
OptionValue = int | float | bool | str
# Takes a path as a config gives it, and returns where the file lies, or the same text.
FindFile = Callable[[str], str]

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
KIND_OF_SUFFIX: dict[str, SpecKind] = {
    ".py": "class",
    ".ipynb": "class",
    ".safetensors": "model",
    ".onnx": "onnx",
}
_MODEL_AND_OPTIONS = re.compile(
    r"(?P<path>.*?(?P<suffix>\.(?i:safetensors|onnx)))(?::(?P<options>.*))?", re.DOTALL
)
_SOURCE_CLASS_AND_OPTIONS = re.compile(
    r"(?P<source>.+\.(?i:py|ipynb)|[\w.]+):(?P<class_name>[^\W\d]\w*)(?::(?P<options>.*))?",
    re.DOTALL,
)
_TORCH_SUFFIXES = (".pt", ".pth")
_PATH_AND_OPTIONS = re.compile(r"(?P<path>.+?)(?::(?P<options>\s*\w+\s*=.*))?", re.DOTALL)
# The first of these patterns that exactly one file matches gives a folder's bot.
_BOT_FILE_PATTERNS = (
    "bot.toml",
    "bot.py",
    "*.toml",
    "model.safetensors",
    "model.onnx",
    "*.py",
    "*.ipynb",
)
SKIPPED_PREFIXES = (".", "_", "~", "#")  # of hidden and private files, and of backups


class NoBotHere(AgentError):
    """A folder has no file that is plainly its bot."""


class Spec(NamedTuple):
    """The text of a spec, taken apart.

    Attributes:
        kind: What sort of agent the spec names.
        target: The built-in agent's name, or the path, module, command line or URL.
        class_name: The class that plays. It is empty if the spec names no class.
        options: The options as they were written, such as `"depth=2,fast=true"`.
    """

    kind: SpecKind
    target: str
    class_name: str = ""
    options: str = ""


def is_notebook(source: str) -> bool:
    """Return whether a class's source is a Jupyter notebook."""
    return source.lower().endswith(".ipynb")


def is_file_name(source: str) -> bool:
    """Return whether a class's source is a Python file or a notebook, and not a module's name."""
    return source.lower().endswith(".py") or is_notebook(source)


def looks_like_path(text: str) -> bool:
    """Return whether text has a dot or a slash, which tell a path from a word such as `fast`."""
    return any(mark in text for mark in "./\\")


def parse_spec(spec: str) -> Spec:
    """Take the text of a spec apart, without opening any file.

    Args:
        spec: Text such as `"greedy"`, `"my_bot.py:MyBot:depth=2"` or `"cmd:node bot.js"`. A path
            object is taken as its text.

    Returns:
        The spec's kind and parts.

    Raises:
        AgentError: The spec is not text, or names no kind of agent.
    """
    text = _checked_text(spec)
    name, _, rest = text.partition(":")
    if name in BUILT_IN:
        return Spec("built-in", name, options=rest)
    if name == "cmd":
        return Spec("command", rest)
    if name.lower() in ("http", "https"):
        return Spec("web", text)
    path_spec = _model_spec(text) or _class_or_folder_spec(text)
    if path_spec is not None:
        return path_spec
    if text.endswith(".zip"):
        raise AgentError(
            f"{text} is not loaded, because a Stable-Baselines3 .zip can run code. "
            "Load it in a class of your own, with fivecrowns_env.agents.SB3Agent."
        )
    if text.endswith(_TORCH_SUFFIXES):
        raise AgentError(
            f"{text} is not loaded, because a file of torch's can run code. "
            "Save the network with fivecrowns_env.train.save_onnx, and give that file."
        )
    if os.path.isfile(f"{name}.py"):
        raise AgentError(f"unknown agent {brief(name)}. Did you mean {brief(f'{name}.py')}?")
    others = "Or give a .py file, a folder, a .safetensors or .onnx model, cmd:PROGRAM or a URL."
    raise AgentError(f"{unknown('agent', name, BUILT_IN)} {others}")


def _checked_text(spec: object) -> str:
    """Return a spec's text without the spaces around it, or raise AgentError if it is no text."""
    if isinstance(spec, os.PathLike):  # as `train` returns
        spec = os.fspath(spec)
    if not isinstance(spec, str):
        raise AgentError(f"an agent's spec must be text, such as 'greedy', not {brief(spec)}")
    if "\0" in spec:
        raise AgentError(f"a spec cannot hold a null character: {brief(spec)}")
    return spec.strip()


def _model_spec(text: str) -> Spec | None:
    """Read text as the spec of a model's file. Return None if it is none."""
    match = _MODEL_AND_OPTIONS.fullmatch(text)
    if not match:
        return None
    path = match["path"]
    if match["options"] is None:
        is_option_of_another = ":" in path and "=" in path  # as in bot.py:weights=net.onnx
        if is_option_of_another and not os.path.isfile(os.path.expanduser(path)):
            return None
    elif _SOURCE_CLASS_AND_OPTIONS.fullmatch(text) and not os.path.isfile(path):
        return None  # a class in a module, as in my_package.onnx:Bot
    return Spec(KIND_OF_SUFFIX[match["suffix"].lower()], path, options=match["options"] or "")


def _class_or_folder_spec(text: str) -> Spec | None:
    """Read text as the spec of a class, a Python file or a folder. Return None if it is none."""
    match = _SOURCE_CLASS_AND_OPTIONS.fullmatch(text)
    if match:
        return Spec("class", match["source"], match["class_name"], match["options"] or "")
    match = _PATH_AND_OPTIONS.fullmatch(text)
    if not match:
        return None
    path = match["path"]
    options = match["options"] or ""
    if is_file_name(path):
        return Spec("class", path, options=options)
    is_folder = os.path.isdir(os.path.expanduser(path))
    is_refused_model = ".zip" in path or path.endswith(_TORCH_SUFFIXES)
    may_be_missing_folder = os.path.dirname(path) != "" and not is_refused_model
    if is_folder or may_be_missing_folder:
        return Spec("folder", path, options=options)
    return None


def spec_in_file(file: Path) -> Spec:
    """Read the spec that a TOML file gives in its line `spec = "..."`.

    Args:
        file: The TOML file, such as a folder's `bot.toml`.

    Returns:
        The spec, whose paths start from the file's folder.

    Raises:
        FiveCrownsError: The file cannot be read, has other keys, or gives a folder or no spec.
    """
    fields = read_toml(file)
    check_config_version(fields, file)
    for key in fields:
        one_of("key", key, ["spec"])
    text = fields.get("spec")
    if not isinstance(text, str):
        raise AgentError(f'{file.name} needs a line such as spec = "expert", not {brief(text)}')
    spec = parse_spec(text)
    if spec.kind == "folder":
        raise AgentError(f"{file.name} must name a file, and not the folder {spec.target}")
    return spec


def spec_of_file(file: Path) -> Spec:
    """Return the spec that a bot's file stands for, with paths that start from its folder.

    Args:
        file: A TOML file, or one with a suffix in `KIND_OF_SUFFIX`.

    Raises:
        FiveCrownsError: A TOML file gives no spec.
    """
    suffix = file.suffix.lower()
    if suffix == ".toml":
        return spec_in_file(file)
    return Spec(KIND_OF_SUFFIX[suffix], file.name)


def spec_in_folder(folder: Path) -> Spec:
    """Find the bot that a folder holds.

    Args:
        folder: The bot's folder, which must exist.

    Returns:
        The bot's spec, whose paths start from the folder.

    Raises:
        NoBotHere: No one file is plainly the bot.
        FiveCrownsError: The folder's TOML file cannot be used.
    """
    files = [path for path in sorted(folder.iterdir()) if _may_be_bot_file(path)]
    for pattern in _BOT_FILE_PATTERNS:
        matches = [file for file in files if fnmatch(file.name.lower(), pattern)]
        if len(matches) == 1:
            return spec_of_file(matches[0])
    raise NoBotHere(
        "the folder holds neither bot.py nor one TOML file that names a spec. Call the main file "
        'bot.py, or add a bot.toml with a line such as spec = "cmd:node bot.js"'
    )


def _may_be_bot_file(path: Path) -> bool:
    """Return whether a path is a file that is not hidden, private, a backup or pyproject.toml."""
    if path.name.startswith(SKIPPED_PREFIXES) or path.stem == "pyproject":
        return False
    return path.is_file()


def with_options(spec: Spec, options: str) -> Spec:
    """Add options to a spec, in the place of any that it has under the same keys.

    Args:
        spec: The spec to start from.
        options: The new options, such as `"depth=2,fast=true"`.

    Returns:
        The spec with its remaining options first, and then the new options.

    Raises:
        AgentError: The new options are not written as `key=value`.
    """
    new_keys = parse_options(options).keys()
    items = []
    for item in spec.options.split(","):
        key = item.partition("=")[0].strip()
        if item and key not in new_keys:
            items.append(item)
    if options:
        items.append(options)
    return spec._replace(options=",".join(items))


def parse_options(text: str) -> dict[str, Any]:
    """Read a spec's options.

    Args:
        text: Options such as `"depth=2,fast=true"`.

    Returns:
        Each key's value, as an int, a float or a bool if it reads as one, and otherwise as text.

    Raises:
        AgentError: An option has no `=`, or a key comes twice.
    """
    options: dict[str, OptionValue] = {}
    for item in text.split(","):
        if not item.strip():
            continue
        key, equals, value = item.partition("=")
        key = key.strip()
        if not equals or key in options:
            raise AgentError(f"write each option once, as key=value, not {brief(item)}")
        options[key] = _option_value(value.strip())
    return options


def model_temperature(spec: Spec) -> float | None:
    """Read the one option that a model's spec may have.

    Args:
        spec: The spec of a `.safetensors` or `.onnx` file.

    Returns:
        The temperature, or None if the spec leaves that to the file.

    Raises:
        AgentError: The spec has another option, or its temperature is no number from 0 up.
    """
    options = parse_options(spec.options)
    for key in options:
        if key != "temperature":
            raise AgentError(
                f"a model's only option is temperature, as in {spec.target}:temperature=1, "
                f"and not {brief(key)}"
            )
    if not options:
        return None
    return checked_temperature(options["temperature"])


def _option_value(text: str) -> OptionValue:
    """Convert an option's text to an int, a float or a bool, or else return the text itself."""
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError):
        return float(text)
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return text


def with_files_found(spec: Any, find: FindFile) -> Any:
    """Rewrite the paths in a config's spec, so that they lead to the files beside the config.

    Args:
        spec: A value that a config gives as a spec.
        find: Takes a path, and returns where that file lies, or the same text if it is not found.

    Returns:
        The spec with its paths replaced. A value that is no valid spec is returned as it is, so
        that the settings' own check can refuse it.
    """
    if not isinstance(spec, str):
        return spec
    try:
        parsed = parse_spec(spec)
    except AgentError:
        # A bare word is a spec if it names a folder, which may lie beside the config.
        if find(spec) == spec:
            return spec
        return os.path.join(".", find(spec))
    match parsed.kind:
        case "model" | "onnx" | "folder":
            return spec_text(find(parsed.target), parsed.options)
        case "class":
            return _class_with_files_found(spec, parsed, find)
        case "command":
            return _command_with_files_found(spec, parsed, find)
        case _:
            return spec


def spec_text(*parts: str) -> str:
    """Join the parts of a spec with colons, leaving out those that are empty."""
    return ":".join(part for part in parts if part)


def _class_with_files_found(text: str, spec: Spec, find: FindFile) -> str:
    """Return a class's spec with its paths replaced by `find`, or `text` if none changes."""
    source = find(spec.target) if is_file_name(spec.target) else spec.target
    # The options' paths are made absolute, because a class may join one to its own folder.
    items = [_item_with_file_found(item, find, os.getcwd()) for item in spec.options.split(",")]
    options = ",".join(items)
    if source == spec.target and options == spec.options:
        return text
    return spec_text(source, spec.class_name, options)


def _command_with_files_found(text: str, spec: Spec, find: FindFile) -> str:
    """Return a program's spec with its paths replaced by `find`, or `text` if none changes."""
    try:
        words = platforms.split_command(spec.target)
    except ValueError:  # starting the program will say what is wrong
        return text
    new_words = [_item_with_file_found(word, find) for word in words]
    if words and not os.path.dirname(words[0]):
        new_words[0] = words[0]  # a program's bare name is for PATH to find
    if new_words == words:
        return text
    return f"cmd:{shlex.join(new_words)}"


def _item_with_file_found(item: str, find: FindFile, start_folder: str = "") -> str:
    """Replace the path in `path` or `key=path` with what `find` gives, joined to `start_folder`.

    The item is returned as it is if it holds no path, or if `find` leaves the path alone.
    """
    key, equals, value = item.rpartition("=")
    path = value.strip()
    if not looks_like_path(path) or find(path) == path:
        return item
    return key + equals + os.path.join(start_folder, find(path))


def built_in_class(name: str) -> Any:
    """Import and return the class of the built-in agent whose key in `BUILT_IN` is `name`."""
    return pkgutil.resolve_name(f"fivecrowns_env.agents.{BUILT_IN[name]}")


def built_in_defaults(name: str) -> dict[str, Any]:
    """Return the default of each option of the built-in agent with this name."""
    parameters = inspect.signature(built_in_class(name)).parameters
    return {key: parameter.default for key, parameter in parameters.items()}


def make_built_in(name: str, options: str) -> Agent:
    """Make a built-in agent.

    Args:
        name: The agent's key in `BUILT_IN`.
        options: The options of its spec, such as `"simulations=100"`.

    Returns:
        The agent, which has not been given a seed yet.

    Raises:
        FiveCrownsError: An option is unknown, badly written or out of range.
    """
    agent_class = built_in_class(name)
    keywords = parse_options(options)
    for key in keywords:
        one_of("option", key, inspect.signature(agent_class).parameters)
    return agent_class(**keywords)
