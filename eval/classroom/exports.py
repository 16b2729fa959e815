"""Who handed in what, in the folder that Canvas, Moodle or Gradescope exports.

A file whose name follows a system's pattern belongs to that student, whatever lies beside it.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from fivecrowns_env._util.files import read_text
from fivecrowns_env.errors import FileError

# NAME[_LATE]_USER_ATTACHMENT_FILE, as Canvas's content_zipper.rb writes it. Anonymous marking
# leaves out the name. A name may hold short numbers, but an attachment's id is long.
_CANVAS_LAYOUT = (
    r"(?P<prefix>NAME(?:(?P<late>LATE|late)_)?)(?P<id>anon_[^\W_]+|\d+)_"
    r"(?:(?P<attachment>\d{3,})_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
)
_CANVAS = re.compile(_CANVAS_LAYOUT.replace("NAME", r"(?:(?P<name>.*?)_)??"))
_CANVAS_WITH_NUMBERED_NAME = re.compile(
    _CANVAS_LAYOUT.replace("NAME", r"(?P<name>(?:.*?_)??\d{1,2})_")
)
# To a name that it has had before, Canvas adds a count or a UUID, in front of all its suffixes.
_CANVAS_ADDITION = re.compile(
    r"-(?:\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(?:(?:\.[A-Za-z]\w*)*\.\w*)?$)"
)
# Two copies of such a file would be two bots. Any other file is kept under both of its names.
_BOT_SUFFIXES = (".py", ".ipynb", ".toml", ".zip")
# NAME_PARTICIPANT_assignsubmission_PLUGIN, a folder or a file's prefix: Moodle's downloader.php.
_MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
_GRADESCOPE_METADATA = "submission_metadata.yml"
_DOCUMENT_END = re.compile(r"^\.\.\.(?=\s*$)", re.MULTILINE)
_MOST_METADATA_BYTES = 200_000_000
_LITTER_PREFIXES = (".", "~", "#")  # of what a Mac or an editor leaves beside a file


class System(StrEnum):
    """The system that an export came from."""

    CANVAS = "canvas"
    MOODLE = "moodle"
    GRADESCOPE = "gradescope"


class Student(NamedTuple):
    """A student, as an export gives them.

    Attributes:
        name: The name, as the export spells it.
        id: Canvas's user id, Moodle's participant number, or Gradescope's SID or else the address.
        email: The address, which only Gradescope gives.
    """

    name: str
    id: str
    email: str = ""


class CanvasUpload(NamedTuple):
    """The parts of an upload's name by which Canvas takes feedback back.

    Attributes:
        prefix: All that comes before the user's id, such as `leeann_LATE_`.
        user_id: The user's id, which starts with `anon_` under anonymous marking.
        attachment_id: The upload's id. It is empty for text or a link that was typed in.
    """

    prefix: str
    user_id: str
    attachment_id: str


class Submission(NamedTuple):
    """What a student, or some partners, handed in.

    Attributes:
        students: Those whose work it is.
        parts: The files and folders, by the names that the students gave them. A folder that
            holds the whole submission has the empty name.
        system: The system that exported it.
        late: Whether Canvas marked it as late.
        upload: The latest upload, if the system is Canvas.
    """

    students: tuple[Student, ...]
    parts: Mapping[str, Path]
    system: System
    late: bool = False
    upload: CanvasUpload | None = None


class Export(NamedTuple):
    """What some system exported into a folder.

    Attributes:
        submissions: The submissions that count.
        paths: The folder's files and subfolders that are part of the export.
    """

    submissions: list[Submission]
    paths: set[Path]


def read_export(paths: Sequence[Path]) -> Export:
    """Find the submissions among the things in one folder.

    Args:
        paths: The folder's files and subfolders.

    Returns:
        The export, which has no paths if the folder holds none.

    Raises:
        FileError: Gradescope's metadata cannot be read.
    """
    export = Export([], set())
    paths = [path for path in paths if not path.name.startswith(_LITTER_PREFIXES)]
    for read in (_read_gradescope, _read_moodle, _read_canvas):  # the strictest pattern first
        found = read([path for path in paths if path not in export.paths])
        export.submissions.extend(found.submissions)
        export.paths.update(found.paths)
    return export


def _canvas_match(file_name: str) -> re.Match[str] | None:
    """Split the name of an upload that Canvas exported, or return None for any other file."""
    match = _CANVAS.fullmatch(file_name)
    if match is None:
        return None
    name = match["name"] or ""
    if name != name.lower():  # Canvas writes names in lower case, unlike a screenshot's
        return None
    # In `team_2_103_9003_bot.py`, 2 could be the user. It is part of the name if the next two
    # numbers fit a user and an upload, of which a site has many more.
    numbered = _CANVAS_WITH_NUMBERED_NAME.fullmatch(file_name)
    if numbered is None or numbered["id"] != match["attachment"]:
        return match
    if int(numbered["attachment"] or 0) > int(numbered["id"]):
        return numbered
    return match


def canvas_file_name(path: Path) -> str:
    """Return the name that Canvas has for an exported upload, with anything that it added."""
    match = _canvas_match(path.name)
    assert match is not None  # it is part of a submission
    return match["file"] or match["typed"]


def _read_canvas(paths: Sequence[Path]) -> Export:
    """Gather each student's uploads in a Canvas export."""
    by_student: dict[Student, dict[Path, re.Match[str]]] = defaultdict(dict)
    for path in paths:
        match = _canvas_match(path.name)
        if match:
            by_student[Student(match["name"] or "anonymous", match["id"])][path] = match
    submissions = [_canvas_submission(*item) for item in by_student.items()]
    return Export(submissions, set().union(*by_student.values()))


