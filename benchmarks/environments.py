"""Steps a second with random legal actions, beside the peers, and memory for each table."""

import random
import tracemalloc

import gymnasium
import numpy as np
import peers

import fivecrowns_env as fc


def batch_steps(tables: int, **options: object) -> float:
    batch = fc.BatchEnv(tables, **options)
    batch.reset()

    def step() -> int:
        return len(batch.step(batch.random_actions()).player)

    return peers.rate(step)


def fill_rate(tables: int) -> float:
    """Observations a second, if writing one were only filling its bytes."""
    size = fc.BatchEnv(1, encoding="raw-v1").observation_size
    return peers.rate(lambda: len(np.ones((tables, size), np.float32)))


def vector_steps(tables: int) -> float:
    """The learner's steps. greedy makes as many moves again inside them."""
    env = gymnasium.make_vec("FiveCrowns-v0", num_envs=tables, encoding="raw-v1")
    env.reset(seed=0)
    return peers.rate(lambda: len(env.step(env.action_masks().argmax(axis=1))[1]))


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


def bytes_a_table(encoding: str, tables: int = 10_000) -> float:
    tracemalloc.start()
    fc.BatchEnv(tables, encoding=encoding).reset()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / tables


if __name__ == "__main__":
    spiel, rlcard = peers.open_spiel_steps(observations=True), peers.rlcard_steps()
    rows = {
        "OpenSpiel gin_rummy": spiel,
        "RLCard gin-rummy": rlcard,
        "BatchEnv raw-v1, 1024 tables": batch_steps(1024, encoding="raw-v1"),
        "filling that many bytes alone": fill_rate(1024),
        "BatchEnv raw-v1, 4096 tables, 2 threads": batch_steps(4096, encoding="raw-v1", threads=2),
        "the same, reusing arrays": batch_steps(
            4096, encoding="raw-v1", threads=2, reuse_arrays=True
        ),
        "BatchEnv features-v1, 1024 tables": batch_steps(1024),
        "BatchEnv features-v1, 4096 tables, 2 threads": batch_steps(4096, threads=2),
        "make_vec raw-v1 against greedy, 1024 tables": vector_steps(1024),
        "PettingZoo raw-v1": pettingzoo_steps("raw-v1"),
        "PettingZoo features-v1": pettingzoo_steps("features-v1"),
    }
    for name, steps in rows.items():
        print(
            f"{name}: {steps:,.0f}/s, {steps / spiel:.1f}x OpenSpiel, {steps / rlcard:.1f}x RLCard"
        )
    for encoding in ("raw-v1", "features-v1"):
        print(f"{encoding}: {bytes_a_table(encoding):,.0f} bytes a table, with one step's arrays")
