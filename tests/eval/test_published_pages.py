"""What a league publishes, and what it hands back to each author."""

import html
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest
from helpers import SAMPLES, contents, lay_out, posix_only
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval import run_league
from fivecrowns_env.eval.classroom.exports import Student
from fivecrowns_env.eval.classroom.fresh_folders import replacing_folder
from fivecrowns_env.eval.classroom.marks import Anchor, MarkScale, scale_text
from fivecrowns_env.eval.classroom.other_students import OtherStudents
from fivecrowns_env.eval.classroom.table_play import weakest_rounds
from fivecrowns_env.eval.runs.storage.logs import file_stem
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.result_types import RoundFigures

SHORT = {"rules": fc.Rules(rounds=(3,), max_turns=4), "workers": 1, "luck": False}
BOT = """
class Bot:
    def __init__(self, token=""):
        self.seed = 0
    def reset(self, seed):
        self.seed = seed
    def act(self, view):
        {first}
        return "draw" if view.phase == "draw" else f"discard {{view.hand[0]}}"
"""
ANN, BO, CY, DI = CLASS = [
    Student("Ann Quill", "7100451", "aq@school.test"),
    Student("Bo Zephyr", "7100452", "bz@school.test"),
    Student("Cy Vortex", "7100453", "cv@school.test"),
    Student("Di Kumquat", "7100454", "dk@school.test"),
]
OPTION = "sk-made-up-token"


def pages_in(folder):
    """Each file's name and text together, by its path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: f"{path.name} {html.unescape(path.read_text('utf-8'))}" for path in files}


def dead_links(folder, pattern="**/*.html"):
    dead = []
    for page in folder.glob(pattern):
        for link in re.findall(r'<a [^>]*href="([^"#]+)', page.read_text("utf-8")):
            target = (page.parent / link).resolve()
            if not (target.is_file() and target.is_relative_to(folder.resolve())):
                dead.append(link)
    return dead


def export_week(folder, teams):
    """Write Gradescope's export, in which every bot names the whole class in all that it says."""
    shutil.rmtree(folder, ignore_errors=True)
    everyone = " ".join(" ".join(student) for student in CLASS)
    chatty = BOT.format(first=f"print({everyone!r}); assert self.seed % 3, {everyone!r}")
    files = {"submission_metadata.yml": ""}
    for number, team in enumerate(teams):
        cannot_start = team == (DI,)
        files[f"submission_{number}/bot.py"] = f"int({everyone!r})" if cannot_start else chatty
        files["submission_metadata.yml"] += f"submission_{number}:\n  :submitters:\n" + "".join(
            f"  - :name: {each.name}\n    :sid: '{each.id}'\n    :email: {each.email}\n"
            for each in team
        )
    lay_out(folder, files)


@st.composite
def teams_of_a_week(draw):
    """Some of the class, alone or in pairs. At least one of the entries can start."""
    present = draw(st.permutations(CLASS))[: draw(st.integers(2, 4))]
    teams = []
    while present:
        size = draw(st.integers(1, 2))
        teams.append(tuple(present[:size]))
        present = present[size:]
    return teams


@settings(max_examples=1, deadline=None, phases=[Phase.explicit, Phase.generate])
@given(weeks=st.lists(teams_of_a_week(), min_size=2, max_size=3))
@example(weeks=[[(ANN, BO), (CY,)], [(ANN,), (CY, DI)], [(BO, ANN), (DI,)]])
def test_week_after_week_nothing_private_is_published_or_handed_out(tmp_path_factory, weeks):
    home = tmp_path_factory.mktemp("class")
    out = home / "league"
    lay_out(home, {"teacher/solution.py": BOT.format(first="print('the teacher thinks')")})
    baseline = f"{home / 'teacher' / 'solution.py'}:Bot:token={OPTION}"
    ever_present = set()
    for teams in weeks:
        export_week(home / "export", teams)
        results = run_league(home / "export", out, [baseline], deals=2, baseline_deals=2, **SHORT)
        present = {student for team in teams for student in team}
        ever_present |= present

        public = " ".join(pages_in(out / "public").values())
        for student in CLASS:
            assert student.id not in public and student.email not in public
            if student not in present:
                assert student.name.split()[1] not in public
        for private in (OPTION, str(home), "teacher thinks", "AssertionError", "bot.py", "seed "):
            assert private not in public
        assert not dead_links(out / "public") and not dead_links(out, "bots/*.html")

        handouts = pages_in(out / "handouts")
        assert len(handouts) == len(teams)
        handout_of = {row["student_id"]: row["handout"] for row in results["grades"]}
        for team in teams:
            handout = handouts[out / "handouts" / handout_of[team[0].id]]
            assert team[0].name in handout and "<a " not in handout
            assert OPTION not in handout and "teacher thinks" not in handout
            for other in ever_present - set(team):
                assert not any(text in handout for text in other)


