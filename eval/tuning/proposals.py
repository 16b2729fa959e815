"""Choose the values to try next, with Optuna's tree-structured Parzen estimator (TPE)."""

import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.tuning.progress import Trial
from fivecrowns_env.eval.tuning.ranges import Range, Values

_GUESSES = 10_000  # at random, before a space of whole numbers counts as used up


def load_optuna() -> Any:
    try:
        import optuna
    except ImportError:
        raise FiveCrownsError(
            'tune needs Optuna. In the project\'s folder, run: pip install ".[tune]"'
        ) from None
    return optuna


def _spread(ranges: dict[str, Range], count: int, dice: np.random.Generator) -> Iterator[Values]:
    """A Latin hypercube: each option gets a value in each of `count` equal parts of its range."""
    shares = [(dice.permutation(count) + dice.random(count)) / count for _ in ranges]
    for point in np.transpose(shares).tolist():
        yield {name: ranges[name].at(share) for name, share in zip(ranges, point, strict=True)}


def _ask_optuna(
    ranges: dict[str, Range], trials: Sequence[Trial], count: int, seed: int
) -> list[Values]:
    optuna = load_optuna()
    kinds = optuna.distributions.FloatDistribution, optuna.distributions.IntDistribution
    space = {name: kinds[r.whole](r.low, r.high, log=r.log) for name, r in ranges.items()}
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):  # some releases call these experimental
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=0, multivariate=True, constant_liar=True, seed=seed
            )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for values, margin, _ in trials:
            value = -math.inf if margin is None else margin  # so that it steers away from failures
            study.add_trial(
                optuna.trial.create_trial(params=values, distributions=space, value=value)
            )
        asked = [study.ask(space).params for _ in range(count)]
    finally:
        optuna.logging.set_verbosity(verbosity)
    return [{name: ranges[name].rounded(params[name]) for name in ranges} for params in asked]


def propose(
    ranges: dict[str, Range], trials: Sequence[Trial], count: int, seed: int, own: Values | None
) -> list[Values]:
    """Up to `count` untried sets of values. The first generation starts with the spec's `own`.

    Nothing is kept between calls, so a run that carries on proposes what it would have anyway.
    """
    dice = np.random.default_rng([seed, len(trials)])
    if trials:
        favoured = _ask_optuna(ranges, trials, count, int(dice.integers(2**31)))
    else:
        favoured = [own] if own else []
        favoured += _spread(ranges, count - len(favoured), dice)
    tried, chosen = {tuple(trial.values.values()) for trial in trials}, []
    for values in itertools.chain(favoured, _spread(ranges, _GUESSES, dice)):
        if (key := tuple(values.values())) not in tried:
            tried.add(key)
            chosen.append(values)
            if len(chosen) == count:
                break
    return chosen
