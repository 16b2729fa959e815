"""What a user's own bot pays for its process and for scoring hands, in CPU time on one core.

python benchmarks/own_bots.py [FOLDER]

FOLDER holds the source of another release, whose plain loop and scoring are timed beside ours.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psutil

from fivecrowns_env.eval.play.watcher import Watcher
from fivecrowns_env.eval.runs.schedule import seatings
from fivecrowns_env.eval.runs.settings import TournamentSettings, tournament_settings
from fivecrowns_env.eval.tournament import play_tournament

HERE = Path(__file__).resolve().parent
IDLE = f"{HERE / 'idle_bots.py'}:Idle"
REPEATS = 3


class Stopwatch(Watcher):
    """Times a tournament and its bots from the first results to the last, so without start-up."""

    def __init__(self) -> None:
        self.marks: list[tuple[int, float]] = []

    def progress(self, games_done: int, games: int) -> None:
        if games_done and (not self.marks or games_done == games):
            bots = [child.cpu_times() for child in psutil.Process().children()]
            seconds = time.process_time() + sum(bot.user + bot.system for bot in bots)
            self.marks.append((games_done, seconds))


def tournament_speed(settings: TournamentSettings) -> tuple[float, int]:
    """Games a second, and the moves in all."""
    stopwatch = Stopwatch()
    results = play_tournament(settings, stopwatch)
    assert not any(agent["faults"] for agent in results["agents"])
    (first, began), (last, ended) = stopwatch.marks
    return (last - first) / (ended - began), results["moves"]


def in_release(source: str, *call: object) -> Any:
    """Call a function of `plain_calls.py`, with the package in the folder `source`."""
    command, variables = [sys.executable, HERE / "plain_calls.py"], {"PYTHONPATH": source}
    reply = subprocess.check_output(
        command, input=json.dumps(call), text=True, env=os.environ | variables
    )
    return json.loads(reply)


def games_of(settings: TournamentSettings) -> list[tuple[int, list[str]]]:
    """Each game's seed, and its specs by seat."""
    specs, deals = settings.specs(), list(range(settings.deals))
    seeds = settings.dealing().seeds(0, deals).ravel().tolist()
    seated = seatings(len(specs), deals).reshape(len(seeds), -1).tolist()
    return [(seed, [specs[at] for at in row]) for seed, row in zip(seeds, seated, strict=True)]


def one_worker(specs: list[str], deals: int) -> TournamentSettings:
    return tournament_settings(agents=specs, deals=deals, workers=1, luck=False)


def report_act_bot(opponent: str, settings: TournamentSettings, sources: list[str]) -> None:
    runs = []
    for _ in range(REPEATS):
        speed, moves = tournament_speed(settings)
        loops = [in_release(source, "plain_loop", games_of(settings)) for source in sources]
        assert all(loop[1] == moves for loop in loops)
        runs.append([speed, *(loop[0] for loop in loops)])
    guarded, *plain = map(statistics.median, zip(*runs, strict=True))
    print(f"an idle act bot against {opponent}: {guarded:,.0f} games/s in a tournament")
    for source, speed in zip(sources, plain, strict=True):
        print(f"  {guarded / speed:.0%} of {speed:,.0f} in a plain loop, with {source}", flush=True)


def report_batched_bot(opponent: str, deals: int) -> None:
    """In moves a second, since its games are not as long as those of `random`."""

    def moves_a_second(spec: str) -> float:
        speed, moves = tournament_speed(one_worker([spec, opponent], deals))
        return speed * moves / (2 * deals)

    for encoding in ("raw-v1", "history-v1"):
        built_in, own = moves_a_second("random"), moves_a_second(f"{IDLE}Batch:encoding={encoding}")
        print(
            f"an idle act_batch bot on {encoding} against {opponent}: {own:,.0f} moves/s, "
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
    if hasattr(os, "sched_setaffinity"):  # the bots' processes inherit it
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    releases = [str(HERE.parent), *sys.argv[1:]]
    report_act_bot("greedy", one_worker([IDLE, "greedy"], 100), releases)
    report_act_bot("itself", one_worker([IDLE], 30), releases)
    report_batched_bot("greedy", 5000)
    report_batched_bot("random", 1500)
    report_scoring(releases)
