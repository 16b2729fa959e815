"""Kill a bot and all that it started, once standard input closes.

One of these runs beside each bot, as a script. The pipe closes however the tournament ends, even
by `kill -9`, when no code of ours could run. It carries the bot's process id, and then DISMISSED
if the bot was stopped in good order.
"""

import runpy
import subprocess
import sys

DISMISSED = b"dismissed"


def _reap(platforms_file: str, mark: str) -> None:
    told = sys.stdin.buffer.read().split()
    if DISMISSED not in told:
        # By path, because importing the package would let the bot live on for a second.
        runpy.run_path(platforms_file)["kill_family"](mark, int(told[0]) if told else None)


if __name__ == "__main__":
    if sys.argv[1] == "detach":
        # A pool kills each worker with all of its descendants, so the reaper must not be one.
        subprocess.Popen([sys.executable, "-P", __file__, *sys.argv[2:]], stdin=sys.stdin)
    else:
        _reap(*sys.argv[1:])
