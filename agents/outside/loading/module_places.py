"""Find where loaded modules came from, and which of them are the user's own.

A module's *place* is its file, or the first folder of a namespace package.
"""

import enum
import functools
import os
import sys
from collections.abc import Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from fivecrowns_env.agents.outside.loading.own_files import is_own

_is_own_place = functools.cache(is_own)


class Lookup(enum.Enum):
    """What importing a name from some import path would give, beside a module that is loaded."""

    SAME_MODULE = enum.auto()
    OTHER_MODULE = enum.auto()
    NOTHING = enum.auto()


def _place_of(spec: ModuleSpec | None) -> str | None:
    """Return a module's file or its namespace package's first folder, or None if it has neither."""
    if spec is None:
        return None
    if spec.has_location:
        return spec.origin
    return next(iter(spec.submodule_search_locations or ()), None)


def place_if_users(module: object) -> str | None:
    """Find where a module lies, if the module is the user's own.

    Args:
        module: A value of `sys.modules`, which need not be a real module.

    Returns:
        The module's file or folder, or None for a module of Python, of a library or of ours.
    """
    if not issubclass(type(module), ModuleType):
        return None
    # `getattr` would set off a library's lazy loading.
    spec = object.__getattribute__(module, "__dict__").get("__spec__")
    try:
        place = _place_of(spec)
    except KeyError:  # a namespace package whose parent is gone
        return None
    if place and _is_own_place(place):
        return place
    return None


def look_up(name: str, place: str, import_path: Sequence[str]) -> Lookup:
    """Say whether importing a name would give the module that lies at a given place.

    Args:
        name: The name of a top-level module.
        place: The file or folder of a loaded module with that name.
        import_path: The folders that the import would search.

    Returns:
        Whether the import would find that same module, another one or none.
    """
    found = _place_of(PathFinder.find_spec(name, import_path))
    if found is None:
        return Lookup.NOTHING
    if os.path.realpath(found) == os.path.realpath(place):
        return Lookup.SAME_MODULE
    return Lookup.OTHER_MODULE


def top_level(name: str) -> str:
    """Return the first part of a module's dotted name."""
    return name.partition(".")[0]


def users_packages() -> dict[str, str]:
    """Return the file or folder of each of the user's loaded top-level modules, by name."""
    places = {}
    for name, module in list(sys.modules.items()):
        if "." in name or name in ("__main__", "fivecrowns_env"):
            continue
        place = place_if_users(module)
        if place is not None:
            places[name] = place
    return places


def modules_in(packages: Collection[str]) -> dict[str, ModuleType]:
    """Return the loaded top-level modules with these names, and all their submodules, by name."""
    loaded = list(sys.modules.items())
    return {name: module for name, module in loaded if top_level(name) in packages}


def take_out(packages: Collection[str]) -> dict[str, ModuleType]:
    """Remove these top-level modules and their submodules from `sys.modules`, and return them."""
    return {name: sys.modules.pop(name) for name in modules_in(packages)}
