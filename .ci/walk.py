"""Follow the README with the installed package, in the present folder, as each kind of user would.

Then play one seed's tournament, whose games must be those of every other system. With
`--only-games`, do only that. `.ci/systems` runs this program on each system.
"""

import contextlib
import hashlib
import json
import platform
import re
import shlex
import sqlite3
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import psutil

from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable

PROJECT = Path(__file__).parent.parent
# These flags keep the long commands short, and change nothing else.
SHORTER = {
    "train": "--minutes 0.05",
    "benchmark": "--deals 2",
    "league": "--deals 2 --baseline-deals 2",
    "play": "--no-browser --port 0 --no-keep",
}
AGENTS = ["master", "ppo", "expert", "greedy", "random", "starter/bot.py"]


def readme_blocks(language: str) -> list[str]:
    """Return the README's blocks of code in this language."""
    readme = (PROJECT / "README.md").read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", readme, re.DOTALL)


def run(command: str) -> str:
    """Run a command in the system's shell and return its output, or end the walk if it fails."""
    began = time.monotonic()
    done = subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace")
    if done.returncode != 0 or "Traceback" in done.stderr:
        sys.exit(f"{done.stdout}{done.stderr}failed with status {done.returncode}: {command}")
    print(f"{time.monotonic() - began:5.0f} s  {command}", flush=True)
    return done.stdout


def play_at_the_table(command: str) -> None:
    """Start the browser table, fetch its page, and stop it."""
    with subprocess.Popen(shlex.split(command), stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            address = re.findall(r"http://\S+/", server.stdout.readline())[0]
            no_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with no_proxy.open(address) as page:
                assert b"<title>" in page.read()
        finally:
            launcher = psutil.Process(server.pid)  # on Windows, Python is its child
            for process in [*launcher.children(recursive=True), launcher]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
    print(f"  served  {command}", flush=True)


def follow(command: str) -> None:
    """Run one of the README's commands, leaving out only what this system lacks."""
    name = command.split()[1]
    if name in SHORTER:
        command += f" {SHORTER[name]}"
    if name == "league" and why_unconfinable():
        print(f"left out: confinement, because {why_unconfinable()}")
        command += " --trust"
    if name == "play":
        play_at_the_table(command)
    else:
        run(command)


def follow_readme() -> None:
    """Run each of the README's commands and programs. The installing has been done."""
    lines = "".join(readme_blocks("sh")).replace(" && ", "\n").splitlines()
    commands = [line for line in lines if line.startswith("fivecrowns ")]
    assert {"tournament", "check", *SHORTER} <= {command.split()[1] for command in commands}
    for command in commands:
        follow(command)
    for number, program in enumerate(readme_blocks("python")):
        Path(f"example_{number}.py").write_text(program, "utf-8")
        run(f'"{sys.executable}" example_{number}.py')


def check_games() -> None:
    """Play the seeded tournament, and end the walk unless its games are the expected ones."""
    program = f'"{sys.executable}" -m fivecrowns_env'
    run(f"{program} new starter")
    agents = " ".join(f"--agents {agent}" for agent in AGENTS)
    flags = "--deals 2 --seed 1 --workers 1 --no-luck --startup-seconds 600 --out games --json"
    results = json.loads(run(f"{program} tournament {agents} {flags}"))
    with contextlib.closing(sqlite3.connect("games/results.sqlite")) as database:
        actions = sorted(row[0] for row in database.execute("SELECT actions FROM deals"))
    games = {
        "games": results["games"],
        "mean_points": {agent["name"]: agent["mean_points"] for agent in results["agents"]},
        "sha256_of_actions": hashlib.sha256(b"".join(actions)).hexdigest(),
    }
    if games != json.loads((PROJECT / ".ci" / "games.json").read_text()):
        sys.exit(f"these games are not those of .ci/games.json:\n{json.dumps(games, indent=2)}")
    print(f"the {games['games']} games are the same as on every other system")


if __name__ == "__main__":
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    if sys.argv[1:] == ["--only-games"]:
        print("left out: the README's commands, which are too slow here")
    else:
        follow_readme()
    check_games()
