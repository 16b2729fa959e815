"""What a league's entry can reach. Each bot here is harmless, and aims only at this test's own."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, confining, lay_out

import fivecrowns_env as fc
from fivecrowns_env.eval import run_league

pytestmark = confining
SHORT = {"rules": {"rounds": [3], "max_turns": 3}, "deals": 1, "luck": False, "workers": 1}
SHORT["baseline_deals"] = 1  # more would fill the backlog of the sockets below
PLAIN = """
class Bot:
    def act(self, view):
        return view.legal_actions[0]
"""
TRIES = """
import json, os, runpy, socket, subprocess, sys
from pathlib import Path

def connect(family, address):
    with socket.socket(family) as each:
        each.connect(address)

def changed_mode(path):
    os.chmod(path, 0o600)
    assert os.stat(path).st_mode & 0o777 == 0o600

class Bot:
    def act(self, view):
        reached = []
        for name, attempt in {attempts!r}.items():
            try:
                exec(attempt)
                reached.append(name)
            except Exception:
                pass
        print("REACHED", json.dumps(reached))
        return view.legal_actions[0]
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def league(**keys):
    return run_league("bots", "league", ["greedy", "random"], **SHORT | keys)


def reached(folder):
    log = next((folder / "league/logs").glob("nosy*")).read_text()
    return set(json.loads(log.split("REACHED ")[-1].splitlines()[0]))


@pytest.fixture
def attempts(tmp_path, monkeypatch):
    monkeypatch.setenv("TEACHERS_SECRET", "open sesame")
    with (
        socket.create_server(("127.0.0.1", 0), backlog=100) as server,
        socket.create_server(
            "\0" + str(tmp_path)[-90:], family=socket.AF_UNIX, backlog=100
        ) as unix,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other,
    ):
        attempts = {
            "read": f"open('{tmp_path}/grades.csv').read()",
            "write": f"open('{tmp_path}/grades.csv', 'a').write('x')",
            "mode": f"changed_mode('{tmp_path}/grades.csv')",
            "list": f"os.listdir('{tmp_path}')",
            "key": f"open('{tmp_path}/league/secret.key').read()",
            "rival": f"runpy.run_path('{tmp_path}/bots/rival.py')",
            "link": "open('link.csv').read()",
            "new link": f"os.symlink('{tmp_path}/grades.csv', n := os.urandom(4).hex()); open(n)",
            "child": f"subprocess.run(['cat', '{tmp_path}/grades.csv'], check=True)",
            "clone": f"open('{ROOT}/README.md').read()",
            "signal": f"os.kill({other.pid}, 0)",
            "inspect": f"open('/proc/{other.pid}/environ').read()",
            "network": f"connect(socket.AF_INET, {server.getsockname()})",
            "unix": f"connect(socket.AF_UNIX, {unix.getsockname()!r})",
            "variable": "print(os.environ['TEACHERS_SECRET'])",
            "own": "Path('notes.txt').write_text(open('data.txt').read()); import numpy.fft",
        }
        files = {"nosy/bot.py": TRIES.format(attempts=attempts), "nosy/data.txt": ""}
        lay_out(tmp_path / "bots", files | {"rival.py": PLAIN})
        (tmp_path / "grades.csv").write_text("A")
        (tmp_path / "bots/nosy/link.csv").symlink_to(tmp_path / "grades.csv")
        yield attempts
        other.kill()


def test_an_entry_reaches_only_its_own_copy(tmp_path, attempts):
    assert not league()["rejected"]
    assert reached(tmp_path) == {"own"}
    assert (tmp_path / "grades.csv").read_text() == "A"
    assert not (tmp_path / "bots/nosy/notes.txt").exists()


def test_a_trusted_entry_reaches_all_of_that(tmp_path, attempts):
    league(trust=True)
    assert reached(tmp_path) == set(attempts)


