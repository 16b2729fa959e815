"""`--learner my.py:Learner`: its loading, its errors and its edits."""

import shutil
from pathlib import Path

import pytest
from helpers import contents, train_in

import fivecrowns_env as fc
from fivecrowns_env.train import run
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.user_code import class_from

QUICK = {"eval_deals": 2, "evaluations": 1, "threads": 1, "seed": 0, "rules": {"rounds": [3]}}
START = "import fivecrowns_env as fc\nfrom beside import Counting\n"
MINE = f"{START}class Mine(Counting):\n"


@pytest.fixture
def code(tmp_path, monkeypatch):
    """A folder with a learner in `my.py`, which builds on one in `beside.py`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "draw_curve", lambda *_: None)  # most of a small run's time
    folder = tmp_path / "code"
    folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("counting_learner.py"), folder / "beside.py")
    (folder / "my.py").write_text(f"{MINE} print('ran')")
    return folder


def test_a_file_runs_once_however_it_is_named(code, capsys):
    assert class_from("code/my.py:Mine") is class_from(f"{code}/my.py:Mine")
    assert capsys.readouterr().out == "ran\n"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("code/my.py", "as in my.py:MyClass"),
        ("code/no.py:Mine", "there is no file code/no.py"),
        ("code/my.py:Other", "unknown class 'Other'.*Mine"),
        ("mine", "as in my.py:Learner"),
    ],
)
def test_a_wrong_name_is_refused(code, spec, message):
    with pytest.raises(fc.FiveCrownsError, match=message):
        training_settings(learner=spec)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{START}1 / 0", r"ZeroDivisionError.*\(my.py, line 3\)"),
        ("class Mine: pass", "subclass of fivecrowns_env.train.Learner"),
        ("from fivecrowns_env.train import Learner\nclass Mine(Learner): pass", "define agent, "),
        (f"{MINE} def __init__(self): pass", r"needs __init__\(self, settings, threads\)"),
        (f"{MINE} Settings = dict", "Settings must be a subclass"),
        (f"{MINE} def update(self, _): pass", "must return the number of steps"),
        (f"{MINE} def update(self, _): [][0]", r"IndexError.*\(my.py, line 4\)$"),
        (f"{MINE} def update(self, _): fc.Game(players=99)", r"99.* \(my.py, line 4\)$"),
        (f"{MINE} def agent(self): return self\n def act(self, _): [][0]", r"my.py, line 5"),
        (f"{MINE} def state(self): return {{'a': [1]}}", r"NumPy arrays.*'a' is \[1\]"),
        (f"{MINE} def write_model(self, *_): pass", "did not write"),
        ("from fivecrowns_env.train import train\ntrain()", "__main__"),
    ],
)
def test_a_mistake_in_the_learner_is_named_and_can_be_mended(code, text, message):
    (code / "my.py").write_text(text)
    keys = QUICK | {"learner": "code/my.py:Mine", "steps": 10}
    with pytest.raises(fc.FiveCrownsError, match=message):
        train_in("out", **keys)
    (code / "my.py").write_text(f"{MINE} pass")
    assert train_in("out", **keys).updates == 1


def test_a_learner_may_move_but_not_change(code):
    (code / "run.toml").write_text('version = 1\nlearner = "my.py:Mine"')
    train_in("out", "code/run.toml", steps=10, **QUICK)
    moved = code.rename("moved")
    assert train_in("out", "moved/run.toml", steps=20, threads=1).updates == 2

    before = contents(Path("out"))
    for name in ("beside.py", "my.py"):
        original = (moved / name).read_text()
        (moved / name).write_text(f"{original}\nRATE = 2")
        with pytest.raises(fc.FileError, match=f"{name} has changed"):
            train_in("out", steps=30)
        (moved / name).write_text(original)
    assert contents(Path("out")) == before
