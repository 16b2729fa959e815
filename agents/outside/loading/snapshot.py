"""Save all the state that can be reached from some objects, and put it back before each game.

Copying an agent would fail on a lock or a session, and would be slow for a model. Making it again
would be slower still, and a fork for each game loses its threads and needs Linux. So a snapshot
walks the agent once, saves each mutable part, and later undoes in place whatever has changed.

The walk enters containers, arrays, generators, torch's modules and optimisers, our own agents and
the user's own classes. Any other object, such as a file, a client or a pool, is left as it is.
"""

import array
import collections
import contextlib
import enum
import functools
import heapq
import itertools
import operator
import random
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env.agents.outside.loading import saved_parts
from fivecrowns_env.agents.outside.loading.own_files import is_own
from fivecrowns_env.agents.outside.loading.saved_parts import SavedPart
from fivecrowns_env.agents.outside.outside_bot import OutsideBot
from fivecrowns_env.cards import Card

# All that is saved is compared after every game, so this bound keeps that to a few milliseconds.
MOST_SAVED_BYTES = 10_000_000
_OBJECT_BYTES = 1_500  # what any object counts for, besides its contents
_ITEM_BYTES = 48  # what each item of a collection counts for

_IMMUTABLE = frozenset({int, float, complex, bool, str, bytes, type(None), Card})
_COLLECTIONS = (dict, list, set, tuple, collections.deque)
_PLAIN_HOLDERS = (SimpleNamespace, collections.UserDict, collections.UserList, collections.ChainMap)
_OUR_STATEFUL_MODULES = ("fivecrowns_env.agents.", "fivecrowns_env.game")
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


class NotState:
    """The base of our own classes whose objects a snapshot must not enter."""


class _Contents(NamedTuple):
    """What the walk found in one object."""

    parts: Collection[SavedPart] = ()  # the object's own saved contents
    children: Collection[Any] = ()  # the objects that it refers to


def _torch_classes(*paths: str) -> tuple[type, ...]:
    """Return torch's classes at these dotted paths, or none if torch has not been imported."""
    torch = sys.modules.get("torch")
    if torch is None:
        return ()
    return tuple(operator.attrgetter(path)(torch) for path in paths)


def _process_wide_objects() -> list[Any]:
    """Return the objects that belong to the whole process, though a bot can hold them too.

    `from random import choice` is enough to hold the generator that each game seeds.
    """
    objects: list[Any] = [sys.modules, sys.path, sys.argv]
    objects += [vars(random)["_inst"], vars(np.random.mtrand)["_rand"]]
    if "torch" in sys.modules:
        objects.append(sys.modules["torch"].default_generator)
    return objects


def _size_of(value: Any) -> int:
    """Estimate the bytes that saving one object takes, without the objects that it refers to."""
    kind = type(value)
    if issubclass(kind, _COLLECTIONS):
        return _OBJECT_BYTES + _ITEM_BYTES * len(value)
    if issubclass(kind, np.ndarray) and value.flags.writeable:
        if value.dtype == object:
            return _OBJECT_BYTES + _ITEM_BYTES * value.size
        return _OBJECT_BYTES + value.nbytes
    if issubclass(kind, bytearray | array.array):
        return _OBJECT_BYTES + memoryview(value).nbytes
    if issubclass(kind, _torch_classes("Tensor")) and _is_dense(value):
        return _OBJECT_BYTES + value.nbytes
    return _OBJECT_BYTES


def _is_dense(tensor: Any) -> bool:
    """Say whether a torch tensor is a plain block of elements that can be copied and compared."""
    torch = sys.modules["torch"]
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        return False
    if tensor.is_meta or tensor.is_nested or tensor.layout != torch.strided:
        return False
    return 0 not in tensor.stride()  # an expanded tensor cannot be written to


def _collection_contents(collection: Any) -> _Contents:
    """Save the items of a dict, list, deque or set. A tuple only leads on to its items."""
    if isinstance(collection, dict):
        return _Contents([saved_parts.SavedDict(collection)], collection.values())
    if isinstance(collection, set):
        return _Contents([saved_parts.SavedSet(collection)], collection)
    if isinstance(collection, tuple):
        return _Contents(children=collection)
    return _Contents([saved_parts.SavedSequence(collection)], collection)


def _array_contents(elements: np.ndarray) -> _Contents:
    """Save a NumPy array, unless it is read-only or is a window on a file."""
    if not elements.flags.writeable or isinstance(elements, np.memmap):
        return _Contents()
    children = list(elements.flat) if elements.dtype == object else []
    return _Contents([saved_parts.SavedArray(elements)], children)


