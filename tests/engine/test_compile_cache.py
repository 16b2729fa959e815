import gc
import itertools
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import time

import filelock
import gymnasium
import joblib
import numba
import numpy as np
import psutil
import pytest
from helpers import ROOT, not_under_wine, posix_only, python_run

import fivecrowns_env as fc
from fivecrowns_env._core.jit import address_of, compiled
from fivecrowns_env._core.state import rank_of
from fivecrowns_env._util.platforms import uninterrupted
from fivecrowns_env.agents import make_agent

CALLEE = """
from fivecrowns_env._core.jit import compiled
@compiled
def answer():
    return {}
"""
CALLER = """
from fivecrowns_env._core.jit import compiled
from fivecrowns_env.nested.callee import answer
@compiled
def ask():
    return answer()
"""
PROGRAM = """
import fivecrowns_env
fivecrowns_env.__path__.append(".")
from fivecrowns_env._util import compiling
class Seen(compiling.Display):
    word = "loaded"
    def show(self, text):
        Seen.word = "compiled"
from fivecrowns_env.caller import *
with compiling.shown_on(Seen()):
    print({}, Seen.word)
"""
LAYERS = """
import numpy as np
from fivecrowns_env._core.jit import compiled
NEAR = np.array([(1, 2)], [("wanted", "i8"), ("other", "i8")])
FAR = np.array([(3, 40)], [("other", "i8"), ("wanted", "i8")])
@compiled
def read(rows) -> int:
    return int(rows[0].wanted)
@compiled
def both(first, second) -> int:
    return read(first) + read(second)
"""


@pytest.fixture
def ask(tmp_path):
    """Run a compiled function whose callee, in another folder, returns a given number."""

    def run(number, installation="one", caller=CALLER, call="ask()", **options):
        folder = tmp_path / installation
        (folder / "nested").mkdir(parents=True, exist_ok=True)
        (folder / "caller.py").write_text(caller)
        (folder / "nested" / "callee.py").write_text(CALLEE.format(number))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", PROGRAM.format(call)]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True, **options)

    return run


def entries(tmp_path, pattern):
    return sorted((tmp_path / "cache").rglob(pattern))


def test_a_change_in_a_callees_folder_is_never_served_stale(ask):
    assert [ask(1), ask(1), ask(2)] == ["1 compiled\n", "1 loaded\n", "2 compiled\n"]


def test_pieces_that_different_processes_left_fit_together(ask, tmp_path):
    """As after two stopped compiles. numba would give both kinds of `read` one name."""
    assert ask(1, caller=LAYERS, call="read(NEAR)") == "1 compiled\n"
    assert ask(1, caller=LAYERS, call="read(FAR)") == "40 compiled\n"
    lowered = {path: path.stat().st_mtime_ns for path in entries(tmp_path, "read_*.lowered")}
    assert ask(1, caller=LAYERS, call="both(NEAR, FAR)") == "41 compiled\n"
    assert lowered == {path: path.stat().st_mtime_ns for path in entries(tmp_path, "read_*ed")}


@not_under_wine("`stat` itself changes the time at which a file was last read")
def test_only_what_no_installation_uses_is_pruned(ask, tmp_path):
    ask(1, "kept"), ask(1, "shares"), ask(2, "removed"), ask(3, "upgraded")
    shutil.rmtree(tmp_path / "removed"), shutil.rmtree(tmp_path / "kept")
    ancient, recent, foreign = (
        tmp_path / "cache" / name for name in (f"a-{24 * '0'}.nbc", f"b-{24 * '0'}.nbc", "c.nbc")
    )
    for path in (ancient, recent, foreign):
        path.touch()
        os.utime(path, None if path == recent else (0, 0))
    ask(4, "upgraded")
    assert len(entries(tmp_path, "caller-*")) == 2
    assert entries(tmp_path, "*.nbc") == [recent, foreign]
    assert ask(1, "shares") == "1 loaded\n"


def test_a_suspended_process_does_not_hold_up_a_compile(ask, tmp_path):
    impatient = CALLER + "from fivecrowns_env._core.compiler import build\n"
    impatient += "build._PATIENCE_SECONDS = 0.1"
    ask(1, caller=impatient)
    (machine,) = entries(tmp_path, "*.machine")
    machine.unlink()
    with filelock.FileLock(f"{machine}.lock"):
        assert ask(1, caller=impatient, timeout=60) == "1 compiled\n"


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core needs no helper")
def test_a_helper_shares_the_work_and_ends_with_its_parent(tmp_path):
    idle_once_it_has_asked = (
        "import time, fivecrowns_env as fc\n"
        "from fivecrowns_env._core.compiler import helpers\n"
        "send = helpers._send\n"
        "helpers._send = lambda *request: (send(*request), print(flush=True), time.sleep(600))\n"
        "fc.BatchEnv(1).reset()"
    )
    command = [sys.executable, "-c", idle_once_it_has_asked]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        helpers = psutil.Process(parent.pid).children()
        before, deadline = len(entries(tmp_path, "*.lowered")), time.monotonic() + 60
        while len(entries(tmp_path, "*.lowered")) <= before + 1 and time.monotonic() < deadline:
            time.sleep(0.05)
        parent.kill()
    assert len(entries(tmp_path, "*.lowered")) > before + 1
    for helper in psutil.wait_procs(helpers, 2)[1]:
        assert helper.status() == psutil.STATUS_ZOMBIE


