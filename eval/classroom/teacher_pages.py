"""Write the teacher's own pages: `report.html`, `bots/` and `games/`. Nothing in them is hidden."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.files import make_folder, write_text
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.classroom.class_ranks import ClassRank
from fivecrowns_env.eval.classroom.finished import FinishedLeague
from fivecrowns_env.eval.classroom.table_play import TablePlay
from fivecrowns_env.eval.report import files
from fivecrowns_env.eval.report.history import History
from fivecrowns_env.eval.report.page import render_report, render_with_text
from fivecrowns_env.eval.runs.game_names import game_name
from fivecrowns_env.eval.runs.storage.logs import file_stem
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.result_types import Standing

_OUR_PAGES = "*-" + "[0-9a-f]" * 8 + ".html"  # as `file_stem` names them


class _ShownLoss(NamedTuple):
    """One of an entrant's worst losses, with all that a link to its replay needs."""

    game_name: str
    seat: int
    margin: float
    opponents: list[str]


def write_teacher_pages(
    league: FinishedLeague,
    plays: Mapping[str, TablePlay],
    history: History,
    ranks: Mapping[str, Sequence[ClassRank]],
) -> None:
    """Write the league's report, a page for each entry and baseline, and the games they link to.

    Args:
        league: The finished league.
        plays: How everyone in the table played, by name.
        history: The league's tables so far.
        ranks: Each entry's ranks over time, by name.

    Raises:
        FileError: A file cannot be written, or a stored game is damaged.
    """
    bots_folder = make_folder(league.folder / "bots")
    pages = set()
    for name in sorted({*plays, *league.rejected}):
        page = bots_folder / f"{file_stem(name)}.html"
        write_text(page, _entrant_page(league, name, plays.get(name), history))
        pages.add(page)
    if league.table:
        games_folder = make_folder(league.folder / "games")
        for agent in league.table.agents:
            _write_linked_games(agent, league.store, games_folder)
    write_text(league.folder / "report.html", _report(league, history, ranks))
    _delete_other_pages(bots_folder, pages)


def _report(
    league: FinishedLeague, history: History, ranks: Mapping[str, Sequence[ClassRank]]
) -> str:
    """Make the page with the league's table, or with a list of the handouts if there is none."""
    if league.table is None:
        return render_with_text(
            "classroom/no_table.html",
            grades=league.grades,
            rejected=dict(league.rejected),
            file_stem=file_stem,
        )
    return render_report(
        "classroom/league.html",
        league.table,
        rejected=dict(league.rejected),
        file_stem=file_stem,
        ranks=ranks,
        table_count=history.tables,
    )


def _entrant_page(
    league: FinishedLeague, name: str, play: TablePlay | None, history: History
) -> str:
    """Make the page about one entry or baseline, whose `play` is None if it is not in the table."""
    handouts = {grade.entry: grade.handout for grade in league.grades}
    losses = []
    if league.table and play:
        losses = _shown_losses(league.table.standing(name), league.store)
    return render_with_text(
        "classroom/author.html",
        name=name,
        handout=handouts.get(name),
        rejection=league.rejected.get(name),
        play=play,
        forfeit=league.forfeit,
        losses=losses,
        past_standings=history.of(name),
    )


def _shown_losses(agent: Standing, store: Store) -> list[_ShownLoss]:
    """Find the name, the seat and the opponents of each of an entrant's worst losses."""
    losses = []
    for loss in agent.worst_losses:
        names = store.game(loss.game, moves=0).names
        opponents = [name for name in names if name != agent.name]
        name = game_name(store.schedule, loss.game)
        losses.append(_ShownLoss(name, names.index(agent.name), loss.margin, opponents))
    return losses


def _write_linked_games(agent: Standing, store: Store, games_folder: Path) -> None:
    """Write an entrant's first faults and worst losses. A replay from an earlier run is kept."""
    for fault in agent.first_faults:
        stem = games_folder / game_name(store.schedule, fault.game)
        files.write_fault_record(store, fault, stem)
    fault_games = [fault.game for fault in agent.first_faults]
    lost_games = [loss.game for loss in agent.worst_losses]
    for game in fault_games + lost_games:
        stem = games_folder / game_name(store.schedule, game)
        if not stem.with_suffix(".html").exists():
            files.write_game(store, game, stem)


def _delete_other_pages(bots_folder: Path, present_pages: set[Path]) -> None:
    """Delete the pages of those who have left, which would show ranks that they no longer have."""
    for page in set(bots_folder.glob(_OUR_PAGES)) - present_pages:
        try:
            page.unlink()
        except OSError as error:
            raise FileError(f"cannot delete {page}: {error.strerror}") from None