def _instance_contents(instance: Any) -> _Contents:
    """Save an object's attributes, whether they lie in its `__dict__` or in slots."""
    slots = saved_parts.saved_slots(instance)
    parts: list[SavedPart] = [*slots]
    children = [slot.value for slot in slots]
    if type(instance).__dictoffset__:
        parts.append(saved_parts.SavedDict(vars(instance)))
        children += vars(instance).values()
    return _Contents(parts, children)


def _function_contents(function: FunctionType) -> _Contents:
    """Save what a function can remember: its closure, its defaults and its attributes."""
    cells = saved_parts.saved_cells(function.__closure__ or ())
    children = [cell.value for cell in cells]
    children += [function.__defaults__, function.__kwdefaults__, vars(function)]
    return _Contents(cells, children)


def _namespace_contents(namespace: type | ModuleType) -> _Contents:
    """Save a class's attributes or a module's globals."""
    children = list(saved_parts.variables_of(namespace).values())
    if isinstance(namespace, type):
        children.append(vars(namespace).get("__init__"))  # its defaults may be lists
    return _Contents([saved_parts.SavedVariables(namespace)], children)


class _Reader:
    """Knows which objects are a bot's state, and saves one object at a time."""

    def __init__(self, package: str, modules: Iterable[ModuleType]) -> None:
        """Count `package`'s classes as the bot's own, and enter the namespaces of `modules`."""
        self._package = package
        self._module_names = {module.__name__ for module in modules}
        self._tensors = _torch_classes("Tensor")
        self._generators = _GENERATORS + _torch_classes("Generator")
        self._holders = _PLAIN_HOLDERS + _torch_classes("nn.Module", "optim.Optimizer")
        self._is_bots_module = functools.cache(self._look_up_module)

    def _look_up_module(self, name: str) -> bool:
        """Say whether the module of this name is the bot's own code, and not a library."""
        package = name.partition(".")[0]
        if package == "fivecrowns_env":
            return False
        if package in (self._package, "__main__"):
            return True
        module = sys.modules.get(name)
        if module is None:  # it is hidden by another bot's module of the same name
            return True
        file = getattr(module, "__file__", None)
        return file is not None and is_own(file)

    def contents_of(self, value: Any) -> _Contents:
        """Save one object, and list the objects that it refers to.

        Returns:
            The saved parts and the children, both empty for an object that is left as it is.
        """
        kind = type(value)  # a proxy can mislead `isinstance`
        if issubclass(kind, NotState | OutsideBot | enum.Enum | random.SystemRandom):
            return _Contents()
        if issubclass(kind, np.ndarray):
            return _array_contents(value)
        if issubclass(kind, self._tensors) and _is_dense(value):
            return _Contents([saved_parts.SavedTensor(value)])
        if issubclass(kind, self._generators):
            return _Contents([saved_parts.saved_generator(value)])
        if kind in (bytearray, array.array):
            return _Contents([saved_parts.SavedBuffer(value)])
        if issubclass(kind, _COLLECTIONS):
            return self._collection_with_attributes(value)
        if self._has_state_in_attributes(kind):
            return _instance_contents(value)
        return self._code_contents(value)

    def _has_state_in_attributes(self, kind: type) -> bool:
        """Say whether the attributes of this class's objects are the bot's to forget.

        A library's object may mirror a socket or a thread, which no restoring can rewind.
        """
        if issubclass(kind, type):
            return False
        if issubclass(kind, self._holders) or kind.__module__.startswith(_OUR_STATEFUL_MODULES):
            return True
        return self._is_bots_module(kind.__module__)

    def _collection_with_attributes(self, collection: Any) -> _Contents:
        """Save a collection's items, and its attributes too if it is of the bot's own subclass."""
        module_name = type(collection).__module__
        if module_name in ("builtins", "collections"):
            return _collection_contents(collection)
        if not self._is_bots_module(module_name):
            return _Contents()
        items = _collection_contents(collection)
        attributes = _instance_contents(collection)
        return _Contents([*items.parts, *attributes.parts], [*items.children, *attributes.children])

    def _code_contents(self, value: Any) -> _Contents:
        """Save the state in a module, class or function of the bot, or see through a method."""
        kind = type(value)
        if kind is ModuleType and value.__name__ in self._module_names:
            return _namespace_contents(value)
        if issubclass(kind, type) and value.__module__ in self._module_names:
            return _Contents() if issubclass(value, enum.Enum) else _namespace_contents(value)
        if kind is FunctionType and self._is_bots_module(value.__module__ or "builtins"):
            return _function_contents(value)
        if kind in (MethodType, BuiltinMethodType):
            return _Contents(children=[value.__self__])
        if kind in (staticmethod, classmethod):
            return _Contents(children=[value.__func__])
        if kind is functools.partial:
            return _Contents(children=[value.func, value.args, value.keywords])
        return _Contents()


