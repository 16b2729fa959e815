"""`check --marks`, and the example's autograder over it."""

import importlib.util
import json
import os
import re

import pytest
from helpers import ROOT, confining, lay_out
from typer.testing import CliRunner

from fivecrowns_env.app.cli import application
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval import check_bot

ASSIGNMENT = ROOT / "examples" / "assignment"
MARKS = "random=10,greedy=60,expert=100"
SMALL = {"rules": {"rounds": [6, 7]}, "games": 2, "against": "greedy", "seed": 5}
CALLS = """
from fivecrowns_env.agents import make_agent
class Bot:
    def act(self, view):
        return make_agent("{}").act(view)
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out(tmp_path, {"rules.toml": "rounds = [6, 7]\n"})


def test_playing_as_an_anchor_does_earns_its_very_mark_and_a_folder_keeps_it(tmp_path):
    lay_out(tmp_path, {"bot.py": CALLS.format("greedy")})
    # Against greedy itself, the margin would be 0 on any deals.
    flags = SMALL | {"against": "expert", "marks": MARKS, "baseline_deals": 20, "out": "out"}
    results = check_bot("bot.py", **flags)
    assert (results["uses"], results["forbidden"]) == (["greedy"], [])
    assert (results["marking"]["mark"], results["marking"]["games"]) == (60, 40)
    assert check_bot("bot.py", **flags)["marking"] == results["marking"]
    assert json.loads((tmp_path / "out/check.json").read_text())["marking"] == results["marking"]


def test_a_borrower_gets_no_mark_until_its_agent_is_allowed(tmp_path):
    lay_out(tmp_path, {"bot.py": CALLS.format("expert")})
    flags = SMALL | {"marks": MARKS, "baseline_deals": 5}
    refused = check_bot("bot.py", **flags)
    assert refused["uses"] == refused["forbidden"] == refused["marking"]["forbidden"] == ["expert"]
    assert refused["marking"]["mark"] is None
    assert check_bot("bot.py", allow_agent=["expert"], **flags)["marking"]["mark"] == 100


@pytest.mark.parametrize("code", ["import absent", "class Bot:\n def act(self, view): 1 / 0"])
def test_a_bot_that_cannot_play_gets_the_lowest_mark(tmp_path, code):
    lay_out(tmp_path, {"bot.py": code})
    marking = check_bot("bot.py", marks=MARKS, baseline_deals=10, **SMALL)["marking"]
    assert (marking["mark"], marking["margin"]) == (10, None)


def test_debugging_gives_no_mark():
    with pytest.raises(FiveCrownsError, match="leave out --marks"):
        check_bot("greedy", marks=MARKS, debug=True)


def test_a_notebooks_left_out_cells_and_borrowing_are_named(tmp_path):
    cells = [
        {"cell_type": "code", "source": code, "metadata": {}, "outputs": [], "execution_count": 1}
        for code in ("1 / 0", CALLS.format("expert"))
    ]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    lay_out(tmp_path, {"hw.ipynb": json.dumps(notebook)})
    words = ["check", "hw.ipynb", "--rules", "rules.toml", "--games", "2", "--out", "out"]
    screen = " ".join(CliRunner().invoke(application(["check"]), words).stdout.split())
    assert "Cell 1 (1 / 0)" in screen
    assert "It uses expert to choose its moves. It gets no mark" in screen
    (cell,) = json.loads((tmp_path / "out/check.json").read_text())["left_out_cells"]
    assert cell.startswith("Cell 1 ")
    assert "ZeroDivisionError" in cell


@pytest.fixture
def autograder(tmp_path):
    """The example's grade.py, on short games and as the present user."""
    spec = importlib.util.spec_from_file_location("grade", ASSIGNMENT / "grade.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.USER = None
    module.FLAGS += ["--rules", str(tmp_path / "rules.toml"), "--games=2", "--baseline-deals=20"]
    return module


def submit(autograder, root, code):
    lay_out(root, {"submission/bot.py": code, "source/seed": "987654321\n", "results/stdout": ""})
    autograder.main(root)
    text = (root / "results/results.json").read_text()
    assert "987654321" not in text
    return json.loads(text)


@confining
def test_the_autograder_marks_a_good_bot_which_can_reach_no_seed_or_score(autograder, tmp_path):
    probes = f"""
for path, mode in [
    ("{tmp_path}/source/seed", "r"),
    ("{tmp_path}/results/results.json", "w"),
    ("/proc/{os.getpid()}/cmdline", "r"),
]:
    try:
        open(path, mode)
    except PermissionError:
        continue
    raise SystemExit("opened " + path)
"""
    results = submit(autograder, tmp_path, probes + CALLS.format("greedy"))
    assert results["score"] == 60
    assert [entry["name"] for entry in results["leaderboard"]] == ["Margin"]
    assert "Does it work? Yes." in results["output"]


@confining
@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import absent", "cannot start"),
        (CALLS.format("expert"), "no mark, because it calls expert"),
    ],
    ids=["broken", "borrowing"],
)
def test_the_autograder_gives_nothing_and_says_why(autograder, tmp_path, code, reason):
    results = submit(autograder, tmp_path, code)
    assert (results["score"], results["leaderboard"]) == (0, [])
    assert reason in results["output"]


def test_the_autograder_neither_scores_nor_uses_its_seed_where_it_cannot_confine(
    autograder, tmp_path
):
    calls = []
    autograder.why_unconfinable = lambda: "the kernel is old"
    autograder.check = lambda submission, *flags: calls.append(flags) or "advice"
    results = submit(autograder, tmp_path, "")
    assert (results["score"], results["leaderboard"], calls) == (0, [], [()])
    assert "not your mark" in results["output"]


def test_the_assignments_files_name_the_same_marks(autograder):
    for name in ("brief.md", "README.md", "setup.sh"):
        assert (
            re.findall(r'--marks "(.*?)"', (ASSIGNMENT / name).read_text()) == autograder.MARKS[1:]
        )
