"""How long a newcomer's first commands take, with an empty compile cache and with a warm one."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

FIRST_STEP = """
import gymnasium, fivecrowns_env
env = gymnasium.make("FiveCrowns-v0", opponents=["expert"])
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""
JOBS = {
    "tournament quick": ["-m", "fivecrowns_env", "tournament", "quick"],
    "an environment's first step": ["-c", FIRST_STEP],
}
WARM_REPEATS = 3


def seconds(arguments: list[str], cache: str) -> float:
    """Time a new Python with these arguments, which keeps its compiled code in `cache`."""
    variables = os.environ | {"NUMBA_CACHE_DIR": cache}
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=variables, check=True, capture_output=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    for job, arguments in JOBS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds(arguments, cache)
            warm = statistics.median(seconds(arguments, cache) for _ in range(WARM_REPEATS))
        print(f"{job}: {cold:.1f} s with an empty cache, and {warm:.1f} s with a warm one")
