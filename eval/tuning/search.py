"""The search, which tries sets of values a generation at a time."""

import math
from collections.abc import Sequence

import numpy as np

from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runs.storage.folder import RunFolder
from fivecrowns_env.eval.tuning.gauntlet import Failed, Measured, Performance
from fivecrowns_env.eval.tuning.options import SearchSpace, as_options, with_values
from fivecrowns_env.eval.tuning.progress import Progress
from fivecrowns_env.eval.tuning.proposals import propose
from fivecrowns_env.eval.tuning.ranges import Values
from fivecrowns_env.eval.tuning.results import Trial
from fivecrowns_env.eval.tuning.settings import MOST_TRIALS
from fivecrowns_env.eval.tuning.stages import SEARCH, Stages

_GENERATION = 8  # trials, which are played together
_BASE_GENERATIONS = 3  # that a timed search aims at, with more for each option
_GENERATIONS_FOR_AN_OPTION = 2
_MUCH_LONGER = 5  # times the search so far


def search(stages: Stages, space: SearchSpace, folder: RunFolder) -> None:
    """Add trials to the run's progress until the budget or the untried values run out.

    Unless a number of deals was given, the first generation is timed, and settles how many deals
    every trial plays.

    Args:
        stages: The run, whose `progress` gains the trials.
        space: The ranges to search, and the untuned values.
        folder: Where the progress is saved after each generation.

    Raises:
        AgentError: If every trial has failed, or the opponent cannot play.
    """
    progress, wanted_trials = stages.progress, stages.settings.trials
    different_values = math.prod(searched.size for searched in space.ranges.values())
    most_trials = int(min(wanted_trials or MOST_TRIALS, different_values))
    usual_generations = _BASE_GENERATIONS + _GENERATIONS_FOR_AN_OPTION * len(space.ranges)
    planned_trials = min(most_trials, wanted_trials or _GENERATION * usual_generations)

    _warn_if_trials_are_short(stages)
    while True:
        generation = _next_generation(stages, space, most_trials)
        if not generation:
            return
        performances = _play_generation(stages, generation, planned_trials)
        _record(progress, generation, performances)
        progress.seconds = stages.seconds_spent()
        progress.save(folder)


def _warn_if_trials_are_short(stages: Stages) -> None:
    """Warn when a much larger budget extends a run whose own clock chose the deals of a trial."""
    progress = stages.progress
    if progress.result is None or stages.settings.deals or not stages.has_clock:
        return
    if stages.seconds_left(SEARCH) > _MUCH_LONGER * progress.seconds:
        stages.watcher.warn(
            f"Each trial keeps the {progress.deals} deals that the shorter run chose. "
            "With a new --out, this budget would give each one more."
        )


def _next_generation(stages: Stages, space: SearchSpace, most_trials: int) -> list[Values]:
    """Propose as many sets of values as the limits on trials and time allow, which may be none."""
    trials = stages.progress.trials
    count = min(_GENERATION, most_trials - len(trials))
    if trials:
        seconds_a_trial = stages.progress.seconds / len(trials)
        count = int(min(count, stages.seconds_left(SEARCH) / seconds_a_trial))
    if count < 1:
        return []
    return propose(space, trials, count, stages.seed(SEARCH.number))


def _play_generation(
    stages: Stages, generation: Sequence[Values], planned_trials: int
) -> list[Performance]:
    """Play a generation, whose time is its trials' share of what the search has left."""
    trials_done = len(stages.progress.trials)
    seconds_left = max(0.0, stages.seconds_left(SEARCH))
    return stages.play(
        SEARCH,
        [with_values(stages.settings.spec, values) for values in generation],
        seconds_left * len(generation) / planned_trials,
        share_done=min(1, trials_done / planned_trials),
        share=len(generation) / max(planned_trials, trials_done + len(generation)),
    )


def _record(
    progress: Progress, generation: Sequence[Values], performances: Sequence[Performance]
) -> None:
    """Add a generation's trials to the progress, and raise `AgentError` if all so far failed."""
    measured: list[Measured] = []
    for values, performance in zip(generation, performances, strict=True):
        if isinstance(performance, Failed):
            progress.trials.append(Trial(values, None, performance.cause))
        else:
            progress.trials.append(Trial(values, performance.margin().mean))
            measured.append(performance)
    refuse_if_all_failed(progress.trials, "trial")

    progress.result = None  # a new trial may beat the confirmed winner
    if measured:
        progress.deals = len(measured[0].margins)
        errors = [performance.margin().standard_error for performance in measured]
        typical_error = float(np.median(errors))
        progress.error = None if math.isnan(typical_error) else typical_error


def refuse_if_all_failed(trials: Sequence[Trial], noun: str) -> None:
    """Stop a run that has no trial left to choose.

    Args:
        trials: One or more trials.
        noun: What the error calls them: "trial" or "finalist".

    Raises:
        AgentError: If every one of them failed. It quotes the first failure.
    """
    if all(trial.failure for trial in trials):
        first = trials[0]
        example = f"{as_options(first.values)} failed ({first.failure})"
        raise AgentError(f"every {noun} failed, such as this one: {example}")


def best_first(trials: Sequence[Trial]) -> list[Trial]:
    """Rank the trials that did not fail.

    Args:
        trials: The trials, in the order in which they were made.

    Returns:
        Those with a margin, highest first. A tie goes to the earlier, and so to the untuned values.
    """
    measured = [trial for trial in trials if trial.margin is not None]
    return sorted(measured, key=lambda trial: trial.margin or 0, reverse=True)
