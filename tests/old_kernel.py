"""Run a command as on an older kernel: `python old_kernel.py VERSION COMMAND...`.

Every process below it that asks for Landlock's version hears VERSION, and so uses only that
version's rules. With 0 it hears that there is no Landlock.
"""

import errno
import fcntl
import os
import socket
import struct
import sys
import threading

from fivecrowns_env.agents.outside.processes import seccomp

NOTIFY = 0x7FC00000
RECEIVE, SEND = 0xC0502100, 0xC0182101
ASKS_FOR_VERSION = seccomp.int_equals(2, 1)


def answer_for_ever(listener, version):
    error = 0 if version else -errno.ENOSYS
    while True:
        question = bytearray(80)
        try:
            fcntl.ioctl(listener, RECEIVE, question)
            fcntl.ioctl(listener, SEND, bytes(question[:8]) + struct.pack("qiI", version, error, 0))
        except OSError as failure:
            if failure.errno != errno.ENOENT:  # or else the asker was killed meanwhile
                raise


def main(version, *command):
    ours, theirs = socket.socketpair()
    child = os.fork()
    if child == 0:
        rules = seccomp.Filter()
        rules.add(NOTIFY, "landlock_create_ruleset", ASKS_FOR_VERSION)
        rules.load()
        socket.send_fds(theirs, [b"."], [seccomp.library().seccomp_notify_fd(rules.context)])
        os.execvp(command[0], command)
    theirs.close()
    _, (listener,), _, _ = socket.recv_fds(ours, 1, 1)
    threading.Thread(target=answer_for_ever, args=(listener, int(version)), daemon=True).start()
    os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
