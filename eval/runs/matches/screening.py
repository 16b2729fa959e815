"""Find the bots that fault in nearly every game, from the first deals of the schedule.

It is a sequential test of a fault rate of 95% against 50%, in which each deal of cards is one
sample, however many games share it. Which games it looks at depends on the schedule alone, so the
verdict does not depend on the workers or on an interruption.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np

from fivecrowns_env.eval.runs.outcomes import Fault
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.store import Store

_SOUND_DEAL_WEIGHT = 4  # the deals with faults that one deal without any makes up for
_VERDICT = 8  # the balance at which a bot is withdrawn, or in credit is cleared
_FEWEST_DEALS = 4  # on which a bot can be withdrawn from a run that is too short for the test

PlayTables = Callable[[dict[int, int]], None]  # plays and stores one deal for each given line-up


@dataclass
class _Evidence:
    """What the screening has seen of one bot.

    Attributes:
        schedule: The run's schedule.
        tables: The line-up of each table that has been counted, by its deal.
        games: The number of games at those tables.
        faults: The bot's faults in those games.
    """

    schedule: Schedule
    tables: dict[int, set[int]] = field(default_factory=dict)
    games: int = 0
    faults: list[Fault] = field(default_factory=list)

    def has_seen(self, deal: int, lineup: int) -> bool:
        """Say whether the bot was already judged on the cards that this line-up gets on a deal."""
        if self.schedule.fresh:
            return lineup in self.tables.get(deal, ())
        return deal in self.tables

    def add(self, deal: int, lineup: int, faults: list[Fault]) -> None:
        """Count the bot's games and faults at one table, unless it has seen those cards."""
        if not self.has_seen(deal, lineup):
            self.tables.setdefault(deal, set()).add(lineup)
            self.games += self.schedule.players
            self.faults += faults

    @property
    def _games_a_deal(self) -> int:
        """The number of a table's games that share one deal of cards."""
        return 1 if self.schedule.fresh else self.schedule.players

    @property
    def deals(self) -> int:
        """The number of different deals of cards that have been counted."""
        return self.games // self._games_a_deal

    @property
    def balance(self) -> float:
        """The case against the bot: 1 for each deal of faults, less 4 for each sound deal.

        A deal on which only some games had a fault is shared out between the two.
        """
        sound_games = self.games - len(self.faults)
        return (len(self.faults) - _SOUND_DEAL_WEIGHT * sound_games) / self._games_a_deal

    @property
    def always_faulted(self) -> bool:
        """Whether the bot faulted in every game, and on enough deals to end a short run's test.

        Any number of graded deals is enough, since they are all that the grade can rest on.
        """
        if len(self.faults) < self.games or not self.faults:
            return False
        if self.schedule.independent:
            return True
        return self.games >= _VERDICT and self.deals >= _FEWEST_DEALS

    def cause(self) -> str:
        """Say on how many deals the bot faulted, and how it first did."""
        if self.schedule.fresh:
            faulty_deals = len(self.faults)
        else:
            faulty_deals = len({fault.deal for fault in self.faults})
        first = self.faults[0]
        return f"it faulted on {faulty_deals} of {self.deals} deals ({first.kind}: {first.cause})"


def screen(store: Store, play: PlayTables) -> None:
    """Withdraw the bots that fault on nearly every deal from the store's schedule.

    Args:
        store: The run's store, whose games are read where it has them.
        play: Plays the tables that the store lacks.
    """
    schedule = store.schedule
    undecided = {
        number: _Evidence(schedule)
        for number in _judged_entrants(schedule)
        if schedule.entrants[number].can_fault and number not in schedule.withdrawn
    }
    screened: list[tuple[int, int]] = []
    while undecided:
        tables = _next_tables(store.schedule, undecided, screened)
        if not tables:  # the run has no more deals
            broken = {bot: seen for bot, seen in undecided.items() if seen.always_faulted}
            _withdraw(store, broken, screened)
            return
        play({at: deal for at, deal in tables.items() if store.games_of(at, [deal]) is None})
        for lineup, deal in tables.items():
            screened.append((deal, lineup))
            _count_table(store, deal, lineup, undecided)
        broken = {bot: seen for bot, seen in undecided.items() if seen.balance >= _VERDICT}
        _withdraw(store, broken, screened)
        undecided = {bot: seen for bot, seen in undecided.items() if abs(seen.balance) < _VERDICT}


def _judged_entrants(schedule: Schedule) -> list[int]:
    """List the entrants that may be withdrawn.

    In an independent schedule only each line-up's first member may be. The others sit in many
    line-ups, so one entry's play could withdraw them from the games of all the rest.
    """
    if schedule.independent:
        return sorted({lineup[0] for lineup in schedule.lineups})
    return list(range(len(schedule.entrants)))


def _next_tables(
    schedule: Schedule, undecided: dict[int, _Evidence], screened: list[tuple[int, int]]
) -> dict[int, int]:
    """Choose the next deal for some line-ups, starting with the line-ups that were screened least.

    Each undecided bot sits at only one of these tables, or a bot that hangs would hold up all.
    """
    times_screened = Counter(lineup for _, lineup in screened)
    playing = np.flatnonzero(schedule.playing).tolist()
    unseated = set(undecided)
    tables = {}
    for lineup in sorted(playing, key=lambda lineup: times_screened[lineup]):
        bots = undecided.keys() & schedule.lineups[lineup]
        if not bots or not bots <= unseated:
            continue
        deal = _newest_deal(lineup, [undecided[bot] for bot in bots], schedule.deals)
        if deal is not None:
            tables[lineup] = deal
            unseated -= bots
    return tables


def _newest_deal(lineup: int, bots: Collection[_Evidence], deals: int) -> int | None:
    """Find a line-up's first deal whose cards are new to the most bots, or None if none is new."""
    best_deal = None
    most_new = 0
    for deal in range(deals):
        new_to = sum(not bot.has_seen(deal, lineup) for bot in bots)
        if new_to == len(bots):
            return deal
        if new_to > most_new:
            best_deal = deal
            most_new = new_to
    return best_deal


def _count_table(store: Store, deal: int, lineup: int, undecided: dict[int, _Evidence]) -> None:
    """Add one stored table's games and faults to the evidence on each undecided bot there."""
    table = store.table(lineup, deal)
    seated = store.seated_at(table)
    for bot in undecided.keys() & store.schedule.lineups[lineup]:
        faults = [fault for fault in table.faults if seated[fault.rotation, fault.seat] == bot]
        undecided[bot].add(deal, lineup, faults)


def _withdraw(store: Store, broken: dict[int, _Evidence], screened: list[tuple[int, int]]) -> None:
    """Withdraw any broken bots in the store's schedule, with the tables screened so far."""
    if broken:
        causes = {bot: evidence.cause() for bot, evidence in broken.items()}
        store.seat(withdrawn={**store.schedule.withdrawn, **causes}, screening=list(screened))
