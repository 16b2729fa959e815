"""Give the bots of each folder their own modules, though Python has only one `sys.modules`.

Two bots in one process may each have a `helper.py`. So each folder gets an `ImportScope`, which
holds that folder's modules and import path. *Entering* the scope swaps them into `sys.modules` and
`sys.path`, and leaving it swaps the caller's back. The scope is entered while a bot is made, and
again for any import that the bot's code runs later, since its modules get their own `__import__`.

Modules keep their plain names, so that pickles of their classes still load.
"""

import builtins
import contextlib
import functools
import importlib
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from fivecrowns_env.agents.outside.loading.fresh_start import SharedState
from fivecrowns_env.agents.outside.loading.module_places import (
    Lookup,
    look_up,
    modules_in,
    place_if_users,
    take_out,
    top_level,
    users_packages,
)
from fivecrowns_env.agents.outside.loading.own_files import is_own, with_bot_folder

_swap_lock = threading.RLock()
_scopes: dict[tuple[str, bool], "ImportScope"] = {}  # by the arguments of `ImportScope.of`
_bot_folders_on_path: set[str] = set()  # those that scopes have appended to `sys.path`


def callers_import_path() -> list[str]:
    """Return `sys.path` as the calling program made it, without the folders of any bots."""
    backwards = sys.path[
        ::-1
    ]  # a bot's folder was appended, so its last mention is the one to drop
    for folder in _bot_folders_on_path.intersection(backwards):
        backwards.remove(folder)
    return backwards[::-1]


def run_source(source: bytes, path: Path, module: ModuleType) -> None:
    """Run a file's code as the body of a module.

    Cached bytecode is never used, because it misses an edit made within the same second.

    Args:
        source: The file's contents.
        path: The file, for tracebacks.
        module: The module whose globals the code fills.
    """
    exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))


class _ScopedLoader(SourceFileLoader):
    """Loads one of the user's files so that its later imports go through a scope."""

    def __init__(self, name: str, path: str, scope: "ImportScope") -> None:
        super().__init__(name, path)
        self._scope = scope

    def exec_module(self, module: ModuleType) -> None:
        """Have the scope run this loader's file as the body of the module."""
        self._scope.run_file(Path(self.path), module)


class _CallersImports(NamedTuple):
    """What entering a scope put aside, and what it left in place."""

    path: list[str]  # the caller's `sys.path`
    hidden_modules: dict[str, ModuleType]  # taken out of `sys.modules`, by name
    shared_packages: set[str]  # the user's top-level modules that the bot may use as they are


