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
from typing import Any

from fivecrowns_env._seeds import deal_seed

HERE = Path(__file__).resolve().parent
IDLE = f"{HERE / 'idle_bots.py'}:Idle"
REPEATS = 3


def tournament(source: str, spec: str, deals: int, *flags: str) -> tuple[float, int]:
    """Its seconds and moves, against `greedy` and without luck."""
    command = [sys.executable, "-P", "-m", "fivecrowns_env", "tournament", "--json", "--no-luck"]
    command += ["--agents", spec, "--agents", "greedy", "--deals", str(deals), "--seed=0", *flags]
    began, variables = time.perf_counter(), os.environ | {"PYTHONPATH": source}
    results = json.loads(subprocess.check_output(command, env=variables, stderr=subprocess.DEVNULL))
    assert not any(agent["faults"] for agent in results["agents"])
    return time.perf_counter() - began, results["moves"]


def in_release(source: str, *call: object) -> Any:
    """Call a function of `plain_calls.py`, with the package in the folder `source`."""
    command, variables = [sys.executable, HERE / "plain_calls.py"], {"PYTHONPATH": source}
    reply = subprocess.check_output(
        command, input=json.dumps(call), text=True, env=os.environ | variables
    )
    return json.loads(reply)


def report_act_bot(source: str, deals: int = 1000) -> None:
    games = [
        (deal_seed(0, deal), [IDLE, "greedy"][::way]) for deal in range(deals) for way in (1, -1)
    ]
    shares = []
    for _ in range(REPEATS):
        seconds, moves = tournament(source, IDLE, deals, "--workers=1")
        speed, plain_moves = in_release(source, "plain_loop", games)
        assert moves == plain_moves
        shares.append(len(games) / seconds / speed)
    print(
        f"an idle act bot with one worker: {len(games) / seconds:,.0f} games/s, "
        f"{statistics.median(shares):.0%} of a plain loop's {speed:,.0f}",
        flush=True,
    )


def report_batched_bot(source: str, deals: int = 20_000) -> None:
    """In moves a second, since its games are not as long as those of `random`."""

    def speed(spec: str) -> float:
        seconds, moves = tournament(source, spec, deals)
        return moves / seconds

    for encoding in ("raw-v1", "history-v1"):
        runs = [
            (speed(f"{IDLE}Batch:encoding={encoding}"), speed("random")) for _ in range(REPEATS)
        ]
        own, built_in = map(statistics.median, zip(*runs, strict=True))
        print(
            f"an idle act_batch bot on {encoding}: {own:,.0f} moves/s, "
            f"{own / built_in:.0%} of random's {built_in:,.0f}",
            flush=True,
        )


def report_scoring(sources: list[str]) -> None:
    runs = [[in_release(source, "scoring") for source in sources] for _ in range(REPEATS)]
    for case in runs[0][0]:
        ours, *others = (
            statistics.median(times[case] for times in release)
            for release in zip(*runs, strict=True)
        )
        beside = [f", {other / ours:.1f}x as fast as {other:.0f}" for other in others]
        print(f"{case}: {ours:.1f} microseconds{''.join(beside)}")


if __name__ == "__main__":
    releases = [str(HERE.parent), *sys.argv[1:]]
    for release in releases:
        print(release)
        for warm_up in (
            IDLE,
            f"{IDLE}Batch:encoding=raw-v1",
            f"{IDLE}Batch:encoding=history-v1",
            "random",
        ):
            tournament(release, warm_up, 20)
        report_act_bot(release)
        report_batched_bot(release)
    report_scoring(releases)
