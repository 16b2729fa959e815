"""Two bots whose modules have the same names each run their own."""

import pickle
import subprocess
import sys

import pytest

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

BOT = """
import importlib, pickle
import helper
from parts import eager

class Bot:
    def __init__(self):
        self.made = pickle.loads(pickle.dumps(helper.Thing()))

    def act(self, view):
        import lazy, parts.late
        named = importlib.import_module("named")
        return {self.made.LEVEL, eager.LEVEL, lazy.level(), parts.late.LEVEL, named.LEVEL}
"""


def write_bot(folder, level):
    (folder / "parts").mkdir(parents=True, exist_ok=True)
    files = {
        "bot.py": BOT,
        "helper.py": f"class Thing:\n    LEVEL = {level!r}",
        "lazy.py": "def level():\n    from helper import Thing\n    return Thing.LEVEL",
        "named.py": f"LEVEL = {level!r}",
        "parts/__init__.py": "",
        "parts/eager.py": f"LEVEL = {level!r}",
        "parts/late.py": "from .eager import LEVEL",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return f"{folder}/bot.py:Bot"


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])


def test_bots_in_one_process_keep_their_modules_apart(tmp_path):
    new, old = (make_agent(write_bot(tmp_path / level, level)) for level in ("new", "old"))
    assert [bot.act(None) for bot in (new, old, new, old)] == [{"new"}, {"old"}] * 2


def test_an_edited_helper_is_loaded_afresh_and_the_old_bot_keeps_its_own(tmp_path):
    first = make_agent(write_bot(tmp_path, "one"))
    assert first.act(None) == {"one"}
    second = make_agent(write_bot(tmp_path, "two"))
    assert (second.act(None), first.act(None)) == ({"two"}, {"one"})


def test_a_bot_and_its_helpers_objects_can_be_pickled(tmp_path):
    (tmp_path / "pickled_part.py").write_text("class Part:\n    size = 4")
    (tmp_path / "bot.py").write_text(
        "from pickled_part import Part\nclass Bot:\n"
        " def __init__(s): s.part = Part()\n def act(s, view): return s.part.size"
    )
    assert pickle.loads(pickle.dumps(make_agent(f"{tmp_path}/bot.py:Bot"))).act(None) == 4


def test_a_bot_does_not_borrow_a_module_that_it_lacks(tmp_path):
    make_agent(write_bot(tmp_path / "new", "new"))
    spec = write_bot(tmp_path / "old", "old")
    (tmp_path / "old" / "helper.py").unlink()
    with pytest.raises(fc.AgentError, match=r"No module named 'helper' \(bot.py, line 3\)"):
        make_agent(spec)


STUDY = """
import helper
import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.making import build_agent

mine = helper
assert make_agent("old/bot.py:Bot").act(None) == {"old"}
import helper, named
assert helper is mine and named.LEVEL == "new"
assert make_agent("bot.py:Bot").act(None) == make_agent("bot:Bot").act(None) == {"new"}
assert make_agent("bare/bot.py:Bot").act(None) == {"bare", "new"}  # with the script's helper
build_agent("bare/bot.py:Bot", Limits()).start()
"""


def test_a_bots_own_modules_come_before_the_callers(tmp_path):
    write_bot(tmp_path, "new")
    write_bot(tmp_path / "old", "old")
    write_bot(tmp_path / "bare", "bare")
    (tmp_path / "bare" / "helper.py").unlink()
    (tmp_path / "study.py").write_text(STUDY)
    run = subprocess.run([sys.executable, "study.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
