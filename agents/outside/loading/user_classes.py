"""Load a user's own agent class from a file or a module."""

import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from fivecrowns_env._util.checks import unknown
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.batched import BatchedAgent, has_batches
from fivecrowns_env.agents.outside.loading.import_scope import ImportScope
from fivecrowns_env.agents.outside.loading.own_files import is_own
from fivecrowns_env.agents.specs import is_file_name
from fivecrowns_env.errors import AgentError


def place_in(frames: Iterable[traceback.FrameSummary]) -> str:
    """The last place in the user's own code, in brackets."""
    package = str(Path(__file__).parents[2])
    frames = [f for f in frames if f.filename[0] != "<" and f.filename != importlib.__file__]
    own = [f for f in frames if is_own(f.filename)]
    last = (own or [f for f in frames if not f.filename.startswith(package)])[-1:]
    return "".join(f" ({Path(f.filename).name}, line {f.lineno})" for f in last)


def describe_failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}{place_in(traceback.extract_tb(error.__traceback__))}"


def _run_source(path: Path, module: ModuleType) -> None:
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))


def module_name(path: Path) -> str:
    """Its own, unless a library or another bot in this process has that."""
    name = path.stem
    while name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        name += "_"
    return name


def import_file(
    path: Path, name: str, run: Callable[[Path, ModuleType], None] = _run_source
) -> ModuleType:
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(
            name, path, loader=SourceFileLoader(name, str(path))
        )
        assert spec is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            run(path, module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def load_user_agent(source: str, class_name: str, options: dict[str, Any]) -> Agent:
    """In this process, beside any other bots."""
    if not is_file_name(source):
        with ImportScope.of(os.getcwd(), as_caller=True).entered():
            return make_from(lambda: importlib.import_module(source), source, class_name, options)[
                0
            ]
    path = Path(source).resolve()
    scope, name = ImportScope.of(str(path.parent)), module_name(path)
    with scope.entered():
        return make_from(lambda: import_file(path, name, scope.run), source, class_name, options)[0]


def _agent_classes(module: ModuleType, source: str) -> list[str]:
    """The one that plays, and then its bases that could have."""
    found = {
        kind: name
        for name, kind in vars(module).items()
        if isinstance(kind, type) and not inspect.isabstract(kind) and kind is not Agent
        if any(callable(getattr(kind, method, None)) for method in ("act", "act_batch"))
    }
    kinds = [kind for kind in found if kind.__module__ == module.__name__] or list(found)
    kinds = [kind for kind in kinds if found[kind][0] != "_"] or kinds
    leaves = [kind for kind in kinds if not any(kind in other.__mro__[1:] for other in kinds)]
    if not leaves:
        raise AgentError(f"{Path(source).name} has no class with act or act_batch")
    if len(leaves) > 1:
        raise AgentError(
            f"{Path(source).name} has {len(leaves)} agent classes: "
            f"{', '.join(map(found.__getitem__, leaves))}. "
            "Keep one, or start the others' names with an underscore."
        )
    return [found[kind] for kind in dict.fromkeys(leaves + kinds)]


def make_from(
    load: Callable[[], ModuleType], source: str, class_name: str, options: dict[str, Any]
) -> tuple[Agent, list[str]]:
    """The agent, with the name of its class and those of any that were passed over."""
    try:
        module = load()
    except (Exception, SystemExit) as error:
        raise AgentError(f"cannot import {Path(source).name}: {describe_failure(error)}") from error
    classes = [class_name] if class_name else _agent_classes(module, source)
    if not callable(kind := getattr(module, classes[0], None)):
        known = [name for name, value in vars(module).items() if isinstance(value, type)]
        raise AgentError(f"{source}: {unknown('class', class_name, known)}")
    try:
        agent = kind(**options)
    except (Exception, SystemExit) as error:
        if isinstance(error, AgentError) and source.startswith("fivecrowns_env."):
            raise  # one of our own classes has named the cause
        raise AgentError(f"cannot make {classes[0]}: {describe_failure(error)}") from error
    if callable(getattr(agent, "act", None)):
        return agent, classes
    if not has_batches(agent):
        raise AgentError(f"{source}:{classes[0]} has no act(view) method, and no act_batch")
    return BatchedAgent(agent), classes


def options_of(kind: type) -> tuple[dict[str, tuple[Any, str]], bool]:
    """The default and annotation of each named parameter, and whether it takes no others."""
    parameters = inspect.signature(kind).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {
        p.name: (p.default if isinstance(p.default, int | float | str) else None, str(p.annotation))
        for p in named
    }, all(p.kind != p.VAR_KEYWORD for p in parameters)
