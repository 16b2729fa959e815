"""Is my change better? Play two agents until a sequential test knows."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fivecrowns_env._util.running import RunningMoments
from fivecrowns_env.agents.roll import Roll
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runner.dispatch import check_entrants, play_deals
from fivecrowns_env.eval.runner.luck import critic_for
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.settings import TournamentSettings, tournament_settings
from fivecrowns_env.eval.stats.intervals import Estimate, adjusted_rate_interval
from fivecrowns_env.eval.stats.sequential import (
    ALPHA,
    BETA,
    MIN_DEALS,
    MOST_DEALS,
    SMALLEST,
    SequentialTest,
)
from fivecrowns_env.eval.storage.bot_logs import BotLogs
from fivecrowns_env.eval.storage.outcomes import (
    Fault,
    Played,
    adjusted_win_shares,
    counted_margins,
    fault_cost,
    margins,
    win_shares,
    with_luck,
)

_VERDICTS = {1: "better", -1: "worse", 0: "no difference", None: "undecided"}


def compare(
    first: str | object,
    second: str | object,
    *,
    smallest: float = SMALLEST,
    alpha: float = ALPHA,
    beta: float = BETA,
    max_deals: int = MOST_DEALS,
    **settings: Any,
) -> dict[str, Any]:
    """Return what `fivecrowns compare --json` prints, for two specs or agent objects.

    Other keywords are a tournament's.
    """
    table = tournament_settings(agents=[first, second], deals=max_deals, **settings)
    return play_comparison(table, smallest, alpha, beta, Watcher())


def _in_order(
    finished: Iterator[Played], logs: BotLogs
) -> Iterator[tuple[np.ndarray, list[Fault]]]:
    """Each deal in turn, so that the stopping point does not depend on the workers."""
    waiting, due = {}, 0
    for played in finished:
        logs.add(played.logs)
        by_deal = with_luck(played.outcomes, played.luck)
        for deal, outcomes in zip(played.deals, by_deal, strict=True):
            waiting[deal] = outcomes, [fault for fault in played.faults if fault.deal == deal]
        while due in waiting:
            yield waiting.pop(due)
            due += 1


def _without_luck(
    margin: RunningMoments, wins: RunningMoments, played_wins: RunningMoments, luck: RunningMoments
) -> dict[str, Any]:
    return {
        "adjusted_margin": margin.mean,
        "adjusted_margin_ci": Estimate.of(margin).interval(),
        "adjusted_win_rate": wins.mean,
        "adjusted_win_rate_ci": adjusted_rate_interval(Estimate.of(wins), Estimate.of(played_wins)),
        "luck": luck.mean,
        "luck_ci": Estimate.of(luck).interval(),
    }


def play_comparison(
    settings: TournamentSettings, smallest: float, alpha: float, beta: float, watcher: Watcher
) -> dict[str, Any]:
    """The first agent sits at a table filled with the second, and its margin is tested."""
    if not 0 < smallest < math.inf:
        raise FiveCrownsError(f"the smallest difference must be above 0 points, not {smallest}")
    if not (0 < alpha < 0.5 and 0 < beta < 0.5):
        raise FiveCrownsError(f"alpha and beta must be between 0 and 0.5, not {alpha} and {beta}")
    if settings.out is not None:
        raise FiveCrownsError("a comparison stores nothing; run a tournament to keep the games")
    roll = Roll(settings.loadable_specs(), settings.names(), settings.rules, settings.limits())
    roll.identify(check_entrants(settings, watcher))
    names, test, side = settings.names(), SequentialTest(smallest, alpha, beta), None
    logs, wins = BotLogs(None, names), RunningMoments()
    played, counted, lucks, adjusted_wins = (RunningMoments() for _ in range(4))
    cost, luck = fault_cost(settings.rules), 0.0
    faults: list[Fault] = []
    finished = play_deals(settings, lambda _: range(settings.deals), watcher)
    with contextlib.closing(finished):
        for outcomes, new_faults in _in_order(finished, logs):
            roll.check_unedited()
            first = outcomes["entrant"] == 0
            wins.add_one(float(win_shares(outcomes)[first].mean()))
            faults += new_faults
            by_seat = counted_margins(outcomes, cost)
            played.add_one(float(margins(outcomes)[first].mean()))
            # The table's mean is 0 unless several seats faulted, which must favour neither side.
            margin = float(by_seat[first].mean() - by_seat.mean())
            counted.add_one(margin)
            if settings.luck:
                luck = float(outcomes["luck"]["margin"][first].mean())
                lucks.add_one(luck)
                adjusted_wins.add_one(float(adjusted_win_shares(outcomes)[first].mean()))
            side = test.add(margin, luck)
            watcher.progress(wins.count * settings.players, settings.deals * settings.players)
            all_faulted = len(faults) == wins.count * settings.players**2
            if side is not None or (all_faulted and wins.count >= MIN_DEALS):
                break
    if logs.written:
        watcher.logs_kept(logs.written)
    own_faults = [[f for f in faults if (f.entrant == 0) == is_first] for is_first in (True, False)]
    if side == 0 and all(own_faults):
        side = None  # faults that cancel say nothing about how the two play
    return {
        "version": 1,
        "first": names[0],
        "second": names[1],
        "identities": roll.digests[:2],
        "verdict": _VERDICTS[side],
        "better": {1: names[0], -1: names[1]}.get(side or 0),
        "deals": wins.count,
        "games": wins.count * settings.players,
        "margin": played.mean,
        "margin_ci": Estimate.of(played).interval(),
        "counted_margin": counted.mean,
        "counted_margin_ci": Estimate.of(counted).interval(),
        "fault_cost": cost,
        "win_rate": wins.mean,
        "win_rate_ci": Estimate.of(wins).rate_interval(),
        **(_without_luck(test.margins, adjusted_wins, wins, lucks) if settings.luck else {}),
        "critic": critic_for(settings),
        "fresh_deals": settings.fresh_deals,
        "faults": [len(own) for own in own_faults],
        "first_faults": [f"{own[0].kind}: {own[0].cause}" if own else None for own in own_faults],
        "smallest": smallest,
        "alpha": alpha,
        "beta": beta,
    }
