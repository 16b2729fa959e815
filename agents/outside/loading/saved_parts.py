"""Save one mutable object's contents, and later put them back into that same object.

A part is shallow: a saved list remembers which objects it held, and those objects are other parts.
Nothing is replaced by a copy, so every reference to a restored object stays good.
"""

import array
import collections
import itertools
import operator
import random
import sys
from collections.abc import Callable, Collection, Sequence
from types import CellType, MemberDescriptorType, ModuleType
from typing import Any, Protocol

import numpy as np

_UNSET = object()  # in the place of a slot or a closure's variable that has no value
_MOST_MEMBERS_ALWAYS_REBUILT = 1_000


class SavedPart(Protocol):
    """The saved contents of one object."""

    def restore(self) -> bool:
        """Put the saved contents back.

        Returns:
            Whether the object had changed since it was saved.
        """


def _are_identical(items: Collection[Any], saved_items: Collection[Any]) -> bool:
    """Say whether two collections hold the very same objects in the same order.

    Equality would not do, because comparing two arrays raises, and `1 == True`.
    """
    return len(items) == len(saved_items) and all(map(operator.is_, items, saved_items))


class SavedSequence:
    """The items of a list or a deque."""

    def __init__(self, sequence: list[Any] | collections.deque[Any]) -> None:
        self._sequence = sequence
        self._items = list(sequence)

    def restore(self) -> bool:
        """Put the saved items back, and return whether the sequence had changed."""
        if _are_identical(self._sequence, self._items):
            return False
        self._sequence.clear()
        self._sequence.extend(self._items)
        return True


class SavedSet:
    """The members of a set."""

    def __init__(self, members: set[Any]) -> None:
        self._set = members
        self._members = list(members)
        self._rebuild()  # so that the first game meets the members in the order that later ones do
        self._rebuilt_order = list(members)

    def _rebuild(self) -> None:
        """Empty the set, and add the saved members."""
        self._set.clear()
        self._set.add(0)
        self._set.pop()  # this rewinds the place at which `pop` looks next, which `clear` leaves
        self._set.update(self._members)

    def restore(self) -> bool:
        """Put the saved members back, and return whether the set had changed.

        A small set is always rebuilt, because a member that came and went can alter its order.
        """
        had_changed = not _are_identical(self._set, self._rebuilt_order)
        if had_changed or len(self._members) <= _MOST_MEMBERS_ALWAYS_REBUILT:
            self._rebuild()
        return had_changed


class SavedDict:
    """The entries of a dict, in their order. An object's attributes are such a dict."""

    def __init__(self, entries: dict[Any, Any]) -> None:
        self._dict = entries
        self._keys = list(entries.keys())
        self._values = list(entries.values())

    def restore(self) -> bool:
        """Put the saved entries back, and return whether the dict had changed."""
        had_new_keys = len(self._dict) > len(self._keys)
        # New keys lie at the end. Popping only those spares a thread that is reading the rest.
        while len(self._dict) > len(self._keys):
            self._dict.popitem()
        if not _are_identical(self._dict.keys(), self._keys):
            self._dict.clear()
            for key, value in zip(self._keys, self._values, strict=True):
                self._dict[key] = value
            return True
        is_replaced = map(operator.is_not, self._dict.values(), self._values)
        replaced_places = list(itertools.compress(itertools.count(), is_replaced))
        for place in replaced_places:
            self._dict[self._keys[place]] = self._values[place]
        return had_new_keys or bool(replaced_places)


def variables_of(namespace: type | ModuleType) -> dict[str, Any]:
    """Return a class's attributes or a module's globals, without Python's `__dunder__` names.

    Imported modules are left out too, because Python binds a submodule to its package only once.
    """
    return {
        name: value
        for name, value in vars(namespace).items()
        if not name.startswith("__") and not issubclass(type(value), ModuleType)
    }


class SavedVariables:
    """The attributes of a class, or the globals of a module."""

    def __init__(self, namespace: type | ModuleType) -> None:
        self._namespace = namespace
        self._variables = variables_of(namespace)

    def restore(self) -> bool:
        """Rebind the saved names, delete any new ones, and return whether any had changed."""
        variables = variables_of(self._namespace)
        added = variables.keys() - self._variables.keys()
        rebound = [
            name
            for name, value in self._variables.items()
            if variables.get(name, _UNSET) is not value
        ]
        for name in added:
            delattr(self._namespace, name)
        for name in rebound:
            setattr(self._namespace, name, self._variables[name])
        return bool(added or rebound)


