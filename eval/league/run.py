"""Bring a league up to date with its folder of bots."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import PathLike
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.classroom.baselines import (
    GradedGames,
    graded_seed,
    mark_scale,
    play_graded_games,
)
from fivecrowns_env.eval.classroom.entries import why_rejected
from fivecrowns_env.eval.classroom.field import LeagueField, league_field
from fivecrowns_env.eval.classroom.finished import FinishedLeague
from fivecrowns_env.eval.classroom.fresh_folders import check_replaceable
from fivecrowns_env.eval.classroom.grades import Grade
from fivecrowns_env.eval.classroom.grading import (
    grade_entries,
    with_mark,
    with_ranks,
    with_table_status,
)
from fivecrowns_env.eval.classroom.marks import MarkScale, no_mark_text
from fivecrowns_env.eval.classroom.roster import ROSTER, write_roster
from fivecrowns_env.eval.classroom.settings import LeagueSettings
from fivecrowns_env.eval.league.results import LeagueResults, Rejection
from fivecrowns_env.eval.league.table import PlayedTable, play_table
from fivecrowns_env.eval.publishing import publish, tell_and_write
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.run import Run, open_run
from fivecrowns_env.eval.runs.storage.folder import remembered, settings_for
from fivecrowns_env.eval.runs.watcher import Watcher


def run_league(
    bots: PathLike, out: PathLike, agents: Any = None, **settings: Any
) -> dict[str, Any]:
    """Rank and grade a folder of bots, as `fivecrowns league` does.

    Only new and changed bots play again. An entry that cannot play is rejected, and the league goes
    on without that entry.

    Args:
        bots: A folder of entries, or a class's zip from Canvas, Moodle or Gradescope.
        out: The league's own folder, which is the same in every run.
        agents: The specs of agents that play beside the entries, and against which they are graded.
        **settings: The command's other flags, such as `rules`, `players`, `deals`, `baseline_deals`
            and `marks`.

    Returns:
        The dictionary that `--json` prints. If a table was played, it has the keys that
            `run_tournament` returns, without the seeds. `grades` has the rows of `grades.csv`,
            `rejected` has the `name` and the `cause` of each entry that cannot play, and
            `games_played` counts the table's games that this call had to play.

    Raises:
        FiveCrownsError: If a setting is wrong, too few entries can play, or a folder is unusable.
    """
    checked = league_settings(out=out, agents=agents, **settings)
    return play_league(bots, checked, Watcher()).to_json()


def league_settings(**keys: Any) -> LeagueSettings:
    """Make a league's settings from its flags, and whatever else its folder remembers.

    Args:
        **keys: The flags. None counts as not given, and `[""]` empties a remembered list.

    Returns:
        The checked settings.

    Raises:
        FiveCrownsError: A setting is wrong.
    """
    given: dict[str, Any] = {key: [] if value == [""] else value for key, value in keys.items()}
    return settings_for(LeagueSettings, given)


def play_league(bots: PathLike, settings: LeagueSettings, watcher: Watcher) -> LeagueResults:
    """Take in the entries, play the games that the league lacks, grade them and write the pages.

    An entry that cannot play is rejected, and the league goes on without it.

    Args:
        bots: A folder of entries, or a class's zip.
        settings: The league's settings.
        watcher: Hears how the run goes, and then its results.

    Returns:
        The results.

    Raises:
        FiveCrownsError: Too few entries can play, or a folder cannot be used.
        HarnessError: The machine failed or is full, which costs no entry anything.
    """
    for name in ("public", "handouts"):  # now, and not after all the games
        check_replaceable(Path(settings.out or "", name))
    field = league_field(Path(os.path.expanduser(bots)), settings)
    _check_playable(field, field.entrants, field.rejected, settings)
    last_settings = remembered(settings.KIND, settings.out)
    _warn_of_fewer_deals(last_settings.get("deals", 0), settings.deals, watcher)
    with open_run(settings, watcher) as run:
        _keep_roster(run, field)
        rejected = dict(field.rejected)
        for refusal in run.admit_those_that_start(field.entrants):
            rejected[refusal.name] = why_rejected(refusal, field.entrants)
        admitted = run.entrants  # all of whom are graded, whatever becomes of them in the table
        _check_playable(field, admitted, rejected, settings)

        table = play_table(run, settings, last_settings.get("lineups"))
        if not settings.has_graded_games:
            _check_playable(field, run.entrants, rejected | table.lost, settings)
        run.folder.remember()
        return _grade_and_publish(run, settings, field, admitted, rejected, table)


def _check_playable(
    field: LeagueField,
    entrants: Sequence[Entrant],
    rejected: Mapping[str, str],
    settings: LeagueSettings,
) -> None:
    """Raise `AgentError` if these entrants give neither a table nor grades, or cannot be marked."""
    names = {entrant.name for entrant in entrants}
    if settings.marks and field.baselines[0] not in names:
        baseline = field.baselines[0]
        raise AgentError(f"--marks rests on {baseline}, which cannot play: {rejected[baseline]}")
    fills_a_table = settings.deals > 0 and len(entrants) >= settings.players
    has_baseline = settings.has_graded_games and not names.isdisjoint(field.baselines)
    if fills_a_table or (has_baseline and field.entries.sources):
        return
    if settings.deals == 0:
        heading = "grades need an entry in the folder, and one of --agents that can play."
    else:
        heading = (
            f"a table of {settings.players} needs as many entries that can play, and the league "
            f"has {len(entrants)}. Add bots to the folder, or others with --agents."
        )
    causes = [f"{name}: {cause}" for name, cause in rejected.items()]
    raise AgentError("\n  ".join([heading, *causes]))


def _warn_of_fewer_deals(last_deals: int, deals: int, watcher: Watcher) -> None:
    """Warn the watcher if the league is to count fewer deals than its last run did."""
    if deals < last_deals:
        counted = f"only the first {deals:,}" if deals else "none"
        watcher.warn(
            f"The league had {last_deals:,} deals, and {counted} count from now on. No game is "
            f"deleted: --deals {last_deals} counts them again."
        )


def _keep_roster(run: Run, field: LeagueField) -> None:
    """For a class's export, store which students have which entry, and say how many there are."""
    entries = field.entries
    if not entries.roster:
        return
    write_roster(Path(run.settings.out or ""), entries.roster)
    run.folder.mark_as_required(ROSTER)
    students = sum(len(entries.students(name)) for name in entries.sources)
    run.watcher.tell(f"Students in the export: {students}.")


