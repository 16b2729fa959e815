"""Which entries a folder of bots or a class's export holds, and what each one is called."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.diagnosis import Reason
from fivecrowns_env.agents.outside.folders import Copy
from fivecrowns_env.agents.outside.startup import Refusal
from fivecrowns_env.agents.specs import SKIPPED_PREFIXES
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.classroom.archives import Allowance, unpack
from fivecrowns_env.eval.classroom.exports import Export, Student, Submission, read_export
from fivecrowns_env.eval.classroom.roster import Roster, read_roster
from fivecrowns_env.eval.classroom.submissions import ENTRY_SUFFIXES, MEND_AND_CHECK, ONLY_ITS_OWN
from fivecrowns_env.eval.runs.entrants import Entrant

MOST_CLASS_FILES = 100_000
MOST_CLASS_MEGABYTES = 2000


class FoundEntries(NamedTuple):
    """What a folder of bots or a class's export holds.

    Attributes:
        sources: Each entry's file, folder or submission, by the entry's name.
        ignored: The names of the files that are neither entries nor hidden. They may hold ids.
        unpacked: The files of a zip, which last as long as this does. None for a folder.
        roster: The league's roster, with today's students added.
    """

    sources: dict[str, Path | Submission]
    ignored: list[str]
    unpacked: Copy | None
    roster: Roster

    @property
    def submissions(self) -> dict[str, Submission]:
        """The entries that came from an export, by name."""
        return {name: each for name, each in self.sources.items() if isinstance(each, Submission)}

    def students(self, name: str) -> tuple[Student, ...]:
        """Return the students of the entry with this name. Only an export's entries have any."""
        source = self.sources.get(name)
        return source.students if isinstance(source, Submission) else ()

    def ids(self) -> list[str]:
        """List the ids and addresses of all who were ever in the export, the longest first."""
        texts = {text for student in self.roster.students for text in (student.id, student.email)}
        return sorted(texts - {""}, key=lambda text: (-len(text), text))


def find_entries(source: Path, out: Path, taken: Collection[str]) -> FoundEntries:
    """List and name the entries in a folder or a zip. None of their files is opened.

    Beside an export's files nothing else is an entry, since a stray file's name may hold an id.

    Args:
        source: The folder or the zip.
        out: The league's folder, which keeps the roster and is never an entry.
        taken: The names that the baselines' games are stored under.

    Returns:
        The entries.

    Raises:
        FileError: The folder, the zip, the export's metadata or the roster cannot be read.
    """
    roster = read_roster(out)
    folder = source
    unpacked = None
    if source.is_file():
        unpacked = Copy({})
        folder = unpacked.path
        unpack(source, folder, Allowance(MOST_CLASS_FILES, MOST_CLASS_MEGABYTES))
    paths, export = _contents(folder, out, is_zip=unpacked is not None)
    others = [path for path in _visible(paths) if path not in export.paths]
    sources: dict[str, Path | Submission] = {}
    if export.paths:
        sources.update(_students_entries(export.submissions, taken, roster))
        ignored = others
    else:
        sources.update(_plain_entries(others, taken))
        ignored = [path for path in others if not _may_be_entry(path)]
    return FoundEntries(sources, [path.name for path in ignored], unpacked, roster)


def _contents(folder: Path, out: Path, *, is_zip: bool) -> tuple[list[Path], Export]:
    """List a folder's contents and its export, looking into a subfolder that wraps them all."""
    real_out = Path(os.path.realpath(out))
    paths = [
        path for path in _listed(folder) if not real_out.is_relative_to(os.path.realpath(path))
    ]
    export = read_export(paths)
    subfolders = [path for path in _visible(paths) if path.is_dir()]
    if export.paths or len(subfolders) != 1:
        return paths, export
    wrapper = subfolders[0]
    beside = [path for path in _visible(paths) if path != wrapper]
    if any(map(_may_be_entry, beside)):
        return paths, export
    inner_paths = _listed(wrapper)
    inner_export = read_export(inner_paths)
    if inner_export.paths or (is_zip and not beside):
        return inner_paths + beside, inner_export
    return paths, export


def _listed(folder: Path) -> list[Path]:
    """List a folder's files and subfolders in order, or raise FileError."""
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise FileError(f"cannot read the folder of bots {folder}: {error.strerror}") from None


def _visible(paths: Iterable[Path]) -> list[Path]:
    """Leave out hidden and private files, and backups."""
    return [path for path in paths if not path.name.startswith(SKIPPED_PREFIXES)]


def _may_be_entry(path: Path) -> bool:
    """Say whether a path is a folder or has an entry's suffix, even if it is a broken link."""
    return path.is_dir() or path.suffix.lower() in ENTRY_SUFFIXES


def _apart_from(name: str, taken: Collection[str]) -> str:
    """Return an entry's name, with a slash after it if a baseline has that name."""
    return f"{name}/" if name in taken else name


def _students_entries(
    submissions: Sequence[Submission], taken: Collection[str], roster: Roster
) -> dict[str, Submission]:
    """Name each submission after its students. New namesakes are counted in order of their ids."""

    def id_order(submission: Submission) -> tuple[int, str, tuple[Student, ...]]:
        first_id = submission.students[0].id
        return len(first_id), first_id, submission.students

    entries = {}
    for submission in sorted(submissions, key=id_order):
        name = roster.enrol(submission.students, taken)
        entries[_apart_from(name, taken)] = submission
    return entries


def _plain_entries(paths: Sequence[Path], taken: Collection[str]) -> dict[str, Path]:
    """Name each entry after its file or folder, without `.py` if that leaves the name its own."""
    file_names = {path.name for path in paths}
    entries = {}
    for path in filter(_may_be_entry, paths):
        is_stem_free = path.stem not in file_names and path.stem not in taken
        name = path.stem if path.suffix.lower() == ".py" and is_stem_free else path.name
        entries[_apart_from(name, taken)] = path
    return entries


def why_rejected(refusal: Refusal, entrants: Iterable[Entrant]) -> str:
    """Say why an entry cannot start, with advice that suits its author.

    Args:
        refusal: Why the entry was refused.
        entrants: The entrants, of which the refused entry is one.

    Returns:
        The cause and the cure on one line, without anything private.
    """
    entrant = next(entrant for entrant in entrants if entrant.name == refusal.name)
    if entrant.copy and refusal.diagnosis.lacks_something:
        refusal = refusal._replace(cure=ONLY_ITS_OWN)
    elif refusal.diagnosis.reason is Reason.CLASS_FAILED:  # an entry's author has no spec
        refusal = refusal._replace(cure=MEND_AND_CHECK)
    return safe_text(entrant.redacted(refusal.reason()))
