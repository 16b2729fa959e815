"""A clock for compiled code, which cannot call Python's."""

import llvmlite.binding
from numba import types

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import record
from fivecrowns_env._util.platforms import timespec_get_address

_TIMESPEC = record(seconds=("i8", 1), nanoseconds="i4")
_TIME_UTC = 1

# Called by name and not by address, so that callers can be cached.
llvmlite.binding.add_symbol("fivecrowns_clock", timespec_get_address())
_timespec_get = types.ExternalFunction(
    "fivecrowns_clock", types.int32(types.CPointer(types.int64), types.int32)
)


@compiled
def nanoseconds() -> int:
    now = scratch(_TIMESPEC)
    _timespec_get(now.seconds.ctypes, _TIME_UTC)
    return now.seconds[0] * 1_000_000_000 + now.nanoseconds
