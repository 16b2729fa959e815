"""Whole commands with an empty cache and a warm one, and the kernels, beside another release.

python benchmarks/first_minute.py FOLDER

FOLDER holds the source of the other release.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from own_bots import in_release

FIRST_STEP = """
import gymnasium, fivecrowns_env
env = gymnasium.make("FiveCrowns-v0", opponents=["expert"])
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""
FOUR_AGENTS = [f"--agents={name}" for name in ("ppo", "expert", "greedy", "random")]
JOBS = {
    "tournament": ["-m", "fivecrowns_env", "tournament", "quick", *FOUR_AGENTS],
    "advise": ["-m", "fivecrowns_env", "advise", "--wild=3", "--hand=9H 10H KD", "--discards=JH"],
    "first step": ["-c", FIRST_STEP],
}
REPEATS = 3


def seconds(source: str, arguments: list[str], cache: str) -> float:
    variables = os.environ | {"PYTHONPATH": source, "NUMBA_CACHE_DIR": cache}
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-P", *arguments], env=variables, check=True, capture_output=True
    )
    return time.perf_counter() - began


def report(job: str, ours: float, theirs: float, unit: str = "s") -> None:
    print(
        f"{job}: {ours:.3g} {unit} against {theirs:.3g}, {theirs / ours:.2f}x as fast", flush=True
    )


def commands(sources: list[str]) -> None:
    for job, arguments in JOBS.items():
        with tempfile.TemporaryDirectory() as cache:  # no two releases share an entry
            report(f"{job}, cold", *(seconds(source, arguments, cache) for source in sources))
            runs = [
                [seconds(source, arguments, cache) for source in sources] for _ in range(REPEATS)
            ]
            report(f"{job}, warm", *map(statistics.median, zip(*runs, strict=True)))


def kernels(sources: list[str]) -> None:
    for call in (["luck"], *(["batch", name] for name in ("features-v1", "history-v1", "raw-v1"))):
        runs = [[in_release(source, *call) for source in sources] for _ in range(REPEATS)]
        assert len({checksum for run in runs for _, checksum in run}) == 1, "the values differ"
        times = (statistics.median(time for time, _ in each) for each in zip(*runs, strict=True))
        report(" ".join(call), *times, unit="microseconds")


if __name__ == "__main__":
    releases = [str(Path(__file__).resolve().parents[1]), sys.argv[1]]
    commands(releases)
    kernels(releases)