def _grade_and_publish(
    run: Run,
    settings: LeagueSettings,
    field: LeagueField,
    admitted: Sequence[Entrant],
    rejected: Mapping[str, str],
    table: PlayedTable,
) -> LeagueResults:
    """Play the graded games of the `admitted`, tell the watcher the results, and write them."""
    by_name = {entrant.name: entrant for entrant in admitted}
    baselines = [by_name[name] for name in field.baselines if name in by_name]
    entries = [entrant for entrant in admitted if entrant.name not in field.baselines]
    deals = settings.baseline_deals
    seed = graded_seed(run)
    scale = mark_scale(run, settings.marks, baselines[0], deals, seed) if settings.marks else None
    with play_graded_games(run, entries, baselines, deals, seed) as games:
        grades = _grades(field, admitted, rejected, table, games)
        if scale:
            grades = _marked(grades, scale, settings.allow_agent, run.watcher)
        league = FinishedLeague(
            folder=Path(settings.out or ""),
            title=settings.assignment,
            field=field,
            table=table.standings,
            store=run.store,
            graded=games.store,
            grades=tuple(grades),
            scale=scale,
            baselines=tuple(field.baselines),
            rejected={**games.lost, **rejected, **table.lost},
            forfeit=run.forfeit,
            workers=settings.workers,
        )
        results = _results(league, table, games)
        write = functools.partial(_write_files, league, results, run.watcher)
        if league.table:
            publish(run, league.table, results, write)
        else:
            tell_and_write(run.watcher, results, write)
    return results


def _grades(
    field: LeagueField,
    admitted: Sequence[Entrant],
    rejected: Mapping[str, str],
    table: PlayedTable,
    games: GradedGames,
) -> list[Grade]:
    """Grade the entries. The table gives only their ranks, unless no graded game was due."""
    is_graded = bool(games.performances or games.lost)
    lost = games.lost if is_graded else table.lost
    grades = grade_entries(field, admitted, {**rejected, **lost}, games)
    if table.standings is None:
        return grades
    if not is_graded:
        grades = [with_table_status(grade, table.standings) for grade in grades]
    return with_ranks(grades, table.standings)


def _marked(
    grades: Sequence[Grade], scale: MarkScale, allowed: Sequence[str], watcher: Watcher
) -> list[Grade]:
    """Give the grades their marks, and warn the watcher of each entry that gets none."""
    marked = [with_mark(grade, scale, allowed) for grade in grades]
    for grade in marked:
        if grade.forbidden:
            watcher.warn(f"{grade.entry}: {no_mark_text(grade.forbidden)}")
        elif grade.mark is None:
            watcher.warn(
                f"{grade.entry} gets no mark, since the baseline faulted in all its games."
            )
    return marked


def _results(league: FinishedLeague, table: PlayedTable, games: GradedGames) -> LeagueResults:
    """Gather what the command prints."""
    return LeagueResults(
        table=league.table,
        lineups=len(league.store.schedule.lineups) if league.table else 0,
        games_played=table.newly_played,
        rejected=tuple(Rejection(name, cause) for name, cause in sorted(league.rejected.items())),
        ignored=tuple(safe_text(name) for name in league.field.entries.ignored),
        baseline_games_played=games.newly_played,
        grades=league.grades,
    )


def _write_files(league: FinishedLeague, results: LeagueResults, watcher: Watcher) -> None:
    """Write the league's figures, grades, pages and gradebook into its folder."""
    from fivecrowns_env.eval.league import files  # slow to import

    files.write_league_files(league, results, watcher)
