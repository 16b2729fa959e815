"""Load a user's own agent class from a file, a notebook or a module.

`load_class` is the only code that does so. A bot's own process calls it directly, and the calling
program's process goes through `load_user_agent`, which keeps different bots' modules apart.
"""

import contextlib
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from fivecrowns_env._util.checks import unknown
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.batched import BatchedAgent, has_batches
from fivecrowns_env.agents.outside.loading.cells import CellWatcher, NotebookRun
from fivecrowns_env.agents.outside.loading.fresh_start import with_fresh_starts
from fivecrowns_env.agents.outside.loading.import_scope import ImportScope, run_source
from fivecrowns_env.agents.outside.loading.left_out_cells import WHOLE_CELL, LeftOutCell
from fivecrowns_env.agents.outside.loading.notebooks import run_notebook, written_files
from fivecrowns_env.agents.outside.loading.own_files import is_own, our_folders
from fivecrowns_env.agents.specs import is_file_name, is_notebook
from fivecrowns_env.errors import AgentError


class LoadedClass(NamedTuple):
    """A user's class, made into an agent.

    Attributes:
        agent: The object that the constructor made, wrapped if it has only `act_batch`.
        class_names: The name of the class, and then those of any that were passed over for it.
    """

    agent: Agent
    class_names: list[str]


def place_in(frames: Iterable[traceback.FrameSummary]) -> str:
    """Name the line of a traceback or a stack that the user should look at.

    Args:
        frames: The calls, with the innermost last.

    Returns:
        Text such as `" (bot.py, line 8)"` for the last line of the user's own code, or else for
        the last line of a library. It is empty if all the lines are ours.
    """
    frames_in_files = _frames_in_files(frames)
    candidates = [frame for frame in frames_in_files if is_own(frame.filename)]
    if not candidates:
        ours = tuple(our_folders())
        candidates = [frame for frame in frames_in_files if not frame.filename.startswith(ours)]
    if not candidates:
        return ""
    return f" ({Path(candidates[-1].filename).name}, line {candidates[-1].lineno})"


