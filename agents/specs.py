"""Specs: the text that names an agent in Python, on the command line and in a config."""

import inspect
import os
import pkgutil
import re
import shlex
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import brief, checked_seed, one_of, unknown
from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.batched import BatchedAgent, has_batches
from fivecrowns_env.agents.bots.class_bot import ClassBot
from fivecrowns_env.agents.bots.faults import Limits
from fivecrowns_env.agents.bots.program import ProgramAgent
from fivecrowns_env.agents.bots.user_classes import load_user_agent
from fivecrowns_env.agents.bots.web import WebAgent
from fivecrowns_env.agents.networks.model_file import model_agent
from fivecrowns_env.errors import AgentError, FiveCrownsError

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
_USER_CLASS = re.compile(r"(.+\.py|[\w.]+):([^\W\d]\w*)(?::(.*))?", re.DOTALL)


class Spec(NamedTuple):
    kind: Literal["built-in", "class", "model", "command", "web"]
    target: str
    class_name: str = ""
    options: str = ""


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
    if spec.endswith(".safetensors"):
        return Spec("model", spec)
    if match := _USER_CLASS.fullmatch(spec):
        return Spec("class", match[1], match[2], match[3] or "")
    if spec.endswith(".py"):
        raise AgentError(f"name the class too, as in {spec}:MyBot")
    if spec.endswith(".zip"):
        raise AgentError(
            f"{spec} is not loaded, because a Stable-Baselines3 .zip can run code. "
            "Load it in a class of your own, with fivecrowns_env.agents.SB3Agent."
        )
    if os.path.isfile(model := os.path.join(spec, "model.safetensors")):
        raise AgentError(f"{spec} is a training run's folder. Its agent is {model}")
    others = "Or give file.py:Class, a .safetensors model, cmd:PROGRAM or a URL."
    raise AgentError(f"{unknown('agent', name, BUILT_IN)} {others}")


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
    except (AgentError, ValueError):
        return spec

    def found(item: str, start: str = "") -> str:
        key, equals, value = item.rpartition("=")
        is_path = {*value} & {*"./\\"} and find(value.strip()) != value.strip()
        return key + equals + os.path.join(start, find(value.strip())) if is_path else item

    if kind == "model":
        return find(target)
    if kind == "class":
        # Absolute, because a class may join an option to its own folder.
        items = ",".join(found(item, os.getcwd()) for item in options.split(","))
        parts = [find(target) if target.endswith(".py") else target, class_name, items]
        return spec if parts == [target, class_name, options] else ":".join(filter(None, parts))
    # A program's bare name is for PATH to find.
    moved = [found(word) if at or os.path.dirname(word) else word for at, word in enumerate(words)]
    return spec if moved == words else f"cmd:{shlex.join(moved)}"


def built_in_class(name: str) -> Any:
    return pkgutil.resolve_name(f"fivecrowns_env.agents.{BUILT_IN[name]}")


def built_in_defaults(name: str) -> dict[str, Any]:
    parameters = inspect.signature(built_in_class(name)).parameters
    return {key: parameter.default for key, parameter in parameters.items()}


def _make_built_in(name: str, options: str) -> Agent:
    kind = built_in_class(name)
    try:
        settings = parse_options(options)
        for key in settings:
            one_of("option", key, inspect.signature(kind).parameters)
        return kind(**settings)
    except FiveCrownsError as error:
        raise AgentError(f"{name}: {error}") from None


def build_agent(spec: str, limits: Limits | None = None, folder: str | None = None) -> Agent:
    """The agent for a spec whose paths start from `folder`.

    With `limits`, a user's class runs in a process of its own, where it can do no harm.
    """
    kind, target, class_name, options = parse_spec(spec)
    match kind:
        case "built-in":
            return _make_built_in(target, options)
        case "model":
            return model_agent(os.path.join(folder or "", os.path.expanduser(target)))
        case "command":
            return ProgramAgent(target, limits, folder)
        case "web":
            return WebAgent(target, limits)
        case "class" if limits is not None:
            return ClassBot(spec, limits, folder)
        case "class":
            return load_user_agent(target, class_name, parse_options(options))


def guarded_agent(spec: str, limits: Limits, folder: str) -> Agent:
    """The agent for a spec, with a user's code kept out of this process."""
    folder = folder if os.path.isdir(folder) else os.getcwd()  # another machine may lack it
    return build_agent(spec, limits, folder)


def make_agent(spec: str, seed: int = 0) -> Agent:
    """Make the agent that a spec names, such as `"greedy"` or `"my_bot.py:MyBot"`."""
    seed, agent = checked_seed(seed), build_agent(spec)
    reset_agent(agent, seed)
    return agent


def as_agent(agent: Any) -> Agent:
    """The agent for a spec or an object. One with `act_batch` moves by that alone."""
    if not (has_batches(agent) or callable(getattr(agent, "act", None))):
        agent = make_agent(agent)
    elif isinstance(agent, type):
        raise AgentError(f"give an object and not its class, as in {agent.__name__}()")
    return BatchedAgent(agent) if has_batches(agent) else agent
