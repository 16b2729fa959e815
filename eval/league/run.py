"""Bring a league up to date with its folder of bots."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import PathLike
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.faults import BotLost
from fivecrowns_env.eval.classroom.baselines import play_baselines
from fivecrowns_env.eval.classroom.classes import ROSTER, write_roster
from fivecrowns_env.eval.classroom.entries import Intake, why_rejected
from fivecrowns_env.eval.classroom.field import LeagueField, check_enough_entries, league_field
from fivecrowns_env.eval.classroom.grading import grade_rows
from fivecrowns_env.eval.classroom.settings import LeagueSettings
from fivecrowns_env.eval.league.draw import league_lineups
from fivecrowns_env.eval.league.results import LeagueResults, Rejection
from fivecrowns_env.eval.publishing import publish
from fivecrowns_env.eval.results import results_of
from fivecrowns_env.eval.runs.run import Run, open_run
from fivecrowns_env.eval.runs.storage.folder import remembered, settings_for
from fivecrowns_env.eval.runs.watcher import Stage, Watcher


def run_league(
    bots: PathLike, out: PathLike, agents: Any = None, **settings: Any
) -> dict[str, Any]:
    """Play what the league in `out` lacks, and return what `fivecrowns league --json` prints.

    Args:
        bots: A folder of entries, or a class's zip.
        out: The league's own folder.
        agents: Specs that play beside the folder's entries.
        **settings: The command's other flags.

    Returns:
        The results, as a dictionary.

    Raises:
        FiveCrownsError: A setting is wrong, too few entries can play, or a folder cannot be used.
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
    field = league_field(Path(os.path.expanduser(bots)), settings)
    last_settings = remembered(settings.KIND, settings.out)
    _warn_of_fewer_deals(last_settings.get("deals", 0), settings.deals, watcher)
    with open_run(settings, watcher) as run:
        deals_before = run.store.deals_stored()
        _keep_roster(run, field.entries)
        rejected = dict(field.rejected)
        for refusal in run.admit_those_that_start(field.entrants):
            rejected[refusal.name] = why_rejected(refusal, field.entrants)
        newcomers = {entrant.slot for entrant in run.entrants}
        if settings.lineups == last_settings.get("lineups"):  # a new budget is new for everyone
            newcomers -= {entrant.slot for entrant in run.store.last_entrants()}
        rejected = _play_table(run, settings, newcomers, rejected)
        games_played = (run.store.deals_stored() - deals_before) * settings.players
        results = _graded_results(run, settings, field, rejected, games_played)
        publish(run, results.table, results, lambda: _write_pages(run, results))
        return results


def _warn_of_fewer_deals(last_deals: int, deals: int, watcher: Watcher) -> None:
    """Warn the watcher if the league is to count fewer deals than its last run did."""
    if deals < last_deals:
        watcher.warn(
            f"The league had {last_deals:,} deals, and only the first {deals:,} count from now "
            f"on. No game is deleted: --deals {last_deals} counts them again."
        )


def _keep_roster(run: Run, entries: Intake) -> None:
    """For a class's export, store which students have which entry, and say how many there are."""
    if not entries.roster:
        return
    write_roster(Path(run.settings.out or ""), entries.roster)
    run.folder.mark_as_required(ROSTER)
    students = sum(len(entries.students(name)) for name in entries.sources)
    run.watcher.tell(f"Students in the export: {students}.")


def _play_table(
    run: Run,
    settings: LeagueSettings,
    newcomers: Collection[int | str],
    rejected: Mapping[str, str],
) -> dict[str, str]:
    """Play the league's line-ups until none is left to draw or to play.

    `newcomers` are the slots that have no line-ups yet, and `rejected` says by name why some
    entries cannot play. That is returned, with any entry added that no longer starts in mid-run.
    """
    rejected = dict(rejected)
    while True:
        check_enough_entries(len(run.entrants), rejected, settings.players)
        lineups = league_lineups(
            run.store, run.entrants, settings.players, settings.lineups, newcomers
        )
        try:
            run.play(settings.deals, lineups)
        except BotLost as lost:
            rejected[lost.name] = " ".join(lost.reason.split())
            run.watcher.warn(f"The league goes on without {lost.name}: {rejected[lost.name]}")
            run.enter([entrant for entrant in run.entrants if entrant.name != lost.name])
            continue
        if not _draw_after_withdrawals(run, settings):
            return rejected


def _draw_after_withdrawals(run: Run, settings: LeagueSettings) -> bool:
    """Draw line-ups for those who lost theirs to a withdrawal, and say whether any were drawn."""
    schedule = run.schedule
    withdrawn = schedule.withdrawn.keys()
    remaining = [
        entrant for number, entrant in enumerate(schedule.entrants) if number not in withdrawn
    ]
    if len(remaining) < settings.players:
        return False
    intact_lineups = [lineup for lineup in schedule.lineups if withdrawn.isdisjoint(lineup)]
    lineups = league_lineups(run.store, remaining, settings.players, settings.lineups)
    return len(lineups) > len(intact_lineups)


def _graded_results(
    run: Run,
    settings: LeagueSettings,
    field: LeagueField,
    rejected: Mapping[str, str],
    games_played: int,
) -> LeagueResults:
    """Rank the league's games, play each entry against the baselines, and gather the results."""
    table = results_of(run.store, run.forfeit, "league")
    stage = Stage(run.watcher, "baselines", start=0, length=1)
    baseline_games = play_baselines(run, field.baselines, settings.baseline_deals, stage)
    return LeagueResults(
        table=table,
        lineups=len(run.schedule.lineups),
        games_played=games_played,
        rejected=tuple(Rejection(name, cause) for name, cause in sorted(rejected.items())),
        ignored=tuple(safe_text(name) for name in field.entries.ignored),
        baseline_games_played=baseline_games.played,
        grades=tuple(grade_rows(table, rejected, run.store, field, baseline_games)),
    )


def _write_pages(run: Run, results: LeagueResults) -> None:
    """Write the league's report, grades and authors' pages into its folder."""
    from fivecrowns_env.eval.classroom import report  # slow to import

    folder = Path(run.settings.out or "")
    report.write_league_reports(results.table, run.store, folder, results.to_json())
