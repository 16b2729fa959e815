"""Steps a second over whole games with random legal actions, beside the peers, and memory.

python benchmarks/environments.py [PART]...
"""

import os
import random
import sys
import time
import tracemalloc
from collections.abc import Callable

import gymnasium
import numpy as np
import peers

import fivecrowns_env as fc

THREADED = [
    ("history-v1", 1024),
    ("history-v1", 4096),
    ("history-v1", 16_384),
    ("features-v1", 4096),
]
ENCODINGS = ("history-v1", "raw-v1", "features-v1")


def whole_games(tables: int, step: Callable[[], np.ndarray]) -> float:
    """Step from a reset until there is a finished game for each table. `step` says which ended."""
    step()  # compiles
    steps, games, began = 0, 0, time.perf_counter()
    while games < tables:
        steps, games = steps + tables, games + np.count_nonzero(step())
    return steps / (time.perf_counter() - began)


def batch_steps(tables: int, encoding: str, threads: int = 1) -> float:
    batch = fc.BatchEnv(tables, encoding=encoding, threads=threads)
    batch.reset()
    return whole_games(tables, lambda: batch.step(batch.random_actions()).terminated)


def vector_steps(tables: int, encoding: str) -> float:
    """The learner's steps. greedy makes as many moves again inside them."""
    env = gymnasium.make_vec("FiveCrowns-v0", num_envs=tables, encoding=encoding)
    env.reset(seed=0)
    return whole_games(tables, lambda: env.step(env.action_masks().argmax(axis=1))[2])


def pettingzoo_steps(encoding: str) -> float:
    env = fc.env(encoding=encoding)

    def play() -> int:
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, _, _ = env.last()
            env.step(
                None if terminated else random.choice(seen["action_mask"].nonzero()[0].tolist())
            )
        return len(env.game.actions)

    return peers.rate(play)


def one_core() -> None:
    """Each row has its own run of OpenSpiel just before it, since the machine's speed drifts."""
    rows: dict[str, Callable[[], float]] = {"RLCard gin-rummy": peers.rlcard_steps}
    for name in ENCODINGS:
        rows[f"BatchEnv {name}"] = lambda name=name: batch_steps(1024, name)
    for name in ENCODINGS:
        rows[f"make_vec {name} against greedy"] = lambda name=name: vector_steps(1024, name)
    for name in ENCODINGS[1:]:
        rows[f"PettingZoo {name}"] = lambda name=name: pettingzoo_steps(name)
    rows["Pgx sparrow_mahjong"] = peers.pgx_steps
    with peers.one_core():
        for name, measure in rows.items():
            spiel, steps = peers.open_spiel_steps(observations=True), measure()
            print(f"{name}: {steps:,.0f}/s, {steps / spiel:.1f}x OpenSpiel's {spiel:,.0f}/s")


def threads() -> None:
    """The two take turns at the same whole games, since the machine's speed drifts."""
    for name, tables in THREADED:
        batches = [fc.BatchEnv(tables, encoding=name, threads=count) for count in (1, 2)]
        seconds, games = np.zeros(2), 0
        for batch in batches:
            batch.reset()
            batch.step(batch.random_actions())  # compiles
        while games < 2 * tables:
            for place, batch in enumerate(batches):
                began = time.perf_counter()
                for _ in range(50):
                    games += np.count_nonzero(batch.step(batch.random_actions()).terminated)
                seconds[place] += time.perf_counter() - began
        print(f"{name}, {tables:,} tables: two threads are {seconds[0] / seconds[1]:.2f}x one")


def search() -> None:
    """At every 20th position of whole games, as a share of a plain step's speed there."""
    for name in ENCODINGS:
        real, guessed = (fc.BatchEnv(1024, encoding=name) for _ in range(2))
        seconds, games = np.zeros(3), -real.reset().terminated.sum()
        real.restore(real.snapshot(), seed=0)  # compiles
        with peers.one_core():
            while games < real.num_envs:
                saved, actions = real.snapshot(), real.random_actions()
                times = [time.perf_counter()]
                guessed.restore(saved), guessed.resample(1), guessed.step(actions)
                times.append(time.perf_counter())
                guessed.restore(saved, seed=1), guessed.step(actions)
                times.append(time.perf_counter())
                for _ in range(20):
                    games += real.step(real.random_actions()).terminated.sum()
                seconds += np.diff([*times, time.perf_counter()]) / [1, 1, 20]
        three, two = seconds[2] / seconds[:2]
        print(f"{name}: restore, resample, step {three:.2f}; restore with a seed, step {two:.2f}")


def memory(tables: int = 10_000) -> None:
    for name in ENCODINGS:
        tracemalloc.start()
        fc.BatchEnv(tables, encoding=name).reset()
        print(f"{name}: {tracemalloc.get_traced_memory()[1] / tables:,.0f} bytes a table")
        tracemalloc.stop()


if __name__ == "__main__":
    os.environ["JAX_PLATFORMS"] = "cpu"
    for part in (threads, search, memory, one_core):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
