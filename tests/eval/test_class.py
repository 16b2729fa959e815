import csv
import json
import re
import zipfile

import mock_class
import pytest
from helpers import SAMPLES, cli, contents, lay_out
from mock_class import BOT, Student, bot, gradescope, moodle, students, zipped

import fivecrowns_env as fc
from fivecrowns_env.app.commands.league import _grade_cells
from fivecrowns_env.eval import check_bot, run_league
from fivecrowns_env.eval.classroom import entries
from fivecrowns_env.eval.classroom.archives import Allowance, unpack
from fivecrowns_env.eval.classroom.grades import Grade
from fivecrowns_env.eval.runs.entrants import without_ids

SHORT = {"rounds": [5, 6], "max_turns": 10}
RANDOM = (
    "import random\nclass Bot:\n  def act(self, view): return random.choice(view.legal_actions)"
)


def league(folder, export, **settings):
    (folder / "class.zip").write_bytes(export)
    settings = {"rules": SHORT, "deals": 1, "baseline_deals": 3, "workers": 1} | settings
    return run_league(folder / "class.zip", folder / "out", ["greedy"], **settings)


@pytest.mark.parametrize(
    "layout",
    [
        "canvas",
        pytest.param("moodle", marks=pytest.mark.slow),
        pytest.param("gradescope", marks=pytest.mark.slow),
    ],
)
def test_a_class_of_thirty_gets_thirty_rows(tmp_path, layout):
    lay_out(tmp_path, {"rules.toml": "rounds = [5, 6, 7]\nmax_turns = 10"})
    (tmp_path / "class.zip").write_bytes(getattr(mock_class, layout)(class_ := students()))
    flags = "--rules rules.toml --deals 1 --lineups 6 --baseline-deals 4 --live-bots 40 --workers 1"
    cli("league", "class.zip", "--out", "out", "--agents", "expert", *flags.split(), cwd=tmp_path)
    with open(tmp_path / "out" / "grades.csv", encoding="utf-8-sig") as file:
        rows = {row["student_id"]: row for row in csv.DictReader(file)}
    assert len(rows) == 30
    for student in class_:
        row = rows[student.id]
        assert row["status"] == student.status and student.says in row["cause"], row
        assert bool(row["rank"]) == bool(row["vs_expert_low"]) == (student.status == "played")
        assert not row["student"].startswith("=")
    original, copy, wrapper, other, *_ = (rows[student.id] for student in class_)
    assert copy["entry"] in original["same_as"].split("; ")
    assert other["entry"] not in original["same_as"].split("; ")
    assert original["vs_expert"] == copy["vs_expert"] and wrapper["plays_like"] == "greedy"
    assert (wrapper["uses"], original["uses"], original["plays_like"]) == ("greedy", "", "")
    assert not list(tmp_path.rglob("escaped.py"))

    public, key = (
        contents(tmp_path / "out" / "public"),
        (tmp_path / "out" / "secret.key").read_text(),
    )
    assert {path.suffix for path in public} == {".html"}
    for path, content in public.items():
        text = f"{path.relative_to(tmp_path)} {content.decode()}"
        assert (
            not re.search(r"(?<![\d.])9008\d{3}(?!\d)|example\.test", text) and key[:20] not in text
        )
        if path.parent.name != "games":
            for link in re.findall(r'href="([^"#:]+)["#]', text):
                assert (path.parent / link).resolve() in public
    handouts = [path.read_text() for path in (tmp_path / "out" / "handouts").iterdir()]
    assert len(handouts) == 30 and not any("<a " in page for page in handouts)
    assert all(len(set(re.findall(r"(?i)pupil ?[a-b][a-z]", page))) <= 1 for page in handouts)
    assert sum("Its margin against expert" in page for page in handouts) == 19
    assert any('data-kind="missed_take"' in page for page in handouts)


@pytest.mark.parametrize("players", [2, 3])
def test_a_grade_does_not_depend_on_the_classmates(tmp_path, players):
    own, others = Student("Mo", "5000", {"bot.py": RANDOM}), students()[:3]

    def grade(class_):
        results = league(tmp_path, moodle(class_), players=players)
        (row,) = (row for row in results["grades"] if row["student"] == "Mo")
        return row["vs_greedy"], row["vs_greedy_ci"], results["baseline_games_played"]

    first = grade([own, others[0]])
    assert grade([own, others[0]]) == (*first[:2], 0)
    (tmp_path / "out" / "baselines" / "results.sqlite").unlink()
    early = Student("Al", "4000", {"bot.py": bot(1)})
    assert grade([own, early, *others])[:2] == first[:2]


def test_each_partner_has_a_row_and_only_the_latest_submission_counts(tmp_path):
    who = "  - :name: {}\n    :sid: 00{}\n".format
    metadata = "submission_1:\n  :created_at: 2026-10-01\n  :submitters:\n" + who("Al", 17)
    metadata += "submission_2:\n  :created_at: 2026-10-02\n  :submitters:\n"
    files = {"submission_1/bot.py": "?", "submission_2/bot.py": bot(1)}
    files["submission_metadata.yml"] = metadata + who("Al", 17) + who("Bo", 18)
    rows = league(tmp_path, zipped(files))["grades"]
    assert [(r["student_id"], r["entry"], r["status"]) for r in rows] == [
        ("0017", "Al and Bo", "played"),
        ("0018", "Al and Bo", "played"),
    ]


