"""Compile with plain `numba.njit`, for a numba whose private parts `own` does not know.

The moves are the same. Compiling and loading take longer, and the code runs more slowly.
"""

import contextlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from fivecrowns_env._core.compiler.cache import cache_of, prune
from fivecrowns_env._util import compiling
from fivecrowns_env.errors import FileError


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


def _cache_in(function: Any, folder: Path) -> None:
    """Have numba keep a function's code in this folder, or nowhere if it cannot be written."""
    usual = numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_DIR = str(folder)
    numba.config.CACHE_LOCATOR_CLASSES = "UserProvidedCacheLocator"
    try:
        function.enable_caching()
    except RuntimeError:
        return
    finally:
        numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES = usual
    save = function._cache.save_overload

    def save_if_possible(signature: Any, code: Any) -> None:
        """Two processes that save at once could swap entries, and a confined bot may not save."""
        import filelock  # slow to import

        with contextlib.suppress(OSError), filelock.FileLock(folder / "saving.lock", timeout=10):
            save(signature, code)

    function._cache.save_overload = save_if_possible


def dispatcher(function: Callable[..., Any], linking: str) -> Any:
    """Wrap a function so that it is compiled on first use. `jit` explains the linkings."""
    parameters = inspect.signature(function).parameters.values()
    integers = {each.name: numba.int64 for each in parameters if each.annotation is int}
    made = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        forceinline=linking == "inlined",
        locals=integers,
    )
    is_closure = "<" in function.__qualname__
    cache = None if is_closure else cache_of(function.__module__)
    if cache is not None:
        # numba's own folder would miss an edit to a callee. Ours is named after all the sources.
        with contextlib.suppress(OSError, FileError):
            cache.stake_claim()
            _cache_in(made, cache.folder)
    return made


def address_and_result(function: Any, arguments: tuple[Any, ...]) -> tuple[int, Any]:
    """Compile a function for these types, and return its address and the type of its result."""
    function.compile(arguments)
    made = function.overloads[arguments]
    address = made.library.get_pointer_to_function(made.fndesc.llvm_func_name)
    return address, made.signature.return_type


def call_if_cached(call: Callable[[], object]) -> None:
    """Do nothing, since numba cannot be asked whether a call would have to compile."""
