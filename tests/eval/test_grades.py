"""A grade rests on the entry's own games against the baselines, and on nothing else."""

import csv
import json
import os
import re
import shutil
import zipfile

import pytest
from helpers import cli

import fivecrowns_env as fc
from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.eval import run_league
from fivecrowns_env.eval.classroom.baselines import graded_seed
from fivecrowns_env.eval.classroom.grade_files import write_grades
from fivecrowns_env.eval.classroom.grades import Grade
from fivecrowns_env.eval.league.run import league_settings
from fivecrowns_env.eval.runs.run import open_run
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.figures import Figure

SHORT = {"rounds": [3], "max_turns": 6}
OWN_COLUMNS = ("status", "cause", "faults", "mark", "vs_greedy", "vs_greedy_ci")
MARKS = "random=0,greedy=60,expert=100"

PLAIN = "class Bot:\n    def act(self, view):\n        return view.legal_actions[0]\n"
BROKEN = PLAIN.replace("view.legal_actions[0]", "1 / 0")
MOODY = """
import random

class Bot:
    def act(self, view):
        if random.random() < 0.03:
            raise ValueError("not today")
        return random.choice(view.legal_actions)
"""
PLACEHOLDER = """
class Bot:
    def act(self, view):
        return "take" if view.phase == "draw" else f"discard {view.drawn}"
"""
# It crashes once a rival takes a card and throws it at once, as only a placeholder does.
TOUCHY = """
class Bot:
    def act(self, view):
        rivals = [event for event in view.history if event.seat != view.seat]
        for taken, thrown in zip(rivals, rivals[1:]):
            assert not (taken.kind == "take" and taken.card == thrown.card)
        return view.legal_actions[0]
"""
BORROWING = """
from fivecrowns_env.agents import make_agent

class Bot:
    def act(self, view):
        return make_agent("expert").act(view)
"""


def hand_in(folder, **entries):
    """Write each entry: Python source as a file, and any other text as a spec."""
    folder.mkdir(exist_ok=True)
    for name, text in entries.items():
        if "class" in text:
            (folder / f"{name}.py").write_text(text)
        else:
            (folder / name).mkdir(exist_ok=True)
            (folder / name / "bot.toml").write_text(f"spec = '{text}'")


@pytest.fixture
def league(tmp_path, monkeypatch):
    """Run the league `name` with some more entries, and with one key for all, without its pages."""
    monkeypatch.setattr("fivecrowns_env.eval.classroom.report.write_pages", lambda league: None)

    def run(name, entries, **keys):
        hand_in(tmp_path / f"{name}-bots", **entries)
        usual = {"agents": ["greedy"], "rules": SHORT, "deals": 0, "baseline_deals": 8}
        usual |= {"workers": 1, "luck": False, "trust": True}
        return run_league(tmp_path / f"{name}-bots", tmp_path / name, **usual | keys)

    return run


def row_of(results, entry):
    (row,) = [row for row in results["grades"] if row["entry"] == entry]
    return row


def grade_of(results, entry, columns=OWN_COLUMNS):
    grade = {column: row_of(results, entry)[column] for column in columns}
    return json.dumps(grade).replace(f"{entry}.py", "FILE")


@pytest.mark.parametrize(("players", "workers"), [(2, 2), (3, 1)])
def test_a_grade_is_the_same_alone_and_in_a_class_under_any_name(league, players, workers):
    keys = {"players": players, "marks": "random=0,greedy=60", "luck": True}
    alone = league("alone", {"mo": MOODY, "bo": BROKEN}, **keys)
    assert 0 < row_of(alone, "mo")["faults"] < 8 * players
    assert row_of(alone, "bo")["status"] == "withdrawn"

    classmates = {f"k{number}": "random" for number in range(30)}
    entries = classmates | {"a": MOODY, "z": MOODY, "k5b": BROKEN}
    in_class = league("class", entries, workers=workers, **keys)
    assert grade_of(alone, "mo") == grade_of(in_class, "a") == grade_of(in_class, "z")
    assert grade_of(alone, "bo") == grade_of(in_class, "k5b")
    assert row_of(in_class, "a")["same_as"] == "z"


def test_a_withdrawal_from_the_table_leaves_the_grade_as_it_was(league):
    alone = league("class", {"abe": TOUCHY}, deals=2)
    placeholders = dict.fromkeys(["ann", "bo", "cy", "di"], PLACEHOLDER)
    for games_to_play in (4 * 8 * 2, 0):
        in_class = league("class", placeholders, deals=2)
        assert [entry["name"] for entry in in_class["withdrawn"]] == ["abe"]
        assert grade_of(in_class, "abe") == grade_of(alone, "abe")
        assert in_class["baseline_games_played"] == games_to_play
    abe = row_of(in_class, "abe")
    assert (abe["status"], abe["faults"], abe["rank"]) == ("played", 0, None)
    assert in_class["agents"][0]["name"] == "greedy"
    assert {row["rank"] for row in in_class["grades"]} == {None, 1, 2, 3, 4}


def test_a_baseline_is_never_withdrawn_since_one_entry_could_cause_that(league, tmp_path):
    hand_in(tmp_path / "own", broken=BROKEN)
    agents = {"teacher": str(tmp_path / "own" / "broken.py")}
    results = league("class", {"zed": "greedy"}, agents=agents, baseline_deals=9)
    assert results["baseline_games_played"] == 9 * 2
    zed = row_of(results, "zed")
    assert (zed["status"], zed["faults"], zed["vs_teacher"]) == ("played", 0, None)


