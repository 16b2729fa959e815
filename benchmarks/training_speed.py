"""Time each learner on one core and on two, and a graph model as an opponent at many tables.

python benchmarks/training_speed.py [MINUTES]

It uses only what the manual shows, so it can time an earlier release too.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import safetensors
import torch

from fivecrowns_env.train import train

GRAPH_MODEL = Path(__file__).parent.parent / "tests" / "samples" / "raw-v1.safetensors"
RUNS: list[dict[str, Any]] = [
    {"encoding": "raw-v1", "threads": 1},
    {"encoding": "raw-v1", "threads": 2},
    {"encoding": "features-v1", "threads": 1},
    {"encoding": "features-v1", "threads": 2},
    {"learner": "distill", "threads": 1},
    {"learner": "distill", "threads": 2},
]
TABLES, STEPS = 1024, 200


def training_speed(minutes: float, keys: dict[str, Any]) -> float:
    """Train for so long, and return the steps a second that the model's file records."""
    with tempfile.TemporaryDirectory() as folder:
        model = train(out=folder, minutes=minutes, evaluations=1, eval_deals=2, seed=0, **keys)
        with safetensors.safe_open(model, "numpy") as file:
            training = json.loads(file.metadata()["training"])
    return training["steps"] / training["seconds"]


def opponent_speed() -> float:
    """Return the steps a second of a vector environment whose opponent is a graph model."""
    torch.set_num_threads(1)
    env = gymnasium.make_vec("FiveCrowns-v0", TABLES, opponents=str(GRAPH_MODEL), encoding="raw-v1")
    _, info = env.reset(seed=0)
    *_, info = env.step(info["action_mask"].argmax(axis=1))  # compiles
    began = time.perf_counter()
    for _ in range(STEPS):
        *_, info = env.step(info["action_mask"].argmax(axis=1))
    return TABLES * STEPS / (time.perf_counter() - began)


if __name__ == "__main__":
    budget = float(sys.argv[1]) if len(sys.argv) > 1 else 0.5
    for run in RUNS:
        print(f"{run}: {training_speed(budget, run):,.0f} steps a second", flush=True)
    print(f"against a graph model: {opponent_speed():,.0f} steps a second")
