"""The decorators for compiled code."""

import inspect
import itertools
import typing
from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

import numba
import numpy as np
from numba import types

from fivecrowns_env._core.compiler import build, numba_internals
from fivecrowns_env._core.compiler.build import Instance
from fivecrowns_env._core.compiler.cache import cache_of

Function = TypeVar("Function", bound=Callable[..., Any])
Linking = Literal["compiled", "inlined", "standalone"]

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
    def __init__(self, function: Callable[..., Any], linking: Linking) -> None:
        super().__init__(function)
        self.linking, name = linking, function.__qualname__
        self.declared_result = _declared(inspect.signature(function).return_annotation)
        # The source alone does not say what a closure does.
        self.cache = None if "<" in name else cache_of(function.__module__)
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
            return numba_internals.call(context, builder, callee.symbol, signature, values)
        address = numba_internals.process_address(context, builder, build.address(callee))
        return numba_internals.call(context, builder, address, signature, values)


def _compile(function: Function, linking: Linking) -> Function:
    return function if numba.config.DISABLE_JIT else cast(Function, _Compiled(function, linking))


def compiled(function: Function) -> Function:
    """Compile a function on first use, and keep it on disk."""
    return _compile(function, "compiled")


def inlined(function: Function) -> Function:
    """Like `compiled`, for a hot function that LLVM finds too large to inline by itself."""
    return _compile(function, "inlined")


def standalone(function: Function) -> Function:
    """Like `compiled`, for a large function that is optimised once, and not with each caller."""
    return _compile(function, "standalone")


def address_of(function: Any, *examples: Any) -> int:
    """Compile a function for arguments like these, and say where it is, for `intrinsics.call`.

    An address holds only in this process, so it must never be stored or pickled.
    """
    instance = Instance(function, tuple(map(numba.typeof, examples)))
    with numba_internals.compiler_lock:
        kind = instance.signature.return_type
    if not isinstance(kind, types.Integer) or kind.bitwidth != 64:
        raise TypeError(f"{function.__name__} must return a 64-bit integer, not {kind}")
    return build.address(instance)
