"""Write the marks and the handouts in the forms that Canvas and Moodle import.

Gradescope takes marks only from its autograder, and a plain folder came from no system, so
neither gets these files.
"""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import replacing, write_text
from fivecrowns_env._util.names import cell_text, printable, safe_text

GRADEBOOK = "gradebook.csv"
FEEDBACK = "feedback.zip"

# Canvas takes a column with such a title for one of its own, and not for an assignment.
_CANVAS_OWN_TITLE = re.compile(
    r"\A(Student|ID|Section)\Z|(Current|Final) (Score|Points|Grade)|Override (Score|Grade|Status)"
)
_LONGEST_NAME = 40  # in a file's name, which has a limit in bytes


class Recipient(NamedTuple):
    """A student of an export, with what is to be handed back.

    Attributes:
        system: Where the export came from, such as "canvas" or "moodle".
        name: The student's name, as the export gave it.
        id: Canvas's user id or Moodle's participant number. It is empty if the export had none.
        attachment: Canvas's id of the student's latest upload, or empty if there is none.
        mark: The student's mark, or None if there is none.
        handout: The student's page.
    """

    system: str
    name: str
    id: str
    attachment: str
    mark: float | None
    handout: Path


class _Importer(Protocol):
    """What one system's importers ask of the two files.

    Attributes:
        gradebook_advice: How a teacher imports the marks.
        feedback_advice: How a teacher returns the handouts.
    """

    gradebook_advice: str
    feedback_advice: str

    def header(self, title: str) -> list[str]:
        """Name the gradebook's columns, for an assignment with this title."""

    def row(self, student: Recipient) -> list[str]:
        """Make the row of a student who has a mark and a numeric id."""

    def feedback_name(self, student: Recipient) -> str | None:
        """Name the student's handout in the zip. None means that the system cannot take it."""


class _Canvas:
    """The rules of Canvas's `GradebookImporter` and `infer_comment_context_from_filename`."""

    gradebook_advice = (
        "In Canvas, import it under Grades. If this is a group assignment, the export names only "
        "one member of each group, so see that the others get the mark too."
    )
    feedback_advice = "In Canvas, give it to the assignment's Re-Upload Submissions."

    def header(self, title: str) -> list[str]:
        """Name the columns. No row of points follows, since those are the teacher's to set."""
        return ["Student", "ID", "Section", title]

    def row(self, student: Recipient) -> list[str]:
        """Make a student's row, which Canvas matches by its id."""
        # With those capitals, Canvas would take this row for the assignment's points.
        name = _name_cell(student).replace("Points Possible", "points possible")
        return [name, student.id, "", _mark_cell(student)]

    def feedback_name(self, student: Recipient) -> str | None:
        """Name a handout after the upload that it answers. Typed text and links have none."""
        if not student.attachment:
            return None
        ending = f"{student.id}_{student.attachment}_feedback.html"
        if student.id.startswith("anon_"):
            return ending
        # The first word must not be a number, "anon" or the name of a group.
        return f"for-{_name_in_file(student)}_{ending}"


class _Moodle:
    """The rules of Moodle's `importgradeslib.php` and `importziplib.php`, in English."""

    gradebook_advice = (
        "In Moodle, give it to the assignment's Upload grading worksheet, before any feedback. Use "
        "neither file for a group's assignment, whose export has groups' ids and not students'."
    )
    feedback_advice = "In Moodle, give it to Upload multiple feedback files in a zip."

    def header(self, title: str) -> list[str]:
        """Name the columns. The file is given to one assignment, so it needs no title."""
        return ["Identifier", "Full name", "Grade", "Last modified (grade)"]

    def row(self, student: Recipient) -> list[str]:
        """Make a student's row. Moodle keeps any grade that was changed after the row's time."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return [f"Participant {student.id}", _name_cell(student), _mark_cell(student), now]

    def feedback_name(self, student: Recipient) -> str | None:
        """Name a handout with the participant's number as its second part."""
        if not student.id.isdecimal():
            return None
        return f"{_name_in_file(student)}_{student.id}_assignsubmission_file_feedback.html"


_IMPORTERS: dict[str, _Importer] = {"canvas": _Canvas(), "moodle": _Moodle()}