def _frames_in_files(frames: Iterable[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    """Drop the frames of Python's import machinery, and of code that lies in no file."""
    return [
        frame
        for frame in frames
        if not frame.filename.startswith("<") and frame.filename != importlib.__file__
    ]


def describe_failure(error: BaseException) -> str:
    """Describe an error in a user's code on one line, as in `"KeyError: 3 (bot.py, line 8)"`."""
    place = place_in(traceback.extract_tb(error.__traceback__))
    return f"{type(error).__name__}: {error}{place}"


def module_name(source: str) -> str:
    """Choose the name under which a bot's module is imported.

    Args:
        source: The absolute path of a Python file, or a module's dotted name.

    Returns:
        A dotted name as it is. For a file, its stem, with underscores added for as long as a
        library or another bot in this process has that name.
    """
    if not is_file_name(source):
        return source
    name = Path(source).stem
    if is_notebook(source):  # which may import a Python file of the same stem
        name = Path(source).name.replace(".", "_")
    while name in sys.modules and getattr(sys.modules[name], "__file__", None) != source:
        name += "_"
    return name


def _run_file(path: Path, module: ModuleType) -> None:
    """Run a Python file as the body of a module."""
    run_source(path.read_bytes(), path, module)


def import_source(
    source: str, name: str, run_file: Callable[[Path, ModuleType], None] = _run_file
) -> ModuleType:
    """Import a bot's file or module, unless it has been imported already.

    Args:
        source: The absolute path of a Python file, or a module's dotted name.
        name: What `module_name` chose for that source.
        run_file: The function that runs a file as the body of a new module.

    Returns:
        The module. Whatever its code raises reaches the caller.
    """
    if not is_file_name(source):
        return importlib.import_module(source)
    if name in sys.modules:
        return sys.modules[name]
    loader = SourceFileLoader(name, source)
    spec = importlib.util.spec_from_file_location(name, source, loader=loader)
    assert spec is not None  # it has been given its loader
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        run_file(Path(source), module)
    except BaseException:
        del sys.modules[name]
        raise
    return sys.modules[name]


def _is_agent_class(value: object) -> bool:
    """Say whether a value is a class that can be made, and that has `act` or `act_batch`."""
    if not isinstance(value, type) or inspect.isabstract(value) or value is Agent:
        return False
    return any(callable(getattr(value, method, None)) for method in ("act", "act_batch"))


def _candidate_classes(module: ModuleType) -> dict[type, str]:
    """Return the agent classes of a module that could be its bot, each with its name.

    Classes that the module defines are preferred to those that it imports, and then public names
    are preferred to those that start with an underscore.
    """
    names = {value: name for name, value in vars(module).items() if _is_agent_class(value)}
    defined_here = {
        kind: name for kind, name in names.items() if kind.__module__ == module.__name__
    }
    if defined_here:
        names = defined_here
    public = {kind: name for kind, name in names.items() if not name.startswith("_")}
    return public or names


def _choose_class(module: ModuleType, file_name: str) -> list[str]:
    """Return the name of the one agent class that no other builds on, and then its bases' names.

    Raises:
        AgentError: If the module has no such class, or several.
    """
    names = _candidate_classes(module)
    bases = {base for kind in names for base in kind.__mro__[1:]}
    final_names = [name for kind, name in names.items() if kind not in bases]
    base_names = [name for kind, name in names.items() if kind in bases]
    if not final_names:
        raise AgentError(f"{file_name} has no class with act or act_batch")
    if len(final_names) > 1:
        raise AgentError(
            f"{file_name} has {len(final_names)} agent classes: {', '.join(final_names)}. "
            "Keep one, or start the others' names with an underscore."
        )
    return final_names + base_names


def _defines_agent_class(module: ModuleType) -> bool:
    """Say whether a module has an agent class of its own, and not only imported ones."""
    return any(kind.__module__ == module.__name__ for kind in _candidate_classes(module))


def module_with_bot(
    notebook: ModuleType,
    class_name: str,
    watcher: CellWatcher,
    run_file: Callable[[Path, ModuleType], None] = _run_file,
) -> ModuleType:
    """Choose between a notebook and the files that it wrote with `%%writefile`.

    As in a folder, `bot.py` wins. Then comes the notebook, and then the file written last.

    Args:
        notebook: The module that the notebook's cells have filled.
        class_name: The class that the spec names, or an empty string.
        watcher: Hears of a file's import as a part of the cell that wrote it, and then of the end.
        run_file: The function that runs a file as the body of a new module.

    Returns:
        The first of those modules that defines an agent class, or else the notebook's.
    """

    def import_file(file: Path) -> ModuleType:
        return import_source(str(file), module_name(str(file)), run_file)

    files = {} if class_name in vars(notebook) else written_files(notebook)
    for file in files:
        if file.name == "bot.py":
            watcher.finished()  # if this file fails, no other class may play in its place
            module = import_file(file)
            return module if _candidate_classes(module) else notebook
    module = notebook
    for file, cell in reversed(files.items()):
        if _defines_agent_class(module):
            break
        watcher.begins(cell, WHOLE_CELL)
        try:
            module = import_file(file)
        except (Exception, SystemExit) as error:
            watcher.failed(error)
    watcher.finished()
    return module if _defines_agent_class(module) else notebook


def _construct(constructor: Callable[..., Any], class_name: str, options: dict[str, Any]) -> Any:
    """Call a constructor with its options, and raise `AgentError` if it fails in any way."""
    try:
        return constructor(**options)
    except (Exception, SystemExit) as error:
        frames = _frames_in_files(traceback.extract_tb(error.__traceback__))
        is_in_users_code = any(is_own(frame.filename) for frame in frames)
        if isinstance(error, AgentError) and not is_in_users_code:
            raise  # its message names the cause, and there is no line of the user's to add
        raise AgentError(f"cannot make {class_name}: {describe_failure(error)}") from error


def checked_import(import_module: Callable[[], ModuleType], source: str) -> ModuleType:
    """Import a bot's module, and turn any failure of its code into one of our errors.

    Args:
        import_module: The function that imports the module, in the way that this process needs.
        source: The module's file or dotted name, for messages.

    Returns:
        The module.

    Raises:
        AgentError: If the import fails.
    """
    try:
        return import_module()
    except (Exception, SystemExit) as error:
        cause = describe_failure(error)
        raise AgentError(f"cannot import {Path(source).name}: {cause}") from error


def load_class(
    import_module: Callable[[], ModuleType], source: str, class_name: str, options: dict[str, Any]
) -> LoadedClass:
    """Import a bot's module, choose its class and call the constructor.

    Args:
        import_module: The function that imports the module, in the way that this process needs.
        source: The module's file or dotted name, for messages.
        class_name: The class that the spec names, or an empty string to find the only one.
        options: The constructor's keyword arguments.

    Returns:
        The agent, and the names of the classes that were considered.

    Raises:
        AgentError: If the import or the constructor fails, or there is no such agent class.
    """
    module = checked_import(import_module, source)
    class_names = [class_name] if class_name else _choose_class(module, Path(source).name)
    constructor = getattr(module, class_names[0], None)
    if not callable(constructor):
        choices = [name for name, value in vars(module).items() if isinstance(value, type)]
        raise AgentError(f"{source}: {unknown('class', class_name, choices)}")

    agent = _construct(constructor, class_names[0], options)
    if callable(getattr(agent, "act", None)):
        return LoadedClass(agent, class_names)
    if has_batches(agent):
        return LoadedClass(BatchedAgent(agent), class_names)
    raise AgentError(f"{source}:{class_names[0]} has no act(view) method, and no act_batch")


def load_user_agent(
    source: str,
    class_name: str,
    options: dict[str, Any],
    cells_to_skip: Callable[[Path], Sequence[LeftOutCell]] = lambda notebook: (),
) -> Agent:
    """Make a user's class into an agent in this process, beside any other bots.

    Args:
        source: The path of a Python file, or a module's dotted name.
        class_name: The class that the spec names, or an empty string to find the only one.
        options: The constructor's keyword arguments.
        cells_to_skip: The function that gives a notebook's left-out cells, if it has to be run.

    Returns:
        The agent. If its class has only `act`, then `reset_agent` makes it forget its last game.

    Raises:
        AgentError: If the import or the constructor fails, or there is no such agent class.
    """
    if is_file_name(source):
        location = os.path.realpath(source)
        scope = ImportScope.of(os.path.dirname(location))
    else:
        location = source
        scope = ImportScope.of(os.getcwd(), as_caller=True)
    name = module_name(location)  # outside the scope, which hides other bots' modules

    def run_cells(path: Path, module: ModuleType) -> None:
        scope.adopt(path, module)
        run_notebook(path, module, NotebookRun(cells_to_skip(path)))

    def import_module() -> ModuleType:
        if not is_notebook(location):
            return import_source(location, name, scope.run_file)
        notebook = import_source(location, name, run_cells)
        return module_with_bot(notebook, class_name, CellWatcher(), scope.run_file)

    scope.shared_state.before_loading()
    with scope.entered(), contextlib.ExitStack() as afterwards:
        if is_notebook(location):  # its cells may move to another folder
            afterwards.callback(os.chdir, os.getcwd())
        loaded = load_class(import_module, source, class_name, options)
    return with_fresh_starts(loaded.agent, scope.shared_state, scope.modules.values())
