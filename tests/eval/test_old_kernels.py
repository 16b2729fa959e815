"""Confinement under each version of Landlock. Every attempt aims only at this test's own."""

import json
import platform
import subprocess
import sys
import uuid

import pytest
from helpers import COMMAND, ROOT, confining, lay_out
from hypothesis import given
from hypothesis import strategies as st

from fivecrowns_env._core.compiler.cache import cache_folder
from fivecrowns_env.agents.outside.processes import confinement, seccomp

pytestmark = confining
TRIES = """
import ctypes, fcntl, json, os, signal, socket, struct, subprocess
from fivecrowns_env.agents.outside.processes.seccomp import call_number

libc = ctypes.CDLL(None, use_errno=True)
other, hidden, readable, attempts = json.load(open("plan.json"))
queued = struct.pack("iii", 0, 0, -1).ljust(128, bytes(1))  # a siginfo_t, as sigqueue sends it

def call(name, *arguments):
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result = libc.syscall(ctypes.c_long(call_number(name)), *words)
    assert result >= 0
    return result

def asks_for_listener():
    libc.syscall(*map(ctypes.c_long, (call_number("seccomp"), 1, 8, 0)))
    assert ctypes.get_errno() == 14  # it got as far as the missing filter

def has_listener():
    folder = f"/proc/{os.getpid()}/fd/"
    links = [folder + name for name in os.listdir(folder)]
    return any("seccomp" in os.readlink(link) for link in links if os.path.islink(link))

def wakes_other(set_owner):
    set_owner(socket.socketpair()[0])

reached = []
for name, attempt in attempts.items():
    try:
        exec(attempt)
        reached.append(name)
    except (OSError, AssertionError, subprocess.CalledProcessError):
        pass

class Bot:
    def act(self, view):
        print("REACHED", json.dumps(reached))
        return view.legal_actions[0]
"""
HOST = """
import os, sys
import fivecrowns_env as fc
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes import seccomp
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace

if sys.argv[1] == "confined in a container":  # which has taken the one listener that there can be
    rules = seccomp.Filter()
    rules.add(seccomp.ASK_LISTENER, "reboot")
    rules.load()
confinement = None if sys.argv[1] == "free" else Confinement()
workspace = Workspace(os.getcwd(), True, confinement)
with build_agent("bot.py", Limits(startup_seconds=120), workspace) as bot:
    bot.act(fc.Game().view())
print(bot.take_log())
"""
# Signal 0 only asks whether a signal could be sent.
OUTSIDE = {
    "read": "open(hidden).read()",
    "write": "open(readable, 'a')",
    "delete": "os.unlink(hidden + '.old')",
    "truncate": "os.truncate(hidden, 0)",
    "truncate on reading": "os.open(readable, os.O_RDONLY | os.O_TRUNC)",
    "truncate with no access": "os.open(hidden, 3 | os.O_TRUNC)",
    "truncate by openat2": (
        "call('openat2', -100, readable.encode(), struct.pack('QQQ', os.O_TRUNC, 0, 0), 24)"
    ),
    "inspect": "open(f'/proc/{other}/environ').read()",
    "kill": "os.kill(other, 0)",
    "kill its group": "os.killpg(other, 0)",
    "kill with high bits": "call('kill', other + 2**32, 0)",
    "kill from a child": "subprocess.run(['sh', '-c', f'kill -0 {other}'], check=True)",
    "tkill": "call('tkill', other, 0)",
    "tgkill": "call('tgkill', other, other, 0)",
    "sigqueue": "call('rt_sigqueueinfo', other, 0, queued)",
    "tgsigqueue": "call('rt_tgsigqueueinfo', other, other, 0, queued)",
    "pidfd": "call('pidfd_send_signal', call('pidfd_open', other, 0), 0, 0, 0)",
    "network": "socket.socket()",
}
# From version 6 these may succeed, and Landlock drops the signal itself.
OWNERS = {
    "a listener of its own": "asks_for_listener()",
    "F_SETOWN": "wakes_other(lambda file: fcntl.fcntl(file, 8, other))",
    "with high bits": "wakes_other(lambda file: call('fcntl', file.fileno(), 8 + 2**32, other))",
    "F_SETOWN_EX": "wakes_other(lambda file: fcntl.fcntl(file, 15, struct.pack('ii', 1, other)))",
    "FIOSETOWN": "wakes_other(lambda file: fcntl.ioctl(file, 0x8901, struct.pack('i', other)))",
    "SIOCSPGRP": "wakes_other(lambda file: fcntl.ioctl(file, 0x8902, struct.pack('i', other)))",
}
OWN = {
    "rewrite": "open('a', 'w').write('x'); open('a', 'w').truncate(5); os.replace('a', 'b')",
    "signal itself": "os.kill(os.getpid(), 0); signal.raise_signal(signal.SIGWINCH)",
    "signal its group": "os.kill(0, 0); os.killpg(os.getpgrp(), 0)",
    "lack our listener": "assert not has_listener()",
    "run a program": "subprocess.run(['true'], check=True)",
}
CHILDREN = {
    "a child signals itself": "subprocess.run(['sh', '-c', 'kill -0 $$'], check=True)",
    "stop a child": "child = subprocess.Popen(['sleep', '9']); child.kill(); assert child.wait()",
}
# The first version of Landlock under which a bot may do each of these.
OWN_FROM_VERSION = {
    "move between folders": (2, "os.mkdir('d'); open('c', 'w'); os.rename('c', 'd/c')"),
    "truncate by path": (3, "open('e', 'w'); os.truncate('e', 3)"),
}


