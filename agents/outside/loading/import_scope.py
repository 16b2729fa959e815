"""Give the bots of each folder their own modules, though Python has one `sys.modules`.

A scope's modules and import path are swapped in while its bot is made, and again for each import
that its code runs later. Modules keep their plain names, so that pickles of them still load.
"""

import builtins
import contextlib
import functools
import importlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from fivecrowns_env.agents.outside.loading.own_files import is_own, with_bot_folder

_LOCK = threading.RLock()
_scopes: dict[tuple[str, bool], "ImportScope"] = {}
_appended: set[str] = set()  # the bots' folders that were added to `sys.path`
_is_own = functools.cache(is_own)


def _place(spec: ModuleSpec | None) -> str | None:
    """The file of a module, or the first folder of a namespace package."""
    if spec is None or spec.has_location:
        return spec.origin if spec else None
    return next(iter(spec.submodule_search_locations or ()), None)


def _own_place(module: object) -> str | None:
    # Not `getattr`, which would set off a library's lazy loading.
    spec = (
        object.__getattribute__(module, "__dict__").get("__spec__")
        if issubclass(type(module), ModuleType)
        else None
    )
    try:
        place = _place(spec)
    except KeyError:  # a namespace package whose parent is gone
        return None
    return place if place and _is_own(place) else None


def _leads_to(name: str, place: str, path: Sequence[str]) -> bool | None:
    """Whether importing `name` from `path` gives the module at `place`. None if it gives none."""
    found = _place(PathFinder.find_spec(name, path))
    return None if found is None else os.path.realpath(found) == os.path.realpath(place)


def _own_packages() -> dict[str, str]:
    """The user's loaded top-level modules, and where each is."""
    return {
        name: place
        for name, module in list(sys.modules.items())
        if "." not in name and name not in ("__main__", "fivecrowns_env")
        if (place := _own_place(module))
    }


def _members(packages: set[str]) -> dict[str, ModuleType]:
    loaded = list(sys.modules.items())
    return {name: module for name, module in loaded if name.partition(".")[0] in packages}


def _take(packages: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in _members(packages)}


def bots_import_path() -> list[str]:
    """Where the bots of this process look for modules, with what they added themselves."""
    return [entry for scope in _scopes.values() for entry in scope._path]


def callers_import_path() -> list[str]:
    """What a bot inherits of `sys.path`: all but the other bots' folders."""
    path = sys.path[::-1]
    for entry in _appended.intersection(path):
        path.remove(entry)
    path.reverse()
    return path


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, scope: "ImportScope") -> None:
        super().__init__(name, path)
        self._scope = scope

    def exec_module(self, module: ModuleType) -> None:
        self._scope.run(Path(self.path), module)


class ImportScope:
    def __init__(self, folder: str, as_caller: bool) -> None:
        self._folder, self._as_caller = folder, as_caller
        self._modules: dict[str, ModuleType] = {}
        self._settled: dict[str, ModuleType] = {}  # those, and the ones shared with the caller
        self._sources: dict[Path, bytes] = {}
        self._path: list[str] = []
        self._active = False
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            vars(importlib),
            __getattr__=functools.partial(getattr, importlib),
            import_module=self._import_module,
        )

    @classmethod
    def of(cls, folder: str, as_caller: bool = False) -> "ImportScope":
        """A folder's scope, which starts afresh once one of its modules has been edited.

        With `as_caller`, names mean what they mean to the caller, and `folder` comes last.
        """
        scope = _scopes.get((folder, as_caller))
        if scope is not None and scope._edited():
            for name, module in scope._modules.items():
                if sys.modules.get(name) is module:
                    del sys.modules[name]
            scope = None
        if scope is None:
            scope = _scopes[folder, as_caller] = cls(folder, as_caller)
            importlib.invalidate_caches()
        return scope

    def _extend_path(self) -> None:
        path = callers_import_path()
        path = [*path, self._folder] if self._as_caller else with_bot_folder(path, self._folder)
        self._path += [entry for entry in dict.fromkeys(path) if entry not in self._path]

    def _edited(self) -> bool:
        try:
            return any(path.read_bytes() != source for path, source in self._sources.items())
        except OSError:
            return True

    def run(self, path: Path, module: ModuleType) -> None:
        # From source: cached bytecode misses an edit made within the same second.
        source = self._sources[path] = path.read_bytes()
        vars(module)["__builtins__"] = self._builtins
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = None if name.startswith("fivecrowns_env") else PathFinder.find_spec(name, path)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and is_own(spec.origin):
            spec.loader = _Loader(name, spec.origin, self)
            return spec
        return None

    def _is_foreign(self, name: str, place: str) -> bool:
        """Whether a loaded module is not the one that this bot would import by that name."""
        if (same := _leads_to(name, place, self._path)) is not None:
            return not same
        others = (scope._modules.get(name) for scope in _scopes.values())
        return sys.modules[name] in others or bool(_leads_to(name, place, sys.path))

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        if self._active:  # without the lock, since a bot may wait for a thread that imports
            yield
            return
        with _LOCK:
            self._extend_path()
            outer_path, ours = sys.path[:], {name.partition(".")[0] for name in self._modules}
            foreign = {name for name, at in _own_packages().items() if self._is_foreign(name, at)}
            hidden = _take(ours | foreign)
            shared = set(_own_packages())
            sys.modules.update(self._modules)
            sys.path[:], self._active = self._path, True
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                places = {name: at for name, at in _own_packages().items() if name not in shared}
                self._settled = _members(shared | set(places))
                self._modules = _take(set(places))
                self._path, sys.path[:], self._active = sys.path[:], outer_path, False
                self._leave_visible(places, hidden)

    def _leave_visible(self, places: dict[str, str], hidden: dict[str, ModuleType]) -> None:
        """Put the caller's modules back, and ours wherever it has no other use for the name."""
        for entry in self._path:  # for libraries that import on the bot's behalf, as pickle does
            if entry not in sys.path:
                sys.path.append(entry)
                _appended.update([entry] if is_own(entry) else [])
        path = callers_import_path()
        sys.modules.update(hidden)
        for name, module in self._modules.items():
            top = name.partition(".")[0]
            free = hidden.get(top, self._modules[top]) is self._modules[top]
            if free and _leads_to(top, places[top], path) is not False:
                sys.modules[name] = module

    def _around(self, name: str) -> contextlib.AbstractContextManager[None]:
        """An import that is already settled needs no swap, and may be run on every move."""
        loaded, top = sys.modules.get(name), name.partition(".")[0]
        is_library = top in sys.modules and not _own_place(sys.modules[top])
        if loaded is not None and is_library and top not in self._modules:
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
        full = name
        if level == 1 and globals and globals.get("__package__"):
            full = f"{globals['__package__']}.{name}".rstrip(".")
        if level <= 1 and not self._active and (module := self._settled.get(full)) is not None:
            if fromlist and all(hasattr(module, each) for each in fromlist):
                return module
            if not fromlist and not level:
                return self._settled[name.partition(".")[0]]
        with self.entered() if level else self._around(name):
            module = builtins.__import__(name, globals, locals, fromlist, level)
        return self._importlib if module is importlib else module

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        if not self._active and name in self._settled:
            return self._settled[name]
        with self._around(name):
            return importlib.import_module(name, package)