def test_too_few_for_a_table_still_get_grades(league):
    alone = league("three", {"ann": "expert"}, players=3, deals=2)
    assert "agents" not in alone and row_of(alone, "ann")["vs_greedy"] is not None
    rejected = league("none", {"bo": "class ("}, deals=2, marks="random=10,greedy=60")
    assert (row_of(rejected, "bo")["status"], row_of(rejected, "bo")["mark"]) == ("rejected", 10)


def test_grades_alone_follow_a_changed_bot_and_last_into_a_table(league):
    entries = {"ann": PLAIN, "bo": "expert"}
    first = league("class", entries)
    assert league("class", {}, changed_bot="ann")["baseline_games_played"] == 8 * 2
    with_table = league("class", {}, deals=1)
    assert (with_table["games_played"], with_table["baseline_games_played"]) == (3 * 2, 0)
    assert grade_of(with_table, "ann") == grade_of(first, "ann")


def test_marks_are_those_of_the_agents_that_play_alike_and_are_remembered(league):
    entries = {"gus": "greedy", "ran": "random", "bo": BROKEN, "eve": BORROWING}
    with pytest.warns(UserWarning, match="eve: It gets no mark while it calls expert"):
        first = league("class", entries, marks=MARKS, baseline_deals=30)
    marks = {row["entry"]: row["mark"] for row in first["grades"]}
    assert marks == {"bo": 0, "eve": None, "gus": 60, "ran": 0}
    assert row_of(first, "eve")["uses"] == "expert"

    league("class", {}, allow_agent=["expert"], baseline_deals=None)
    remembered = league("class", {}, baseline_deals=None)
    assert (row_of(remembered, "eve")["mark"], remembered["baseline_games_played"]) == (100, 0)
    assert row_of(league("class", {}, marks=""), "gus")["mark"] is None


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"agents": [], "deals": 1, "marks": MARKS}, "--marks needs a baseline"),
        ({"baseline_deals": 0}, "--deals 0 gives only the grades"),
        ({"agents": ["missing.py"], "marks": MARKS}, "--marks rests on missing.py"),
        ({"marks": "missing.py=0,greedy=60"}, "missing.py of --marks"),
    ],
)
def test_grades_that_cannot_be_given_are_refused(league, keys, words):
    with pytest.raises(fc.FiveCrownsError, match=words):
        league("class", {"ann": "greedy"}, **keys)


def test_each_different_set_of_grades_is_kept_once_and_rounded(tmp_path):
    (tmp_path / "grades.csv").write_text("from an earlier release")
    os.utime(tmp_path / "grades.csv", (1_600_000_000, 1_600_000_000))
    for margin in (1.23456, 1.23456, -0.001, 1.23456):
        write_grades(tmp_path, [Grade("ann", "played", margins={"greedy": Figure(margin)})])
    oldest, *copies = sorted((tmp_path / "grades").iterdir())
    assert oldest.name.startswith("0001_2020-09") and "earlier release" in oldest.read_text()
    rows = [next(csv.DictReader(copy.read_text().splitlines())) for copy in copies]
    assert [row["vs_greedy"] for row in rows] == ["1.23", "0.0", "1.23"]


def test_the_command_keeps_the_graded_deals_secret_and_leaves_no_stale_file(tmp_path):
    bots, out = tmp_path / "bots", tmp_path / "league"
    hand_in(bots, **{"leeann_9001_7001_bot": MOODY, "oakbo_9002_7002_bot": PLAIN})
    (tmp_path / "rules.toml").write_text("rounds = [3]\nmax_turns = 6")
    command = "league", bots, "--out", out, "--workers=1", "--no-luck", "--trust"
    flags = "--agents=greedy", "--baseline-deals=20", "--deals=1", "--marks=random=0,greedy=60"
    said = cli(*command, *flags, "--rules", tmp_path / "rules.toml", "--assignment=HW 2", "--json")
    assert "HW 2" in (out / "gradebook.csv").read_text()
    assert len(zipfile.ZipFile(out / "feedback.zip").namelist()) == 2
    scale = r"by margin over greedy: -[\d.]+ \(random\) gets 0, 0\.0 \(greedy\) gets 60\."
    assert re.search(scale, " ".join(said.stderr.split()))
    assert "Publish only this folder" in said.stderr.splitlines()[-1]
    assert row_of(json.loads(said.stdout), "leeann")["faults"] > 0

    with open_run(league_settings(out=out), Watcher()) as run:
        seed = graded_seed(run)
    files = [path for path in out.rglob("*") if path.suffix in (".html", ".json", ".csv")]
    everything = said.stdout + said.stderr + "".join(path.read_text() for path in files)
    for secret in [seed, *(deal_seed(seed, deal) for deal in range(20))]:
        assert str(secret) not in everything

    shutil.copy(out / "grades.csv", tmp_path / "week one.csv")
    said = cli(*command, "--deals=0", "--marks=")
    assert "vs greedy" in said.stdout and "gradebook.csv" not in said.stderr
    assert not any((out / name).exists() for name in ("gradebook.csv", "standings.csv", "public"))
    week_one, _ = sorted((out / "grades").iterdir())
    assert week_one.read_bytes() == (tmp_path / "week one.csv").read_bytes()
