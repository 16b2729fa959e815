"""Specs: the text that names an agent in Python, on the command line and in a config."""

import importlib
import inspect
import re
from typing import Any, NamedTuple

from fivecrowns_env._checks import brief, checked_seed, one_of, unknown
from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.user_classes import load_user_agent
from fivecrowns_env.errors import AgentError, FiveCrownsError

# Imported on demand, so that no agent pays for another's start-up.
BUILT_IN = {
    "random": "base.RandomAgent",
    "greedy": "base.GreedyAgent",
    "expert": "expert.ExpertAgent",
    "mcts": "search.MctsAgent",
    "champion": "search.ChampionAgent",
    "ppo": "policy.PretrainedAgent",
}
_OTHER_KINDS = {
    "model": "policy.PolicyAgent",
    "command": "program.ProgramAgent",
    "web": "web.WebAgent",
}
_USER_CLASS = re.compile(r"(.+\.py|[\w.]+):([^\W\d]\w*)(?::(.*))?", re.DOTALL)


class Spec(NamedTuple):
    kind: str  # built-in, class, model, command or web
    target: str
    class_name: str = ""
    options: str = ""


def parse_spec(spec: str) -> Spec:
    if not isinstance(spec, str):
        raise AgentError(f"an agent's spec must be text, such as 'greedy', not {brief(spec)}")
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
    others = "Or give file.py:Class, a .safetensors model, cmd:PROGRAM or a URL."
    raise AgentError(f"{unknown('agent', name, BUILT_IN)} {others}")


def _option_value(text: str) -> Any:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def _parse_options(text: str) -> dict[str, Any]:
    options = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or key in options:
            raise AgentError(f"write each option once, as key=value, not {brief(item)}")
        options[key] = _option_value(value)
    return options


def _load(path: str) -> Any:
    module, name = path.split(".")
    return getattr(importlib.import_module(f"fivecrowns_env.agents.{module}"), name)


def _make_built_in(name: str, options: str) -> Agent:
    kind = _load(BUILT_IN[name])
    try:
        settings = _parse_options(options)
        for key in settings:
            one_of("option", key, inspect.signature(kind).parameters)
        return kind(**settings)
    except FiveCrownsError as error:
        raise AgentError(f"{name}: {error}") from None


def build_agent(spec: str) -> Agent:
    parsed = parse_spec(spec)
    if parsed.kind == "built-in":
        return _make_built_in(parsed.target, parsed.options)
    if parsed.kind == "class":
        return load_user_agent(parsed.target, parsed.class_name, _parse_options(parsed.options))
    return _load(_OTHER_KINDS[parsed.kind])(parsed.target)


def make_agent(spec: str, seed: int = 0) -> Agent:
    """Make the agent that a spec names, such as `"greedy"` or `"my_bot.py:MyBot"`."""
    seed, agent = checked_seed(seed), build_agent(spec)
    reset_agent(agent, seed)
    return agent


def as_agent(agent: Agent | str) -> Agent:
    return agent if callable(getattr(agent, "act", None)) else make_agent(agent)  # type: ignore[arg-type, return-value]
