"""Write `grades.csv`, and keep a copy of each different one in `grades/`."""

import datetime
import filecmp
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import make_folder, replacing
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.eval.classroom.exports import Student
from fivecrowns_env.eval.classroom.grades import Grade

GRADES = "grades.csv"
PAST_GRADES = "grades"
_DECIMALS = 2  # of a margin, whose interval is some points wide
_COPY_PATTERN = "[0-9][0-9][0-9][0-9]_*.csv"


def grade_rows(grades: Iterable[Grade]) -> list[dict[str, Any]]:
    """Lay the grades out as `--json` prints them, with all their digits.

    Args:
        grades: The entries' grades.

    Returns:
        A row for each student, and for each entry that is from no class's export.
    """
    rows = []
    for grade in grades:
        for student in grade.students or [Student(grade.entry, "")]:
            who = {"student": safe_text(student.name), "student_id": student.id}
            rows.append(who | _columns_of(grade))
    return rows


def _columns_of(grade: Grade) -> dict[str, Any]:
    """Give the part of a row that an entry's students share."""
    columns: dict[str, Any] = {
        "entry": grade.entry,
        "late": "late" if grade.late else "",
        "status": grade.status,
        "cause": grade.cause,
        "mark": grade.mark,
        "rank": grade.rank,
        "faults": grade.faults,
        "uses": "; ".join(grade.uses),
        "same_as": "; ".join(grade.same_as),
        "plays_like": grade.plays_like,
        "left_out_cells": "; ".join(map(str, grade.left_out_cells)),
    }
    for baseline, margin in grade.margins.items():
        columns[f"vs_{baseline}"] = margin.value
        columns[f"vs_{baseline}_ci"] = margin.interval
    return columns | {"file": grade.file, "handout": grade.handout}


def write_grades(folder: Path, grades: Iterable[Grade]) -> None:
    """Write a league's `grades.csv`, and keep a copy of it unless the latest copy is the same.

    Args:
        folder: The league's folder.
        grades: The entries' grades.

    Raises:
        FileError: A file cannot be written.
    """
    from fivecrowns_env.eval.report.files import write_csv  # slow to import

    path = folder / GRADES
    if path.is_file():  # it has no copy if an earlier release wrote it, or the teacher edited it
        _keep_copy(path)
    rows = [{key: _rounded(value) for key, value in row.items()} for row in grade_rows(grades)]
    write_csv(path, rows)
    _keep_copy(path)


def _rounded(value: Any) -> Any:
    """Round a figure, or both ends of an interval. Leave any other value as it is."""
    if isinstance(value, list):
        return [_rounded(end) for end in value]
    if isinstance(value, float):
        return round(value, _DECIMALS) + 0.0  # which turns -0.0 into 0.0
    return value


def _keep_copy(path: Path) -> None:
    """Copy the grades under the next number and their date, unless the latest copy is the same."""
    folder = make_folder(path.parent / PAST_GRADES)
    latest = max(folder.glob(_COPY_PATTERN), default=None)
    filecmp.clear_cache()
    if latest and filecmp.cmp(latest, path, shallow=False):
        return
    number = int(latest.name.partition("_")[0]) + 1 if latest else 1
    date = datetime.date.fromtimestamp(path.stat().st_mtime)
    with replacing(folder / f"{number:04}_{date}.csv") as partial:
        shutil.copyfile(path, partial)
        shutil.copymode(path, partial)
