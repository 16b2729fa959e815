"""Our own compiler, which builds on numba's private parts to compile and load much sooner."""

import inspect
import itertools
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from fivecrowns_env._core.compiler import build, calls, numba_internals
from fivecrowns_env._core.compiler.build import Instance
from fivecrowns_env._core.compiler.cache import cache_for

_RESULTS = {
    None: types.none,
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    np.float32: types.float32,
}
_uncached = itertools.count()


def _declared(annotation: Any) -> Any:
    """The type that an annotation stands for, or None if it has to be inferred."""
    if typing.get_origin(annotation) is not tuple:
        return _RESULTS.get(annotation)
    parts = [*map(_declared, typing.get_args(annotation))]
    return None if None in parts else types.Tuple(parts)


class _Compiled(numba_internals.Dispatcher):
    def __init__(self, function: Callable[..., Any], linking: str) -> None:
        super().__init__(function)
        self.linking, name = linking, function.__qualname__
        self.declared_result = _declared(inspect.signature(function).return_annotation)
        self.cache = cache_for(function)
        self.identity = (name, self.cache.version) if self.cache else next(_uncached)

    def __reduce_ex__(self, _: Any) -> str:
        """Pickled by name, as a plain function is."""
        return self.__qualname__

    def wrapper_address(self, arguments: tuple[Any, ...]) -> int:
        return build.address(Instance(self, arguments, is_wrapper=True))

    def signature_for(self, arguments: tuple[Any, ...]) -> Any:
        return Instance.called_with(self, arguments).signature

    def emit_call(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = Instance(self, tuple(signature.args))
        if numba_internals.is_ours(context):
            build.note_callee(callee)
            return calls.call(context, builder, callee.symbol, signature, values)
        address = numba_internals.process_address(context, builder, build.address(callee))
        return calls.call(context, builder, address, signature, values)


def dispatcher(function: Callable[..., Any], linking: str) -> Any:
    """Wrap a function so that it is compiled on first use. `linking` names `jit`'s decorator."""
    return _Compiled(function, linking)


def address_and_result(function: Any, arguments: tuple[Any, ...]) -> tuple[int, Any]:
    """Compile a function for these types, and return its address and the type of its result."""
    instance = Instance(function, arguments)
    address = build.address(instance)
    with numba_internals.compiler_lock:
        return address, instance.signature.return_type


def call_if_cached(call: Callable[[], object]) -> None:
    """Make a call, and give up at the first function that would have to be compiled."""
    with build.only_cached():
        call()
