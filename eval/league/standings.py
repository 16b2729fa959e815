"""A league's results: a tournament's, less the seeds, and fair to whoever met a harder field."""

import heapq
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fivecrowns_env.eval.stats.massey import FittedMargins
from fivecrowns_env.eval.storage.league_store import LeagueStore
from fivecrowns_env.eval.storage.outcomes import (
    adjusted_margins,
    counted_margins,
    margins,
    win_shares,
)
from fivecrowns_env.eval.tournament import summarise

LOSSES_SHOWN = 3  # for each bot


def _rank_by_fitted_margin(results: dict[str, Any], store: LeagueStore) -> None:
    members, places = np.array(store.lineups), _places(store)
    count = adjusted_margins if store.critic else counted_margins
    totals = np.zeros(members.shape)
    for outcomes in store.windows():
        by_seat = count(outcomes, results["fault_cost"])
        by_place = np.take_along_axis(by_seat, outcomes["entrant"].argsort(axis=-1), axis=-1)
        totals += by_place.reshape(len(outcomes), *members.shape, -1).sum(axis=(0, 2))
    fit = FittedMargins(members, totals / (results["deals"] * results["players"]), len(places))
    agents = results["agents"]
    agents.sort(key=lambda agent: -fit.means[places[agent["name"]]].round(9))
    for agent, below in itertools.zip_longest(agents, agents[1:]):
        margin = fit.of(places[agent["name"]])
        least = below and fit.lead(places[agent["name"]], places[below["name"]]).interval()[0]
        agent["clear_of_next"] = below and least is not None and least > 1e-9
        agent["fitted_margin"], agent["fitted_margin_ci"] = margin.mean, margin.interval()
    results["ranked_by"] = "fitted_margin"


def _places(store: LeagueStore) -> dict[str, int]:
    return {name: place for place, name in enumerate(store.settings.names())}


def league_results(store: LeagueStore, identities: Sequence[str | None]) -> dict[str, Any]:
    results = summarise(store, identities) | {"format": "league", "lineups": len(store.lineups)}
    if len(store.lineups) < math.comb(len(results["agents"]), results["players"]):
        _rank_by_fitted_margin(results, store)
    return results


def without_seeds(results: dict[str, Any]) -> dict[str, Any]:
    def kept(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if not key.endswith("seed")}

    agents = [
        agent | {"first_faults": list(map(kept, agent["first_faults"]))}
        for agent in results["agents"]
    ]
    return kept(results) | {"agents": agents}


def standings_row(results: dict[str, Any], rank: int) -> dict[str, Any]:
    """What the history keeps of one bot. `figure` is the one that ranked it."""
    agent, key = results["agents"][rank - 1], results["ranked_by"]
    kept = {name: agent[name] for name in ("name", "identity", "games", "faults")}
    figure = {"ranked_by": key, "figure": agent[key], "figure_ci": list(agent[f"{key}_ci"])}
    return {"rank": rank, "of": len(results["agents"])} | kept | figure


def worst_losses(store: LeagueStore) -> dict[str, list[tuple[float, int]]]:
    """Each bot's margins and games, among those in which nobody faulted."""
    names, first = store.settings.names(), 0
    worst: dict[str, list[tuple[float, int]]] = {name: [] for name in names}
    for window in store.windows():
        outcomes = window.ravel()
        lost = (win_shares(outcomes) == 0) & (outcomes["faulted"] == 0)[:, None]
        by_seat = margins(outcomes)
        for entrant, name in enumerate(names):
            games, seats = np.nonzero(lost & (outcomes["entrant"] == entrant))
            losses = zip(by_seat[games, seats].tolist(), (games + first).tolist(), strict=True)
            worst[name] = heapq.nsmallest(LOSSES_SHOWN, [*worst[name], *losses])
        first += len(outcomes)
    return worst
