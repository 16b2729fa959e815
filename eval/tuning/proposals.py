"""Choose the values to try next, with Optuna's tree-structured Parzen estimator (TPE)."""

import contextlib
import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.tuning.options import SearchSpace
from fivecrowns_env.eval.tuning.ranges import Range, Values
from fivecrowns_env.eval.tuning.results import Trial

_MOST_GUESSES = 10_000  # at random, before a space of whole numbers counts as used up


def load_optuna() -> Any:
    """Import Optuna, which only the `tune` extra installs.

    Returns:
        The `optuna` module.

    Raises:
        FiveCrownsError: If Optuna is not installed.
    """
    try:
        import optuna
    except ImportError:
        raise FiveCrownsError(
            'tune needs Optuna. In the project\'s folder, run: pip install ".[tune]"'
        ) from None
    return optuna


def propose(space: SearchSpace, trials: Sequence[Trial], count: int, seed: int) -> list[Values]:
    """Choose sets of values that have not been tried yet.

    The first generation has the untuned values and a Latin hypercube, and Optuna chooses the later
    ones. Nothing is kept between calls, so a run that carries on proposes the same values.

    Args:
        space: The ranges to search, and the untuned values.
        trials: All the trials so far.
        count: How many sets of values are wanted.
        seed: The seed of the search.

    Returns:
        `count` sets of values, or fewer if a space of whole numbers has no more.
    """
    random = np.random.default_rng([seed, len(trials)])
    if trials:
        favoured = _ask_optuna(space.ranges, trials, count, int(random.integers(2**31)))
    elif space.untuned:
        favoured = [space.untuned, *_latin_hypercube(space.ranges, count - 1, random)]
    else:
        favoured = list(_latin_hypercube(space.ranges, count, random))
    guesses = _latin_hypercube(space.ranges, _MOST_GUESSES, random)  # to replace any repeats

    seen = {tuple(trial.values.values()) for trial in trials}
    chosen = []
    for values in itertools.chain(favoured, guesses):
        point = tuple(values.values())
        if point not in seen:
            seen.add(point)
            chosen.append(values)
        if len(chosen) == count:
            break
    return chosen


def _latin_hypercube(
    ranges: dict[str, Range], count: int, random: np.random.Generator
) -> Iterator[Values]:
    """Yield `count` sets of values, with one in each of `count` equal parts of every range."""
    shares = {}
    for name in ranges:
        parts = random.permutation(count)
        places_within_parts = random.random(count)
        shares[name] = ((parts + places_within_parts) / count).tolist()
    for index in range(count):
        yield {name: ranges[name].at(shares[name][index]) for name in ranges}


def _ask_optuna(
    ranges: dict[str, Range], trials: Sequence[Trial], count: int, seed: int
) -> list[Values]:
    """Show a new Optuna study the trials so far, and ask it for `count` more sets of values."""
    optuna = load_optuna()
    distributions = {name: _distribution(ranges[name]) for name in ranges}
    with _quiet_optuna():
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=0, multivariate=True, constant_liar=True, seed=seed
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in trials:
            # A failed trial gets the worst value, so that the search steers away from it.
            value = -math.inf if trial.margin is None else trial.margin
            study.add_trial(
                optuna.trial.create_trial(
                    params=trial.values, distributions=distributions, value=value
                )
            )
        suggestions = [study.ask(distributions).params for _ in range(count)]
    return [
        {name: ranges[name].rounded(suggestion[name]) for name in ranges}
        for suggestion in suggestions
    ]


def _distribution(searched: Range) -> Any:
    """Describe a range as one of Optuna's distributions."""
    distributions = load_optuna().distributions
    if searched.whole:
        return distributions.IntDistribution(searched.low, searched.high, log=searched.log)
    return distributions.FloatDistribution(searched.low, searched.high, log=searched.log)


@contextlib.contextmanager
def _quiet_optuna() -> Iterator[None]:
    """Hide Optuna's log, and its warnings that some of the sampler's options are experimental."""
    logging = load_optuna().logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_verbosity(verbosity)
