"""A bot is blamed only for what it did."""

import errno
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import needs_dask, without_timing

import fivecrowns_env as fc
from fivecrowns_env.agents.builtin.greedy import GreedyAgent
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.app.session import Session
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.runs.matches import cluster
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tournament import play_tournament, tournament_settings

SHORT = {"rules": {"rounds": [3], "max_turns": 2}, "workers": 1, "deals": 2, "seed": 0}
PROGRAM = """
import json, os, sys
marker = os.environ["MARKER"]
{at_start}
for line in sys.stdin:
    asked = json.loads(line)
    if asked["type"] == "hello":
        print('{{"protocol": 1}}', flush=True)
    elif asked["type"] == "act":
        {at_move}
        print(json.dumps({{"action": asked["view"]["legal_actions"][0]}}), flush=True)
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("MARKER", str(tmp_path / "marker"))

    def write(at_start="", at_move=""):
        (tmp_path / "bot.py").write_text(PROGRAM.format(at_start=at_start, at_move=at_move))
        return f"cmd:{sys.executable} {tmp_path}/bot.py"

    return write


def faults(results):
    return sum(agent["faults"] for agent in results["agents"])


def stored(folder):
    """How many games and faults of the first entrant a folder holds."""
    with open_results(folder) as store:
        return store.games_done(), sum(len(deal.faults) for deal in store.counted_deals())


def test_a_bot_that_no_longer_starts_stops_the_run_which_then_carries_on(tmp_path, program):
    spec = program(
        "assert not os.path.exists(marker), 'no licence'",
    )
    settings = SHORT | {"agents": [spec, "random"]}
    run_tournament(out=tmp_path / "out", **settings | {"deals": 1})
    watcher = Watcher()
    watcher.progress = lambda *_: (tmp_path / "marker").mkdir(exist_ok=True)
    with pytest.raises(HarnessError, match="no licence"):
        play_tournament(tournament_settings(out=tmp_path / "out", **settings), watcher)
    assert stored(tmp_path / "out") == (2, 0)
    (tmp_path / "marker").rmdir()
    resumed = run_tournament(out=tmp_path / "out", **settings)
    assert without_timing(resumed) == without_timing(run_tournament(**settings))


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(
    ("at_move", "expected"),
    [
        ("if not os.path.exists(marker): os.mkdir(marker); os.kill(os.getpid(), 9)", 0),
        ("if not os.path.exists(marker): os.mkdir(marker); exit(1)", 1),
        ("os.kill(os.getpid(), 9)", 2),
    ],
    ids=["killed once", "exits once", "killed always"],
)
def test_a_game_is_repeated_once_for_a_killed_bot(program, at_move, expected):
    results = run_tournament(agents=[program(at_move=at_move), "random"], **SHORT | {"deals": 1})
    assert faults(results) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_repeat_is_logged(program, tmp_path):
    spec = program(
        at_move="if not os.path.exists(marker): os.mkdir(marker); os.kill(os.getpid(), 9)"
    )
    run_tournament(agents=[spec, "random"], out=tmp_path / "out", **SHORT)
    (log,) = (tmp_path / "out" / "logs").iterdir()
    assert "played again" in log.read_text() and "signal 9" in log.read_text()


@pytest.mark.parametrize("after_the_check", [False, True])
@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (subprocess, "Popen", OSError(errno.EMFILE, "Too many open files")),
        (threading.Thread, "start", RuntimeError("can't start new thread")),
    ],
    ids=["descriptors", "threads"],
)
def test_our_own_shortage_stops_the_run(program, monkeypatch, owner, name, error, after_the_check):
    def fail(*_, **__):
        raise error

    class Starving(Watcher):
        def progress(self, *_):
            monkeypatch.setattr(owner, name, fail)

    settings = tournament_settings(agents=[program(), "random"], **SHORT)
    if not after_the_check:
        Starving().progress()
    with pytest.raises(HarnessError, match="this machine is short of"):
        play_tournament(settings, Starving())


def test_our_class_server_failing_is_no_refusal(tmp_path, monkeypatch):
    (tmp_path / "bot.py").write_text("class Bot:\n def act(self, view): return 0")
    monkeypatch.setenv("PYTHONHASHSEED", "nonsense")  # no new Python starts with it
    with pytest.raises(HarnessError, match=r"runs a Python bot.*PYTHONHASHSEED"):
        run_tournament(agents=[f"{tmp_path}/bot.py:Bot", "random"], **SHORT)


def test_a_full_disk_under_the_compiler_is_no_crash(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import numba\n"
        "def full(*_): raise OSError(28, 'No space left on device')\n"
        "class Bot:\n"
        " def act(self, view):\n"
        "  draw = numba.njit(lambda: 0)\n"
        "  draw._cache.save_overload = full\n"
        "  return draw()\n"
    )
    with pytest.raises(HarnessError, match="while compiling, OSError"):
        run_tournament(agents=[f"{tmp_path}/bot.py:Bot", "random"], **SHORT)


def test_a_web_server_that_has_gone_for_good_stops_the_run(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"stack": "deck", "card": asked["hand"][0]}).encode())

    class Unplugging(Watcher):
        def progress(self, *_):
            if server.fileno() >= 0:
                server.shutdown()
                server.server_close()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        agents = [f"http://127.0.0.1:{server.server_port}/", "random"]
        settings = tournament_settings(agents=agents, out=tmp_path, startup_seconds=1, **SHORT)
        with pytest.raises(HarnessError, match="server is running"):
            play_tournament(settings, Unplugging())
    assert stored(tmp_path) == (0, 0)


def test_an_illegal_move_by_a_built_in_is_named_and_not_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(GreedyAgent, "act", lambda *_: 40)
    with pytest.raises(fc.AgentError, match="greedy made an illegal move"):
        run_tournament(agents=["greedy", "random"], out=tmp_path, **SHORT)
    assert stored(tmp_path) == (0, 0)


def test_a_bot_whose_turn_was_cut_short_does_not_move_for_the_person(monkeypatch):
    def choose(self, *_):
        if session.game.view().phase == "discard":
            raise HarnessError("no memory")
        return 0

    session = Session(fc.Rules(rounds=[13]), ["greedy"], seed=1)
    for _ in range(2):
        session.move(session.game.view().legal_actions[0])
    with monkeypatch.context() as patch, pytest.raises(HarnessError):
        patch.setattr(GreedyAgent, "choose", choose)
        session.carry_on()
    session.carry_on()
    assert (len(session.game.actions), session.notices) == (4, [])


@needs_dask
def test_a_cluster_is_checked_on_its_workers_and_a_late_one_is_not_trusted(tmp_path, monkeypatch):
    import distributed

    (tmp_path / "helper.py").touch()
    source = "import os, helper; assert 'UNFIT' not in os.environ, 'unfit'\n"
    source += "class Bot:\n def act(self, view): return view.legal_actions[0]\n"
    (tmp_path / "bot.py").write_text(source)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=0, **local) as dask, dask.get_client() as client:

        class Hiring(Watcher):
            def tell(self, reason):
                if "no workers" in reason:
                    dask.scale(1)

        def play(out, watcher):
            agents = [f"{tmp_path}/bot.py:Bot", "random"]
            options = SHORT | {"scheduler": dask.scheduler_address, "out": tmp_path / out}
            return play_tournament(tournament_settings(agents=agents, **options), watcher).to_json()

        def after_the_check(change):
            watcher = Watcher()
            watcher.progress = lambda *_: change()
            return watcher

        assert faults(play("fine", Hiring())) == 0
        with pytest.raises(HarnessError, match=r"on tcp://.*no longer starts:\n.*unfit"):
            play(
                "late",
                after_the_check(
                    lambda: client.run(exec, "import os; os.environ['UNFIT'] = '1'", {})
                ),
            )
        assert stored(tmp_path / "late") == (0, 0)
        with pytest.raises(fc.AgentError, match=r"\(on tcp://.*unfit"):
            play("unfit", Watcher())
        assert not (tmp_path / "unfit").exists()
        client.run(exec, "import os; del os.environ['UNFIT']", {})
        submit = cluster.ClusterWorkers.submit

        def submit_to_another_copy(workers, job):
            (tmp_path / "helper.py").write_text("# as another machine has it")
            return submit(workers, job)

        monkeypatch.setattr(cluster.ClusterWorkers, "submit", submit_to_another_copy)
        with pytest.raises(HarnessError, match=r"helper\.py has changed"):
            play("edited", Watcher())
        monkeypatch.setattr(cluster, "__version__", "0.0.1")
        with pytest.raises(HarnessError, match=r"not 0\.0\.1"):
            play("release", Watcher())
