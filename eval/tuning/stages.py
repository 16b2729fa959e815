"""Tune in three stages, each on deals of its own: a search, a play-off and a confirmation."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fivecrowns_env._seeds import deal_seed
from fivecrowns_env._util import config_files
from fivecrowns_env._util.names import printable
from fivecrowns_env.agents.roll import Roll
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.eval.runner.luck import critic_for
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.settings import TournamentSettings
from fivecrowns_env.eval.stats.intervals import mean_interval
from fivecrowns_env.eval.stats.sequential import MIN_DEALS
from fivecrowns_env.eval.tuning.contest import Length, Results, play_contest
from fivecrowns_env.eval.tuning.progress import Progress, Trial
from fivecrowns_env.eval.tuning.proposals import propose
from fivecrowns_env.eval.tuning.ranges import (
    Range,
    Values,
    as_options,
    with_values,
)

MINUTES, DEALS = 5.0, 200  # without a budget, and for a trial when there is no clock
_MOST_TRIALS, _MOST_DEALS = 2000, 100_000
_GENERATION, _FINALISTS = 8, 4
_SEARCH, _PLAY_OFF, _CONFIRMATION = range(3)
_TIME_SHARES = 0.6, 0.15, 0.25  # by stage
_DEAL_MULTIPLES = 1, 3, 10  # by stage, of a trial's deals
_LEAST_DEALS = 4, 4, MIN_DEALS  # by stage, whatever the clock says
Tell = Callable[[str], None]


class Budget(config_files.Settings):
    minutes: Annotated[float, Field(gt=0, le=100_000)] | None = None
    trials: Annotated[int, Field(ge=1, le=_MOST_TRIALS)] | None = None
    deals: Annotated[int, Field(ge=2, le=_MOST_DEALS)] | None = None


class Stages:
    def __init__(
        self,
        table: TournamentSettings,
        ranges: dict[str, Range],
        budget: Budget,
        roll: Roll,
        folder: Path | None,
        watcher: Watcher,
        tell: Tell,
        began: float,
    ) -> None:
        self._table, self._ranges, self._budget, self._roll = table, ranges, budget, roll
        self._folder, self._watcher, self._tell = folder, watcher, tell
        self._spec, self._against = table.specs()[:2]
        self._progress = progress = Progress.load(folder)
        self._began = began - progress.seconds
        self._games = len(progress.trials) * (progress.deals or 0) * table.players
        if progress.deals and budget.deals not in (None, progress.deals):
            raise FileError(
                f"the trials in {folder} have {progress.deals} deals each, not {budget.deals}. "
                "Leave out --deals to carry on, or choose another --out."
            )
        progress.deals = progress.deals or budget.deals or (None if budget.minutes else DEALS)

    def _seed(self, stage: int) -> int:
        return deal_seed(self._table.seed, stage) % 2**53  # which any reader of JSON can hold

    def _seconds(self, stage: int) -> float:
        """What is left until the stage is due to end. A late one still gets half its share."""
        total = 60 * (self._budget.minutes or math.inf)
        left = total * sum(_TIME_SHARES[: stage + 1]) - (time.monotonic() - self._began)
        return left if stage == _SEARCH else max(left, total * _TIME_SHARES[stage] / 2)

    def _length(self, stage: int, seconds: float) -> Length:
        deals = self._progress.deals
        if deals and (stage == _SEARCH or self._budget.trials):
            most = deals * _DEAL_MULTIPLES[stage]
        else:
            most = _MOST_DEALS * _DEAL_MULTIPLES[stage]
        is_timed = self._budget.minutes and not (deals and stage == _SEARCH)
        return Length(most, _LEAST_DEALS[stage], seconds if is_timed else None)

    def _play(self, stage: int, specs: Sequence[str], seconds: float) -> Results:
        table = self._table.model_copy(update={"seed": self._seed(stage)})
        length = self._length(stage, seconds)
        return play_contest(table, specs, self._against, length, self._watcher, self._count)

    def _count(self, games: int) -> None:
        self._roll.check_unedited()
        self._games += games
        if self._budget.minutes:
            expected = self._games * 60 * self._budget.minutes / (time.monotonic() - self._began)
        else:
            lots = (self._budget.trials or 0) + int(np.dot((0, _FINALISTS, 1), _DEAL_MULTIPLES))
            expected = lots * (self._progress.deals or 0) * self._table.players
        self._watcher.progress(self._games, max(1, self._games, round(expected)))

    def _specs(self, values: Sequence[Values]) -> list[str]:
        return [with_values(self._spec, each) for each in values]

    def _is_finished(self) -> bool:
        """A result stands until a budget is larger than the one that gave it."""
        result = self._progress.result
        return result is not None and all(
            (getattr(self._budget, key) or 0) <= (result["budget"][key] or 0)
            for key in ("minutes", "trials")
        )

    def search(self, own: Values | None) -> None:
        """The first generation is timed, and settles how many deals every trial plays."""
        progress, size = self._progress, math.prod(each.size for each in self._ranges.values())
        most = min(self._budget.trials or _MOST_TRIALS, size)
        planned = min(most, self._budget.trials or _GENERATION * (3 + 2 * len(self._ranges)))
        if self._is_finished():
            return
        is_much_longer = self._budget.minutes and self._seconds(_SEARCH) > 5 * progress.seconds
        if progress.result and is_much_longer and not self._budget.deals:
            self._watcher.warn(
                f"Each trial keeps the {progress.deals} deals that the shorter run chose. "
                "With a new --out, this budget would give each one more."
            )
        while (count := int(min(_GENERATION, most - len(progress.trials)))) > 0:
            seconds = self._seconds(_SEARCH)
            if progress.trials:
                count = int(min(count, seconds * len(progress.trials) / progress.seconds))
            seed = self._seed(_SEARCH)
            if count < 1 or not (tried := propose(self._ranges, progress.trials, count, seed, own)):
                break
            results = self._play(_SEARCH, self._specs(tried), max(0.0, seconds) * count / planned)
            trials = list(map(_trial, tried, results))
            for trial in trials:
                progress.trials.append(trial)
                self._tell(f"Trial {len(progress.trials)}: {_describe(trial)}")
            _ranked(progress.trials, "trial")
            progress.deals = next(
                (len(r) for r in results if not isinstance(r, str)), progress.deals
            )
            progress.seconds, progress.result = time.monotonic() - self._began, None
            progress.save(self._folder)

    def _play_off(self) -> list[Trial]:
        """The best trial is also likely to be the luckiest, so the leaders play more deals."""
        leaders = _ranked(self._progress.trials, "trial")[:_FINALISTS]
        if len(leaders) == 1:
            return leaders
        self._tell(f"The best {len(leaders)} play off, on new deals.")
        specs = self._specs([leader.values for leader in leaders])
        finalists, results = [], self._play(_PLAY_OFF, specs, self._seconds(_PLAY_OFF))
        for leader, result in zip(leaders, results, strict=True):
            if not isinstance(result, str):
                result = np.append(result, [leader.margin] * (self._progress.deals or 0))
            finalists.append(_trial(leader.values, result))
        return finalists

    def result(self) -> dict[str, Any]:
        progress = self._progress
        if progress.result and self._is_finished():
            return progress.result
        finalists = self._play_off()
        untuned = [] if self._roll.digests[0] == self._roll.digests[1] else [self._spec]
        while True:
            winner = _ranked(finalists, "finalist")[0]
            self._tell(f"Confirming {as_options(winner.values)}, on deals that tuning never saw.")
            specs = self._specs([winner.values]) + untuned
            margins, *baseline = self._play(_CONFIRMATION, specs, self._seconds(_CONFIRMATION))
            if not isinstance(margins, str):
                break
            finalists[finalists.index(winner)] = _trial(winner.values, margins)
        before = baseline[0] if baseline else 0.0  # an agent's margin over copies of itself
        gain = _figure("gain", None if isinstance(before, str) else margins - before)
        progress.result = {
            "version": 1,
            "spec": self._spec,
            "against": self._against,
            "identities": self._roll.digests[:2],
            "best": winner.values,
            "best_spec": specs[0],
            **_figure("margin", margins),
            **gain,
            "improved": (gain["gain_ci"][0] or 0) > 0,
            "untuned_failure": before if isinstance(before, str) else None,
            "deals": len(margins),
            "confirmation_seed": self._seed(_CONFIRMATION),
            "critic": critic_for(self._table),
            "rules": self._table.rules.to_dict(),
            "players": self._table.players,
            "seed": self._table.seed,
            "budget": dict(self._budget),
            "ranges": {name: each._asdict() for name, each in self._ranges.items()},
            "trial_deals": progress.deals,
            "trials": [trial._asdict() for trial in progress.trials],
            "finalists": [trial._asdict() for trial in finalists],
        }
        progress.save(self._folder)
        return progress.result


def _trial(values: Values, result: np.ndarray | str) -> Trial:
    if isinstance(result, str):
        return Trial(values, None, result)
    return Trial(values, float(result.mean()))


def _describe(trial: Trial) -> str:
    outcome = (
        f"failed ({trial.failure})" if trial.failure else f"has a margin of {trial.margin:z.2f}"
    )
    return printable(f"{as_options(trial.values)} {outcome}")


def _ranked(trials: Sequence[Trial], noun: str) -> list[Trial]:
    """Those that did not fail, best first. A tie goes to the earlier, so to the spec's own."""
    if all(trial.failure for trial in trials):
        raise AgentError(f"every {noun} failed, such as this one: {_describe(trials[0])}")
    return sorted((t for t in trials if not t.failure), key=lambda trial: -(trial.margin or 0))


def _figure(name: str, by_deal: np.ndarray | None) -> dict[str, Any]:
    if by_deal is None:
        return {name: None, f"{name}_ci": [None, None]}
    mean, variance = float(by_deal.mean()), float(by_deal.var(ddof=1))
    return {name: mean, f"{name}_ci": mean_interval(mean, variance, len(by_deal))}
