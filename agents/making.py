"""Make the agent that a spec names."""

import contextlib
import os
from typing import Any

from fivecrowns_env._util.checks import checked_seed
from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.batched import BatchedAgent, has_batches
from fivecrowns_env.agents.networks.model_file import model_agent
from fivecrowns_env.agents.networks.onnx_agent import OnnxAgent
from fivecrowns_env.agents.outside.bots.class_bot import ClassBot
from fivecrowns_env.agents.outside.bots.program import ProgramAgent
from fivecrowns_env.agents.outside.bots.web import WebAgent
from fivecrowns_env.agents.outside.faults import Limits
from fivecrowns_env.agents.outside.loading.user_classes import load_user_agent
from fivecrowns_env.agents.outside.workspace import Workspace, located
from fivecrowns_env.agents.specs import Spec, is_file_name, make_built_in, parse_options
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules


def _class_agent(spec: Spec, limits: Limits | None, workspace: Workspace) -> Agent:
    source, options = os.path.expanduser(spec.target), parse_options(spec.options)
    path = os.path.join(workspace.folder, source)
    if is_file_name(source) and not os.path.isfile(path):
        raise AgentError(f"cannot find the file {spec.target}")
    if limits is None:
        with (
            contextlib.chdir(workspace.folder) if workspace.is_copied else contextlib.nullcontext()
        ):
            return load_user_agent(source, spec.class_name, options)
    if is_file_name(source) and not workspace.is_copied:  # it plays where it lies
        for key, value in options.items():
            named = os.path.join(workspace.folder, value) if isinstance(value, str) else ""
            if os.path.exists(named) and {*value} & {*"./\\"} and os.path.dirname(source):
                options[key] = named
        source, workspace = os.path.abspath(path), Workspace(os.path.dirname(os.path.abspath(path)))
    return ClassBot(source, spec.class_name, options, limits, workspace)


class _OnnxBot(ClassBot):
    def check_rules(self, rules: Rules) -> None:
        """Only its process opens the file, so that refuses too few logits as it starts."""
        self._request[2]["action_count"] = rules.action_count


def build_agent(
    spec: str | Spec, limits: Limits | None = None, workspace: Workspace | None = None
) -> Agent:
    """With `limits`, a user's class runs in a process of its own."""
    spec, workspace = located(spec, workspace)
    match spec.kind:
        case "built-in":
            return make_built_in(spec.target, spec.options)
        case "model":
            path = os.path.expanduser(spec.target)
            return model_agent(
                path if workspace.folder == os.getcwd() else os.path.join(workspace.folder, path)
            )
        case "onnx":
            path = os.path.expanduser(spec.target)
            if not os.path.isfile(whole := os.path.join(workspace.folder, path)):
                raise AgentError(f"cannot find the file {spec.target}")
            if limits is None:
                return OnnxAgent(whole)
            return _OnnxBot(
                OnnxAgent.__module__, OnnxAgent.__name__, {"path": path}, limits, workspace
            )
        case "command":
            return ProgramAgent(spec.target, limits, workspace)
        case "web":
            return WebAgent(spec.target, limits)
        case _:
            return _class_agent(spec, limits, workspace)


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
