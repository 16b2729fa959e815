"""The one decorator for compiled code, and where its cache lives."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba import types

Function = TypeVar("Function", bound=Callable[..., Any])

_ENGINE_FOLDER = Path(__file__).resolve().parent
# Without the runtime there is no reference counting, and no allocation: see `machine.scratch`.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@functools.cache
def _cache_folder(source_folder: Path) -> str | None:
    """Name a folder after all the source that a function may call, or None if none is writable.

    numba only notices changes to a function's own file, so its cache alone would go stale.
    """
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for folder in (_ENGINE_FOLDER, source_folder):
        for path in sorted(folder.glob("*.py")):
            digest.update(path.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fivecrowns-env")
    cache = Path(root, digest.hexdigest()[:16])
    try:
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError:
        return None
    return str(cache)


def _widen(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) else kind


def _compile(function: Function, **options: Any) -> Function:
    cache = _cache_folder(Path(function.__code__.co_filename).resolve().parent)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = cache or users_folder
    try:
        dispatcher = numba.njit(cache=cache is not None, **_OPTIONS, **options)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    if hasattr(dispatcher, "get_call_template"):
        # Otherwise each constant and each width of integer gets its own copy of the callee.
        template = dispatcher.get_call_template
        dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widen, args)), kws)
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile a function on first use, and keep it on disk."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """Like `compiled`, for a hot function that LLVM finds too large to inline by itself."""
    return _compile(function, forceinline=True)
