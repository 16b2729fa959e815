"""Who handed in what, and what each entry is called. No bot runs here."""

import io
import zipfile

import pytest
from helpers import SAMPLES, lay_out

import fivecrowns_env as fc
from fivecrowns_env.eval.classroom.archives import Allowance, unpack
from fivecrowns_env.eval.classroom.entries import find_entries
from fivecrowns_env.eval.classroom.exports import CanvasUpload, Student, System
from fivecrowns_env.eval.classroom.roster import Roster, read_roster, write_roster

UUID = "3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c"


def entries_of(folder, files):
    lay_out(folder, {f"class/{name}": text for name, text in files.items()})
    return find_entries(folder / "class", folder / "out", set())


def record(number, *names):
    people = "".join(f"  - :name: {name}\n    :sid: id-{name}\n" for name in names)
    return f"submission_{number}:\n  :created_at: 2026-10-0{number}\n  :submitters:\n{people}"


@pytest.mark.parametrize("wrapper", ["", "export/"])
@pytest.mark.parametrize(
    "upload", ["lee_7310041_99120_bot.py", "lee_7310041_assignsubmission_file/bot.py"]
)
def test_a_students_file_is_theirs_among_any_number_of_strays(tmp_path, upload, wrapper):
    strays = ["7310041.py", "notes.txt", "solution.py"]
    files = [wrapper + name for name in (upload, *strays, f"._{upload}")] + ["todo.md"]
    found = entries_of(tmp_path, dict.fromkeys(files, ""))
    assert list(found.sources) == ["lee"]
    assert found.students("lee") == (Student("lee", "7310041"),)
    assert found.ignored == [*strays, "todo.md"]


def test_canvas_takes_feedback_back_by_the_latest_upload(tmp_path):
    files = ["lee_LATE_12_999_a.py", "lee_LATE_12_1000_b.py", "anon_x9_text.html"]
    submissions = entries_of(tmp_path, dict.fromkeys(files, "")).submissions
    assert submissions["lee"].system is System.CANVAS
    assert submissions["lee"].upload == CanvasUpload("lee_LATE_", "12", "1000")
    assert submissions["anonymous"].upload == CanvasUpload("", "anon_x9", "")


@pytest.mark.parametrize(
    ("exported", "names"),
    [
        ("helper-7.py", {"helper.py"}),
        (f"bot-{UUID}.toml", {"bot.toml"}),
        ("my-2-bot-1.py", {"my-2-bot.py"}),
        ("weights-1.pth.tar", {"weights.pth.tar", "weights-1.pth.tar"}),
        ("table-3", {"table", "table-3"}),
    ],
)
def test_what_canvas_adds_to_a_name_is_undone(tmp_path, exported, names):
    found = entries_of(tmp_path, {f"lee_12_345_{exported}": ""})
    assert set(found.submissions["lee"].parts) == names


@pytest.mark.parametrize("marker", ["", "---\n", "...\n---\n", "---\n---\n", "...\n"])
def test_gradescopes_metadata_may_be_several_documents(tmp_path, marker):
    metadata = f"---\n{record(1, 'Al', 'Bo')}{marker}{record(2, 'Bo', 'Cy')}"
    found = entries_of(tmp_path, {"submission_metadata.yml": metadata})
    assert list(found.sources) == ["Al", "Bo and Cy"]


@pytest.mark.parametrize(
    ("student", "name"),
    [
        (Student("ann@example.test", "55", "other@example.test"), "anonymous"),
        (Student("Participant 123", "123"), "Participant"),
        (Student("Ann Oak (20240017)", "9"), "Ann Oak"),
        (Student("Ann Oak AOAK", "aoak"), "Ann Oak"),
        (Student("Group 3", "41"), "Group 3"),
    ],
)
def test_a_name_holds_no_id_or_address(student, name):
    assert Roster().enrol([student], taken=()) == name


def test_the_roster_remembers_partners_in_any_order_and_those_who_left(tmp_path):
    al, bo, cy = (Student(name, f"id-{name}", f"{name}@example.test") for name in "ABC")
    roster = Roster()
    assert roster.enrol([bo, al], ()) == "B and A"
    write_roster(tmp_path, roster)
    roster = read_roster(tmp_path)
    assert roster.enrol([al, bo], ()) == "B and A"
    assert roster.enrol([al, cy], ()) == "A and C"
    assert roster.students == [bo, al, cy]


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_of_the_roster_is_read(tmp_path, version):
    (tmp_path / "roster.json").write_bytes((SAMPLES / f"roster-v{version}.json").read_bytes())
    roster = read_roster(tmp_path)
    assert roster.students[0][:2] == ("Sam", "9022")
    assert roster.enrol([Student("Sam", "9001")], ()) == "Sam (2)"


@pytest.mark.parametrize("text", ["[]", '{"version": 3}', '{"version": 2, "entries": {"1": 1}}'])
def test_a_damaged_roster_is_named(tmp_path, text):
    lay_out(tmp_path, {"roster.json": text})
    with pytest.raises(fc.FileError, match="damaged"):
        read_roster(tmp_path)


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        ("Müller".encode(), "Müller"),
        ("Иван".encode(), "Иван"),
        ("Zoe\u0308".encode(), "Zoë"),
        ("Zoë".encode("cp437"), "Zoë"),
    ],
)
def test_an_unmarked_name_in_a_zip_is_decoded(tmp_path, stored, name):
    stand_in = "Q" * len(stored)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(stand_in, "")
    (tmp_path / "a.zip").write_bytes(content.getvalue().replace(stand_in.encode(), stored))
    unpack(tmp_path / "a.zip", tmp_path / "out", Allowance(1, 1))
    assert [path.name for path in (tmp_path / "out").iterdir()] == [name]


def test_two_groups_whose_names_end_in_one_number_stay_apart(tmp_path):
    found = entries_of(tmp_path, {"red_2_103_9003_bot.py": "", "blue_2_104_9004_bot.py": ""})
    assert list(found.sources) == ["red_2", "blue_2"]
    assert found.students("red_2") == (Student("red_2", "103"),)


@pytest.mark.parametrize(
    ("upload", "student"),
    [
        ("7_12347_678903_bot.py", Student("7", "12347")),
        ("lee_12_345678_2024_bot.py", Student("lee", "12")),
        ("lee_4321_345678_999999_bot.py", Student("lee", "4321")),
    ],
)
def test_a_number_beside_canvas_ids_is_not_taken_for_one(tmp_path, upload, student):
    (submission,) = entries_of(tmp_path, {upload: ""}).submissions.values()
    assert submission.students == (student,)


def test_a_screenshot_does_not_make_a_folder_an_export(tmp_path):
    files = ["ann.py", "Screenshot_20270102_153000_Chrome.jpg"]
    assert list(entries_of(tmp_path, dict.fromkeys(files, "")).sources) == ["ann"]
