"""Run a command as on an older kernel for x86-64: `python old_kernel.py VERSION COMMAND...`.

Every process below it that asks for Landlock's version hears VERSION, and so uses only that
version's rules. With 0 it hears that there is no Landlock. This program traces them to answer.
"""

import ctypes
import errno
import os
import signal
import sys

from fivecrowns_env.agents.outside.processes import seccomp

ASK_TRACER = 0x7FF00000
ASKS_FOR_VERSION = seccomp.int_equals(2, 1)
POKE_REGISTER, CONTINUE, SEIZE = 6, 7, 0x4206
FOLLOW_CHILDREN_AND_SECCOMP = 0x8E
SECCOMP_EVENT = 7
CALL_REGISTER, RESULT_REGISTER = 120, 80
THREADS_TOO = 0x40000000
LIBC = ctypes.CDLL(None)


def ptrace(*arguments):
    return LIBC.ptrace(*map(ctypes.c_long, arguments))


def start_traced(command):
    reading_end, writing_end = os.pipe()
    child = os.fork()
    if child == 0:
        os.read(reading_end, 1)
        rules = seccomp.Filter()
        rules.add(ASK_TRACER, "landlock_create_ruleset", ASKS_FOR_VERSION)
        rules.load()
        os.execvp(command[0], command)
    assert ptrace(SEIZE, child, 0, FOLLOW_CHILDREN_AND_SECCOMP) == 0
    os.write(writing_end, b".")
    return child


def main(version, *command):
    child = start_traced(command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        process, status = os.waitpid(-1, THREADS_TOO)
        if not os.WIFSTOPPED(status):
            if process == child:
                os._exit(os.waitstatus_to_exitcode(status))
            continue
        event = status >> 16
        if event == SECCOMP_EVENT:
            ptrace(POKE_REGISTER, process, CALL_REGISTER, -1)  # skips the call
            ptrace(POKE_REGISTER, process, RESULT_REGISTER, int(version) or -errno.ENOSYS)
        ptrace(CONTINUE, process, 0, 0 if event else os.WSTOPSIG(status))


if __name__ == "__main__":
    main(*sys.argv[1:])
