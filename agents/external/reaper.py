"""Kill a bot and all that it started, once standard input closes.

One of these runs beside each bot, as a script. The pipe closes however the tournament ends, even
by `kill -9`, when no code of ours could run.
"""

import contextlib
import os
import signal
import sys


def kill_tree(process_id: int) -> None:
    import psutil  # the script needs it only at the very end

    family = []
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(process_id)
        family = [root, *root.children(recursive=True)]
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(process_id, signal.SIGKILL)  # also those whose parent has gone
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_tree(int(sys.argv[1]))
