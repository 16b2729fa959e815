"""Run `fivecrowns train` with the given arguments, and print its memory by tenths of the run.

python benchmarks/training_memory.py ppo-five-crowns-base --out runs/long
"""

import subprocess
import sys
import time

import numpy as np
import psutil

command = [sys.executable, "-m", "fivecrowns_env", "train", *sys.argv[1:]]
with subprocess.Popen(command) as run:
    process, samples = psutil.Process(run.pid), []
    while run.poll() is None:
        samples.append(process.memory_info().rss / 1e6)
        time.sleep(1)
peaks = [f"{tenth.max():.0f}" for tenth in np.array_split(np.array(samples), 10)]
print(f"peak resident MB in each tenth of {len(samples) / 60:.0f} minutes:", *peaks)