@pytest.mark.parametrize(
    ("export", "names"),
    [
        (moodle(students()[:2], folders=False), ["Pupil AA", "Pupil AB"]),
        (
            zipped({"anon_x9Z_777_bot.py": "", "LATE_anon_k2_888_b_1_222_c.py": ""}),
            ["anonymous", "anonymous (2)"],
        ),
        (zipped({"lee_12_text.html": "", "ng_late_13_444_5_666_a.py": ""}), ["lee", "ng"]),
        (
            zipped(
                {
                    "team_1_16_101_b.py": "",
                    "o'ne-शर्मा_17_102_b.py": "",
                    f"_18_103_{'字' * 90}.pdf": "",
                }
            ),
            ["team_1", "o'ne-शर्मा", "anonymous"],
        ),
        (zipped({"run_1_a.py": "", "dqn_1_2_a.py": ""}), ["dqn_1_2_a", "run_1_a"]),
        (zipped({"bots/ann.py": "", "bots/bo/bot.py": ""}), ["ann", "bo"]),
    ],
    ids=["moodle without folders", "anonymous", "typed", "odd names", "not an export", "plain"],
)
def test_other_layouts_name_their_entries_zipped_or_not(tmp_path, export, names):
    (tmp_path / "class.zip").write_bytes(export)
    assert (
        list(entries.find_entries(tmp_path / "class.zip", tmp_path / "out", set()).sources) == names
    )
    unpack(tmp_path / "class.zip", folder := tmp_path / "unzipped", Allowance(9, 9))
    folder = folder / "bots" if (folder / "bots").exists() else folder
    assert list(entries.find_entries(folder, tmp_path / "out", set()).sources) == names


@pytest.mark.parametrize("name", ["../out.py", "/tmp/../out.py", "a\\..\\..\\out.py"])
def test_an_export_cannot_write_outside_its_folder(tmp_path, name):
    with pytest.raises(fc.FileError, match="outside its folder"):
        league(tmp_path, zipped({name: ""}))


def test_an_export_past_the_limit_is_refused_before_it_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        archive.writestr("bot.py", "")
        archive.infolist()[0].file_size = 2_000_000_001
    with pytest.raises(fc.FileError, match="the limit is 100,000 files and 2,000 MB"):
        run_league(tmp_path / "class.zip", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_damaged_metadata_is_named(tmp_path):
    with pytest.raises(fc.FileError, match=r"cannot read submission_metadata\.yml"):
        league(tmp_path, gradescope([Student("O'Neil", "1", {})]))


def test_a_student_can_check_the_zip_that_they_hand_in(tmp_path):
    (tmp_path / "hw.zip").write_bytes(zipped({"hw/agent.py": BOT.format(3)}))
    results = check_bot(tmp_path / "hw.zip", rules=SHORT, games=2)
    assert (results["classes"], results["faults"]) == (["Bot"], 0)


@pytest.mark.parametrize("stored", [False, True])
def test_a_later_namesake_takes_over_nothing(tmp_path, stored):
    first, second = (Student("Sam", id_, {"bot.py": bot(1)}) for id_ in ("9022", "9001"))
    league(tmp_path, moodle([first]))
    if stored:
        (tmp_path / "out" / "roster.json").write_bytes((SAMPLES / "roster-v1.json").read_bytes())
    rows = league(tmp_path, moodle([first, second]))["grades"]
    assert [(row["student_id"], row["entry"]) for row in rows[:2]] == [
        ("9022", "Sam"),
        ("9001", "Sam (2)"),
    ]


def give_nicknames(roster_file, nicknames):
    roster = json.loads(roster_file.read_text("utf-8"))
    roster["entries"] = dict(zip(roster["entries"], nicknames, strict=True))
    roster_file.write_text(json.dumps(roster), "utf-8")


def test_nicknames_are_published_and_the_marks_go_to_the_real_students(tmp_path):
    names = {"Ann Quill": "9001", "Bo Zephyr": "9002"}
    export = moodle([Student(name, id_, {"bot.py": bot(int(id_))}) for name, id_ in names.items()])
    before = league(tmp_path, export, marks="random=0,expert=20")["grades"]
    give_nicknames(tmp_path / "out" / "roster.json", ["Fox", "../Owl"])
    after = league(tmp_path, export)["grades"]
    assert {row["entry"] for row in after} == {"Fox", "../Owl"}
    assert {row["student"]: row["mark"] for row in after} == {
        row["student"]: row["mark"] for row in before
    }
    public = b"".join(contents(tmp_path / "out" / "public").values())
    assert b"Fox" in public and b"Quill" not in public and b"Zephyr" not in public
    assert "Participant 9001" in (tmp_path / "out" / "gradebook.csv").read_text("utf-8-sig")

    give_nicknames(tmp_path / "out" / "roster.json", ["Fox", "Fox"])
    with pytest.raises(fc.FileError, match=r"2 entries in .* have the name 'Fox'"):
        league(tmp_path, export)


@pytest.mark.parametrize(
    ("twins", "shown"), [((), ""), (("bo",), "bo"), (("bo", "cy"), "2 others")]
)
def test_the_printed_grades_show_lateness_and_copies(twins, shown):
    cells = _grade_cells(Grade("ann", "played", late=True, same_as=twins))
    assert (cells["late"], cells["same as"]) == ("late", shown)


def test_an_id_is_hidden_in_any_case_and_without_its_zeros():
    hidden = without_ids("a5550001.py 987654 19876543", ["A5550001", "00987654"])
    assert hidden == "***.py *** 19876543"
