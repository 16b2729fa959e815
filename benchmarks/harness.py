"""The tournament's speed beside OpenSpiel and the bare engine, its scaling, and its memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import numpy as np
import peers

from fivecrowns_env import Rules
from fivecrowns_env._core.engine import play, start_game
from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import TABLE
from fivecrowns_env.agents._core.greedy import greedy_action
from fivecrowns_env.rules import packed_rules


class Performance(NamedTuple):
    """How a whole `fivecrowns tournament` did.

    Attributes:
        moves_a_second: Its speed, with starting up and writing the reports included.
        megabytes: The peak memory of its largest process.
    """

    moves_a_second: float
    megabytes: float


@compiled
def bare_games(first_seed: int, games: int, packed: np.ndarray) -> int:
    """Play `greedy` against itself in compiled code, and keep nothing.

    Args:
        first_seed: The first game's seed. Each later game has the next number.
        games: The number of games.
        packed: The rules, as `packed_rules` gives them.

    Returns:
        The number of moves made.
    """
    table = scratch(TABLE)
    moves = 0
    for seed in range(first_seed, first_seed + games):
        start_game(table, seed, packed[0])
        while not table.over:
            play(table, greedy_action(table, packed[0]), packed[0])
            moves += 1
    return moves


def tournament(games: int, workers: int) -> Performance:
    """Run the command in a process of its own, with `greedy` against itself and with `--out`.

    Args:
        games: The number of games.
        workers: The number of cores to play on.

    Returns:
        The command's speed and memory.
    """
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--agents greedy --deals {games // 2} --workers {workers} --no-luck --json".split()
        command = [sys.executable, "-m", "fivecrowns_env", "tournament", *flags, "--out", folder]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            moves = json.load(run.stdout)["moves"]
            _, _, usage = os.wait4(run.pid, 0)
        seconds = time.perf_counter() - began
    return Performance(moves / seconds, usage.ru_maxrss / 1000)  # Linux counts in kilobytes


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
