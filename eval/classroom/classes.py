"""Who handed in what, in the folder that Canvas, Moodle or Gradescope exports."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fivecrowns_env._util.files import read_json, read_text, write_json
from fivecrowns_env.errors import FileError

# NAME[_LATE]_USER_ATTACHMENT_FILE, as Canvas's content_zipper.rb writes it.
# A name may hold short numbers, as a group's does, but an attachment's id is long.
_CANVAS = re.compile(
    r"(?:(?P<name>.*?)_)??(?:(?P<late>LATE|late)_)?(?P<id>anon_[^\W_]+|\d+)_"
    r"(?:(?P<attachment>\d{3,})_(?P<file>.+)|(?P<typed>text|link)\.html)"
)
# NAME_PARTICIPANT_assignsubmission_PLUGIN, a folder or a file's prefix: Moodle's downloader.php.
_MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
ROSTER, _ROSTER_VERSION = "roster.json", 1
_GRADESCOPE = "submission_metadata.yml"
_RESUBMITTED = re.compile(r"-\d+(?=\.\w+$)")  # which Canvas adds to a name that it has had before
_MOST_METADATA_BYTES = 200_000_000


class Student(NamedTuple):
    name: str
    id: str
    email: str = ""


class Submission(NamedTuple):
    students: tuple[Student, ...]
    parts: Mapping[str, Path]  # files and folders, by their own names; "" is the whole
    late: bool = False


def _canvas(paths: list[Path]) -> dict[Path, Submission]:
    by_student = defaultdict(list)
    for path in paths:
        if named := _CANVAS.fullmatch(path.name):
            by_student[named["id"]].append((int(named["attachment"] or 0), path, named))
    found: dict[Path, Submission] = {}
    for id_, uploads in by_student.items():
        parts = {}
        for _, path, match in sorted(uploads):  # so that a later upload replaces an earlier one
            name = match["file"] or f"{match['typed']}.html"
            parts[_RESUBMITTED.sub("", name)] = path
            if path.suffix.lower() not in (".py", ".ipynb", ".toml", ".zip"):  # its own number?
                parts[name] = path
        student = Student(match["name"] or "anonymous", id_)
        submission = Submission((student,), parts, bool(match["late"]))
        found |= {path: submission for _, path, _ in uploads}
    return found


def _moodle(paths: list[Path]) -> dict[Path, Submission]:
    found, parts = {}, defaultdict[Student, dict[str, Path]](dict)
    for path in paths:
        if match := _MOODLE.fullmatch(path.name):
            student = Student(match["name"], match["id"] or "")
            inner = {each.name: each for each in path.iterdir()} if path.is_dir() else {}
            parts[student] |= inner or {match["file"] or "": path}
            found[path] = Submission((student,), parts[student])
    return found


def _gradescope(folder: Path) -> dict[Path, Submission]:
    """Each student is in their latest submission alone."""
    import yaml  # slow to import

    text, latest = read_text(folder / _GRADESCOPE, _MOST_METADATA_BYTES), dict[Student, Path]()
    paths = {path.name: path for path in folder.iterdir()}
    try:
        # This loader leaves every value as text, so an id keeps its zeros.
        records: dict[str, Any] = yaml.load(text, yaml.CBaseLoader)
        for name in sorted(records, key=lambda name: records[name].get(":created_at", "")):
            for who in records[name][":submitters"]:
                email = who.get(":email", "")
                student = Student(str(who[":name"]), str(who.get(":sid") or email), str(email))
                latest[student] = paths.get(name, folder / ".absent" / str(len(latest)))
    except (yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise FileError(f"cannot read {_GRADESCOPE} ({cause}). Export the class again.") from None
    nobody, replaced = Submission((), {}), (n for n in records if records[n][":submitters"])
    found = {paths[name]: nobody for name in (_GRADESCOPE, *replaced) if name in paths}
    for student, path in latest.items():
        parts = {"" if path.is_dir() else f"submission{path.suffix}": path} if path.exists() else {}
        found[path] = Submission((*found.get(path, nobody).students, student), parts)
    return found


def submissions_among(folder: Path, paths: list[Path]) -> dict[Path, Submission]:
    """The submission that each of an export's paths is part of. Empty for any other folder."""
    if folder / _GRADESCOPE in paths:
        return _gradescope(folder)
    readers: list[Callable[[list[Path]], dict[Path, Submission]]] = [_moodle, _canvas]
    for reader in readers:
        found = reader(paths)
        if len(found) * 5 >= 4 * sum(not each.name.startswith(".") for each in paths) and found:
            return found
    return {}


def read_roster(out: Path) -> dict[str, str]:
    """So that a namesake who hands in later does not take over another's entry."""
    if not (out / ROSTER).is_file():
        return {}
    fields = read_json(out / ROSTER, _MOST_METADATA_BYTES)
    is_known = isinstance(fields, dict) and fields.get("version") == _ROSTER_VERSION
    if not (is_known and isinstance(fields.get("entries"), dict)):
        raise FileError(f"{out / ROSTER} is damaged, or from a later release. Restore it.")
    return fields["entries"]


def write_roster(out: Path, roster: dict[str, str]) -> None:
    write_json(out / ROSTER, {"version": _ROSTER_VERSION, "entries": roster})
