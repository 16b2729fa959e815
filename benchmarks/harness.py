"""The tournament's speed beside OpenSpiel and the bare engine, its scaling, and its memory."""

import json
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import peers

from fivecrowns_env import Rules
from fivecrowns_env._core.engine import play, start_game
from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import TABLE
from fivecrowns_env.agents._core.greedy import greedy_action
from fivecrowns_env.rules import packed_rules


@compiled
def bare_games(first_seed: int, games: int, packed: np.ndarray) -> int:
    table, moves = scratch(TABLE), 0
    for seed in range(first_seed, first_seed + games):
        start_game(table, seed, packed[0])
        while not table.over:
            play(table, greedy_action(table, packed[0]), packed[0])
            moves += 1
    return moves


def tournament(games: int, workers: int) -> tuple[float, float]:
    """Moves a second and the largest process's MB, for the whole command with --out."""
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--agents greedy --deals {games // 2} --workers {workers} --no-luck".split()
        flags += ["--json", "--out"]
        command = [sys.executable, "-m", "fivecrowns_env", "tournament", *flags, folder]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            moves = json.load(run.stdout)["moves"]
            kilobytes = os.wait4(run.pid, 0)[2].ru_maxrss
        return moves / (time.perf_counter() - began), kilobytes / 1000


if __name__ == "__main__":
    tournament(2, 1)  # compiles
    spiel = peers.open_spiel_steps(observations=False)
    bare = peers.rate(lambda: bare_games(0, 1000, packed_rules(Rules(), 2)))
    print(f"OpenSpiel gin_rummy, no observations: {spiel:,.0f} moves/s; bare engine: {bare:,.0f}")
    for games, workers in ((100_000, 1), (100_000, 2), (400_000, 2)):
        speed, megabytes = tournament(games, workers)
        print(
            f"{games:9,} games, {workers} workers: {speed:,.0f} moves/s, {speed / spiel:.1f}x "
            f"OpenSpiel, {speed / bare:.2f}x bare, {megabytes:.0f} MB",
            flush=True,
        )