class League(NamedTuple):
    out: Path
    grades: dict

    def handout(self, entry):
        return html.unescape(
            (self.out / "handouts" / f"{file_stem(entry)}.html").read_text("utf-8")
        )


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    """A league in its second week, in which a newcomer has changed every game's number."""
    home = tmp_path_factory.mktemp("league")
    crash = "print('hand', *view.hand, 'seed', self.seed); 1 / (self.seed % 2)"
    bots = {
        "noisy.py": BOT.format(first="print('x' * 300_000); 1 / 0"),
        "shaky.py": BOT.format(first=crash),
        "plain.py": BOT.format(first=""),
        "unfinished.py": "class Bot(",
    }
    lay_out(home / "bots", bots)
    keys = SHORT | {"deals": 4, "baseline_deals": 8, "marks": "random=0,greedy=100"}
    run_league(home / "bots", home / "out", ["greedy"], **keys)
    lay_out(home / "bots", {"arrival.py": BOT.format(first="")})
    results = run_league(home / "bots", home / "out", **keys)
    return League(home / "out", {row["entry"]: row for row in results["grades"]})


def test_the_standings_rank_the_entries_and_no_baseline(league):
    index = (league.out / "public" / "index.html").read_text("utf-8")
    assert re.search(r"<h1>.*standings</h1>\s*<p><time>\d{4}-\d\d-\d\d</time>", index)
    shown = {name: int(rank) for rank, name in re.findall(r'"rank">(\d+)</span> (\w+)', index)}
    assert shown == {name: row["rank"] for name, row in league.grades.items() if row["rank"]}
    assert sorted(shown.values()) == [1, 2, 3] and "greedy (baseline)" in index
    public = " ".join(pages_in(league.out / "public").values())
    assert "ZeroDivision" not in public and "unfinished" not in public


def test_a_handout_counts_the_games_and_faults_of_the_grade(league):
    grade, handout = league.grades["shaky"], league.handout("shaky")
    assert f'id="graded-count">It had {grade["faults"]} faults in 16 games' in handout
    assert f"The mark is <strong>{grade['mark']:g}</strong>" in handout
    assert f"Its margin against greedy is {grade['vs_greedy']:.1f} [" in handout
    assert f"It is number {grade['rank']} of 3" in handout


def test_a_student_can_work_out_the_mark_from_the_handout(tmp_path):
    lay_out(tmp_path / "bots", {"ann.toml": 'spec = "greedy"'})
    keys = SHORT | {"deals": 0, "baseline_deals": 30, "marks": "random=0,master=20"}
    (grade,) = run_league(tmp_path / "bots", tmp_path / "out", ["random"], **keys)["grades"]
    handout = (tmp_path / "out" / "handouts" / grade["handout"]).read_text("utf-8")
    scale = re.findall(r"A margin of (\S+) gets (\d+)\.", handout)
    (low, lowest), (high, highest) = [map(float, anchor) for anchor in scale]
    assert (lowest, highest) == (0, 20) and 0 < grade["mark"] < 20
    assert grade["mark"] == pytest.approx(20 * (grade["vs_random"] - low) / (high - low), abs=0.1)
    assert "master" not in handout


def test_the_scale_that_is_shown_is_the_one_that_counts():
    anchors = [Anchor(10.04, 60), Anchor(-300, 0), Anchor(0, 100)]
    assert MarkScale(anchors).anchors == [(-300, 0), (0, 100), (10.04, 100)]
    assert scale_text(["expert", "random", "greedy"], anchors, "ppo") == (
        "The scale of marks, by margin over ppo: "
        "10.0 (expert) gets 100, -300.0 (random) gets 0, 0.0 (greedy) gets 100."
    )


def test_a_handout_has_no_print_or_seed_from_the_graded_games(league):
    (graded_log,) = (league.out / "baselines" / "logs").glob("shaky-*")
    secret_seeds = re.findall(r"seed (\d+)", graded_log.read_text("utf-8"))
    handout = league.handout("shaky")
    assert secret_seeds and not any(seed in handout for seed in secret_seeds)
    assert "game seed" not in handout.partition("The league's table")[0]


def test_a_fault_has_the_name_that_last_weeks_log_gave_its_game(league):
    table_part = league.handout("shaky").partition("The league's table")[2]
    (log,) = (league.out / "logs").glob("shaky-*")
    faults = re.findall(r"In game (\S+), move (\d+) .*agent seed (\d+)", table_part)
    assert faults
    for game, move, seed in faults:
        prints = rf"\[game {game}, move {move}\]\nhand .* seed {seed}\n"
        assert re.search(prints, log.read_text("utf-8"))
        assert (league.out / "games" / f"{game}.html").is_file()


