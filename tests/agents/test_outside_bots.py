import json
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from helpers import COMMAND, ROOT, cli, dealt, play, posix_only, wait_until

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.outside.outside_bot import MAX_LOG_CHARACTERS
from fivecrowns_env.eval import run_tournament

BOT = """
import os, subprocess, sys, time
import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

time.sleep({startup})

class Bot:
    def reset(self, seed):
        self.inner = make_agent("greedy")

    def act(self, view):
        print("thinking", '{{"action": 99}}')
        os.write(1, b"raw \\xff")
        if view.seat == 0 and view.round == 1:
            {misdeed}
        return self.inner.act(view)
"""
GREETS = "import sys, time; input(); print('{\"protocol\": 1}', flush=True); input(); input()\n"
LEAVES_A_CHILD = (
    "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)', __file__])"
)


def write_bot(folder, misdeed="pass", startup=0):
    (folder / "bot.py").write_text(BOT.format(misdeed=misdeed, startup=startup))
    return f"{folder}/bot.py:Bot"


def enter(spec, **settings):
    settings = {"rules": {"rounds": [3, 4]}, "deals": 1, "workers": 1, "move_seconds": 2} | settings
    results = run_tournament(agents=[{"name": "bot", "spec": spec}, "random"], **settings)
    return next(agent for agent in results["agents"] if agent["name"] == "bot")


def processes_naming(folder):
    return [
        p
        for p in psutil.process_iter(["cmdline"])
        if str(folder) in " ".join(p.info["cmdline"] or [])
    ]


@pytest.mark.parametrize(
    ("misdeed", "kind", "cause"),
    [
        ("1 / 0", "crash", "ZeroDivisionError: division by zero (bot.py, line 16)"),
        ("input()", "crash", "EOFError"),
        (f"{LEAVES_A_CHILD}; sys.exit(3)", "exit", "status 3"),
        pytest.param("os.abort()", "exit", "signal 6", marks=posix_only),
        (f"{LEAVES_A_CHILD}; time.sleep(600)", "timeout", "within 2 s"),
        ("while True: print('x' * 1000)", "timeout", "within 2 s"),
        ("return 40", "illegal move", "draw or take a card first"),
        ("return 'drew'", "illegal move", "drew"),
    ],
)
def test_a_faulty_class_loses_that_game_and_plays_the_next(tmp_path, misdeed, kind, cause):
    bot = enter(write_bot(tmp_path, misdeed), out=tmp_path / "out")
    (fault,) = bot["first_faults"]
    assert (bot["faults"], bot["win_rate"], fault["kind"]) == (1, 0.5, kind)
    assert cause in fault["cause"]
    position = fc.Game.load(next((tmp_path / "out" / "games").glob("*fault*"))).view()
    assert (position.seat, position.round, list(position.hand)) == (0, 1, fault["hand"])
    (log,) = (tmp_path / "out" / "logs").iterdir()
    assert "thinking" in log.read_text() and log.stat().st_size < 1_000_000
    wait_until(lambda: not processes_naming(tmp_path), 10)


def test_many_short_lines_cannot_swell_a_bots_log():
    bot = make_agent(f"cmd:{sys.executable}")
    for _ in range(MAX_LOG_CHARACTERS // 10):
        bot.note("x" * 100)
    assert bot.take_log() == "x" * MAX_LOG_CHARACTERS + "\n[further output was dropped]\n"
    bot.note("next game")
    assert bot.take_log() == "next game"


def test_a_fault_names_its_own_game_among_several_line_ups(tmp_path):
    agents = ["greedy", "random", {"name": "bot", "spec": write_bot(tmp_path, "1 / 0")}]
    results = run_tournament(agents=agents, rules={"rounds": [3, 4]}, deals=1, workers=1)
    bot = next(agent for agent in results["agents"] if agent["name"] == "bot")
    assert [(fault["game"], fault["seat"]) for fault in bot["first_faults"]] == [(3, 0), (5, 0)]


def test_starting_and_compiling_are_off_the_clock(tmp_path):
    slow_compile = "import numba; numba.njit(lambda: slow())()"
    spec = write_bot(
        tmp_path, f"if view.phase == 'draw' and len(view.history) < 3: {slow_compile}", 3
    )
    with open(tmp_path / "bot.py", "a") as file:
        file.write(
            "import numba.extending\ndef slow(): pass\n"
            "@numba.extending.overload(slow)\ndef _():\n time.sleep(3)\n return lambda: 1"
        )
    assert enter(spec)["faults"] == 0


def test_killing_the_tournament_leaves_no_bot_behind(tmp_path):
    spec = write_bot(tmp_path, f"{LEAVES_A_CHILD}; open('hung', 'w'); time.sleep(600)")
    arguments = [
        "tournament",
        "--agents",
        spec,
        "--agents",
        "greedy",
        "--move-seconds",
        "500",
        "--workers",
        "2",
    ]
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path) as run:
        wait_until((tmp_path / "hung").exists)
        run.kill()
    wait_until(lambda: not processes_naming(tmp_path), 30)


