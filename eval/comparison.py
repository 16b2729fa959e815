"""Is my change better? Play two agents until a sequential test knows."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from fivecrowns_env.eval.results import RESULTS_VERSION, summarise, with_withdrawals
from fivecrowns_env.eval.runs.entrants import Entries
from fivecrowns_env.eval.runs.matches.match import Stop
from fivecrowns_env.eval.runs.outcomes import faulted, leads, losses
from fivecrowns_env.eval.runs.settings import Deals
from fivecrowns_env.eval.runs.storage.folder import settings_for
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.answers import rounded_up, too_short
from fivecrowns_env.eval.stats.intervals import Estimate, with_intervals
from fivecrowns_env.eval.stats.sequential import (
    MIN_DEALS,
    MIN_DEALS_FOR_NO_DIFFERENCE,
    SequentialTest,
)
from fivecrowns_env.eval.tournament import MatchSettings, played, publish

_VERDICTS = {1: "better", -1: "worse", 0: "no difference", None: "undecided"}
_FROM_THE_FIRST_ROW = ("margin", "win_rate", "adjusted_win_rate", "luck")


class ComparisonSettings(MatchSettings):
    KIND: ClassVar[str] = "comparison"

    agents: Entries
    smallest: float = Field(
        3.0, gt=0, description="The smallest margin that matters, in points a game."
    )
    alpha: float = Field(0.05, gt=0, lt=0.5, description="The chance of splitting equal agents.")
    beta: float = Field(
        0.05, gt=0, lt=0.5, description="The chance of missing the smallest margin."
    )
    max_deals: Deals = Field(100_000, description="Give up after this many deals.")


def compare(first: str | object, second: str | object, **settings: Any) -> dict[str, Any]:
    """Return what `fivecrowns compare --json` prints, for two specs or agent objects."""
    return play_comparison(comparison_settings(first, second, **settings), Watcher())


def comparison_settings(first: object, second: object, **keys: Any) -> ComparisonSettings:
    return settings_for(ComparisonSettings, keys | {"agents": [first, second]})


def first_agents_lead(outcomes: np.ndarray, forfeit: float) -> tuple[np.ndarray, np.ndarray]:
    """By deal: its lead over the others, where each pays for its own faults, and its luck."""
    lost, failed, first = losses(outcomes, forfeit), faulted(outcomes), outcomes["entrant"] == 0
    forfeited = failed[..., :, None] | failed[..., None, :]
    gaps = np.where(
        forfeited, lost[..., None, :] - lost[..., :, None], leads(outcomes, adjusted=False)
    )
    by_seat = gaps.sum(axis=-1) / (first.shape[-1] - 1), outcomes["luck"]["margin"]
    lead, luck = (each[first].reshape(outcomes.shape).mean(axis=1) for each in by_seat)
    return lead, luck


class _Verdict(Stop):
    def __init__(self, settings: ComparisonSettings) -> None:
        self._test = SequentialTest(settings.smallest, settings.alpha, settings.beta)
        self._forfeit = settings.least_loss()
        self.side: int | None = None

    def after(self, start: int, outcomes: np.ndarray) -> int | None:
        for lead, luck in zip(*first_agents_lead(outcomes, self._forfeit), strict=True):
            self.side = self._test.add(lead, luck)
            if self.side is not None:
                return self._test.deals
        return None


def play_comparison(settings: ComparisonSettings, watcher: Watcher) -> dict[str, Any]:
    """The first agent sits at a table filled with the second, and its margin is tested."""
    verdict, forfeit, everyone = _Verdict(settings), settings.least_loss(), range(settings.players)
    with played(settings, settings.agents, settings.max_deals, watcher, verdict, everyone) as store:
        schedule, table = store.schedule, summarise(store, forfeit, "comparison")
        lead, luck = np.hstack([first_agents_lead(each, forfeit) for each in store.windows()])
        first, *copies = sorted(table["agents"], key=lambda row: schedule.names.index(row["name"]))
        faults = [[f for row in rows for f in row["first_faults"]] for rows in ([first], copies)]
        side = None if verdict.side == 0 and all(faults) else verdict.side  # those only cancel
        if broken := {min(number, 1) for number in schedule.withdrawn}:
            side = (1 in broken) - (0 in broken) or None
        results = {
            "version": RESULTS_VERSION,
            "first": first["name"],
            "second": copies[0]["name"],
            "identities": [first["identity"], copies[0]["identity"]],
            "verdict": _VERDICTS[side],
            "better": {1: first["name"], -1: copies[0]["name"]}.get(side or 0),
            "withdrawn": table["withdrawn"][: len(broken)],
            **{k: v for k, v in first.items() if k.removesuffix("_ci") in _FROM_THE_FIRST_ROW},
            **with_intervals(counted_margin=Estimate.of(lead)),
            **(with_intervals(adjusted_margin=Estimate.of(lead - luck)) if settings.luck else {}),
            **{
                k: table[k]
                for k in ("deals", "games", "seed", "fault_cost", "critic", "fresh_deals")
            },
            "faults": [first["faults"], sum(row["faults"] for row in copies)],
            "first_faults": [
                f"{own[0]['kind']}: {own[0]['cause']}" if own else None for own in faults
            ],
            **settings.model_dump(include={"smallest", "alpha", "beta", "rules", "players"}),
        }
        results |= _answer(results, Estimate.of(lead - luck))
        publish(table | {"answer": results["answer"]}, store, watcher, results)
        return results


def _answer(results: dict[str, Any], lead: Estimate) -> dict[str, Any]:
    first, second, verdict, more = results["first"], results["second"], results["verdict"], 0
    if results["withdrawn"]:
        answer = "Mend that, and compare again."
    elif results["better"]:
        answer = (
            f"{first} is {verdict} than {second} by {abs(lead.mean):.1f} points a game, and that "
            "is clear."
        )
    elif verdict == "no difference":
        answer = (
            f"{first} and {second} are level: they differ by less than {results['smallest']:g} "
            "points a game."
        )
    elif all(results["faults"]):
        answer = f"It is undecided, because both {first} and {second} faulted. Mend them first."
    else:  # the test takes longest over a margin of half the smallest
        fewest = MIN_DEALS if abs(lead.mean) > results["smallest"] else MIN_DEALS_FOR_NO_DIFFERENCE
        deals = max(fewest, 1.25 * lead.samples, 11 * lead.variance / results["smallest"] ** 2)
        more = rounded_up((deals - lead.samples) * results["players"])
        ahead, behind = (first, second) if lead.mean >= 0 else (second, first)
        answer = (
            f"{ahead} leads {behind} by {abs(lead.mean):.1f} points a game, but that is not clear: "
            f"{too_short(more)}."
        )
    return {"answer": with_withdrawals(results["withdrawn"], answer), "more_games": more}
