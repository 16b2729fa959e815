import json
import os
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from helpers import COMMAND, cli_json, posix_only, wait_until

from fivecrowns_env.eval import run_tournament

# It answers only once the file `go` exists, and its first move leaves `asked`.
BOT = """
import json, os, subprocess, sys, time

def think():
    print("♠")
    print("♠", file=sys.stderr)
    open("asked", "a").close()
    while not os.path.exists("go"):
        time.sleep(0.01)

class Bot:
    def act(self, view):
        think()
        return view.legal_actions[0]

if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        if message["type"] == "hello":
            if "litter" in sys.argv:
                sleep = [sys.executable, "-c", "import time; time.sleep(200)"]
                for how in ("", "start_new_session=True"):
                    orphan = f"import subprocess; subprocess.Popen({sleep}, {how})"
                    subprocess.run([sys.executable, "-c", orphan])
            print('{"protocol": 1}', flush=True)
        elif message["type"] == "act":
            think()
            print(json.dumps({"action": message["view"]["legal_actions"][0]}), flush=True)
"""
PROGRAM = f'cmd:"{sys.executable}" bot.py'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bot.py").write_text(BOT, encoding="utf-8")
    (tmp_path / "rules.toml").write_text("rounds = [3]\nmax_turns = 2")
    return tmp_path


def tournament(*specs, workers=1, deals=1):
    agents = [word for spec in specs for word in ("--agents", spec)]
    return ["tournament", *agents, "--rules=rules.toml", f"--deals={deals}", f"--workers={workers}"]


def test_a_bot_may_print_any_character(folder):
    (folder / "go").touch()
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    arguments = tournament("bot.py:Bot", PROGRAM)
    results = cli_json(*arguments, "--out=out", cwd=folder, env=environment)
    assert [agent["faults"] for agent in results["agents"]] == [0, 0]
    assert ["♠" in log.read_text("utf-8") for log in folder.glob("out/logs/*")] == [True, True]


@pytest.fixture
def url(folder):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if request["action"] == "discard":
                (folder / "asked").touch()
                wait_until((folder / "go").exists)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"stack": "deck", "card": request["newestCard"]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@posix_only
@pytest.mark.parametrize("kind", ["class", "program", "web"])
def test_time_that_we_spend_suspended_is_off_the_bots_clock(folder, url, kind):
    spec = {"class": "bot.py:Bot", "program": PROGRAM, "web": url}[kind]
    command = [*COMMAND, *tournament(spec, "random"), "--move-seconds=3", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as run:
        wait_until(lambda: (folder / "asked").exists() or run.poll() is not None)
        run.send_signal(signal.SIGSTOP)
        time.sleep(3.2)
        run.send_signal(signal.SIGCONT)
        time.sleep(0.2)  # as after a laptop's sleep, in which the bot stood still too
        (folder / "go").touch()
        results = json.load(run.stdout)
    assert [agent["faults"] for agent in results["agents"]] == [0, 0]


def working_in(folder):
    found = (each.info for each in psutil.process_iter(["cwd", "cmdline"]))
    return [" ".join(each["cmdline"] or []) for each in found if each["cwd"] == str(folder)]


@pytest.mark.parametrize("end", ["finish", pytest.param("interrupt", marks=posix_only), "kill"])
def test_no_process_outlives_a_tournament(folder, end):
    command = [*COMMAND, *tournament(f"{PROGRAM} litter", "random", workers=2, deals=4)]
    with subprocess.Popen(
        [*command, "--move-seconds=300"],
        cwd=folder,
        start_new_session=True,
        preexec_fn=(lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        if end == "interrupt"
        else None,
    ) as run:
        wait_until(lambda: (folder / "asked").exists() or run.poll() is not None)
        assert sum("sleep(200)" in command for command in working_in(folder)) >= 2
        if end == "finish":
            (folder / "go").touch()
        elif end == "interrupt":
            os.killpg(run.pid, signal.SIGINT)
        else:
            run.kill()
    wait_until(lambda: not working_in(folder), 30)


COUNTS_ITS_STARTS = """
import os
with open("starts", "a") as file:
    print(os.getppid(), file=file)

class Bot:
    def act(self, view):
        return view.legal_actions[-1]
"""


def test_without_fork_the_games_are_the_same_and_the_starts_are_few(folder):
    """macOS and Windows start every bot in this way."""
    (folder / "counts.py").write_text(COUNTS_ITS_STARTS)
    arguments = ["compare", "counts.py", "greedy", "--rules=rules.toml", "--seed=1", "--workers=1"]
    forked = cli_json(*arguments, cwd=folder)
    (folder / "starts").unlink()
    environment = os.environ | {"FIVECROWNS_NO_FORK": "1"}
    command = [*COMMAND, *arguments, "--json"]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as run:
        spawned = json.load(run.stdout)
    assert (spawned["deals"], spawned["gap"]) == (forked["deals"], forked["gap"])
    # One start admits the bot, and each rotation of the seats needs a process of its own.
    parents = (folder / "starts").read_text().split()
    assert len(parents) == 3
    if sys.platform != "win32":  # where a virtual environment's Python is only a launcher
        assert set(parents) == {str(run.pid)}


ABANDONS_ITS_BOTS = """
import os, sys, time, psutil
from fivecrowns_env.agents.outside.processes import spawned

def start(mark):
    return spawned.Spawned(["sleep", "200"], ".", os.environ, f"{mark}_{os.getpid()}")

first, stopped = start("FIRST"), start("STOPPED")
stopped.kill()
reading_end, broken_end = os.pipe()  # as if the reaper had been killed
os.close(reading_end)
spawned._reaper_link._pipe.write(f"FIRST_{os.getpid()} stopped\\n".encode())
os.dup2(broken_end, spawned._reaper_link._pipe.fileno())
second = start("SECOND")
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
print(first.pid, second.pid, flush=True)
os._exit(0)
"""


@posix_only
def test_a_second_reaper_kills_every_bot_though_a_fork_lives_on(folder):
    command, pipe = [sys.executable, "-c", ABANDONS_ITS_BOTS], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe) as owner:
        assert len(owner.stdout.readline().split()) == 2
        wait_until(lambda: "sleep 200" not in working_in(folder), 30)


def test_a_class_plays_on_a_python_without_memfd_create(tmp_path, monkeypatch):
    """conda's Pythons have none."""
    monkeypatch.delattr(os, "memfd_create", raising=False)
    bot = tmp_path / "bot.py"
    bot.write_text("class Bot:\n    def act(self, view):\n        return view.legal_actions[0]\n")
    results = run_tournament(
        agents=[str(bot), "random"], rules={"rounds": [3]}, deals=2, workers=1, luck=False
    )
    assert [agent["faults"] for agent in results["agents"]] == [0, 0]