def _try_to_restore(part: SavedPart) -> bool:
    """Restore a part, and return whether it had changed. One that refuses is left as it is."""
    try:
        return part.restore()
    except Exception:  # such as an array that the bot has since made read-only
        return False


def _restore_objects(parts_by_id: dict[int, Collection[SavedPart]]) -> set[int]:
    """Restore each object's saved parts, and return the ids of the objects that had changed."""
    return {
        identity
        for identity, parts in parts_by_id.items()
        for part in parts
        if _try_to_restore(part)
    }


class Snapshot(NotState):
    """The saved state of some objects, and of all that can be reached from them.

    At most `MOST_SAVED_BYTES` are saved, starting with the small objects nearest the roots. What
    does not fit is never restored.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        package: str,
        modules: Collection[ModuleType] = (),
        others: Iterable["Snapshot"] = (),
    ) -> None:
        """Save the state now.

        Args:
            roots: The objects to start from.
            package: The top-level package of the bot's class. Its classes count as the bot's own,
                even if it is installed like a library.
            modules: The modules whose globals and class attributes are saved as well.
            others: Earlier snapshots. The objects that they have reached are left to them.
        """
        self._parts: dict[int, Collection[SavedPart]] = {}  # by the id of their object
        self._reader = _Reader(package, modules)
        # By id. Holding the objects keeps their ids from being used again.
        self._reached = {id(value): value for value in _process_wide_objects()}
        self._others = list(others)
        self._walk([*roots, *modules])

    def _is_reached(self, value: Any) -> bool:
        """Say whether this snapshot or an earlier one has dealt with an object."""
        return any(id(value) in snapshot._reached for snapshot in (self, *self._others))

    def _read(self, value: Any) -> _Contents:
        """Return one object's saved parts and its children, or nothing if reading it fails."""
        try:
            return self._reader.contents_of(value)
        except Exception:  # an object that resists being read must not stop a bot that works
            return _Contents()

    def _walk(self, roots: list[Any]) -> None:
        """Save the objects that fit, in order of distance: the bytes on the way from a root."""
        arrivals = itertools.count()  # breaks ties, so that the objects are never compared
        waiting = [(0, next(arrivals), root) for root in roots]
        free_bytes = MOST_SAVED_BYTES
        while waiting and free_bytes >= _OBJECT_BYTES:
            distance, _, value = heapq.heappop(waiting)
            size = _size_of(value)
            if size > free_bytes or self._is_reached(value):
                continue
            free_bytes -= size
            self._reached[id(value)] = value
            parts, children = self._read(value)
            if parts:
                self._parts[id(value)] = parts
            for child in children:
                if type(child) not in _IMMUTABLE:
                    heapq.heappush(waiting, (distance + _size_of(child), next(arrivals), child))

    def restore(self) -> None:
        """Undo what has changed since the snapshot was taken."""
        _restore_objects(self._parts)

    def _present_parts(self) -> dict[int, Collection[SavedPart]]:
        """Save this snapshot's objects once more as they are now, and return the parts by id."""
        return {identity: self._read(self._reached[identity]).parts for identity in self._parts}

    @contextlib.contextmanager
    def rewound(self, spared_ids: Collection[int] = ()) -> Iterator[None]:
        """Restore the saved state for the length of a `with` block, and then the present state.

        Args:
            spared_ids: The ids of objects that are to stay as they are.
        """
        present_parts = self._present_parts()
        _restore_objects(
            {key: parts for key, parts in self._parts.items() if key not in spared_ids}
        )
        try:
            yield
        finally:
            _restore_objects(present_parts)

    def watch(self) -> Callable[[], set[int]]:
        """Begin to watch this snapshot's objects.

        Returns:
            A function that returns the ids of the objects that have changed since this call.
        """
        earlier_parts = self._present_parts()

        def changed_ids() -> set[int]:
            present_parts = self._present_parts()
            identities = _restore_objects(earlier_parts)
            _restore_objects(present_parts)
            return identities

        return changed_ids