def test_a_class_that_cannot_load_is_bad_input(tmp_path):
    spec = write_bot(tmp_path, "(")
    assert (
        "SyntaxError"
        in cli("tournament", "--agents", spec, "--out", tmp_path / "out", status=2).stderr
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (GREETS, "exit"),
        (GREETS + "time.sleep(600)", "timeout"),
        (GREETS + "while True: print('y' * 500)", "flood"),
        (GREETS + "while True: print(end='x' * 500)", "flood"),
        (GREETS + 'print(\'{"action": "fold"}\')', "bad reply"),
        (GREETS + 'print(\'{"action": "discard JK"}\')', "illegal move"),
        (GREETS + "print('{\"action\": 100000000000000000000}')", "illegal move"),
    ],
)
def test_a_faulty_program_is_placed_last(tmp_path, source, kind):
    (tmp_path / "my bot.py").write_text(source)
    bot = enter(f"cmd:{sys.executable} '{tmp_path}/my bot.py'", out=tmp_path / "out")
    assert (bot["faults"], bot["win_rate"], bot["first_faults"][0]["kind"]) == (2, 0, kind)
    assert not processes_naming(tmp_path)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_javascript_example_beats_random():
    bot = enter(f"cmd:node '{ROOT}/examples/pairs_bot.js'", deals=20, move_seconds=20)
    assert bot["faults"] == 0 and bot["margin_ci"][0] > 0


@pytest.fixture
def web_bot():
    """A server whose path says how it behaves, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request)
            reply = {
                "stack": "discard",
                "card": request["newestCard"],
                "flop": True,
                "sequences": None,
            }
            odd = {"/junk": b"<html>", "/huge": b" " * 100_000, "/empty": b"[]", "/trickle": b""}
            self.send_response(500 if self.path == "/error" else 200)
            self.end_headers()
            try:
                self.wfile.write(odd.get(self.path, json.dumps(reply).encode()))
                for _ in range(300 * (self.path == "/trickle")):
                    self.wfile.write(b" ")
                    time.sleep(0.1)
            except OSError:
                return

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_a_web_bot_gets_the_existing_protocol(web_bot):
    url, requests = web_bot
    game = play(dealt("7S 7H 7D", "JK 4S 10H", then="KT QC"), "draw, discard QC")
    agent = make_agent(f"{url}/bots/x")
    for expected in ("take", "discard QC"):
        assert agent.act(game.view()) == fc.action(expected)
        play(game, expected)
    common = {"playerCount": 2, "round": 3, "lastTurn": True}
    assert requests == [
        common
        | {
            "action": "draw",
            "hand": ["4-B", "10-R", "*"],
            "newestCard": "",
            "discard": ["12-G", "13-X"],
        },
        common
        | {
            "action": "discard",
            "hand": ["4-B", "10-R", "12-G", "*"],
            "newestCard": "12-G",
            "discard": ["13-X"],
        },
    ]
    manual = play(dealt("7S 7H 7D", "JK 4S 10H", then="KT", declare="manual"), "take")
    assert agent.act(manual.view()) == fc.action("declare KT")
    with pytest.raises(fc.AgentError, match="five-crowns pack"):
        enter(url, rules="three-thirteen")


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("junk", "bad reply"),
        ("empty", "bad reply"),
        ("error", "bad reply"),
        ("huge", "flood"),
        ("trickle", "timeout"),
    ],
)
def test_a_faulty_web_bot_is_placed_last(web_bot, tmp_path, path, kind):
    bot = enter(f"{web_bot[0]}/{path}", move_seconds=1, out=tmp_path)
    assert (bot["faults"], bot["first_faults"][0]["kind"]) == (2, kind)
