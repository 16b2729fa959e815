"""Write all that a run of a league leaves in its folder, apart from the games."""

from pathlib import Path

from fivecrowns_env._util.files import write_json
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.classroom import report
from fivecrowns_env.eval.classroom.finished import FinishedLeague
from fivecrowns_env.eval.classroom.grade_files import write_grades
from fivecrowns_env.eval.classroom.gradebooks import (
    FEEDBACK,
    GRADEBOOK,
    Recipient,
    write_gradebook,
)
from fivecrowns_env.eval.league.results import LeagueResults
from fivecrowns_env.eval.report.files import write_figure_files
from fivecrowns_env.eval.report.history import read_history
from fivecrowns_env.eval.runs.watcher import Watcher

_FIGURES_OF_THE_TABLE = ("standings.csv", "head_to_head.csv", "rounds.csv", "seats.csv")


def write_league_files(league: FinishedLeague, results: LeagueResults, watcher: Watcher) -> None:
    """Write the grades, the figures, the pages and the files for a gradebook.

    Args:
        league: The league, whose stores are open.
        results: What `results.json` is to hold.
        watcher: Is told what to do with the files for a gradebook.

    Raises:
        FileError: A file cannot be written.
    """
    folder = league.folder
    # First, so that a run which fails half way leaves no old marks beside its new grades.
    _remove(folder, GRADEBOOK, FEEDBACK)
    write_grades(folder, league.grades)
    if league.table:
        write_figure_files(league.table, read_history(league.store), folder, results.to_json())
    else:
        write_json(folder / "results.json", results.to_json())
        _remove(folder, *_FIGURES_OF_THE_TABLE)
    report.write_pages(league)
    for note in write_gradebook(folder, _recipients(league), league.title):
        watcher.tell(note)


def _remove(folder: Path, *names: str) -> None:
    """Delete those of the named files that a folder has."""
    for name in names:
        try:
            (folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise FileError(f"cannot replace {folder / name}: {error.strerror}") from None


def _recipients(league: FinishedLeague) -> list[Recipient]:
    """List each student of a class's export, with the mark and the handout of their entry."""
    submissions = league.field.entries.submissions
    recipients = []
    for grade in league.grades:
        submission = submissions.get(grade.entry)
        if submission is None:
            continue
        attachment = submission.upload.attachment_id if submission.upload else ""
        handout = league.folder / "handouts" / grade.handout
        recipients += [
            Recipient(submission.system, student.name, student.id, attachment, grade.mark, handout)
            for student in grade.students
        ]
    return recipients
