"""A class's league, with two broken entries: what each run plays, and the peak of its memory.

python benchmarks/league.py BOTS [further flags of `fivecrowns league`]

Memory is summed over all its processes, with shared pages counted once (PSS, on Linux).
"""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

BOT = """
import fivecrowns_env as fc


class Student:
    def act(self, view):
        if view.phase == "draw":
            top = view.discards[-1]
            now = fc.score(view.hand, view.wild, view.rules).points
            _, then = fc.best_discard([*view.hand, top], view.wild, view.rules)
            return fc.action("take" if now - then.points > {gain} else "draw")
        return fc.action(f"discard {{fc.best_discard(view.hand, view.wild, view.rules)[0]}}")
"""
_MOST_BOTS_FOR_LATER_RUNS = 25  # a larger class is measured only once


def _start_league(bots: Path, out: Path) -> subprocess.Popen[bytes]:
    """Start `fivecrowns league` in silence, with the further flags of our own command line."""
    command = [sys.executable, "-m", "fivecrowns_env", "league", bots, "--out", out, *sys.argv[2:]]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _processes_of(league: psutil.Process) -> set[psutil.Process]:
    """Find a league's processes, including the fork server and its bots, which are no children."""
    processes = {league, *league.children(recursive=True)}
    for process in psutil.process_iter(["cmdline", "create_time"]):
        command = " ".join(process.info["cmdline"] or ())
        if "fork_server" in command and process.info["create_time"] >= league.create_time():
            processes.add(process)
    return processes


def _measure_league(label: str, bots: Path, out: Path) -> dict[str, Any]:
    """Run a league, print its time and its peak of memory, and return its results."""
    began = time.monotonic()
    league = _start_league(bots, out)
    most_bytes = 0
    most_processes = 0
    while league.poll() is None:
        with contextlib.suppress(psutil.Error):  # a process may end while it is being read
            processes = _processes_of(psutil.Process(league.pid))
            used_bytes = sum(process.memory_full_info().pss for process in processes)
            most_bytes = max(most_bytes, used_bytes)
            most_processes = max(most_processes, len(processes))
        time.sleep(2)
    assert league.returncode == 0
    results = json.loads((out / "results.json").read_text())
    print(
        f"{label}: played {results['games_played']:,} of {results['games']:,} games in "
        f"{time.monotonic() - began:.0f} s, {len(results['rejected'])} rejected, "
        f"at most {most_processes} processes and {most_bytes / 1e6:.0f} MB",
        flush=True,
    )
    return results


def _deals_stored(out: Path) -> int:
    """Count the deals in a league's folder, over all its line-ups."""
    with contextlib.closing(sqlite3.connect(out / "results.sqlite")) as database:
        return database.execute("SELECT COUNT(*) FROM deals").fetchone()[0]


def _kill_in_mid_run(bots: Path, out: Path) -> None:
    """Carry a stored league on, and kill it once it has stored a few more deals."""
    stored_before = _deals_stored(out)
    league = _start_league(bots, out)
    while _deals_stored(out) < stored_before + 5:
        time.sleep(0.1)
    league.kill()
    league.wait()


def _write_class(bots: Path, count: int) -> None:
    """Make a folder with this many entries, of which two cannot start."""
    bots.mkdir()
    for number in range(count - 2):
        (bots / f"student{number:03}.py").write_text(BOT.format(gain=number % 12))
    (bots / "typo.py").write_text("class Bot(:")
    (bots / "missing.py").write_text("import not_installed\n" + BOT.format(gain=0))


def main(count: int, folder: Path) -> None:
    """Measure a league's first run, and for a small class also its later runs.

    Args:
        count: The number of entries.
        folder: An empty folder to work in.
    """
    bots = folder / "bots"
    out = folder / "league"
    _write_class(bots, count)
    _measure_league("first", bots, out)
    if count > _MOST_BOTS_FOR_LATER_RUNS:
        return
    _measure_league("second", bots, out)

    (bots / "student003.py").write_text(BOT.format(gain=20))
    killed_out = shutil.copytree(out, folder / "killed")
    uninterrupted = _measure_league("after one edit", bots, out)
    _kill_in_mid_run(bots, killed_out)
    resumed = _measure_league("after kill -9", bots, killed_out)
    print("the same table:", resumed["agents"] == uninterrupted["agents"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]), Path(temporary))
