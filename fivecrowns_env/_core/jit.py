"""The decorators for compiled code, and the choice of the compiler behind them."""

import functools
import importlib
import os
from collections.abc import Callable
from typing import Any, Literal, NoReturn, TypeVar, cast

import numba
from numba import types

from fivecrowns_env._core.compiler.forks import make_forks_wait
from fivecrowns_env.errors import FiveCrownsError

Function = TypeVar("Function", bound=Callable[..., Any])
Linking = Literal["compiled", "inlined", "standalone"]

COMPILER_VARIABLE = "FIVECROWNS_COMPILER"
NEWEST_KNOWN_NUMBA = (0, 68)  # our own compiler uses its private parts, so each release is tried


def _why_nothing_compiles() -> str | None:
    """Name the environment variable whose value we cannot work with, if there is one."""
    if numba.config.DISABLE_JIT:
        return "the engine runs only when it is compiled, so unset NUMBA_DISABLE_JIT"
    if os.environ.get(COMPILER_VARIABLE, "") not in ("", "own", "plain"):
        return f"{COMPILER_VARIABLE} must be own or plain, not {os.environ[COMPILER_VARIABLE]!r}"
    return None


def _chosen_compiler() -> str:
    """Return "own" or "plain", which is the name of a module in `compiler`."""
    if os.environ.get(COMPILER_VARIABLE) in ("own", "plain"):
        return os.environ[COMPILER_VARIABLE]
    return "own" if numba.version_info.short <= NEWEST_KNOWN_NUMBA else "plain"


COMPILER = _chosen_compiler()
_OBSTACLE = _why_nothing_compiles()
_compiler = importlib.import_module(f"fivecrowns_env._core.compiler.{COMPILER}")
make_forks_wait()


def _refuse(*arguments: Any) -> NoReturn:
    """Raise the obstacle. An error at import would reach a command's user as a traceback."""
    raise FiveCrownsError(_OBSTACLE)


def _compile(function: Function, linking: Linking) -> Function:
    if _OBSTACLE:
        return cast(Function, functools.update_wrapper(functools.partial(_refuse), function))
    return cast(Function, _compiler.dispatcher(function, linking))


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
    if _OBSTACLE:
        _refuse()
    address, result = _compiler.address_and_result(function, tuple(map(numba.typeof, examples)))
    if not isinstance(result, types.Integer) or result.bitwidth != 64:
        raise TypeError(f"{function.__name__} must return a 64-bit integer, not {result}")
    return address


def call_if_cached(call: Callable[[], object]) -> None:
    """Make a call, to load its compiled code. Give up if any of that would have to be compiled.

    The plain compiler cannot tell beforehand, so it always gives up.
    """
    _compiler.call_if_cached(call)
