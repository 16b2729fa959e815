"""Write `handouts/`: a page for each present entry, which links to nothing and names no other."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from fivecrowns_env._util.files import write_text
from fivecrowns_env.eval.classroom.class_ranks import ClassRank
from fivecrowns_env.eval.classroom.finished import FinishedLeague
from fivecrowns_env.eval.classroom.fresh_folders import replacing_folder
from fivecrowns_env.eval.classroom.grades import Grade
from fivecrowns_env.eval.classroom.marks import no_mark_text
from fivecrowns_env.eval.classroom.other_students import OtherStudents
from fivecrowns_env.eval.classroom.table_play import TableFault, TablePlay
from fivecrowns_env.eval.report.page import render_with_text


def write_handouts(
    league: FinishedLeague,
    plays: Mapping[str, TablePlay],
    ranks: Mapping[str, Sequence[ClassRank]],
) -> None:
    """Replace a league's `handouts/` by a page for each of its grades.

    Args:
        league: The finished league.
        plays: How each entry in the table played, by name.
        ranks: Each entry's ranks over time, by name.

    Raises:
        FileError: The folder cannot be replaced.
    """
    with replacing_folder(league.folder / "handouts") as new_folder:
        for grade in league.grades:
            page = _handout(league, grade, plays.get(grade.entry), ranks.get(grade.entry, ()))
            write_text(new_folder / grade.handout, page)


def _handout(
    league: FinishedLeague, grade: Grade, play: TablePlay | None, ranks: Sequence[ClassRank]
) -> str:
    """Make one entry's page. Of the graded games, it has only what the grade holds."""
    others = OtherStudents(league.field.everyone, grade.students)
    return render_with_text(
        "classroom/handout.html",
        title=league.title,
        forfeit=league.forfeit,
        has_graded_games=league.graded is not None,
        grade=_grade_without(others, grade),
        scale=league.scale,
        left_out_cells=[others.hidden_in(str(cell)) for cell in grade.left_out_cells],
        why_no_mark=no_mark_text(grade.forbidden) if grade.forbidden else "",
        play=_play_without(others, play) if play else None,
        ranks=ranks,
    )


def _grade_without(others: OtherStudents, grade: Grade) -> Grade:
    """Copy a grade, with other students hidden wherever it quotes the entry's code or files."""
    faults = tuple(
        dataclasses.replace(
            fault, cause=others.hidden_in(fault.cause), traceback=others.hidden_in(fault.traceback)
        )
        for fault in grade.first_faults
    )
    cause = others.hidden_in(grade.cause)
    return dataclasses.replace(grade, cause=cause, first_faults=faults, same_as=())


def _play_without(others: OtherStudents, play: TablePlay) -> TablePlay:
    """Copy an entry's play, with other students hidden in all that the entry said."""
    return dataclasses.replace(
        play,
        first_faults=tuple(_fault_without(others, fault) for fault in play.first_faults),
        withdrawal=others.hidden_in(play.withdrawal),
        log=_without_folders(others.hidden_in(play.log)),
    )


def _fault_without(others: OtherStudents, fault: TableFault) -> TableFault:
    """Copy a fault, with other students hidden in its cause and its traceback."""
    report = dataclasses.replace(fault.report, cause=others.hidden_in(fault.report.cause))
    return TableFault(fault.game_name, report, others.hidden_in(fault.traceback))


def _without_folders(log: str) -> str:
    """Leave only the file's name in each line of a traceback, since its path is the teacher's."""
    return re.sub(r'File "[^"\n]*[/\\]', 'File "', log)
