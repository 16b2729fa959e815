"""The decorators for compiled code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import types

from fivecrowns_env._core.compile_cache import CompileCache, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the runtime there is no reference counting, and no allocation: see `intrinsics.scratch`.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _widen(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) else kind


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    if numba.config.DISABLE_JIT:
        return function
    # The source alone does not say what a closure does.
    if function.__closure__ is None and source_digest(function.__module__):
        dispatcher._cache = CompileCache(function)
    # Otherwise each constant and each width of integer gets its own copy of the callee.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widen, args)), kws)
    # Pickled by name, as a plain function is.
    dispatcher.__reduce_ex__ = lambda _: function.__qualname__
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile a function on first use, and keep it on disk."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """Like `compiled`, for a hot function that LLVM finds too large to inline by itself."""
    return _compile(function, forceinline=True)


def address_of(function: Any, *examples: Any) -> int:
    """Compile a function for arguments like these, and say where it is, for `intrinsics.call`.

    An address holds only in this process, so it must never be stored or pickled.
    """
    signature = tuple(numba.typeof(example) for example in examples)
    function.compile(signature)
    result = function.overloads[signature]
    if not isinstance(kind := result.signature.return_type, types.Integer) or kind.bitwidth != 64:
        raise TypeError(f"{function.__name__} must return a 64-bit integer, not {kind}")
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
