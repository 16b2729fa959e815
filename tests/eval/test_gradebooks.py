"""The files for Canvas and Moodle, read back by the rules of those systems' importers."""

import csv
import re
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from fivecrowns_env.eval.classroom.gradebooks import Recipient, checked_title, write_gradebook

AWKWARD_NAMES = [
    "doejane",
    "team_12_34",
    "7",
    "anon",
    "._x",
    "~",
    "=cmd|' /C calc'!A0",
    'Zoë "Z", O\\',
    "two\nlines",
    "../up",
    "Points Possible",
    "李" * 200,
]


def student(folder, system, name, id_, mark=50.0, attachment="9001"):
    handout = folder / f"{system}{id_}.html"
    handout.write_text(f"for {id_}")
    return Recipient(system, name, id_, attachment, mark, handout)


def awkward_class(folder, system):
    return [
        student(folder, system, name, str(100 + number), number * 100.25, str(9000 + number))
        for number, name in enumerate(AWKWARD_NAMES)
    ]


def rows_in(folder):
    lines = (folder / "gradebook.csv").read_text(encoding="utf-8").splitlines()
    rows = [next(csv.reader([line])) for line in lines]  # Canvas tries its first lines one by one
    assert len({len(row) for row in rows}) == 1  # Moodle refuses a ragged file
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row)
    assert not any("\\" in line for line in lines)
    return rows


def handouts_in(folder):
    with zipfile.ZipFile(folder / "feedback.zip") as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert all("/" not in name and len(name.encode()) < 256 for name in files)
    assert not any(name.startswith((".", "~")) for name in files)  # which both systems skip
    return files


def canvas_marks(folder, title):
    """Canvas wants three columns of its own first, and finds a student by the second."""
    header, *rows = rows_in(folder)
    assert header == ["Student", "ID", "Section", title]
    return {row[1]: float(row[3]) for row in rows if "Points Possible" not in row[0]}


def canvas_owner(file_name):
    """The first two numbers are the user and the upload, unless the first word is `anon`."""
    words = file_name.split("_")
    assert not words[-1].startswith("link")
    if words[0] == "anon":
        return f"anon_{words[1]}", words[2]
    return tuple(word for word in words if word.isdecimal())[:2]


def test_canvas_gives_each_student_their_own_mark_and_handout(tmp_path):
    students = awkward_class(tmp_path, "canvas")
    write_gradebook(tmp_path, students, "Bots, week 2 (77)")
    assert canvas_marks(tmp_path, "Bots, week 2 (77)") == {s.id: s.mark for s in students}
    returned = {canvas_owner(name): text for name, text in handouts_in(tmp_path).items()}
    assert returned == {(s.id, s.attachment): f"for {s.id}" for s in students}


def test_moodle_gives_each_student_their_own_mark_and_handout(tmp_path):
    students = awkward_class(tmp_path, "moodle")
    write_gradebook(tmp_path, students, "Bots")
    header, *rows = rows_in(tmp_path)
    marks = {}
    for row in rows:
        cells = dict(zip(header, row, strict=True))
        marks[cells["Identifier"][len("Participant ") :]] = float(cells["Grade"])
        # Under an empty or older time, week one's grade would stand against week two's.
        written = datetime.fromisoformat(cells["Last modified (grade)"])
        assert abs(datetime.now(UTC) - written) < timedelta(minutes=5)
    assert marks == {s.id: s.mark for s in students}
    returned = {}
    for name, text in handouts_in(tmp_path).items():
        _, participant, *rest = name.split("_", 4)
        assert rest == ["assignsubmission", "file", "feedback.html"]
        returned[participant] = text
    assert returned == {s.id: f"for {s.id}" for s in students}


def test_those_whom_canvas_cannot_take_are_left_out_and_named(tmp_path):
    students = [
        student(tmp_path, "canvas", "zero", "1", mark=0.0),
        student(tmp_path, "canvas", "borrower", "2", mark=None),
        student(tmp_path, "canvas", "typist", "3", attachment=""),
        student(tmp_path, "canvas", "anonymous", "anon_a1B2c"),
        student(tmp_path, "moodle", "stray", "4"),
    ]
    notes = "\n".join(write_gradebook(tmp_path, students, "Bots"))
    assert canvas_marks(tmp_path, "Bots") == {"1": 0, "3": 50}
    assert {canvas_owner(name)[0] for name in handouts_in(tmp_path)} == {"1", "2", "anon_a1B2c"}
    assert re.search(r"gradebook.csv .*: borrower, anonymous, stray\.", notes)
    assert re.search(r"feedback.zip .*: typist, stray\.", notes)


@pytest.mark.parametrize(
    ("system", "id_", "mark", "files"),
    [
        ("canvas", "1", None, {"feedback.zip"}),
        ("canvas", "anon_x", 5.0, {"feedback.zip"}),
        ("moodle", "", 5.0, set()),
        ("gradescope", "1", 5.0, set()),
    ],
)
def test_no_earlier_runs_file_is_left_to_import(tmp_path, system, id_, mark, files):
    write_gradebook(tmp_path, [student(tmp_path, "canvas", "ann", "1")], "Bots")
    write_gradebook(tmp_path, [student(tmp_path, system, "ann", id_, mark)], "Bots")
    assert {path.name for path in tmp_path.iterdir() if path.suffix != ".html"} == files


@pytest.mark.parametrize("title", ["", " ", "ID", "Bots: Final Score", "=1+1", "a\nb"])
def test_a_title_under_which_marks_would_be_lost_is_refused(title):
    with pytest.raises(ValueError, match="cannot be called"):
        checked_title(title)
    assert checked_title("Final project (12)") == "Final project (12)"
