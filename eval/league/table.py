"""Play a league's table, in which the entries meet each other. No grade depends on it."""

from collections.abc import Collection
from typing import NamedTuple

from fivecrowns_env.agents.outside.faults import BotLost
from fivecrowns_env.eval.classroom.settings import LeagueSettings
from fivecrowns_env.eval.league.draw import league_lineups
from fivecrowns_env.eval.results import results_of
from fivecrowns_env.eval.runs.run import Run
from fivecrowns_env.eval.stats.result_types import Results


class PlayedTable(NamedTuple):
    """What came of a league's table.

    Attributes:
        standings: The results, or None with `--deals 0` or too few entrants to fill the seats.
        lost: Why each entrant that started at first, and then no longer did, cannot play.
        newly_played: The number of the table's games that this run had to play.
    """

    standings: Results | None
    lost: dict[str, str]
    newly_played: int


def play_table(run: Run, settings: LeagueSettings, last_budget: int | None) -> PlayedTable:
    """Play the league's line-ups until none is left to draw or to play.

    Args:
        run: The league, with its entrants admitted. Any that no longer starts is taken out.
        settings: The league's settings.
        last_budget: The setting `lineups` of the league's last run.

    Returns:
        What came of the table.

    Raises:
        HarnessError: The machine failed or is full.
    """
    newcomers = {entrant.slot for entrant in run.entrants}
    if settings.lineups == last_budget:  # a new budget is new for everyone
        newcomers -= {entrant.slot for entrant in run.store.last_entrants()}
    deals_before = run.store.deals_stored()
    lost: dict[str, str] = {}
    standings = None
    while len(run.entrants) >= settings.players:
        try:
            standings = _play_lineups(run, settings, newcomers)
            break
        except BotLost as loss:
            lost[loss.name] = loss.cause
            run.watcher.warn(f"The league goes on without {loss.name}: {lost[loss.name]}")
            run.enter([entrant for entrant in run.entrants if entrant.name != loss.name])
    newly_played = (run.store.deals_stored() - deals_before) * settings.players
    return PlayedTable(standings, lost, newly_played)


def _play_lineups(
    run: Run, settings: LeagueSettings, newcomers: Collection[int | str]
) -> Results | None:
    """Draw and play the line-ups, of which the `newcomers` have none yet, and rank the entrants."""
    while True:
        lineups = league_lineups(
            run.store, run.entrants, settings.players, settings.lineups, newcomers
        )
        if settings.deals == 0:  # the store still notes the entrants' versions, for later runs
            run.store.seat(entrants=run.entrants, lineups=lineups, deals=0)
            return None
        run.play(settings.deals, lineups)
        if not _draw_after_withdrawals(run, settings):
            return results_of(run.store, run.forfeit, "league")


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
