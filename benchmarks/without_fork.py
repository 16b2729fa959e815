"""Time two commands as Linux starts their bots, and as macOS and Windows must.

python benchmarks/without_fork.py
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 3  # of each way in turn, after one run that only warms up
COMMANDS = [
    "check bot.py --trust --seed 1",  # a confined bot is always a fork
    "compare better.py bot.py --seed 1",
]


def seconds_of(command: str, folder: str, *, forks: bool) -> float:
    """Run one of our commands in a folder, and return how long the whole of it took."""
    environment = os.environ | {"FIVECROWNS_NO_FORK": "" if forks else "1"}
    words = [sys.executable, "-m", "fivecrowns_env", *command.split()]
    began = time.perf_counter()
    subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    """Print each command's median time in both ways, and their ratio."""
    with tempfile.TemporaryDirectory() as folder:
        seconds_of("new", folder, forks=True)
        shutil.copy(Path(__file__).parent.parent / "examples/my_bot.py", Path(folder, "better.py"))
        for command in COMMANDS:
            seconds_of(command, folder, forks=True)
            forked = []
            spawned = []
            for _ in range(REPEATS):
                forked.append(seconds_of(command, folder, forks=True))
                spawned.append(seconds_of(command, folder, forks=False))
            with_fork = statistics.median(forked)
            without = statistics.median(spawned)
            print(
                f"{command}: {with_fork:.1f} s with fork and {without:.1f} s without, "
                f"which is {without / with_fork:.2f} times as long",
                flush=True,
            )


if __name__ == "__main__":
    main()