def test_other_users_of_numba_are_untouched_and_may_call_ours():
    assert rank_of(7) == 2

    @numba.njit
    def theirs(count):
        cards = np.arange(count)
        return rank_of(cards[-1]) + min([3, 2])

    assert theirs(8) == 4 and gc.isenabled()


def test_min_and_max_agree_with_python():
    ours = compiled(lambda a, b, c: (min(a, b, c), max(a, b), min(b, 2), max(a, 0.5)))
    for a, b, c in itertools.product((-3, 0, 7), (np.int8(-1), np.int8(5)), (0.25, 9.0)):
        assert ours(a, b, c) == (min(a, b, c), max(a, b), min(b, 2), max(a, 0.5))


@pytest.mark.parametrize("index", [-1, 3])
def test_the_bounds_check_sees_an_index_at_either_end(ask, monkeypatch, index):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    caller = LAYERS + "@compiled\ndef at(row, index):\n    return row[index]"
    with pytest.raises(subprocess.CalledProcessError) as failure:
        ask(1, caller=caller, call=f"at(np.zeros(3), {index})", stderr=subprocess.PIPE)
    assert "IndexError" in failure.value.stderr


def test_no_address_survives_pickling():
    """A new process has its code elsewhere, so a stale address would crash it."""
    batch, agent = fc.BatchEnv(2, encoding="raw-v1"), make_agent("expert")
    tables = gymnasium.make_vec("FiveCrowns-v0", 2, encoding="raw-v1", opponents=[agent])
    batch.reset(), tables.reset(seed=0), agent.act(fc.Game().view())
    stored = pickle.dumps((batch, tables, agent, fc.Game().view()))
    use = "print(b.step([0, 0])[0].sum(), t.step([0, 0])[0].sum(), a.act(v))"
    program = f"import pickle, sys; b, t, a, v = pickle.load(sys.stdin.buffer); {use}"
    printed = subprocess.check_output([sys.executable, "-c", program], input=stored).split()
    here = batch.step([0, 0])[0].sum(), tables.step([0, 0])[0].sum(), agent.act(fc.Game().view())
    assert list(map(float, printed)) == pytest.approx(here)


def test_compiled_modules_import_in_the_one_form_that_the_cache_follows():
    paths = [
        path for top in ("fivecrowns_env", "agents", "train") for path in (ROOT / top).rglob("*.py")
    ]
    texts = {
        path: text for path in paths if re.search("^@compiled", text := path.read_text(), re.M)
    }
    assert len(texts) > 20
    other_forms = re.compile(r"^\s*(import fivecrowns_env|from \.)", re.M)
    assert [path for path, text in texts.items() if other_forms.search(text)] == []


def test_closures_do_not_share_an_entry():
    def adding(number):
        return compiled(lambda value: value + number)

    assert (adding(1)(0), adding(2)(0)) == (1, 2)


def test_a_function_called_by_address_must_return_an_integer():
    with pytest.raises(TypeError, match="must return a 64-bit integer, not float64"):
        address_of(compiled(lambda value: value / 2), 1)


def test_a_damaged_entry_is_compiled_again(ask, tmp_path):
    ask(1)
    empty, cut = entries(tmp_path, "answer_*.lowered") + entries(tmp_path, "*.machine")
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-100])
    assert [ask(1), ask(1)] == ["1 compiled\n", "1 loaded\n"]


def test_a_full_disk_costs_only_the_compiling(ask, tmp_path):
    resource = pytest.importorskip("resource")
    printed = ask(1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert (printed, entries(tmp_path, "*.machine") + entries(tmp_path, "*.partial")) == (
        "1 compiled\n",
        [],
    )


def test_unlike_processors_share_no_entry(ask, monkeypatch):
    ask(1)
    with monkeypatch.context() as patch:
        patch.setenv("NUMBA_CPU_NAME", "generic")
        assert ask(1) == "1 compiled\n"
    assert ask(1) == "1 loaded\n"


def test_a_function_may_print_and_be_known_by_another_name(ask):
    caller = (
        LAYERS + "def slow(number):\n    print('at', number)\n    return 5\nfast = compiled(slow)"
    )
    assert ask(1, caller=caller, call="fast(3)", timeout=60) == "at 3\n5 compiled\n"


@compiled
def countdown(number) -> int:
    return countdown(number - 1) if number else 0


def test_recursion_is_refused():
    with pytest.raises(TypeError, match="countdown calls itself"):
        countdown(3)


def test_a_cache_that_may_not_be_listed_costs_only_the_compiling(ask):
    closed = "import pathlib\ndef glob(*_):\n    raise PermissionError\npathlib.Path.glob = glob\n"
    assert ask(1, caller=CALLER + closed) == "1 compiled\n"


def test_an_interrupt_waits_for_the_end_of_a_step():
    steps = []
    # A background job ignores interrupts.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), uninterrupted():
            signal.raise_signal(signal.SIGINT)
            steps.append("finished")
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert steps == ["finished"]


FORK_DURING_A_COMPILE = """
import multiprocessing, threading, time
import fivecrowns_env as fc
from fivecrowns_env._core.compiler.numba_internals import compiler_lock

def compile_slowly():
    with compiler_lock:
        has_begun.set()
        time.sleep(0.5)

def points(hand):
    return fc.score(hand, wild=7).points

has_begun = threading.Event()
threading.Thread(target=compile_slowly).start()
has_begun.wait()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(points, ["9D 7C JD KS"]).get(timeout=60) == 13
"""


@posix_only
def test_a_fork_during_another_threads_compile_can_compile():
    python_run(FORK_DURING_A_COMPILE)