def _canvas_submission(student: Student, uploads: Mapping[Path, re.Match[str]]) -> Submission:
    """Make one student's submission, in which a later upload replaces an earlier one."""
    in_order = sorted(uploads, key=lambda path: (int(uploads[path]["attachment"] or 0), path))
    parts = {}
    for path in in_order:
        name = canvas_file_name(path)
        parts[_CANVAS_ADDITION.sub("", name, count=1)] = path
        if path.suffix.lower() not in _BOT_SUFFIXES:  # the number may be the student's own
            parts[name] = path
    latest = uploads[in_order[-1]]
    return Submission(
        students=(student,),
        parts=parts,
        system=System.CANVAS,
        late=bool(latest["late"]),
        upload=CanvasUpload(latest["prefix"], latest["id"], latest["attachment"] or ""),
    )


def _read_moodle(paths: Sequence[Path]) -> Export:
    """Gather each student's folders, or prefixed files, in a Moodle export."""
    parts_by_student: dict[Student, dict[str, Path]] = defaultdict(dict)
    exported = set()
    for path in paths:
        match = _MOODLE.fullmatch(path.name)
        if not match:
            continue
        exported.add(path)
        parts = parts_by_student[Student(match["name"], match["id"] or "")]
        if path.is_dir():
            parts.update({inner.name: inner for inner in path.iterdir()})
        else:
            parts[match["file"] or ""] = path
    submissions = [
        Submission((student,), parts, System.MOODLE) for student, parts in parts_by_student.items()
    ]
    return Export(submissions, exported)


def _read_gradescope(paths: Sequence[Path]) -> Export:
    """Read a Gradescope export, in which each student counts in their latest submission alone."""
    path_by_name = {path.name: path for path in paths}
    if _GRADESCOPE_METADATA not in path_by_name:
        return Export([], set())
    submitters = _gradescope_submitters(path_by_name[_GRADESCOPE_METADATA])
    latest = {student: name for name, students in submitters.items() for student in students}
    submissions = []
    for name, students in submitters.items():
        present = tuple(student for student in dict.fromkeys(students) if latest[student] == name)
        if present:
            parts = _gradescope_parts(path_by_name.get(name))
            submissions.append(Submission(present, parts, System.GRADESCOPE))
    names = {_GRADESCOPE_METADATA, *(name for name, students in submitters.items() if students)}
    return Export(submissions, {path for path in paths if path.name in names})


def _gradescope_parts(path: Path | None) -> dict[str, Path]:
    """Name the folder or the one file of a submission, which the export may also lack."""
    if path is None:
        return {}
    if path.is_dir():
        return {"": path}
    return {f"submission{path.suffix}": path}


def _gradescope_submitters(metadata: Path) -> dict[str, list[Student]]:
    """Read who made each submission, by the name of its folder, with the earliest first."""
    import yaml  # slow to import

    text = read_text(metadata, _MOST_METADATA_BYTES)
    text = _DOCUMENT_END.sub("---", text)  # or PyYAML would want a start to follow each end
    records: dict[str, Any] = {}
    try:
        # This loader leaves every value as text, so an id keeps its zeros.
        for document in yaml.load_all(text, yaml.CBaseLoader):
            records.update(document or {})
        names = sorted(records, key=lambda name: records[name].get(":created_at", ""))
        return {name: list(map(_submitter, records[name][":submitters"])) for name in names}
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise FileError(f"cannot read {metadata.name} ({cause}). Export the class again.") from None


def _submitter(fields: Mapping[str, Any]) -> Student:
    """Read one of a Gradescope submission's `:submitters`."""
    email = str(fields.get(":email", ""))
    return Student(str(fields[":name"]), str(fields.get(":sid") or email), email)
