"""Play a few dozen games with one bot, as a league would, and judge its moves."""

import math
import os
from typing import Any

import numpy as np

from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env._util.files import write_json
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.faults import BotLost, HarnessError, shortages_as_ours
from fivecrowns_env.agents.outside.outside_bot import PeakUsage
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.check.judging import BOT, judge_games
from fivecrowns_env.eval.check.loading import LoadedBot, load_bot
from fivecrowns_env.eval.check.marking import mark_bot
from fivecrowns_env.eval.check.results import (
    CHECK_VERSION,
    CheckResults,
    Marking,
    Played,
    StartFailure,
    Unstarted,
)
from fivecrowns_env.eval.check.settings import CheckSettings
from fivecrowns_env.eval.classroom.entries import why_rejected
from fivecrowns_env.eval.publishing import publish
from fivecrowns_env.eval.results import results_of
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.admission import CannotStart
from fivecrowns_env.eval.runs.matches.stopping import Stop
from fivecrowns_env.eval.runs.outcomes import Fault
from fivecrowns_env.eval.runs.run import Run, entrants_for, open_run
from fivecrowns_env.eval.runs.settings import Table
from fivecrowns_env.eval.runs.watcher import Stage, Watcher
from fivecrowns_env.eval.tournament import TournamentSettings, tournament_settings

# The tournament gets these only if the user gave them, so that a folder's own can stand.
_PASSED_ON = {"rules", "players", "seed", "move_seconds", "startup_seconds", "out"}


def check_bot(bot: str | os.PathLike[str], **settings: Any) -> dict[str, Any]:
    """Find out whether a bot works, how good it is, and what to fix next.

    This does what `fivecrowns check` does. A bot that cannot start is a result, and not an error.

    Args:
        bot: A file, a folder, a zip, a notebook or any spec.
        **settings: The command's flags, such as `against`, `games`, `rules`, `seed` and `debug`.

    Returns:
        The dictionary that `--json` prints. `started` says whether the bot could play. `faults`
            counts the games in which it failed, and `first_faults` describes the first few.
            `margin` is its lead over the opponent in points a game, without the luck. `given_up` is
            the points a game that its moves and faults lose, and `mistakes` lists its kinds of
            mistake, costliest first.

    Raises:
        FiveCrownsError: If a setting is wrong, or the opponent cannot play.
    """
    return play_check(os.fspath(bot), check_settings(**settings), Watcher()).to_json()


def check_settings(**keys: Any) -> CheckSettings:
    """Check the flags of `check`.

    Args:
        **keys: The command's flags. One that is None counts as left out.

    Returns:
        The checked settings.

    Raises:
        FiveCrownsError: If a setting is unknown or has a wrong value.
    """
    given = {key: value for key, value in keys.items() if value is not None}
    return checked_settings(CheckSettings, given)


def play_check(bot: str, settings: CheckSettings, watcher: Watcher) -> CheckResults:
    """Load a bot, let it play its games, and judge them.

    Args:
        bot: A file, a folder, a zip, a notebook or any spec.
        settings: The opponent, the table and the bot's limits.
        watcher: Hears how the check goes.

    Returns:
        How the bot did. A bot that cannot start is a result too, and not an error.

    Raises:
        FiveCrownsError: If the settings conflict, the opponent cannot play, or the machine is
            short of memory or disk.
    """
    if settings.debug and settings.out:
        raise FiveCrownsError("--debug stores nothing, so leave out --out")
    if settings.debug and settings.marks:
        raise FiveCrownsError("--debug cannot see which agents a bot calls, so leave out --marks")
    try:
        with shortages_as_ours():
            loaded = load_bot(bot, settings)
    except HarnessError:  # the machine's trouble, and not the bot's
        raise
    except (FiveCrownsError, OSError) as error:
        return _unstarted(bot, settings, str(error))

    match = _match_settings(bot, loaded, settings)
    entrants = entrants_for(match)
    entrants[BOT] = loaded.with_its_files(entrants[BOT])
    try:
        return _play_and_judge(bot, settings, match, entrants, watcher, loaded.is_confined)
    except CannotStart as error:
        if error.refusals[0].name != entrants[BOT].name:
            raise
        return _unstarted(bot, settings, why_rejected(error.refusals[0], entrants))
    except BotLost as lost:
        if lost.name != entrants[BOT].name:
            raise
        return _unstarted(bot, settings, lost.cause)


