"""Write a league's pages, for each of their three readers: an author, the teacher and anyone."""

from fivecrowns_env.eval.classroom.class_ranks import ranks_over_time
from fivecrowns_env.eval.classroom.finished import FinishedLeague
from fivecrowns_env.eval.classroom.fresh_folders import remove_folder
from fivecrowns_env.eval.classroom.handouts import write_handouts
from fivecrowns_env.eval.classroom.public_league import public_league
from fivecrowns_env.eval.classroom.public_pages import write_public_pages
from fivecrowns_env.eval.classroom.table_play import table_plays
from fivecrowns_env.eval.classroom.teacher_pages import write_teacher_pages
from fivecrowns_env.eval.report.history import read_history


def write_pages(league: FinishedLeague) -> None:
    """Write a league's `handouts/`, its teacher's pages and its `public/`.

    Args:
        league: The finished league. If it has no table, it has no `public/` either.

    Raises:
        FileError: A file cannot be written, or a stored game is damaged.
    """
    table = league.table
    entries = {grade.entry for grade in league.grades}
    history = read_history(league.store)
    ranks = ranks_over_time(history, entries)
    plays = {}
    if table:
        plays = table_plays(table, league.store, league.folder / "logs", league.workers)
    write_handouts(league, plays, ranks)
    write_teacher_pages(league, plays, history, ranks)
    public_folder = league.folder / "public"
    if table:
        public = public_league(league.title, table, league.store, history, entries)
        write_public_pages(public, public_folder, league.workers)
    else:
        remove_folder(public_folder)
