"""A script that kills a bot and all that it started, once its own standard input closes.

One reaper runs beside each bot that is not a fork. The pipe closes however the tournament ends,
even by `kill -9`, when no code of ours could run. The pipe carries the bot's process id, and then
DISMISSED if the bot was stopped in good order.

It runs at every start of a program, so it imports each larger module only when that is needed.
"""

import os
import sys

DISMISSED = b"dismissed"
BARE_PYTHON = (sys.executable, "-P", "-S")  # which starts quickly, as it looks for no packages


def _reap(platforms_file: str, mark: str) -> None:
    """Wait for standard input to close, and then kill the bot unless we were dismissed.

    Args:
        platforms_file: The path of `_util/platforms.py`.
        mark: The environment variable that all of the bot's processes have.
    """
    words = sys.stdin.buffer.read().split()
    if DISMISSED in words:
        return
    import runpy
    import site

    process_id = int(words[0]) if words else None
    site.main()  # only now are the installed packages needed
    # By path, because importing the package would let the bot live on for a second.
    kill_bot_processes = runpy.run_path(platforms_file)["kill_bot_processes"]
    kill_bot_processes(mark, process_id)


def _detach(platforms_file: str, mark: str) -> None:
    """Leave the reaping to an orphan, because a pool kills each worker with its descendants."""
    if not hasattr(os, "fork"):
        import subprocess

        subprocess.Popen([*BARE_PYTHON, __file__, platforms_file, mark], stdin=sys.stdin)
    elif os.fork() == 0:
        _reap(platforms_file, mark)


if __name__ == "__main__":
    if sys.argv[1] == "detach":
        _detach(*sys.argv[2:])
    else:
        _reap(*sys.argv[1:])