class SavedSlot:
    """One variable that lies in no dict: an entry of `__slots__`, or a closure's variable."""

    def __init__(self, owner: object, slot: Any) -> None:
        """`slot` is the descriptor that reads and writes the variable on `owner`."""
        self._owner = owner
        self._slot = slot
        self.value = self._read()

    def _read(self) -> Any:
        """Return the variable's present value, or `_UNSET` if it has none."""
        try:
            return self._slot.__get__(self._owner)
        except (AttributeError, ValueError):  # as an empty slot and an empty cell raise
            return _UNSET

    def restore(self) -> bool:
        """Give the variable its saved value, and return whether it had changed."""
        if self._read() is self.value:
            return False
        if self.value is _UNSET:
            self._slot.__delete__(self._owner)
        else:
            self._slot.__set__(self._owner, self.value)
        return True


def saved_slots(instance: object) -> list[SavedSlot]:
    """Save each variable that an object's classes declare in `__slots__`."""
    classes_with_slots = [kind for kind in type(instance).__mro__ if "__slots__" in vars(kind)]
    return [
        SavedSlot(instance, attribute)
        for kind in classes_with_slots
        for attribute in vars(kind).values()
        if type(attribute) is MemberDescriptorType
    ]


def saved_cells(cells: Sequence[CellType]) -> list[SavedSlot]:
    """Save each variable of a function's closure."""
    return [SavedSlot(cell, vars(CellType)["cell_contents"]) for cell in cells]


class SavedBuffer:
    """The contents of a `bytearray` or an `array.array`."""

    def __init__(self, buffer: "bytearray | array.array[Any]") -> None:
        self._buffer: Any = buffer
        self._copy = buffer[:]

    def restore(self) -> bool:
        """Put the saved contents back, and return whether the buffer had changed."""
        if self._buffer == self._copy:
            return False
        self._buffer[:] = self._copy
        return True


def _bytes_of(elements: np.ndarray) -> np.ndarray:
    """Return an array's memory as flat uint8, in which even a NaN is equal to itself."""
    if elements.dtype.hasobject:  # NumPy allows no view of references
        return np.frombuffer(elements.tobytes(), np.uint8)
    return elements.ravel().view(np.uint8)


class SavedArray:
    """The elements of a NumPy array."""

    def __init__(self, elements: np.ndarray) -> None:
        self._array = elements.view(np.ndarray)  # a view keeps this shape, whatever the bot does
        self._copy = self._array.copy()

    def restore(self) -> bool:
        """Put the saved elements back, and return whether the array had changed."""
        if np.array_equal(_bytes_of(self._array), _bytes_of(self._copy)):
            return False
        self._array[...] = self._copy
        return True


class SavedTensor:
    """The elements of a dense torch tensor, and which tensor is its gradient."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self._copy = tensor.detach().clone()
        self._gradient = tensor.grad if tensor.is_leaf else None

    def restore(self) -> bool:
        """Put the saved elements and gradient back, and return whether the tensor had changed."""
        tensor = self._tensor
        has_new_gradient = tensor.is_leaf and tensor.grad is not self._gradient
        if not has_new_gradient and tensor.equal(self._copy):
            return False
        if has_new_gradient:
            tensor.grad = self._gradient
        # Only this mode may write to parameters and to tensors that were made for inference alike.
        with sys.modules["torch"].inference_mode():
            if tensor.shape != self._copy.shape:
                tensor.resize_as_(self._copy)
            tensor.copy_(self._copy)
        return True


class SavedGenerator:
    """The state of a random number generator."""

    def __init__(self, read_state: Callable[[], Any], write_state: Callable[[Any], Any]) -> None:
        self._write_state = write_state
        self._state = read_state()

    def restore(self) -> bool:
        """Rewind the generator. This returns False, since looking costs more than rewinding."""
        self._write_state(self._state)
        return False


def saved_generator(generator: Any) -> SavedGenerator:
    """Save a generator of Python's `random`, of NumPy or of torch."""
    if isinstance(generator, random.Random):
        return SavedGenerator(generator.getstate, generator.setstate)
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        return SavedGenerator(lambda: bits.state, lambda state: setattr(bits, "state", state))
    if isinstance(generator, np.random.RandomState):
        return SavedGenerator(lambda: generator.get_state(legacy=False), generator.set_state)
    return SavedGenerator(generator.get_state, generator.set_state)
