"""The system calls that a confined bot may not make, because Landlock does not cover them."""

import errno
import os
import socket

from fivecrowns_env.agents.outside.processes.seccomp import (
    ASK_LISTENER,
    FAIL,
    Condition,
    Filter,
    differs,
    equals,
    has_bits,
    int_equals,
    int_is_none_of,
)

_REFUSED_CALLS = """
    setsid setpgid unshare setns io_uring_setup bpf perf_event_open inotify_add_watch fanotify_init
    add_key request_key keyctl shmget shmat shmctl msgget msgsnd msgrcv msgctl semget semop
    semtimedop semctl mq_open mq_unlink setpriority ioprio_set chown fchown lchown fchownat utime
    utimes futimesat setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr
    removexattrat
"""
_CALLS_ONLY_ON_ITSELF = (
    "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
)
_IGNORED_CALLS = "chmod fchmod fchmodat fchmodat2"  # copying a file in its own folder must not fail
_CALLS_THAT_SIGNAL_ONE_PROCESS = "tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"
# Each of these names a process that is to get a signal when a file is ready.
_OWNER_COMMANDS = {
    "F_SETOWN": ("fcntl", 8),
    "F_SETOWN_EX": ("fcntl", 15),
    "FIOSETOWN": ("ioctl", 0x8901),
    "SIOCSPGRP": ("ioctl", 0x8902),
}
_NEW_LISTENER = 8  # a flag of the call `seccomp`
_FLAGS_ARGUMENT = {"open": 1, "openat": 2}
_ACCESS_MODE = 3  # the bits of `open`'s flags. With both set, it neither reads nor writes.


def _refuse(rules: Filter, call: str, *conditions: Condition) -> None:
    rules.fail(errno.EPERM, call, *conditions)


def _ignore(rules: Filter, call: str, *conditions: Condition) -> None:
    rules.fail(0, call, *conditions)


def _limit_what_no_landlock_covers(rules: Filter) -> None:
    """Keep a bot from other processes' settings, shared objects, and the attributes of files."""
    for call in _REFUSED_CALLS.split():
        _refuse(rules, call)
    for call in _IGNORED_CALLS.split():
        _ignore(rules, call)
    for call in _CALLS_ONLY_ON_ITSELF.split():
        _refuse(rules, call, differs(0, 0))  # a process id of 0 means the caller
    _ignore(rules, "utimensat", differs(2, 0))
    _refuse(rules, "utimensat", equals(2, 0))  # so that `touch` goes on to make the file


def _limit_sockets(rules: Filter, network: bool) -> None:
    """Refuse all sockets, or with `network` only those that reach the user's other programs."""
    if network:
        _refuse(rules, "socket", int_equals(0, socket.AF_UNIX))
    else:
        _refuse(rules, "socket")
    for socket_type in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # such a pair can send to any address
        _refuse(rules, "socketpair", has_bits(1, 0xF, socket_type))


def _signal_filter(action: int) -> Filter:
    """Make a filter with this action for each signal, except those to this process or its group."""
    rules = Filter()
    own_id = os.getpid()
    for to_another in int_is_none_of(0, [own_id, -os.getpgrp(), 0]):
        rules.add(action, "kill", to_another)
    for call in _CALLS_THAT_SIGNAL_ONE_PROCESS.split():
        rules.add(action, call, differs(0, own_id))
    _refuse(rules, "pidfd_send_signal")
    # If our listener died, a listener of the bot's own could allow anything.
    _refuse(rules, "seccomp", has_bits(1, _NEW_LISTENER, _NEW_LISTENER))
    for call, command in _OWNER_COMMANDS.values():
        _refuse(rules, call, int_equals(1, command))
    return rules


def filter_signals() -> int | None:
    """Stand in for Landlock's version 6, which keeps a bot's signals among its own processes.

    Returns:
        The listener for `signal_guard`, which the bot must not keep. It is None if the system gives
        none, as in a container that has a listener already. The bot's children then get no signals.

    Raises:
        OSError: If the system refuses the filter.
    """
    try:
        rules = _signal_filter(ASK_LISTENER)
        rules.load()
    except OSError:
        _signal_filter(FAIL + errno.EPERM).load()
        return None
    return rules.listener()


def _limit_truncating(rules: Filter) -> None:
    """Refuse each way to cut a file short without opening it for writing."""
    _refuse(rules, "truncate")
    for call, flags in _FLAGS_ARGUMENT.items():
        for mode in (os.O_RDONLY, _ACCESS_MODE):
            _refuse(rules, call, has_bits(flags, os.O_TRUNC | _ACCESS_MODE, os.O_TRUNC | mode))
    rules.fail(errno.ENOSYS, "openat2")  # its flags are hidden from us, and its users fall back


def filter_system_calls(*, network: bool, limit_truncating: bool) -> None:
    """Have seccomp refuse the calls that reach outside a bot. This cannot be undone.

    Args:
        network: Whether the bot may use the network.
        limit_truncating: Whether to stand in for Landlock's version 3, which limits truncating.

    Raises:
        OSError: If the system refuses the filter.
    """
    rules = Filter()
    _limit_what_no_landlock_covers(rules)
    _limit_sockets(rules, network)
    if limit_truncating:
        _limit_truncating(rules)
    rules.load()
