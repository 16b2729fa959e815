"""Save all the state that can be reached from some objects, and put it back before each game.

Copying an agent would fail on a lock or a session, and would be slow for a model. Making it again
would be slower still, and a fork for each game loses its threads and needs Linux. So a snapshot
walks the agent once, saves each mutable part, and later undoes in place whatever has changed.

The walk enters containers, arrays, generators, torch's modules and optimisers, our own agents and
the user's own classes. Any other object, such as a file, a client or a pool, is left as it is.
"""

import array
import collections
import enum
import functools
import operator
import random
import sys
from collections.abc import Collection, Iterable, Iterator
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env.agents.outside.loading import saved_parts
from fivecrowns_env.agents.outside.loading.own_files import is_own
from fivecrowns_env.agents.outside.loading.saved_parts import SavedPart
from fivecrowns_env.agents.outside.outside_bot import OutsideBot
from fivecrowns_env.cards import Card

MOST_SAVED_BYTES = 64_000_000  # what does not fit is not saved, and so never restored
MOST_SMALL_BYTES = 2_000_000  # so much is looked at before every game, and the rest is the model
MOST_SMALL_ITEMS = 1_000  # the items of a longer collection belong to the model
_OBJECT_BYTES = 500  # roughly what saving any object takes, besides its contents
_ITEM_BYTES = 16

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


class _ModelPart(NamedTuple):
    """A saved part that lies beyond the small state."""

    part: SavedPart
    is_large: bool  # whether it is a whole table or array, and not one of very many small rows


class Snapshot(NotState):
    """The saved state of some objects, and of all that can be reached from them.

    The *small state* is the first `MOST_SMALL_BYTES`, nearest the roots first, and is restored
    before every game. The rest is taken to be a *model*, which games do not change and which is
    slow to compare. So the model is compared only after the first, second, fourth, eighth game and
    so on, and what has changed by then joins the small state.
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
        self._small_parts: list[SavedPart] = []
        self._model_parts: list[_ModelPart] = []
        self._restores = 0
        self._saved_bytes = 0
        self._reader = _Reader(package, modules)
        # By id. Holding the objects keeps their ids from being used again.
        self._reached = {id(value): value for value in _process_wide_objects()}
        self._others = list(others)
        model_roots = self._save_small_state([*roots, *modules])
        self._save_model(model_roots)

    def _unreached(self, waiting: collections.deque[Any]) -> Iterator[Any]:
        """Empty a queue that may grow meanwhile, and yield each object that no walk has reached."""
        snapshots = [self, *self._others]
        while waiting:
            value = waiting.popleft()
            if not any(id(value) in snapshot._reached for snapshot in snapshots):
                yield value

    def _save(self, value: Any, size: int) -> _Contents:
        """Save one object of `size` bytes, and return its parts and its mutable children."""
        self._reached[id(value)] = value
        self._saved_bytes += size
        try:
            parts, children = self._reader.contents_of(value)
        except Exception:  # an object that resists being read must not stop a bot that works
            return _Contents()
        return _Contents(parts, [child for child in children if type(child) not in _IMMUTABLE])

    def _save_small_state(self, roots: list[Any]) -> list[Any]:
        """Walk outwards from the roots, saving what fits, and return the objects that did not."""
        waiting = collections.deque(roots)
        model_roots = []
        for value in self._unreached(waiting):
            size = _size_of(value)
            if self._saved_bytes + size > MOST_SMALL_BYTES:
                model_roots.append(value)
                continue
            parts, children = self._save(value, size)
            self._small_parts += parts
            if len(children) > MOST_SMALL_ITEMS:
                model_roots += children
            else:
                waiting += children
        return model_roots

    def _save_model(self, roots: list[Any]) -> None:
        """Walk outwards from the objects that were not small, until `MOST_SAVED_BYTES` are used."""
        waiting = collections.deque(roots)
        for value in self._unreached(waiting):
            if self._saved_bytes + _OBJECT_BYTES > MOST_SAVED_BYTES:
                return
            size = _size_of(value)
            if self._saved_bytes + size > MOST_SAVED_BYTES:
                continue
            parts, children = self._save(value, size)
            is_large = size > MOST_SMALL_ITEMS * _ITEM_BYTES
            self._model_parts += [_ModelPart(part, is_large) for part in parts]
            waiting += children

    def restore(self) -> None:
        """Undo what has changed since the snapshot was taken. Call it after each game."""
        for part in self._small_parts:
            _try_to_restore(part)
        self._restores += 1
        is_power_of_two = self._restores.bit_count() == 1
        if is_power_of_two:
            self._restore_model()

    def _restore_model(self) -> None:
        """Restore the model, and have every later game restore the parts that games do change.

        If one small row of a table has changed, the next game may change any other row. So then
        the whole model is restored from now on.
        """
        changed, unchanged = [], []
        for model_part in self._model_parts:
            if _try_to_restore(model_part.part):
                changed.append(model_part)
            else:
                unchanged.append(model_part)
        if not all(model_part.is_large for model_part in changed):
            changed += unchanged
            unchanged = []
        self._small_parts += [model_part.part for model_part in changed]
        self._model_parts = unchanged