def _match_settings(bot: str, loaded: LoadedBot, settings: CheckSettings) -> TournamentSettings:
    """Describe the tournament in which the bot meets the opponent in every other seat."""
    given = {key: getattr(settings, key) for key in _PASSED_ON & settings.model_fields_set}
    return tournament_settings(
        agents=[{"spec": loaded.agent, "name": bot}, settings.against],
        deals=math.ceil(settings.games / settings.players),
        fresh_deals=True,  # as in a league, and so that one process can play them all
        workers=1,
        same_bot=settings.same_bot,
        changed_bot=settings.changed_bot,
        **given,
    )


def _play_and_judge(
    bot: str,
    settings: CheckSettings,
    match: TournamentSettings,
    entrants: list[Entrant],
    watcher: Watcher,
    confined: bool,
) -> CheckResults:
    """Play the check's tournament, judge the bot's games, and write the files of any `--out`."""
    gauge = _DemandsGauge(watcher)
    stop = _AtFirstFault() if settings.debug else None
    with open_run(match, gauge, keep_actions=True) as run:
        run.admit(entrants)
        run.play(match.deals, stop=stop, needed=range(match.players))
        _refuse_withdrawn_opponent(run)
        table = results_of(run.store, run.forfeit, match.format)
        watcher.progress(1, "judging the moves")
        played = judge_games(run, table, gauge.demands, settings, confined=confined)
        marking = mark_bot(run, settings, table.seed) if settings.marks else None
        results = _results(bot, settings, match, played, marking)
        if run.folder.path is not None:
            write_json(run.folder.path / "check.json", results.to_json())
            publish(run, table)
    return results


def _refuse_withdrawn_opponent(run: Run) -> None:
    """Raise `FiveCrownsError` if an opponent was withdrawn, since the bot then has no rival."""
    for number, cause in sorted(run.schedule.withdrawn.items()):
        if number != BOT:
            raise FiveCrownsError(f"the opponent {run.entrants[number].name} cannot play: {cause}")


def _unstarted(bot: str, settings: CheckSettings, cause: str) -> CheckResults:
    """Make the results of a bot that cannot start, for the given cause."""
    outcome = Unstarted(first_faults=(StartFailure(cause=safe_text(cause)),))
    marking = Marking(mark=min(settings.marks.values())) if settings.marks else None
    return _results(bot, settings, settings, outcome, marking)


def _results(
    bot: str,
    settings: CheckSettings,
    table: Table,
    outcome: Played | Unstarted,
    marking: Marking | None,
) -> CheckResults:
    """Head an outcome with the bot, its opponent, and the rules and seats of `table`."""
    return CheckResults(
        version=CHECK_VERSION,
        bot=safe_text(bot),
        against=safe_text(settings.against),
        rules=table.rules,
        players=table.players,
        outcome=outcome,
        marking=marking,
    )


class _AtFirstFault(Stop):
    """Ends a match at its first fault, so that later games' prints do not bury the traceback."""

    def after(self, start: int, outcomes: np.ndarray) -> int | None:
        """Hear the `[deal, game]` outcomes from deal `start` on, and stop if one has a fault.

        Returns:
            The number of deals up to and including the first with a fault, or None to play on.
        """
        faulty_deals = np.flatnonzero(outcomes["faulted"].any(axis=1))
        if len(faulty_deals) == 0:
            return None
        return start + int(faulty_deals[0]) + 1


class _DemandsGauge(Stage):
    """Passes on the match's progress, and keeps the most time and memory that the bot needed."""

    def __init__(self, whole: Watcher) -> None:
        super().__init__(whole, "playing", 0, 1)
        self.demands = PeakUsage()

    def measured(self, entrant: int, demands: PeakUsage) -> None:
        """Raise the kept demands to these, if they are the checked bot's."""
        if entrant == BOT:
            self.demands |= demands

    def first_fault(self, name: str, fault: Fault) -> None:
        """Say nothing yet, since the results show each fault in full."""