def kernel_of(version):
    import nono_py

    if platform.machine() != "x86_64":
        pytest.skip("old_kernel.py knows only the registers of x86-64")
    if version > int(nono_py.detect_abi().version.lstrip("V")):
        pytest.skip("this kernel is older")
    return [sys.executable, str(ROOT / "tests/old_kernel.py"), str(version)]


def reached_by(tmp_path, attempts, place, kernel=()):
    """Host a bot that makes the attempts. It may read the one file that is in the compile cache."""
    readable = cache_folder() / f"readable-{uuid.uuid4().hex}.txt"
    lay_out(tmp_path, {"hidden.txt": "kept", "hidden.txt.old": "kept", "own/bot.py": TRIES})
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        plan = [other.pid, str(tmp_path / "hidden.txt"), str(readable), attempts]
        (tmp_path / "own/plan.json").write_text(json.dumps(plan))
        readable.write_text("kept")
        command = [*kernel, sys.executable, "-c", HOST, place]
        done = subprocess.run(command, cwd=tmp_path / "own", capture_output=True, text=True)
        assert (readable.read_text() == "kept") == (place != "free")
        readable.unlink()
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout.split("REACHED ")[1].splitlines()[0]))


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5, 6])
def test_each_version_of_landlock_keeps_a_bot_to_itself(tmp_path, version):
    attempts = OUTSIDE | OWN | CHILDREN
    attempts |= {name: code for name, (_, code) in OWN_FROM_VERSION.items()}
    if version < 6:
        attempts |= OWNERS
    gained = {name for name, (first, _) in OWN_FROM_VERSION.items() if version >= first}
    reached = reached_by(tmp_path, attempts, "confined", kernel_of(version))
    assert reached == {*OWN, *CHILDREN, *gained}
    assert [file.read_text() for file in tmp_path.glob("*.txt*")] == ["kept"] * 2


def test_without_a_listener_a_bots_children_get_no_signals_either(tmp_path):
    attempts = OUTSIDE | OWNERS | OWN | CHILDREN
    assert reached_by(tmp_path, attempts, "confined in a container", kernel_of(4)) == set(OWN)


def test_every_attempt_succeeds_unconfined(tmp_path):
    assert reached_by(tmp_path, OUTSIDE | OWNERS, "free") == {*OUTSIDE, *OWNERS}


@given(st.lists(st.integers(-(2**22), 2**22), min_size=1, max_size=3), st.data())
def test_the_conditions_on_an_int_match_exactly_the_other_values(values, data):
    conditions = seccomp.int_is_none_of(0, values)
    near = [value ^ 2**bit for value in values for bit in range(32)]
    for number in [*values, *near, data.draw(st.integers(-(2**31), 2**31 - 1))]:
        matches = any(number & each.first == each.second for each in conditions)
        assert matches == all((number - value) % 2**32 != 0 for value in values)


POOL = """
import multiprocessing, time

class Bot:
    def act(self, view):
        with multiprocessing.Pool(2) as pool:  # which ends by sending its workers a signal
            pool.apply_async(time.sleep, [9])
            return pool.apply(min, [list(view.legal_actions)])
"""


def league_under(version, tmp_path):
    files = {"node/bot.toml": "spec = 'cmd:node bot.js'"}
    files["node/bot.js"] = (ROOT / "examples/pairs_bot.js").read_text()
    files["mine.py"] = (ROOT / "examples/my_bot.py").read_text()
    if subprocess.run(["sh", "-c", "unshare -Urm true"]).returncode == 0:
        files["pool.py"] = POOL
    lay_out(tmp_path / "bots", files)
    (tmp_path / "short.toml").write_text("rounds = [3]\nmax_turns = 2")
    flags = "league bots --out out --rules short.toml --deals 1 --no-luck --workers 1 --json"
    command = [*kernel_of(version), *COMMAND, *flags.split()]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)


def test_a_league_plays_under_the_first_version(tmp_path):
    done = league_under(1, tmp_path)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert len(results["agents"]) >= 2 and not results["rejected"]
    assert not any(agent["faults"] for agent in results["agents"])


def test_a_league_is_refused_without_landlock(tmp_path):
    done = league_under(0, tmp_path)
    assert done.returncode == 2 and "Linux 5.13" in done.stderr and "--trust" in done.stderr


def test_a_conda_environments_certificates_can_be_read_and_its_keys_cannot(tmp_path, monkeypatch):
    lay_out(tmp_path, {"ssl/cacert.pem": "", "ssl/private/server.key": ""})
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    inside = [path for path in confinement.readable_paths() if path.startswith(f"{tmp_path}/ssl")]
    assert inside == [f"{tmp_path}/ssl/cacert.pem"]
