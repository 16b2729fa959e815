"""Each entry's margin against each baseline, on games that no other entry has a part in."""

import contextlib
import dataclasses
import hmac
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fivecrowns_env._util.files import make_folder
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.match import play_match
from fivecrowns_env.eval.runs.outcomes import counted_margins, faulted, means_by_deal
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.intervals import Estimate


@dataclasses.dataclass
class BaselineGames:
    margins: dict[tuple[str, str], Estimate] = dataclasses.field(default_factory=dict)
    faults: dict[str, int] = dataclasses.field(default_factory=dict)  # by entry, as these are
    withdrawn: dict[str, str] = dataclasses.field(default_factory=dict)
    played: int = 0  # in this run


def _schedule(
    league: Schedule, entries: Sequence[Entrant], baselines: Sequence[Entrant], deals: int
) -> Schedule:
    """Everyone gets the same deals, from the league's key. A baseline fills the other seats."""
    seats = league.players - 1
    copies = [
        dataclasses.replace(each, name=f"{each.name} #{copy + 1}" if copy else each.name)
        for each in baselines
        for copy in range(seats)
    ]
    lineups = [
        (entry, *range(first, first + seats))
        for entry in range(len(entries))
        for first in range(len(entries), len(entries) + len(copies), seats)
    ]
    seed = int.from_bytes(hmac.digest(league.key, b"baselines", "sha256")[:8]) >> 1
    entrants = [dataclasses.replace(each, was_withdrawn=False) for each in (*entries, *copies)]
    return Schedule(league.rules, entrants, lineups, deals, seed, independent=True)


def play_baselines(
    league: Store,
    names: Sequence[str],
    deals: int,
    forfeit: float,
    machines: Machines,
    watcher: Watcher,
) -> BaselineGames:
    """`names` are those of the baselines. The games are kept in a folder that is not published."""
    playing = [
        each
        for number, each in enumerate(league.schedule.entrants)
        if number not in league.schedule.withdrawn
    ]
    entries, found = [each for each in playing if each.name not in names], BaselineGames()
    baselines = [each for each in playing if each.name in names]
    if not (entries and baselines and deals):
        return found
    schedule = _schedule(league.schedule, entries, baselines, deals)
    with contextlib.closing(
        Store(make_folder(Path(league.folder or "", "baselines")), schedule)
    ) as store:
        store.seat()
        store.critic, before = league.critic, store.deals_stored()
        play_match(store, machines, watcher)
        found.played = (store.deals_stored() - before) * schedule.players
        found.withdrawn = {schedule.names[n]: why for n, why in store.schedule.withdrawn.items()}
        by_deal, faults = [], np.zeros(len(schedule.lineups), int)
        for window in store.windows():
            tables = window.reshape(-1, schedule.players)  # a row for each deal and line-up
            values, has_one = counted_margins(tables, forfeit, adjusted=bool(store.critic))
            own = tables["entrant"] < len(entries)
            by_deal.append(means_by_deal(values, has_one & own).reshape(len(window), -1))
            faults += (faulted(tables) & own).reshape(len(window), len(faults), -1).sum(axis=(0, 2))
    pairs = ((entry.name, baseline.name) for entry in entries for baseline in baselines)
    for pair, margins, count in zip(pairs, np.vstack(by_deal).T, faults.tolist(), strict=True):
        found.faults[pair[0]] = found.faults.get(pair[0], 0) + count
        if found.withdrawn.keys().isdisjoint(pair):
            found.margins[pair] = Estimate.of(margins)
    return found
