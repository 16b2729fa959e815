"""Filter this process's system calls, with the system's own libseccomp."""

import ctypes
import functools
import os
from typing import Any, NamedTuple

_ALLOW = 0x7FFF0000
FAIL = 0x00050000  # an action, to which the error's number is added
ASK_LISTENER = 0x7FC00000  # an action
_NOT_EQUAL = 1
_EQUAL = 4
_MASKED_EQUAL = 7
_UNKNOWN_CALL = -1
_INT_BITS = 32
# Some libseccomps are too old to know these calls by name. Every processor has the same numbers.
_CALL_NUMBERS = {
    "pidfd_send_signal": 424,
    "io_uring_setup": 425,
    "openat2": 437,
    "fchmodat2": 452,
    "setxattrat": 463,
    "removexattrat": 466,
}


class Condition(NamedTuple):
    """A test of one argument of a system call, with the fields of libseccomp's `scmp_arg_cmp`."""

    argument: int
    comparison: int
    first: int
    second: int = 0


class _CCondition(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("comparison", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def equals(argument: int, value: int) -> Condition:
    """Make the condition that the argument with this number has this value."""
    return Condition(argument, _EQUAL, value)


def differs(argument: int, value: int) -> Condition:
    """Make the condition that the argument with this number has any other value."""
    return Condition(argument, _NOT_EQUAL, value)


def has_bits(argument: int, mask: int, bits: int) -> Condition:
    """Make the condition that `argument & mask == bits`."""
    return Condition(argument, _MASKED_EQUAL, mask, bits)


def int_equals(argument: int, value: int) -> Condition:
    """Like `equals`, for a C `int`. The kernel ignores its register's upper half, so we must."""
    return has_bits(argument, 2**_INT_BITS - 1, value)


def int_is_none_of(argument: int, values: list[int]) -> list[Condition]:
    """Make conditions of which one holds exactly when a C `int` has none of these values.

    A rule can test an argument only once. So each condition matches the numbers that share their
    lowest bits with one of the values, and then part from all of the values at the next bit.
    """
    conditions = set()
    for bit in range(_INT_BITS):
        mask = 2 ** (bit + 1) - 1
        endings = {value & mask for value in values}
        other_endings = {ending ^ 2**bit for ending in endings} - endings
        conditions |= {has_bits(argument, mask, ending) for ending in other_endings}
    return sorted(conditions)


@functools.cache
def library() -> Any:
    """Load libseccomp, or raise `OSError` if the system lacks it."""
    loaded = ctypes.CDLL("libseccomp.so.2")
    loaded.seccomp_init.restype = ctypes.c_void_p
    return loaded


def call_number(name: str) -> int:
    """Return libseccomp's number for a system call, or raise `OSError` if it knows none."""
    number = _CALL_NUMBERS.get(name) or library().seccomp_syscall_resolve_name(name.encode())
    if number == _UNKNOWN_CALL:
        raise OSError(f"libseccomp does not know the system call {name}")
    return number


def _check(status: int) -> None:
    """Raise `OSError` if libseccomp returned an error."""
    if status < 0:
        raise OSError(-status, f"libseccomp failed: {os.strerror(-status)}")


class Filter:
    """Rules for system calls. A call that no rule matches is allowed.

    Attributes:
        context: libseccomp's pointer to the rules.
    """

    def __init__(self) -> None:
        self.context = ctypes.c_void_p(library().seccomp_init(ctypes.c_uint32(_ALLOW)))
        if not self.context:
            raise OSError("libseccomp could not make a filter")

    def add(self, action: int, call: str, *conditions: Condition) -> None:
        """Give the named call one of libseccomp's actions, whenever all the conditions hold."""
        array = (_CCondition * len(conditions))(*(_CCondition(*each) for each in conditions))
        status = library().seccomp_rule_add_array(
            self.context, ctypes.c_uint32(action), call_number(call), len(conditions), array
        )
        _check(status)

    def fail(self, error_number: int, call: str, *conditions: Condition) -> None:
        """Have a call do nothing and give this error. An error of 0 reports success."""
        self.add(FAIL + error_number, call, *conditions)

    def load(self) -> None:
        """Apply the rules to this thread and to all that it starts. This cannot be undone."""
        _check(library().seccomp_load(self.context))

    def listener(self) -> int:
        """Return the file descriptor on which a loaded filter asks about `ASK_LISTENER` calls."""
        descriptor = library().seccomp_notify_fd(self.context)
        _check(descriptor)
        return descriptor
