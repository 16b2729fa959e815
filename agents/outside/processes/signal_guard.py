"""Let a confined bot signal its own children, where Landlock is too old to tell them from others.

A seccomp filter cannot know which processes a bot will start. So it pauses each such call and asks
a *listener*, which the bot hands to the fork server before any of the bot's code runs.
"""

import contextlib
import ctypes
import errno
import os
import struct

_RECEIVE = 0xC0502100  # SECCOMP_IOCTL_NOTIF_RECV
_SEND = 0xC0182101  # SECCOMP_IOCTL_NOTIF_SEND
_QUESTION = struct.Struct("Q 24x Q 40x")  # the id and the call's first argument in `seccomp_notif`
_ANSWER = struct.Struct("Q q i I")  # id, result, error and flags, as in `seccomp_notif_resp`
_CARRY_ON = 1  # the flag that lets the kernel make the call


def _error_for(target: int, group: int) -> int:
    """Return 0 if the target is a process or a thread of the group, or else the error to give."""
    if target <= 0:  # another group, or every process
        return errno.EPERM
    try:
        return 0 if os.getpgid(target) == group else errno.EPERM
    except OSError:
        return errno.ESRCH


def answer_question(listener: int, group: int) -> None:
    """Allow or refuse the signal that one of a bot's processes is waiting to send.

    Args:
        listener: The file descriptor of the bot's listener, on which a question is waiting.
        group: The bot's process group, which none of its processes can leave.
    """
    import fcntl  # Windows has none

    question = bytearray(_QUESTION.size)
    with contextlib.suppress(OSError):  # the asker may have been killed meanwhile
        fcntl.ioctl(listener, _RECEIVE, question)
        question_id, argument = _QUESTION.unpack(question)
        error = _error_for(ctypes.c_int(argument).value, group)  # the kernel too reads only an int
        flags = 0 if error else _CARRY_ON
        answer = _ANSWER.pack(question_id, 0, -error, flags)
        while True:
            with contextlib.suppress(InterruptedError):  # or the asker would wait for ever
                fcntl.ioctl(listener, _SEND, answer)
                return
