"""Tune in three stages, each on deals of its own: a search, a play-off and a confirmation."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.eval.runs.entrants import Entrant, check_unedited
from fivecrowns_env.eval.runs.matches.luck import critic_for
from fivecrowns_env.eval.runs.matches.match import TimeLimit
from fivecrowns_env.eval.runs.storage.folder import RunFolder
from fivecrowns_env.eval.runs.watcher import Stage, Watcher
from fivecrowns_env.eval.stats.intervals import Estimate, with_intervals
from fivecrowns_env.eval.stats.sequential import MIN_DEALS
from fivecrowns_env.eval.tuning.answer import with_answer
from fivecrowns_env.eval.tuning.gauntlet import Results, play_gauntlet
from fivecrowns_env.eval.tuning.progress import FILE, Progress, Trial
from fivecrowns_env.eval.tuning.proposals import propose
from fivecrowns_env.eval.tuning.ranges import Values, as_options, with_values
from fivecrowns_env.eval.tuning.settings import DEALS, MOST_DEALS, MOST_TRIALS, TuningSettings

_GENERATION, _FINALISTS = 8, 4
_SEARCH, _PLAY_OFF, _CONFIRMATION = range(3)
_NAMES = "search", "play-off", "confirmation"
_TIME_SHARES = 0.6, 0.15, 0.25  # by stage
_DEAL_MULTIPLES = 1, 3, 10  # by stage, of a trial's deals
_LEAST_DEALS = 4, 4, MIN_DEALS  # by stage, whatever the clock says


class Stages:
    """`pair` has the agent as it was given, and its opponent."""

    def __init__(
        self,
        settings: TuningSettings,
        pair: Sequence[Entrant],
        folder: RunFolder,
        watcher: Watcher,
        began: float,
    ) -> None:
        self._settings, self._pair, self._folder, self._watcher = settings, pair, folder, watcher
        self._ranges, self._minutes = settings.param, settings.budget()["minutes"]
        self._progress = progress = Progress.load(folder.path)
        self._began = began - progress.seconds
        if progress.deals and settings.deals not in (None, progress.deals):
            raise FileError(
                f"the trials in {folder.path} have {progress.deals} deals each, not "
                f"{settings.deals}. "
                "Leave out --deals to carry on, or choose another --out."
            )
        progress.deals = progress.deals or settings.deals or (None if self._minutes else DEALS)

    def _save(self) -> None:
        self._progress.save(self._folder.path)
        self._folder.needs(FILE)

    def _seed(self, stage: int, *, is_repeated: bool = False) -> int:
        if is_repeated and stage == _SEARCH and self._pair[1].located()[0].kind == "web":
            stage = len(_NAMES) + len(self._progress.trials)  # it would remember the last deals
        return deal_seed(self._settings.seed, stage) % 2**53  # which any reader of JSON can hold

    def _seconds(self, stage: int) -> float:
        """What is left until the stage is due to end. A late one still gets half its share."""
        total = 60 * (self._minutes or math.inf)
        left = total * sum(_TIME_SHARES[: stage + 1]) - (time.monotonic() - self._began)
        return left if stage == _SEARCH else max(left, total * _TIME_SHARES[stage] / 2)

    def _play(
        self, stage: int, specs: Sequence[str], seconds: float, part: tuple[float, float] = (0, 1)
    ) -> Results:
        """`part` is the start and length of this match, as shares of its stage."""
        deals, share = self._progress.deals, _TIME_SHARES[stage]
        is_fixed = deals and stage == _SEARCH
        most = deals if deals and (is_fixed or self._settings.trials) else MOST_DEALS
        stop = TimeLimit(seconds, _LEAST_DEALS[stage]) if self._minutes and not is_fixed else None
        start = sum(_TIME_SHARES[:stage]) + share * part[0]
        watcher = Stage(self._watcher, _NAMES[stage], start, share * part[1])
        most *= _DEAL_MULTIPLES[stage]
        results = play_gauntlet(
            self._settings, specs, self._seed(stage, is_repeated=True), most, stop, watcher
        )
        check_unedited(self._pair)
        return results

    def _specs(self, values: Sequence[Values]) -> list[str]:
        return [with_values(self._settings.spec, each) for each in values]

    def _is_finished(self) -> bool:
        """A result stands until a budget is larger than the one that gave it."""
        result = self._progress.result
        return result is not None and all(
            (self._settings.budget()[key] or 0) <= (result["budget"][key] or 0)
            for key in ("minutes", "trials")
        )

    def search(self, own: Values | None) -> None:
        """The first generation is timed, and settles how many deals every trial plays."""
        progress, size = self._progress, math.prod(each.size for each in self._ranges.values())
        most = min(self._settings.trials or MOST_TRIALS, size)
        planned = min(most, self._settings.trials or _GENERATION * (3 + 2 * len(self._ranges)))
        if self._is_finished():
            return
        is_much_longer = self._minutes and self._seconds(_SEARCH) > 5 * progress.seconds
        if progress.result and is_much_longer and not self._settings.deals:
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
            part = (
                min(1, len(progress.trials) / planned),
                count / max(planned, len(progress.trials) + count),
            )
            results = self._play(
                _SEARCH, self._specs(tried), max(0.0, seconds) * count / planned, part
            )
            trials = list(map(_trial, tried, results))
            progress.trials += trials
            _ranked(progress.trials, "trial")
            if played := [each for each in results if not isinstance(each, str)]:
                progress.deals = len(played[0])
                error = float(np.median([Estimate.of(each).standard_error for each in played]))
                progress.error = None if math.isnan(error) else error
            progress.seconds, progress.result = time.monotonic() - self._began, None
            self._save()

    def _play_off(self) -> list[Trial]:
        """The best trial is also likely to be the luckiest, so the leaders play more deals."""
        leaders = _ranked(self._progress.trials, "trial")[:_FINALISTS]
        if len(leaders) == 1:
            return leaders
        self._watcher.tell(f"The best {len(leaders)} play off, on new deals.")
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
            return with_answer(progress.result)
        finalists = self._play_off()
        identities = [each.identity for each in self._pair]
        untuned = [self._settings.spec] * (identities[0] != identities[1])
        while True:
            winner = _ranked(finalists, "finalist")[0]
            self._watcher.tell(
                f"Confirming {as_options(winner.values)}, on deals that tuning never saw."
            )
            specs = self._specs([winner.values]) + untuned
            margins, *baseline = self._play(_CONFIRMATION, specs, self._seconds(_CONFIRMATION))
            if not isinstance(margins, str):
                break
            finalists[finalists.index(winner)] = _trial(winner.values, margins)
        before = baseline[0] if baseline else 0.0  # an agent's margin over copies of itself
        gains = margins - (math.nan if isinstance(before, str) else before)
        figures = with_intervals(margin=Estimate.of(margins), gain=Estimate.of(gains))
        progress.result = {
            "version": 1,
            "spec": self._settings.spec,
            "against": self._settings.opponent,
            "identities": identities,
            "best": winner.values,
            "best_spec": specs[0],
            **figures,
            "improved": (figures["gain_ci"][0] or 0) > 0,
            "untuned_failure": before if isinstance(before, str) else None,
            "deals": len(margins),
            "confirmation_seed": self._seed(_CONFIRMATION),
            "critic": critic_for(self._settings.rules, self._settings.luck),
            "rules": self._settings.rules.to_dict(),
            "players": self._settings.players,
            "seed": self._settings.seed,
            "budget": self._settings.budget(),
            "ranges": {name: each._asdict() for name, each in self._ranges.items()},
            "trial_deals": progress.deals,
            "trial_error": progress.error,
            "trials": [trial._asdict() for trial in progress.trials],
            "finalists": [trial._asdict() for trial in finalists],
        }
        self._save()
        return with_answer(progress.result)


def _trial(values: Values, result: np.ndarray | str) -> Trial:
    if isinstance(result, str):
        return Trial(values, None, result)
    return Trial(values, float(np.nanmean(result)))


def _describe(trial: Trial) -> str:
    outcome = (
        f"failed ({trial.failure})" if trial.failure else f"has a margin of {trial.margin:z.2f}"
    )
    return f"{as_options(trial.values)} {outcome}"


def _ranked(trials: Sequence[Trial], noun: str) -> list[Trial]:
    """Those that did not fail, best first. A tie goes to the earlier, so to the spec's own."""
    if all(trial.failure for trial in trials):
        raise AgentError(f"every {noun} failed, such as this one: {_describe(trials[0])}")
    return sorted((t for t in trials if not t.failure), key=lambda trial: -(trial.margin or 0))
