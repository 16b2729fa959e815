"""What a bot's own process costs: to start again, and to be confined.

python benchmarks/rooms.py
"""

import contextlib
import statistics
import tempfile
import time
from pathlib import Path

import fivecrowns_env as fc
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace
from fivecrowns_env.eval import run_league

RESTARTS = 30
LEAGUES = 4  # of each kind, after one that only warms up
BOT = """
import fivecrowns_env as fc

class Plain:
    def act(self, view):
        if view.phase == "draw":
            return fc.action("draw")
        return fc.action(f"discard {fc.best_discard(view.hand, view.wild, view.rules)[0]}")
"""


def restart_seconds(workspace: Workspace) -> float:
    """Return the median seconds to start `plain.py` in a workspace, get one move and stop it."""
    bot = build_agent("plain.py", Limits(), workspace)
    view = fc.Game().view()
    times = []
    for _ in range(RESTARTS):
        began = time.perf_counter()
        with bot:
            bot.act(view)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def league_seconds(out: str, trust: bool) -> float:
    """Time a league of 1,000 games between the folder `bots` and `greedy`.

    Args:
        out: A new folder for the league.
        trust: Whether the bots run unconfined.

    Returns:
        The seconds that the whole league took.
    """
    began = time.perf_counter()
    run_league("bots", out, ["greedy"], deals=500, trust=trust, luck=False, workers=1)
    return time.perf_counter() - began


def report_restarts(folder: Path) -> None:
    """Print how long the bot in a folder takes to restart, unconfined and confined."""
    workspaces = {
        "plain": Workspace(str(folder)),
        "confined": Workspace(str(folder), is_copied=True, confinement=Confinement()),
    }
    for label, workspace in workspaces.items():
        print(f"a {label} restart: {restart_seconds(workspace) * 1000:.0f} ms", flush=True)


def report_leagues() -> None:
    """Print how long a league takes confined and trusted, timing the two in turn."""
    confined_times = []
    trusted_times = []
    for number in range(1 + LEAGUES):
        confined_times.append(league_seconds(f"confined-{number}", trust=False))
        trusted_times.append(league_seconds(f"trusted-{number}", trust=True))
    confined = statistics.median(confined_times[1:])
    trusted = statistics.median(trusted_times[1:])
    print(f"1,000 whole games: {confined:.1f} s confined, and {trusted:.1f} s trusted")


def main() -> None:
    """Write a plain bot into a temporary folder, and print both reports."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        bots = Path("bots").absolute()
        bots.mkdir()
        (bots / "plain.py").write_text(BOT)
        report_restarts(bots)
        report_leagues()


if __name__ == "__main__":
    main()
