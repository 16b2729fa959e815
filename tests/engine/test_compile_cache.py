import os
import pickle
import re
import subprocess
import sys

import gymnasium
import pytest
from helpers import ROOT

import fivecrowns_env as fc
from fivecrowns_env._core.jit import address_of, compiled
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
from fivecrowns_env.caller import ask
print(ask(), "compiled" if ask.stats.cache_misses else "loaded")
"""


@pytest.fixture
def ask(tmp_path):
    """Run a compiled function whose callee, in another folder, returns a given number."""
    (tmp_path / "nested").mkdir()
    (tmp_path / "caller.py").write_text(CALLER)

    def run(number, **options):
        (tmp_path / "nested" / "callee.py").write_text(CALLEE.format(number))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, **options)

    return run


def test_a_change_in_a_callees_folder_is_never_served_stale(ask):
    assert [ask(1), ask(1), ask(2)] == ["1 compiled\n", "1 loaded\n", "2 compiled\n"]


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
    empty, cut = sorted((tmp_path / "cache").iterdir())
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-100])
    assert [ask(1), ask(1)] == ["1 compiled\n", "1 loaded\n"]


def test_a_full_disk_costs_only_the_compiling(ask, tmp_path):
    resource = pytest.importorskip("resource")
    printed = ask(1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert (printed, list((tmp_path / "cache").iterdir())) == ("1 compiled\n", [])


def test_unlike_processors_share_no_entry(ask, monkeypatch):
    ask(1)
    with monkeypatch.context() as patch:
        patch.setenv("NUMBA_CPU_NAME", "generic")
        assert ask(1) == "1 compiled\n"
    assert ask(1) == "1 loaded\n"
