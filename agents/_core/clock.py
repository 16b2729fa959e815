"""A clock for compiled code, which cannot call Python's."""

import ctypes
import sys

import llvmlite.binding
from numba import types

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import record

_TIMESPEC = record(seconds=("i8", 1), nanoseconds="i4")
_TIME_UTC = 1

if sys.platform == "win32":
    _function = ctypes.CDLL("ucrtbase")._timespec64_get
else:
    _function = ctypes.CDLL(None).timespec_get
# Called by name and not by address, so that callers can be cached.
llvmlite.binding.add_symbol("fivecrowns_clock", ctypes.cast(_function, ctypes.c_void_p).value)
_timespec_get = types.ExternalFunction(
    "fivecrowns_clock", types.int32(types.CPointer(types.int64), types.int32)
)


@compiled
def nanoseconds() -> int:
    now = scratch(_TIMESPEC)
    _timespec_get(now.seconds.ctypes, _TIME_UTC)
    return now.seconds[0] * 1_000_000_000 + now.nanoseconds
