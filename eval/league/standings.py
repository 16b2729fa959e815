"""A league's results: a tournament's, less the seeds, and fair to whoever met a harder field."""

import heapq
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fivecrowns_env.eval.stats.massey import FittedMargins, Meetings
from fivecrowns_env.eval.storage.league_store import LeagueStore
from fivecrowns_env.eval.storage.outcomes import (
    margins,
    win_shares,
)
from fivecrowns_env.eval.tournament import summarise

LOSSES_SHOWN = 3  # for each bot
_CLUSTERS = 60  # for each bot, which is enough to measure its error


def _fit(results: dict[str, Any], store: LeagueStore, is_complete: bool) -> FittedMargins:
    """Drawn line-ups are a sample, so each is one cluster. Otherwise only the cards are."""
    lineups, players, entrants = len(store.lineups), results["players"], len(results["agents"])
    enough = math.ceil(_CLUSTERS * entrants / (lineups * players))
    splits, first = min(enough, results["deals"]) if is_complete else 1, 0
    meetings = Meetings(np.tile(store.lineups, (splits, 1)))
    for window in store.windows():
        tables = np.arange(first, first + window.size) // players
        meetings.add(tables % (splits * lineups), window.ravel())
        first += window.size
    return FittedMargins(meetings, entrants, results["fault_cost"])


def _rank_by(fit: FittedMargins, results: dict[str, Any], names: list[str]) -> None:
    places = {name: place for place, name in enumerate(names)}
    agents = results["agents"]
    agents.sort(key=lambda agent: -fit.means[places[agent["name"]]].round(9))
    for agent, below in itertools.zip_longest(agents, agents[1:]):
        margin = fit.of(places[agent["name"]])
        least = below and fit.lead(places[agent["name"]], places[below["name"]]).interval()[0]
        agent["clear_of_next"] = below and least is not None and least > 1e-9
        agent["fitted_margin"], agent["fitted_margin_ci"] = margin.mean, margin.interval()
    results["ranked_by"] = "fitted_margin"


def league_results(store: LeagueStore, identities: Sequence[str | None]) -> dict[str, Any]:
    results = summarise(store, identities)
    results.update(format="league", lineups=len(store.lineups))
    is_complete = len(store.lineups) == math.comb(len(results["agents"]), results["players"])
    if not is_complete or any(agent["faults"] for agent in results["agents"]):
        _rank_by(_fit(results, store, is_complete), results, store.settings.names())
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
