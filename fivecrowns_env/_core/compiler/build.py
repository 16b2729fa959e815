"""Make an entry point's machine code, in steps that any number of processes can share.

One kind of step lowers a single function, which names its callees without waiting for them. The
other optimises an entry point together with them. Each process takes any step that is ready and
free, and finds the others' results in the cache.
"""

import contextlib
import functools
import gc
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from numba import types

from fivecrowns_env._core.compiler import helpers, linker, numba_internals
from fivecrowns_env._core.compiler.cache import digest, prune
from fivecrowns_env._util import compiling
from fivecrowns_env._util.platforms import uninterrupted

_PATIENCE_SECONDS = 10.0  # after which a step's owner may well be suspended
_POLL_SECONDS = 0.01

Stage = Literal["lowered", "machine"]


@dataclass(frozen=True)
class Instance:
    """A compiled function for arguments of certain types, or the wrapper that Python calls."""

    function: Any
    arguments: tuple[Any, ...]
    is_wrapper: bool = False

    @classmethod
    def called_with(cls, function: Any, arguments: tuple[Any, ...]) -> "Instance":
        """Otherwise each constant and each width of integer would get its own copy."""
        plain = map(types.unliteral, arguments)
        return cls(
            function, tuple(types.int64 if isinstance(a, types.Integer) else a for a in plain)
        )

    @functools.cached_property
    def symbol(self) -> str:
        own = self.function.identity, self.arguments, self.is_wrapper, numba_internals.target()
        return f"{self.function.__name__.strip('<>')}_{digest(*own)}"

    @property
    def signature(self) -> Any:
        result = self.function.declared_result or _made(self, "lowered").result
        return result(*self.arguments)


class _Product(NamedTuple):
    code: bytes  # LLVM's bitcode, or an object file
    callees: tuple[Instance, ...]  # those that it lacks
    is_portable: bool
    result: Any = None


class _NotCached(Exception):
    pass


_products: dict[tuple[Instance, Stage], _Product] = {}
_loaded: set[Instance] = set()
_callees: list[dict[Instance, None]] = []  # of each function that is being lowered
_may_compile = ContextVar("may_compile", default=True)


def note_callee(callee: Instance) -> None:
    _callees[-1][callee] = None


def _found(instance: Instance, stage: Stage) -> _Product | None:
    cache, key = instance.function.cache, (instance, stage)
    if key not in _products and cache and (stored := cache.load(f"{instance.symbol}.{stage}")):
        _products[key] = stored
    return _products.get(key)


def _made(instance: Instance, stage: Stage) -> _Product:
    if not (product := _found(instance, stage)):
        product = (_lower if stage == "lowered" else _optimise)(instance)
        _products[instance, stage] = product
        if product.is_portable and instance.function.cache:
            instance.function.cache.save(f"{instance.symbol}.{stage}", product)
    return product


def _lower(instance: Instance) -> _Product:
    function, arguments, result = instance.function, instance.arguments, None
    _callees.append(callees := dict[Instance, None]())
    try:
        if instance.is_wrapper:
            note_callee(callee := Instance.called_with(function, arguments))
            lowered = numba_internals.lower_wrapper(
                function.__name__, arguments, callee.signature, callee.symbol, instance.symbol
            )
        else:
            lowered, result = numba_internals.lower(
                *(function.py_func, arguments, function.declared_result, instance.symbol),
                inline=function.linking == "inlined",
            )
    finally:
        _callees.pop()
    if instance in callees:
        raise TypeError(f"{function.__name__} calls itself, which compiled code cannot do")
    is_portable = lowered.is_portable and all(each.function.cache for each in callees)
    return _Product(lowered.bitcode, tuple(callees), is_portable, result)


def _parts(entry: Instance) -> tuple[list[Instance], list[Instance]]:
    """What goes into an entry point, as far as is known yet, and the others that it calls."""
    inside, outside = [entry], list[Instance]()
    for part in inside:
        lowered = _found(part, "lowered")
        for callee in lowered.callees if lowered else ():
            group = outside if callee.function.linking == "standalone" else inside
            if callee not in group:
                group.append(callee)
    return inside, outside


def _optimise(entry: Instance) -> _Product:
    inside, outside = _parts(entry)
    parts = [_made(each, "lowered") for each in inside]
    code = linker.machine_code(entry.symbol, [each.code for each in parts])
    return _Product(code, tuple(outside), all(each.is_portable for each in parts))


def _survey(root: Instance) -> tuple[list[Instance], list[tuple[Instance, Stage]]]:
    """The entry points that it needs, and the steps that are ready, with the long ones first."""
    entries, steps = [root], list[tuple[Instance, Stage]]()
    for entry in entries:
        if machine := _found(entry, "machine"):
            outside = list(machine.callees)
        else:
            inside, outside = _parts(entry)
            lacking = [each for each in inside if (each, "lowered") not in _products]
            steps += [(each, "lowered") for each in lacking] or [(entry, "machine")]
        entries += [each for each in outside if each not in entries]
    return entries, sorted(dict.fromkeys(reversed(steps)), key=lambda step: step[1] == "lowered")


def _take(instance: Instance, stage: Stage) -> bool:
    """Make it, unless another process is doing so."""
    cache, name = instance.function.cache, f"{instance.symbol}.{stage}"
    with (
        uninterrupted(),
        cache.reserving(name) if cache else contextlib.nullcontext(True) as is_free,
    ):
        return is_free and bool(_made(instance, stage))


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """numba makes millions of objects, and collecting them takes a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def build(root: Instance, on_step: Callable[[int], None]) -> None:
    """`on_step` hears how many steps are ready."""
    with numba_internals.compiler_lock, _collector_paused():
        waiting_since = time.monotonic()
        while steps := _survey(root)[1]:
            on_step(len(steps))
            if any(_take(*step) for step in steps):
                waiting_since = time.monotonic()
            elif time.monotonic() - waiting_since > _PATIENCE_SECONDS:
                _made(*steps[0])
            else:
                time.sleep(_POLL_SECONDS)


def _build_with_helpers(root: Instance) -> None:
    with contextlib.suppress(OSError):
        prune()
    with helpers.working_on(root) as recruit:

        def on_step(ready: int) -> None:
            recruit(ready - 1)
            compiling.report(sum(stage == "lowered" for _, stage in _products))

        try:
            build(root, on_step)
        finally:
            compiling.report(None)


def address(root: Instance) -> int:
    """Where its machine code is, once that is compiled and loaded."""
    with numba_internals.compiler_lock:
        if _survey(root)[1]:
            if not _may_compile.get():
                raise _NotCached
            _build_with_helpers(root)
        entries = [each for each in _survey(root)[0] if each not in _loaded]
        linker.load([_products[each, "machine"].code for each in entries])
        _loaded.update(entries)
        return linker.address(root.symbol)


@contextlib.contextmanager
def only_cached() -> Iterator[None]:
    """Leave the block at the first function that would have to be compiled."""
    before = _may_compile.set(False)
    try:
        with contextlib.suppress(_NotCached):
            yield
    finally:
        _may_compile.reset(before)
