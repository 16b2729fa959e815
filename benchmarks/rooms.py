"""What a bot's own process costs: to start again, and to be confined.

python benchmarks/rooms.py
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import fivecrowns_env as fc
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.faults import Limits
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace
from fivecrowns_env.eval import run_league

BOT = """
import fivecrowns_env as fc

class Plain:
    def act(self, view):
        if view.phase == "draw":
            return fc.action("draw")
        return fc.action(f"discard {fc.best_discard(view.hand, view.wild, view.rules)[0]}")
"""


def restart_seconds(workspace: Workspace) -> float:
    """From nothing to its first move, and stopped again."""
    bot, view, times = build_agent("plain.py", Limits(), workspace), fc.Game().view(), []
    for _ in range(30):
        began = time.perf_counter()
        with bot:
            bot.act(view)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def league_seconds(out: str, trust: bool) -> float:
    began = time.perf_counter()
    run_league("bots", out, ["greedy"], deals=500, trust=trust, luck=False, workers=1)
    return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        (bots := Path("bots").absolute()).mkdir()
        (bots / "plain.py").write_text(BOT)
        for label, workspace in (
            ("plain", Workspace(str(bots))),
            ("confined", Workspace(str(bots), True, Confinement())),
        ):
            print(f"a {label} restart: {restart_seconds(workspace) * 1000:.0f} ms", flush=True)
        pairs = [
            [league_seconds(f"{n}{trust}", trust) for trust in (False, True)] for n in range(5)
        ]
        confined, trusted = map(statistics.median, zip(*pairs[1:], strict=True))
        print(f"1,000 whole games: {confined:.1f} s confined, and {trusted:.1f} s trusted")
