"""A league's grades say which entries lean on built-in agents, and which are copies."""

import contextlib
import csv
import re
import shutil
import sqlite3

import pytest
from helpers import lay_out

from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.eval import run_league, run_tournament
from fivecrowns_env.eval.classroom.likeness import plays_like
from fivecrowns_env.eval.runs.storage.opening import open_results

OWN_WORK = """
class Bot:
    def act(self, view):
        choices = view.legal_actions
        return choices[view.stock_size % len(choices)]
"""
ENTRIES = {
    "own.py": OWN_WORK,
    "renamed.py": OWN_WORK.replace("choices", "options"),
    "other.py": OWN_WORK.replace("view.stock_size", "(view.stock_size + 1)"),
    "tweaked.py": """
from fivecrowns_env.agents import make_agent
class Bot:
    def act(self, view):
        return make_agent("expert:defence=false").act(view)
""",
    "swapped.py": """
from fivecrowns_env.agents import make_agent
class Bot:
    def act(self, view):
        best, second, *_ = make_agent("master").analyse(view, thorough=True)
        return second.action if best.value - second.value < 0.5 else best.action
""",
    "named/bot.toml": "spec = 'master'",
}
USES = {
    "own": [],
    "renamed": [],
    "other": [],
    "tweaked": ["expert"],
    "swapped": ["master"],
    "named": ["master"],
    "copied": ["master"],
}
SETTINGS = {"rules": {"rounds": [7, 8, 9], "max_turns": 6}, "deals": 0, "baseline_deals": 3}


def graded(folder):
    """Bring the folder's league up to date, and return the rows of its grades by entry."""
    run_league(folder / "bots", folder / "out", ["greedy"], workers=1, luck=False, **SETTINGS)
    with open(folder / "out" / "grades.csv", encoding="utf-8-sig", newline="") as file:
        return {row["entry"]: row for row in csv.DictReader(file)}


def names_in(rows, column):
    return {entry: re.findall(r"\w+", row[column]) for entry, row in rows.items()}


def in_graded_store(folder, statement):
    path = folder / "out" / "baselines" / "results.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture(scope="module")
def first_week(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    lay_out(folder / "bots", ENTRIES)
    (folder / "bots" / "copied").mkdir()
    weights = WEIGHTS / "master-five-crowns.safetensors"
    shutil.copy(weights, folder / "bots" / "copied" / "model.safetensors")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fivecrowns_env.eval.classroom.report.write_pages", lambda league: None)
        yield folder, graded(folder)


def test_each_entry_is_shown_with_what_it_calls(first_week):
    _, rows = first_week
    assert names_in(rows, "uses") == USES


def test_entries_are_the_same_if_their_moves_are_whatever_their_code(first_week):
    _, rows = first_week
    twins = {entry: others for entry, others in names_in(rows, "same_as").items() if others}
    assert twins == {
        "own": ["renamed"],
        "renamed": ["own"],
        "named": ["copied"],
        "copied": ["named"],
    }


def test_an_entry_plays_like_the_agent_whose_moves_it_makes(first_week):
    _, rows = first_week
    assert (rows["copied"]["plays_like"], rows["own"]["plays_like"]) == ("master", "")


@pytest.mark.parametrize(
    ("rounds", "deals", "expected"), [([5], 20, "expert"), ([5, 6], 4, "expert"), ([5], 2, "")]
)
def test_short_games_are_compared_until_the_moves_are_enough(rounds, deals, expected, tmp_path):
    rules = {"rounds": rounds, "max_turns": 3}
    run_tournament(agents=["expert", "random"], rules=rules, deals=deals, out=tmp_path, workers=1)
    with open_results(tmp_path) as store:
        assert plays_like(store, 0) == expected


def test_games_with_no_record_are_kept_and_a_few_are_repeated(first_week, tmp_path):
    shutil.copytree(first_week[0], tmp_path, dirs_exist_ok=True)
    games = in_graded_store(tmp_path, "SELECT * FROM deals")
    in_graded_store(tmp_path, "DROP TABLE uses")  # as bfb0bb5 left it
    assert names_in(graded(tmp_path), "uses") == USES
    assert in_graded_store(tmp_path, "SELECT * FROM deals") == games


def test_a_new_version_of_an_entry_starts_clean(first_week, tmp_path):
    shutil.copytree(first_week[0], tmp_path, dirs_exist_ok=True)
    (tmp_path / "bots" / "tweaked.py").write_text(OWN_WORK)
    assert names_in(graded(tmp_path), "uses") == USES | {"tweaked": []}


def test_a_run_with_nothing_to_play_reads_what_was_stored(first_week, tmp_path):
    shutil.copytree(first_week[0], tmp_path, dirs_exist_ok=True)
    planted = """UPDATE uses SET names = '["critic", "ppo"]' WHERE entrant LIKE '["own", %'"""
    in_graded_store(tmp_path, planted)
    assert names_in(graded(tmp_path), "uses") == USES | {"own": ["critic", "ppo"]}