def checked_title(title: str) -> str:
    """Refuse a title under which Canvas would lose the marks, or a spreadsheet run a formula.

    Args:
        title: The assignment's title in Canvas, which may end with its id in brackets.

    Returns:
        The same title.

    Raises:
        ValueError: The title cannot head a column of marks.
    """
    is_plain_text = title.strip() and title == cell_text(printable(title))
    if not is_plain_text or _CANVAS_OWN_TITLE.search(title):
        raise ValueError(
            f"a gradebook's column cannot be called {brief(title)}. Give another title with the "
            'id from the assignment\'s address in Canvas, as in "Bots (1234)"'
        )
    return title


def write_gradebook(folder: Path, recipients: Sequence[Recipient], title: str) -> list[str]:
    """Write `gradebook.csv` and `feedback.zip` for the system that most students came from.

    A file that would be empty is removed, so that an earlier run's cannot be imported by mistake.

    Args:
        folder: The league's folder.
        recipients: Every student of the export.
        title: The title of Canvas's column.

    Returns:
        Sentences for the teacher, which say what to do with each file and whom it leaves out.

    Raises:
        FileError: A handout cannot be read, or a file cannot be written.
    """
    (folder / GRADEBOOK).unlink(missing_ok=True)
    (folder / FEEDBACK).unlink(missing_ok=True)
    systems = Counter(student.system for student in recipients if student.system in _IMPORTERS)
    if not systems:
        return []
    system, _ = systems.most_common(1)[0]
    importer = _IMPORTERS[system]
    students = [student for student in recipients if student.system == system]
    notes = []
    if any(student.mark is not None for student in recipients):
        marked = _write_marks(folder / GRADEBOOK, importer, students, title)
        notes += _notes(folder / GRADEBOOK, importer.gradebook_advice, marked, recipients)
    answered = _write_feedback(folder / FEEDBACK, importer, students)
    notes += _notes(folder / FEEDBACK, importer.feedback_advice, answered, recipients)
    return notes


def _write_marks(
    path: Path, importer: _Importer, students: Sequence[Recipient], title: str
) -> list[Recipient]:
    """Write a row for each student whom the system can give a mark, and return those students."""
    # In Canvas an empty cell would erase a mark that the teacher gave by hand.
    marked = [each for each in students if each.mark is not None and each.id.isdecimal()]
    if marked:
        text = io.StringIO()
        csv.writer(text).writerows([importer.header(title), *map(importer.row, marked)])
        write_text(path, text.getvalue())
    return marked


def _write_feedback(
    path: Path, importer: _Importer, students: Sequence[Recipient]
) -> list[Recipient]:
    """Zip each handout that the system can take back, and return those handouts' students."""
    by_file_name = {}
    for student in students:
        file_name = importer.feedback_name(student)
        if file_name is not None:
            by_file_name[file_name] = student
    if by_file_name:
        with (
            replacing(path) as partial,
            zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
        ):
            for file_name, student in by_file_name.items():
                archive.write(student.handout, file_name)
    return list(by_file_name.values())


def _notes(
    path: Path, advice: str, included: Sequence[Recipient], everyone: Sequence[Recipient]
) -> list[str]:
    """Tell the teacher what to do with a file, and who is not in it."""
    if not included:
        return [f"There is no {path.name}, because the export lacks the ids that it needs."]
    notes = [f"Wrote {path}. {advice}"]
    left_out = [safe_text(student.name) for student in everyone if student not in included]
    if left_out:
        notes.append(f"{path.name} leaves these students to you: {', '.join(left_out)}.")
    return notes


def _name_cell(student: Recipient) -> str:
    """Write a name on one line, and so that no spreadsheet runs it. Neither system needs it."""
    name = safe_text(student.name).replace("\\", "/")  # PHP reads a backslash as an escape
    return cell_text(name)


def _mark_cell(student: Recipient) -> str:
    """Write a mark with a decimal point, and with no exponent or separator of thousands."""
    return f"{student.mark:.2f}"


def _name_in_file(student: Recipient) -> str:
    """Keep a name's letters and digits, since both systems split a file's name at underscores."""
    words = re.findall(r"[^\W_]+", student.name)
    return "-".join(words)[:_LONGEST_NAME] or "student"
