"""Load a user's own agent class from a file or a module."""

import hashlib
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from fivecrowns_env._util.checks import unknown
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.batched import BatchedAgent, has_batches
from fivecrowns_env.agents.bots import import_scope
from fivecrowns_env.agents.bots.import_scope import ImportScope
from fivecrowns_env.agents.bots.own_files import is_own
from fivecrowns_env.errors import AgentError


def describe_failure(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's own code that led to it."""
    text = f"{type(error).__name__}: {error}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename[0] != "<"]
    server = str(Path(__file__).parents[1] / "class_server.py")
    plumbing = __file__, server, import_scope.__file__, importlib.__file__
    frames = [f for f in frames if f.filename not in plumbing]
    frames = [f for f in frames if is_own(f.filename)] or frames
    return (
        f"{text} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else text
    )


def _import_file(path: Path, scope: ImportScope) -> ModuleType:
    name = f"_fivecrowns_bot_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            scope.run(path, module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def load_user_agent(source: str, class_name: str, options: dict[str, Any]) -> Agent:
    if not source.endswith(".py"):
        with ImportScope.of(os.getcwd(), as_caller=True).entered():
            return _make(lambda: importlib.import_module(source), source, class_name, options)
    path = Path(os.path.expanduser(source)).resolve()
    if not path.is_file():
        raise AgentError(f"cannot find the file {source}")
    scope = ImportScope.of(str(path.parent))
    with scope.entered():
        return _make(lambda: _import_file(path, scope), source, class_name, options)


def _make(
    load: Callable[[], ModuleType], source: str, class_name: str, options: dict[str, Any]
) -> Agent:
    try:
        module = load()
    except (Exception, SystemExit) as error:
        raise AgentError(f"cannot import {source}: {describe_failure(error)}") from error
    if not callable(getattr(module, class_name, None)):
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        raise AgentError(f"{source}: {unknown('class', class_name, classes)}")
    try:
        agent = getattr(module, class_name)(**options)
    except (Exception, SystemExit) as error:
        raise AgentError(f"cannot make {class_name}: {describe_failure(error)}") from error
    if callable(getattr(agent, "act", None)):
        return agent
    if not has_batches(agent):
        raise AgentError(f"{source}:{class_name} has no act(view) method, and no act_batch")
    return BatchedAgent(agent)
