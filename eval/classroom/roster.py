"""The names of a class's entries. They are published, and last from one run to the next."""

import itertools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import read_json, write_json
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.classroom.exports import Student
from fivecrowns_env.eval.runs.entrants import without_ids

ROSTER = "roster.json"
_VERSION = 2  # 1 had no list of students
_MOST_BYTES = 200_000_000
_ADDRESS_OR_NUMBER = re.compile(r"\S*@\S*|\d{4,}")

Authors = tuple[tuple[str, str], ...]  # the name and the id of each of an entry's students


@dataclass
class Roster:
    """All that a league has known of a class, so that a namesake takes over nobody's entry.

    Attributes:
        entries: The name of every entry that the class has ever had, by its authors.
        students: Everyone who was ever in the export, including those who have left.
    """

    entries: dict[Authors, str] = field(default_factory=dict)
    students: list[Student] = field(default_factory=list)

    def __bool__(self) -> bool:
        """Return whether the league has ever had a student."""
        return bool(self.entries)

    def enrol(self, students: Sequence[Student], taken: Collection[str]) -> str:
        """Find the name of some students' entry, and remember both them and the name.

        Args:
            students: The entry's authors. Other partners make another entry.
            taken: Names that a new entry must not have.

        Returns:
            The name that they had before, or else their own names with a count for a namesake.
        """
        self.students += [student for student in students if student not in self.students]
        authors = _authors((student.name, student.id) for student in students)
        if authors not in self.entries:
            name = " and ".join(_public_name(student, students) for student in students)
            self.entries[authors] = free_name(name, {*taken, *self.entries.values()})
        return self.entries[authors]


def free_name(name: str, taken: Collection[str]) -> str:
    """Return a name, or the first of `name (2)`, `name (3)` and so on that is not taken."""
    numbered = (f"{name} ({count})" for count in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _authors(names_and_ids: Iterable[Sequence[str]]) -> Authors:
    """Make a key that depends neither on the partners' order nor on how accents are encoded."""
    pairs = ((unicodedata.normalize("NFC", name), id_) for name, id_ in names_and_ids)
    return tuple(sorted(pairs))


def _public_name(student: Student, partners: Sequence[Student]) -> str:
    """Return a student's name without any address, long number or id of the partners'."""
    ids = [partner.id for partner in partners]
    name = _ADDRESS_OR_NUMBER.sub("", without_ids(student.name, ids)).replace("***", "")
    short_ids = {id_.casefold() for id_ in ids}
    words = [word for word in name.split() if word.strip("()").casefold() not in short_ids]
    return safe_text(" ".join(word for word in words if word.strip("()"))) or "anonymous"


def read_roster(out: Path) -> Roster:
    """Read the roster that a league keeps.

    Args:
        out: The league's folder.

    Returns:
        The roster, which is empty if the league has none.

    Raises:
        FileError: The file is damaged, or from a later release.
    """
    file = out / ROSTER
    if not file.is_file():
        return Roster()
    fields = read_json(file, _MOST_BYTES)
    try:
        if fields["version"] not in (1, _VERSION):
            raise ValueError(fields["version"])
        entries = {_authors(json.loads(key)): str(name) for key, name in fields["entries"].items()}
        rows = fields["students"] if fields["version"] > 1 else itertools.chain(*entries)
        students = [Student(*map(str, row)) for row in dict.fromkeys(map(tuple, rows))]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise FileError(f"{file} is damaged, or from a later release. Restore it.") from None
    # A teacher may have typed nicknames here.
    for name, count in Counter(entries.values()).items():
        if not name.strip():
            raise FileError(f"an entry in {file} has an empty name")
        if count > 1:
            raise FileError(f"{count} entries in {file} have the name {brief(name)}. Rename one.")
    return Roster(entries, students)


def write_roster(out: Path, roster: Roster) -> None:
    """Store a roster in the league's folder `out`."""
    entries = {json.dumps(authors): name for authors, name in roster.entries.items()}
    students = [list(student) for student in roster.students]
    write_json(out / ROSTER, {"version": _VERSION, "entries": entries, "students": students})
