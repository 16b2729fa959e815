"""Each entry's margin against each baseline, on games that no other entry has a part in."""

import dataclasses
from collections.abc import Sequence

from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.run import Run, open_side_run
from fivecrowns_env.eval.runs.schedule import Lineup
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.margins import MarginSums, margin_sums


@dataclasses.dataclass
class BaselineGames:
    margins: dict[tuple[str, str], Figure] = dataclasses.field(default_factory=dict)
    faults: dict[str, int] = dataclasses.field(default_factory=dict)  # by entry, as these are
    withdrawn: dict[str, str] = dataclasses.field(default_factory=dict)
    played: int = 0  # in this run


def _seating(
    entries: Sequence[Entrant], baselines: Sequence[Entrant], players: int
) -> tuple[list[Entrant], list[Lineup]]:
    """A line-up for each entry and baseline, in which copies of the baseline fill the seats."""
    seats = players - 1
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
    return [*entries, *copies], lineups


def _sums_by_lineup(run: Run) -> list[MarginSums]:
    """The sums of each line-up's entry, which is its first member."""
    schedule, adjusted = run.schedule, bool(run.store.critic)
    parts: list[list[MarginSums]] = [[] for _ in schedule.lineups]
    for window in run.store.windows():
        by_lineup = window.reshape(len(window), len(schedule.lineups), -1)
        for place, lineup in enumerate(schedule.lineups):
            games = by_lineup[:, place]
            is_entry = games["entrant"] == lineup[0]
            parts[place].append(margin_sums(games, is_entry, run.forfeit, adjusted=adjusted))
    return [MarginSums.joined(each) for each in parts]


def play_baselines(
    league: Run, names: Sequence[str], deals: int, watcher: Watcher
) -> BaselineGames:
    """`names` are those of the baselines. The games are kept in a folder that is not published."""
    playing = [each for each in league.entrants if not each.was_withdrawn]
    entries, found = [each for each in playing if each.name not in names], BaselineGames()
    baselines = [each for each in playing if each.name in names]
    if not (entries and baselines and deals):
        return found
    entrants, lineups = _seating(entries, baselines, league.settings.players)
    with open_side_run(league, "baselines", watcher) as run:
        before = run.store.deals_stored()
        run.enter(entrants)
        run.play(deals, lineups)
        found.played = (run.store.deals_stored() - before) * run.schedule.players
        found.withdrawn = {entrants[n].name: why for n, why in run.schedule.withdrawn.items()}
        by_lineup = _sums_by_lineup(run)
    pairs = ((entry.name, baseline.name) for entry in entries for baseline in baselines)
    for pair, sums in zip(pairs, by_lineup, strict=True):
        found.faults[pair[0]] = found.faults.get(pair[0], 0) + int(sums.faults.sum())
        if found.withdrawn.keys().isdisjoint(pair):
            found.margins[pair] = sums.estimate().figure()
    return found
