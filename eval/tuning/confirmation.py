"""After the search: a play-off among the best trials, and a confirmation of the winner."""

from typing import NamedTuple

import numpy as np

from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.eval.runs.matches.luck import critic_for
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.intervals import Estimate
from fivecrowns_env.eval.tuning.gauntlet import Failed, Measured
from fivecrowns_env.eval.tuning.options import as_options, with_values
from fivecrowns_env.eval.tuning.ranges import Values
from fivecrowns_env.eval.tuning.results import FINDINGS_VERSION, Findings, Trial
from fivecrowns_env.eval.tuning.search import best_first, refuse_if_all_failed
from fivecrowns_env.eval.tuning.stages import CONFIRMATION, PLAY_OFF, Stages

_FINALISTS = 4


class _Confirmed(NamedTuple):
    """How a set of values did on deals that played no part in choosing it.

    Attributes:
        values: The value of each tuned option.
        tuned: How the agent did with these values.
        gain: How much better that is than the untuned agent, which is unknown if that failed.
        untuned_failure: Why the untuned agent failed, or None if it did not.
    """

    values: Values
    tuned: Measured
    gain: Figure
    untuned_failure: str | None = None


def confirm_best(stages: Stages) -> Findings:
    """Choose a winner among the trials, and measure it on new deals.

    A winner that fails on those deals gives way to the next finalist.

    Args:
        stages: A run whose search has ended.

    Returns:
        All that the run found.

    Raises:
        AgentError: If every finalist fails, or the opponent cannot play.
    """
    finalists = _play_off(stages)
    while True:
        refuse_if_all_failed(finalists, "finalist")
        winner = best_first(finalists)[0]
        outcome = _confirm(stages, winner.values)
        if isinstance(outcome, _Confirmed):
            return _findings(stages, outcome, finalists)
        finalists[finalists.index(winner)] = Trial(winner.values, None, outcome.cause)


def _play_off(stages: Stages) -> list[Trial]:
    """Play the best few trials on more deals, since the best is likely to be the luckiest too.

    Returns:
        Those trials, each with its mean margin over the deals of the search and the play-off.
    """
    leaders = best_first(stages.progress.trials)[:_FINALISTS]
    if len(leaders) == 1:
        return leaders
    stages.watcher.tell(f"The best {len(leaders)} play off, on new deals.")
    specs = [with_values(stages.settings.spec, leader.values) for leader in leaders]
    performances = stages.play(PLAY_OFF, specs, stages.seconds_left(PLAY_OFF))

    finalists = []
    for leader, performance in zip(leaders, performances, strict=True):
        if isinstance(performance, Failed):
            finalists.append(Trial(leader.values, None, performance.cause))
        else:
            search_margins = np.full(stages.progress.deals or 0, leader.margin)
            margin = np.append(performance.margins, search_margins).mean()
            finalists.append(Trial(leader.values, float(margin)))
    return finalists


def _confirm(stages: Stages, values: Values) -> _Confirmed | Failed:
    """Play the agent with these values on the confirmation's deals, and work out what it gains."""
    stages.watcher.tell(f"Confirming {as_options(values)}, on deals that tuning never saw.")
    opponent_is_untuned = stages.opponent.identity == stages.untuned.identity
    specs = [with_values(stages.settings.spec, values)]
    if not opponent_is_untuned:
        specs.append(stages.settings.spec)
    performances = stages.play(CONFIRMATION, specs, stages.seconds_left(CONFIRMATION))

    tuned = performances[0]
    if isinstance(tuned, Failed):
        return tuned
    if opponent_is_untuned:  # the gap, so that the untuned agent pays for its faults too
        return _Confirmed(values, tuned, Estimate.of(tuned.gaps).figure())
    untuned = performances[1]
    if isinstance(untuned, Failed):
        return _Confirmed(values, tuned, UNKNOWN, untuned.cause)
    measured_deals = min(tuned.measured_deals, untuned.measured_deals)
    gain = Estimate.of(tuned.margins - untuned.margins).resting_on(measured_deals)
    return _Confirmed(values, tuned, gain.figure())


def _findings(stages: Stages, winner: _Confirmed, finalists: list[Trial]) -> Findings:
    """Gather a confirmed winner's figures with the run's settings and trials, without passwords."""
    settings, progress = stages.settings, stages.progress
    return Findings(
        version=FINDINGS_VERSION,
        spec=without_passwords(settings.spec),
        against=without_passwords(settings.opponent),
        identities=(stages.untuned.identity, stages.opponent.identity),
        best=winner.values,
        best_spec=without_passwords(with_values(settings.spec, winner.values)),
        margin=winner.tuned.margin().figure(),
        gain=winner.gain,
        improved=winner.gain.is_above_zero,
        untuned_failure=winner.untuned_failure,
        deals=len(winner.tuned.margins),
        confirmation_seed=stages.seed(CONFIRMATION.number),
        critic=critic_for(settings.rules, settings.luck),
        rules=settings.rules,
        players=settings.players,
        seed=settings.seed,
        budget=settings.budget,
        ranges=settings.param,
        trial_deals=progress.deals or 0,
        trial_error=progress.error,
        trials=tuple(progress.trials),
        finalists=tuple(finalists),
    )