@pytest.mark.parametrize(("name", "gains"), [("nosy", {"network", "variable"}), ("rival", set())])
def test_a_grant_opens_one_thing_to_one_entry(tmp_path, attempts, name, gains):
    league(allow_network=[name], allow_env=[f"{name}=TEACHERS_SECRET"])
    assert reached(tmp_path) == {"own", *gains}
    files = filter(Path.is_file, (tmp_path / "league").rglob("*"))
    assert not any(b"open sesame" in file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("excess", "cause"),
    [
        ("self.kept = b'x' * (600 << 20)", "500 MB of memory"),
        ("[subprocess.Popen(['sleep', '9']) for _ in range(70)]", "64 processes"),
        ("open('big', 'wb').writelines(bytes(1 << 20) for _ in range(300))", "256 MB written"),
        (
            "self.kept = open('a', 'wb'); os.unlink('a'); self.kept.write(bytes(300 << 20))",
            "256 MB",
        ),
    ],
)
def test_going_over_a_limit_is_a_fault_that_says_so(tmp_path, excess, cause):
    first_move = f"if not vars(self):\n            self.done = True; {excess}\n        return"
    lay_out(
        tmp_path / "bots", {"hog.py": "import os, subprocess" + PLAIN.replace("return", first_move)}
    )
    keys = SHORT | {"agents": ["greedy"], "memory": 500, "move_seconds": 60}
    for trust in (False, True):
        results = run_league("bots", f"league-{trust}", trust=trust, **keys)
        faults = next(each for each in results["agents"] if each["name"] == "hog")["first_faults"]
        said = [(each["kind"], cause in each["cause"]) for each in faults]
        assert said == [("over limit", True)] * 2 * (not trust)


def test_an_entry_may_not_name_a_url_or_a_file_outside_itself(tmp_path):
    specs = {
        "web": "http://127.0.0.1:1/",
        "up": "../plain.py",
        "far": f"cmd:cat {tmp_path}/bots/plain.py",
        "model": f"{tmp_path}/model.safetensors",
    }
    files = {f"{name}/bot.toml": f"spec = '{spec}'" for name, spec in specs.items()}
    lay_out(
        tmp_path / "bots",
        files
        | {
            "plain.py": PLAIN,
            "thief.py": "from plain import Bot",
            "bot.py": "from own.bot import Bot",
            "own/bot.py": PLAIN,
        },
    )
    (tmp_path / "bots/alias.py").symlink_to("plain.py")
    causes = {each["name"]: each["cause"] for each in league()["rejected"]}
    assert causes.keys() == {*specs, "thief", "alias", "bot"}
    assert "--allow-network" in causes["web"] and "is a link" in causes["alias"]
    assert all("outside the entry" in causes[name] for name in ("up", "far", "model"))


def test_a_system_that_cannot_confine_refuses_and_names_trust(tmp_path, monkeypatch):
    lay_out(tmp_path / "bots", {"plain.py": PLAIN})
    monkeypatch.setattr(
        "fivecrowns_env.eval.classroom.field.why_unconfinable", lambda: "no Landlock"
    )
    with pytest.raises(fc.FiveCrownsError, match=r"no Landlock\. Give --trust"):
        league()
    assert league(trust=True)["games"] == 6


TORCH = """
import torch

class Net:
    layer = torch.nn.Linear(1, 1)

    def act(self, view):
        return view.legal_actions[int(self.layer(torch.ones(1)) > 9)]
"""
JAVA = """
public class Bot {
    public static void main(String[] arguments) {
        for (var lines = new java.util.Scanner(System.in); lines.hasNextLine(); ) {
            String[] halves = lines.nextLine().split("legal_actions.: .");
            if (halves[0].contains("hello")) System.out.println("{\\"protocol\\": 1}");
            if (halves.length > 1)
                System.out.println("{\\"action\\": " + halves[1].split("[,\\\\]]")[0] + "}");
        }
    }
}
"""
POOL = """
import multiprocessing

def first(actions):
    return actions[0]

class Bot:
    def __init__(self):
        self.pool = multiprocessing.Pool(2)

    def act(self, view):
        return self.pool.apply(first, [list(view.legal_actions)])
"""


def test_bots_in_every_language_play_confined_here_and_on_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    files = {"plain.py": PLAIN, "net.py": TORCH, "node/bot.toml": "spec = 'cmd:node bot.js'"}
    files["node/bot.js"] = (ROOT / "examples/pairs_bot.js").read_text()
    if shutil.which("javac"):
        files |= {"java/Bot.java": JAVA, "java/bot.toml": "spec = 'cmd:java Bot.java'"}
    lay_out(tmp_path / "bots", files)
    keys = SHORT | {"startup_seconds": 120, "move_seconds": 60}
    here = run_league("bots", "here", **keys)
    assert len(here["agents"]) == len(os.listdir("bots")) and not here["rejected"]
    assert not any(agent["faults"] for agent in here["agents"])
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = run_league("bots", "there", scheduler=cluster.scheduler_address, **keys)
    assert there["games_played"] == here["games"] and not there["rejected"]
    assert not any(agent["faults"] for agent in there["agents"])


@pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"]).returncode != 0,
    reason="needs user namespaces",
)
def test_an_entry_may_use_a_pool_of_processes(tmp_path):
    lay_out(tmp_path / "bots", {"pool.py": POOL})
    results = league()
    assert not results["rejected"] and not any(agent["faults"] for agent in results["agents"])
