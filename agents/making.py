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
from fivecrowns_env.agents.outside.diagnosis import CannotMakeAgent, Diagnosis, Reason, diagnose
from fivecrowns_env.agents.outside.local_agents import load_local_agent
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.workspace import Workspace, located
from fivecrowns_env.agents.specs import (
    Spec,
    is_file_name,
    looks_like_path,
    make_built_in,
    model_temperature,
    parse_options,
)
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError


def make_agent(spec: str, seed: int = 0) -> Agent:
    """Make the agent that a spec names.

    Args:
        spec: The text that names the agent. It may be a built-in agent with any options, such as
            `"expert:defence=false"`, a class such as `"my_bot.py:MyBot"`, a bot's folder, a model
            file, a `cmd:` program or a web address. A class of your own runs in this process.
        seed: The seed for the agent's random choices.

    Returns:
        The agent, ready to play.

    Raises:
        FiveCrownsError: If the spec or the seed is not valid, or the agent cannot be made.

    Examples:
        >>> game, agent = fc.Game(seed=0), make_agent("greedy")
        >>> while not game.over:
        ...     game.apply(agent.act(game.view()))
    """
    seed = checked_seed(seed)
    agent = build_agent(spec)
    reset_agent(agent, seed)
    return agent


def as_agent(agent: Any) -> Agent:
    """Turn what a user gave as an agent into an object that can be asked for moves.

    Args:
        agent: A spec, or an object with `act` or `act_batch`.

    Returns:
        The agent. One with `act_batch` is wrapped, so that it makes every move by that method.

    Raises:
        FiveCrownsError: A class was given in the place of an object, or the spec is not valid.
    """
    can_move = has_batches(agent) or callable(getattr(agent, "act", None))
    if not can_move:
        agent = make_agent(agent)
    elif isinstance(agent, type):
        raise AgentError(f"give an object and not its class, as in {agent.__name__}()")
    if has_batches(agent):
        return BatchedAgent(agent)
    return agent


def build_agent(
    spec: str | Spec, limits: Limits | None = None, workspace: Workspace | None = None
) -> Agent:
    """Make the agent that a spec names, without giving it a seed.

    Args:
        spec: The agent's spec.
        limits: An outside bot's time limits. If they are given, a user's class or an ONNX model
            runs in a process of its own, and otherwise in this one.
        workspace: Where the spec's paths start from. The default is the working directory.

    Returns:
        The agent. A bot that runs in another process has not been started yet.

    Raises:
        FiveCrownsError: The spec is not valid, or the agent cannot be made.
    """
    spec, workspace = located(spec, workspace)
    match spec.kind:
        case "built-in":
            return _built_in_agent(spec)
        case "model":
            return _model_agent(spec, workspace)
        case "onnx":
            return _onnx_agent(spec, limits, workspace)
        case "command":
            return ProgramAgent(spec.target, limits, workspace)
        case "web":
            from fivecrowns_env.agents.outside.bots.web import WebAgent  # slow to import

            return WebAgent(spec.target, limits)
        case _:
            return _class_agent(spec, limits, workspace)


def _check_file_exists(name: str, workspace: Workspace) -> None:
    """Raise CannotMakeAgent unless a path from a spec leads to a file in the workspace."""
    if not os.path.isfile(workspace.path_of(name)):
        raise CannotMakeAgent(f"cannot find the file {name}", Diagnosis(Reason.MISSING_FILE))


def _built_in_agent(spec: Spec) -> Agent:
    """Make a built-in agent, or raise CannotMakeAgent with the agent's name before the cause."""
    try:
        return make_built_in(spec.target, spec.options)
    except FiveCrownsError as error:
        raise CannotMakeAgent(str(error), diagnose(error), spec=spec.target) from None


def _model_agent(spec: Spec, workspace: Workspace) -> Agent:
    """Load the policy in one of our own `.safetensors` files."""
    path = os.path.expanduser(spec.target)
    if workspace.folder != os.getcwd():  # otherwise messages show the path as the user wrote it
        path = os.path.join(workspace.folder, path)
    try:
        return model_agent(path, model_temperature(spec))
    except FileError as error:
        if os.path.exists(path):
            raise
        raise error from FileNotFoundError(path)  # the cause by which `diagnose` knows it


def _onnx_agent(spec: Spec, limits: Limits | None, workspace: Workspace) -> Agent:
    """Load an ONNX model in this process or, given limits, make the bot that hosts the model."""
    _check_file_exists(spec.target, workspace)
    temperature = model_temperature(spec)
    if limits is None:
        return OnnxAgent(workspace.path_of(spec.target), temperature)
    options = {"path": os.path.expanduser(spec.target), "temperature": temperature}
    return ClassBot(OnnxAgent.__module__, OnnxAgent.__name__, options, limits, workspace)


def _class_agent(spec: Spec, limits: Limits | None, workspace: Workspace) -> Agent:
    """Load a user's class in this process or, given limits, make the bot that hosts the class."""
    source = os.path.expanduser(spec.target)
    options = parse_options(spec.options)
    if is_file_name(source):
        _check_file_exists(spec.target, workspace)
    if limits is None and workspace.is_copied:
        with contextlib.chdir(workspace.folder):
            return load_local_agent(source, spec.class_name, options)
    if limits is None:
        return load_local_agent(source, spec.class_name, options)
    if workspace.is_copied or not is_file_name(source):
        return ClassBot(source, spec.class_name, options, limits, workspace)
    # A lone file plays in its own folder, from which the options' paths must still be found.
    if os.path.dirname(source):
        options = _with_whole_paths(options, workspace.folder)
    file = os.path.abspath(workspace.path_of(source))
    return ClassBot(file, spec.class_name, options, limits, Workspace(os.path.dirname(file)))


def _with_whole_paths(options: dict[str, Any], folder: str) -> dict[str, Any]:
    """Return the options, with `folder` put in front of each that is a path that exists there."""
    new_options = dict(options)
    for key, value in options.items():
        if isinstance(value, str) and looks_like_path(value):
            path = os.path.join(folder, value)
            if os.path.exists(path):
                new_options[key] = path
    return new_options
