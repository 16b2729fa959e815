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


def start(bots: Path, out: Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "fivecrowns_env", "league", bots, "--out", out, *sys.argv[2:]]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def run(label: str, bots: Path, out: Path) -> dict:
    league, began, memory, processes = start(bots, out), time.monotonic(), 0, 0
    while league.poll() is None:
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(league.pid)
            forks = [  # of the server, which is not its child
                each
                for each in psutil.process_iter(["cmdline", "create_time"])
                if "fork_server" in " ".join(each.info["cmdline"] or ())
                and each.info["create_time"] >= root.create_time()
            ]
            tree = {root, *root.children(recursive=True), *forks}
            memory = max(memory, sum(each.memory_full_info().pss for each in tree))
            processes = max(processes, len(tree))
        time.sleep(2)
    assert league.returncode == 0
    results = json.loads((out / "results.json").read_text())
    print(
        f"{label}: played {results['games_played']:,} of {results['games']:,} games in "
        f"{time.monotonic() - began:.0f} s, {len(results['rejected'])} rejected, "
        f"at most {processes} processes and {memory / 1e6:.0f} MB",
        flush=True,
    )
    return results


def deals_stored(out: Path) -> int:
    with contextlib.closing(sqlite3.connect(out / "results.sqlite")) as database:
        return database.execute("SELECT COUNT(*) FROM deals").fetchone()[0]


def main(count: int, folder: Path) -> None:
    bots, out, killed = folder / "bots", folder / "league", folder / "killed"
    bots.mkdir()
    for number in range(count - 2):
        (bots / f"student{number:03}.py").write_text(BOT.format(gain=number % 12))
    (bots / "typo.py").write_text("class Bot(:")
    (bots / "missing.py").write_text("import not_installed\n" + BOT.format(gain=0))
    run("first", bots, out)
    if count > 25:
        return
    run("second", bots, out)
    (bots / "student003.py").write_text(BOT.format(gain=20))
    shutil.copytree(out, killed)
    whole = run("after one edit", bots, out)
    league, before = start(bots, killed), deals_stored(killed)
    while deals_stored(killed) < before + 5:
        time.sleep(0.1)
    league.kill()
    league.wait()
    resumed = run("after kill -9", bots, killed)
    print("the same table:", resumed["agents"] == whole["agents"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]), Path(temporary))
