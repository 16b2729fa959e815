"""Compile with plain `numba.njit`, for a numba whose private parts `own` does not know.

The moves are the same. Compiling takes several times as long.
"""

import contextlib
import inspect
import pickle
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from fivecrowns_env._core.compiler.cache import ModuleCache, cache_for, digest, prune
from fivecrowns_env._util import compiling


class _Progress(event.Listener):
    """Shows how many of our functions have been compiled, for as long as one is compiling."""

    def __init__(self) -> None:
        self._depth = 0  # a function's callees are compiled in the middle of it
        self._finished = 0

    def on_start(self, compile_event: Any) -> None:
        if _is_ours(compile_event):
            self._depth += 1
            compiling.report(self._finished)
            with contextlib.suppress(OSError):
                prune()

    def on_end(self, compile_event: Any) -> None:
        if _is_ours(compile_event):
            self._depth -= 1
            self._finished += 1
            compiling.report(self._finished if self._depth else None)


def _is_ours(compile_event: Any) -> bool:
    module = compile_event.data["dispatcher"].py_func.__module__ or ""
    return module.startswith("fivecrowns_env.")


event.register("numba:compile", _Progress())


class _FunctionCache:
    """Keeps one function's code in our cache, in the place of numba's own.

    numba's would miss an edit to a callee, can mix up the entries of two processes, and fails in
    a confined bot, which may only read. This rests on private parts of a numba that we may not
    know, so any error here only costs a compile.
    """

    def __init__(self, cache: ModuleCache, function: Callable[..., Any]) -> None:
        self._cache = cache
        self._name = function.__qualname__
        self.cache_path = str(cache.folder)

    def _entry(self, signature: Any, context: Any) -> str:
        settings = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK
        return f"{self._name}_{digest(signature, settings)}.plain"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the stored code for these types, or None. numba calls this before it compiles."""
        with contextlib.suppress(Exception):
            from numba.core.compiler import CompileResult

            context.refresh()
            stored = self._cache.load(self._entry(signature, context))
            if stored is not None:
                return CompileResult._rebuild(context, *pickle.loads(stored))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store what numba has compiled, unless it holds an address of this process."""
        with contextlib.suppress(Exception):
            from numba.core.serialize import dumps

            if not result.library.has_dynamic_globals:
                entry = self._entry(signature, result.target_context)
                self._cache.save(entry, dumps(result._reduce()))


def dispatcher(function: Callable[..., Any], linking: str) -> Any:
    """Wrap a function so that it is compiled on first use. `linking` names `jit`'s decorator."""
    parameters = inspect.signature(function).parameters.values()
    integers = {each.name: numba.int64 for each in parameters if each.annotation is int}
    made = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        forceinline=linking == "inlined",
        locals=integers,
    )
    cache = cache_for(function)
    if cache is not None:
        made._cache = _FunctionCache(cache, function)
    return made


def address_and_result(function: Any, arguments: tuple[Any, ...]) -> tuple[int, Any]:
    """Compile a function for these types, and return its address and the type of its result."""
    function.compile(arguments)
    made = function.overloads[arguments]
    address = made.library.get_pointer_to_function(made.fndesc.llvm_func_name)
    return address, made.signature.return_type


def call_if_cached(call: Callable[[], object]) -> None:
    """Do nothing, since numba cannot be asked whether a call would have to compile."""
