"""What a user's own bot pays for its process, by the clock, for the whole command and unpinned.

python benchmarks/own_bots.py [FOLDER]

FOLDER holds the source of another release, which is timed beside ours.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from fivecrowns_env._seeds import deal_seed

HERE = Path(__file__).resolve().parent
IDLE = f"{HERE / 'idle_bots.py'}:Idle"
IDLE_BATCHES = {name: f"{IDLE}Batch:encoding={name}" for name in ("raw-v1", "history-v1")}
REPEATS = 3


class Timing(NamedTuple):
    """One whole `tournament` command.

    Attributes:
        seconds: How long the command took, with starting Python.
        moves: How many moves its games had.
    """

    seconds: float
    moves: int


def time_tournament(release: str, spec: str, deals: int, *flags: str) -> Timing:
    """Time a tournament between one agent and `greedy`, without measuring luck.

    Args:
        release: The folder that holds the package to run.
        spec: The agent.
        deals: The number of deals, each of which is played twice.
        *flags: Further flags for the command.

    Returns:
        The command's seconds and moves.
    """
    command = [sys.executable, "-P", "-m", "fivecrowns_env", "tournament", "--json", "--no-luck"]
    command += ["--agents", spec, "--agents", "greedy", "--deals", str(deals), "--seed=0", *flags]
    variables = os.environ | {"PYTHONPATH": release}
    began = time.perf_counter()
    results = json.loads(subprocess.check_output(command, env=variables, stderr=subprocess.DEVNULL))
    assert not any(agent["faults"] for agent in results["agents"])
    return Timing(time.perf_counter() - began, results["moves"])


def call_in_release(release: str, function: str, *arguments: object) -> Any:
    """Call a function of `plain_calls.py` in a new process.

    Args:
        release: The folder that holds the package for that process to import.
        function: The function's name.
        *arguments: The function's arguments, which travel as JSON.

    Returns:
        What the function returned, as JSON values.
    """
    reply = subprocess.check_output(
        [sys.executable, HERE / "plain_calls.py"],
        input=json.dumps([function, *arguments]),
        text=True,
        env=os.environ | {"PYTHONPATH": release},
    )
    return json.loads(reply)


def report_act_bot(release: str, deals: int = 1000) -> None:
    """Print an idle bot's games a second in a tournament, beside a plain loop's in one process.

    Args:
        release: The folder that holds the package to run.
        deals: The number of deals, each of which is played twice.
    """
    seatings = [IDLE, "greedy"], ["greedy", IDLE]
    games = [(deal_seed(0, deal), seating) for deal in range(deals) for seating in seatings]
    shares = []
    for _ in range(REPEATS):
        timing = time_tournament(release, IDLE, deals, "--workers=1")
        plain_speed, plain_moves = call_in_release(release, "plain_loop", games)
        assert timing.moves == plain_moves
        speed = len(games) / timing.seconds
        shares.append(speed / plain_speed)
    print(
        f"an idle act bot with one worker: {speed:,.0f} games/s, "
        f"{statistics.median(shares):.0%} of a plain loop's {plain_speed:,.0f}",
        flush=True,
    )


def report_batched_bot(release: str, deals: int = 20_000) -> None:
    """Print an idle `act_batch` bot's speed beside that of `random`, for each of two encodings.

    The speeds are in moves a second, since the two agents' games differ in length.

    Args:
        release: The folder that holds the package to run.
        deals: The number of deals, each of which is played twice.
    """

    def moves_a_second(spec: str) -> float:
        timing = time_tournament(release, spec, deals)
        return timing.moves / timing.seconds

    for encoding, spec in IDLE_BATCHES.items():
        bot_speeds = []
        random_speeds = []
        for _ in range(REPEATS):
            bot_speeds.append(moves_a_second(spec))
            random_speeds.append(moves_a_second("random"))
        bot_speed = statistics.median(bot_speeds)
        random_speed = statistics.median(random_speeds)
        print(
            f"an idle act_batch bot on {encoding}: {bot_speed:,.0f} moves/s, "
            f"{bot_speed / random_speed:.0%} of random's {random_speed:,.0f}",
            flush=True,
        )


def report_scoring(releases: list[str]) -> None:
    """Print the median microseconds of each scoring call in our release, and in any others.

    Args:
        releases: The folders that hold the packages, with ours first.
    """
    runs: list[list[dict[str, float]]] = [[] for _ in releases]  # [release][repeat][case]
    for _ in range(REPEATS):
        for release, repeats in zip(releases, runs, strict=True):
            repeats.append(call_in_release(release, "scoring"))
    for case in runs[0][0]:
        ours, *others = [statistics.median(run[case] for run in repeats) for repeats in runs]
        comparisons = [f", {other / ours:.1f}x as fast as {other:.0f}" for other in others]
        print(f"{case}: {ours:.1f} microseconds{''.join(comparisons)}")


def main() -> None:
    """Print every report for our release, and for those that the command line names."""
    releases = [str(HERE.parent), *sys.argv[1:]]
    for release in releases:
        print(release)
        for spec in (IDLE, *IDLE_BATCHES.values(), "random"):
            time_tournament(release, spec, 20)  # so that nothing is compiled while it is timed
        report_act_bot(release)
        report_batched_bot(release)
    report_scoring(releases)


if __name__ == "__main__":
    main()