def test_a_bot_that_prints_a_lot_keeps_its_traceback_and_has_no_rank(league):
    graded_part = league.handout("noisy").partition("The league's table")[0]
    assert re.search(r'class="traceback">Traceback[^<]*1 / 0[^<]*ZeroDivisionError', graded_part)
    for entry in ("noisy", "unfinished"):
        assert 'id="cause"' in league.handout(entry) and "is number" not in league.handout(entry)


def test_a_run_with_no_table_publishes_nothing(tmp_path):
    lay_out(tmp_path / "bots", {"ann.toml": 'spec = "expert"'})
    out = tmp_path / "out"
    run_league(tmp_path / "bots", out, ["greedy"], deals=1, baseline_deals=2, **SHORT)
    assert (out / "public" / "index.html").is_file()
    with pytest.warns(UserWarning):
        run_league(tmp_path / "bots", out, deals=0, workers=1, marks="random=0,greedy=100")
    assert not (out / "public").exists() and not dead_links(out, "report.html")
    (handout,) = pages_in(out / "handouts").values()
    assert "no mark while it calls expert" in handout and "league's table" not in handout


def test_the_folders_of_an_earlier_release_are_replaced_whole(tmp_path, monkeypatch):
    with tarfile.open(SAMPLES / "bfb0bb5.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (manifest,) = tmp_path.rglob("league.json")
    out = manifest.parent
    lay_out(out, {"public/logs/leaver.log": "private", "handouts/leaver.html": "private"})
    lay_out(tmp_path / "newcomers", {"x.toml": 'spec = "greedy"', "y.toml": 'spec = "random"'})
    run_league(tmp_path / "newcomers", out, ["expert"], workers=1)
    assert {path.name for path in (out / "public").iterdir()} == {"index.html", "games"}
    assert len(list((out / "handouts").iterdir())) == 2
    index = (out / "public" / "index.html").read_text("utf-8")
    assert index.count("<tr") == 4 and not dead_links(out / "public")


def test_only_rounds_behind_the_median_are_weak():
    def weak(points, medians):
        rounds = [RoundFigures(3, Figure(each, None, None), UNKNOWN, UNKNOWN) for each in points]
        return [(each.number, each.behind) for each in weakest_rounds(rounds, medians)]

    assert weak([9, 4, 30, 12, 8], [2, 5, 29, 2, 4]) == [(4, 10), (1, 7), (5, 4)]
    assert weak([1, 5, 6], [2, 5, 4]) == [(3, 2)]
    assert weak([None, None], [1, 1]) == weak([1, 1], []) == []


def test_other_students_are_hidden_however_a_name_is_joined():
    namesake = Student("Ann Quill", "7100999")
    others = OtherStudents([*CLASS, namesake], [ANN])
    text = "Ann Quill 7100451, BO ZEPHYR s7100452 bz@school.test hw_bo_zephyr.py 7100999"
    assert others.hidden_in(text) == "Ann Quill 7100451, *** s*** *** hw_***.py ***"


def test_a_run_that_is_killed_leaves_the_old_folder_whole(tmp_path):
    lay_out(tmp_path, {"public/old.html": "old"})
    source = (
        "import os, pathlib\n"
        "from fivecrowns_env.eval.classroom.fresh_folders import replacing_folder\n"
        "with replacing_folder(pathlib.Path('public')) as new:\n"
        "    (new / 'half.html').touch(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", source], cwd=tmp_path).returncode == 9
    assert [path.name for path in (tmp_path / "public").iterdir()] == ["old.html"]
    with replacing_folder(tmp_path / "public") as new_folder:
        (new_folder / "new.html").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new.html", "public"]


@posix_only
def test_a_repository_or_a_linked_site_is_never_deleted(tmp_path):
    lay_out(tmp_path, {"repository/.git/HEAD": "main", "site/home.html": "mine"})
    (tmp_path / "link").symlink_to("site")
    before = contents(tmp_path)
    for name in ("repository", "link"):
        with pytest.raises(FileError, match="Move it"), replacing_folder(tmp_path / name):
            pass
    assert contents(tmp_path) == before


def test_a_classmates_name_is_hidden_though_canvas_joins_its_words():
    others = OtherStudents([Student("leeann", "710001")], authors=[])
    assert others.hidden_in("with Ann Lee, not Ann Oak") == "with *** ***, not Ann Oak"


def test_a_handouts_log_has_no_path_of_the_teachers_machine(tmp_path):
    crashes = "class Bot:\n    def act(self, view):\n        raise KeyError(7)\n"
    lay_out(tmp_path, {"class/ann.py": crashes})
    short = {"rules": {"rounds": [3]}, "deals": 1, "baseline_deals": 1, "luck": False}
    run_league(tmp_path / "class", tmp_path / "out", ["greedy"], workers=1, **short)
    (handout,) = (tmp_path / "out" / "handouts").iterdir()
    assert "class_server.py" in handout.read_text()
    assert "/class_server.py" not in handout.read_text()
