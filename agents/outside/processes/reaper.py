"""A script that kills the bots that are still running, once its own standard input closes.

One reaper serves all the bots of one process that are not forks. The pipe closes however that
process ends, even by `kill -9`, when no code of ours could run. Each line on the pipe has a bot's
mark and then its state: STARTING, its process id, or STOPPED.

The script imports each larger module only when that is needed, so that it starts quickly.
"""

import os
import sys

STARTING = "starting"
STOPPED = "stopped"
BARE_PYTHON = (sys.executable, "-P", "-S")  # which starts quickly, as it looks for no packages


def _reap(platforms_file: str) -> None:
    """Wait for standard input to close, and then kill each bot that was not stopped.

    Args:
        platforms_file: The path of `_util/platforms.py`.
    """
    running: dict[str, int | None] = {}  # each bot's process id, by its mark
    for line in sys.stdin:
        mark, state = line.split()
        if state == STOPPED:
            running.pop(mark, None)
        else:
            running[mark] = None if state == STARTING else int(state)
    if not running:
        return
    import runpy
    import site

    site.main()  # only now are the installed packages needed
    # By path, because importing the package would let the bots live on for a second.
    kill_bot_processes = runpy.run_path(platforms_file)["kill_bot_processes"]
    for mark, process_id in running.items():
        kill_bot_processes(mark, process_id)


def _detach(platforms_file: str) -> None:
    """Leave the reaping to an orphan, because a pool kills each worker with its descendants."""
    if not hasattr(os, "fork"):
        import subprocess

        subprocess.Popen([*BARE_PYTHON, __file__, platforms_file], stdin=sys.stdin)
    elif os.fork() == 0:
        _reap(platforms_file)


if __name__ == "__main__":
    if sys.argv[1] == "detach":
        _detach(sys.argv[2])
    else:
        _reap(sys.argv[1])