class ImportScope:
    """The modules and the import path of one folder's bots. Get one from `ImportScope.of`.

    Attributes:
        modules: The user's modules that were imported within this scope, by name.
        shared_state: The saved globals and class attributes of those modules.
    """

    def __init__(self, folder: str, as_caller: bool) -> None:
        self.modules: dict[str, ModuleType] = {}
        self.shared_state = SharedState()
        self._folder = folder
        self._as_caller = as_caller
        self._importable: dict[str, ModuleType] = {}  # `modules`, and those shared with the caller
        self._sources: dict[Path, bytes] = {}  # each file as it was run
        self._path: list[str] = []
        self._is_entered = False
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._importlib = self._scoped_importlib()

    def _scoped_importlib(self) -> ModuleType:
        """Make a stand-in for `importlib` whose `import_module` imports within this scope."""
        stand_in = ModuleType("importlib")
        vars(stand_in).update(vars(importlib))
        vars(stand_in)["__getattr__"] = functools.partial(getattr, importlib)
        vars(stand_in)["import_module"] = self._import_module
        return stand_in

    @classmethod
    def of(cls, folder: str, as_caller: bool = False) -> "ImportScope":
        """Get a folder's scope, which starts afresh once any of its modules has been edited.

        Args:
            folder: The folder that the bot's modules lie in.
            as_caller: Whether to search the folder last, so that names mean what they mean to the
                calling program. Otherwise the folder comes before the caller's own folders.

        Returns:
            The scope. Bots that were made in an earlier scope of the folder keep that one.
        """
        scope = _scopes.get((folder, as_caller))
        if scope is not None:
            if not scope._has_edited_file():
                return scope
            scope._unload()
        scope = cls(folder, as_caller)
        _scopes[folder, as_caller] = scope
        importlib.invalidate_caches()
        return scope

    def _has_edited_file(self) -> bool:
        """Say whether any file that this scope has run has since been changed or removed."""
        try:
            return any(path.read_bytes() != source for path, source in self._sources.items())
        except OSError:
            return True

    def _unload(self) -> None:
        """Remove this scope's modules from `sys.modules`, so that their files are run again."""
        for name, module in self.modules.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]

    def run_file(self, path: Path, module: ModuleType) -> None:
        """Run a file as the body of a module, whose `import` statements then use this scope.

        Args:
            path: The user's Python file.
            module: The new module whose globals the file fills.
        """
        run_source(self.adopt(path, module), path, module)

    def adopt(self, path: Path, module: ModuleType) -> bytes:
        """Make a new module's `import` statements use this scope, and watch its file for edits.

        Args:
            path: The user's Python file or notebook.
            module: The new module whose globals the file is to fill.

        Returns:
            The file's contents.
        """
        source = path.read_bytes()
        self._sources[path] = source
        vars(module)["__builtins__"] = self._builtins
        return source

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Claim the import of a user's own Python file. Python calls this while we are entered.

        Args:
            name: The dotted name of the module that is being imported.
            path: The folders of the module's package, or None for a top-level module.
            target: The module that is being reloaded, which makes no difference here.

        Returns:
            A spec that loads the file through this scope, or None to leave the import to Python.
        """
        if name.startswith("fivecrowns_env"):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None or type(spec.loader) is not SourceFileLoader:
            return None
        if not is_own(spec.origin):
            return None
        spec.loader = _ScopedLoader(name, spec.origin, self)
        return spec

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Make imports find this scope's modules, for the length of a `with` block."""
        if self._is_entered:  # no lock is taken, since a bot may wait for a thread that imports
            yield
            return
        with _swap_lock:
            callers_imports = self._swap_in()
            try:
                yield
            finally:
                self._swap_out(callers_imports)

    def _swap_in(self) -> _CallersImports:
        """Put this scope's modules and path into `sys`, and return what they replaced."""
        self._follow_callers_path()
        packages_to_hide = {top_level(name) for name in self.modules}
        for name, place in users_packages().items():
            if self._is_foreign(name, place):
                packages_to_hide.add(name)
        hidden_modules = take_out(packages_to_hide)
        callers_imports = _CallersImports(sys.path[:], hidden_modules, set(users_packages()))

        sys.modules.update(self.modules)
        sys.path[:] = self._path
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        self._is_entered = True
        return callers_imports

    def _follow_callers_path(self) -> None:
        """Add to this scope's import path its folder, and any new entries of the caller's path."""
        if self._as_caller:
            entries = [*callers_import_path(), self._folder]
        else:
            entries = with_bot_folder(callers_import_path(), self._folder)
        for entry in entries:
            if entry not in self._path:
                self._path.append(entry)

    def _is_foreign(self, name: str, place: str) -> bool:
        """Say whether the loaded module `name`, which lies at `place`, must be hidden from our bot.

        It must if the bot's own import path leads to another module of that name. If that path
        leads to none, the bot may not borrow one that came from another bot's folder.
        """
        lookup = look_up(name, place, self._path)
        if lookup is not Lookup.NOTHING:
            return lookup is Lookup.OTHER_MODULE
        module = sys.modules[name]
        if any(scope.modules.get(name) is module for scope in _scopes.values()):
            return True
        return look_up(name, place, sys.path) is Lookup.SAME_MODULE

    def _swap_out(self, callers_imports: _CallersImports) -> None:
        """Keep what this scope has imported, and give the caller its modules and path back."""
        sys.meta_path.remove(self)
        shared_packages = callers_imports.shared_packages
        places = {
            name: place for name, place in users_packages().items() if name not in shared_packages
        }
        self._importable = modules_in(shared_packages | places.keys())
        self.modules = take_out(places)
        self._path = sys.path[:]
        self._is_entered = False

        sys.path[:] = callers_imports.path
        sys.modules.update(callers_imports.hidden_modules)
        self._leave_folders_on_path()
        self._leave_modules_visible(places, callers_imports.hidden_modules)

    def _leave_folders_on_path(self) -> None:
        """Append this scope's folders to `sys.path`, since `pickle` imports on a bot's behalf."""
        for entry in self._path:
            if entry not in sys.path:
                sys.path.append(entry)
                if is_own(entry):
                    _bot_folders_on_path.add(entry)

    def _leave_modules_visible(
        self, places: dict[str, str], callers_modules: dict[str, ModuleType]
    ) -> None:
        """Put this scope's modules into `sys.modules`, where the caller has no use for their names.

        `places` has the file or folder of each of the scope's top-level modules. A name is left
        alone if `callers_modules` has another module under it, or the caller's path leads to one.
        """
        callers_path = callers_import_path()
        for name, module in self.modules.items():
            package = top_level(name)
            if package in callers_modules and callers_modules[package] is not self.modules[package]:
                continue
            if look_up(package, places[package], callers_path) is not Lookup.OTHER_MODULE:
                sys.modules[name] = module

    def _entered_unless_library(self, name: str) -> contextlib.AbstractContextManager[None]:
        """Return the context in which to import `name`: this scope, or none for a loaded library.

        Entering is slow, and a bot may run `import numpy` on every move.
        """
        package = top_level(name)
        is_loaded = sys.modules.get(name) is not None and package in sys.modules
        if is_loaded and package not in self.modules and not place_if_users(sys.modules[package]):
            return contextlib.nullcontext()
        return self.entered()

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """Run an `import` statement of the bot's within this scope. This replaces `__import__`."""
        module = self._repeated_import(name, globals, fromlist, level)
        if module is not None:
            return module
        is_relative = level > 0
        with self.entered() if is_relative else self._entered_unless_library(name):
            module = builtins.__import__(name, globals, locals, fromlist, level)
        if module is importlib:
            return self._importlib
        return module

    def _repeated_import(
        self, name: str, importers_globals: Any, fromlist: Sequence[str], level: int
    ) -> ModuleType | None:
        """Answer `__import__` from the modules that this scope already has, without entering it.

        Returns:
            What `__import__` would return, or None if a real import is needed.
        """
        if self._is_entered or level > 1:
            return None
        full_name = name
        if level == 1 and importers_globals and importers_globals.get("__package__"):
            full_name = f"{importers_globals['__package__']}.{name}".rstrip(".")
        module = self._importable.get(full_name)
        if module is None:
            return None
        if fromlist:  # `from a.b import c` gives `a.b`, unless `c` is a submodule not yet loaded
            has_every_name = all(hasattr(module, wanted) for wanted in fromlist)
            return module if has_every_name else None
        if level == 0:  # `import a.b` gives `a`
            return self._importable[top_level(name)]
        return None

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        """Import a module by name within this scope. This replaces `importlib.import_module`."""
        if not self._is_entered and name in self._importable:
            return self._importable[name]
        with self._entered_unless_library(name):
            return importlib.import_module(name, package)
