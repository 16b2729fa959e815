"""The match loop, by which every command plays its games."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Collection, Iterator

import numpy as np

from fivecrowns_env.agents.outside.faults import shortages_as_ours
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runs.entrants import check_unedited
from fivecrowns_env.eval.runs.matches.dispatch import DealsDue, Dispatcher
from fivecrowns_env.eval.runs.matches.screening import screen
from fivecrowns_env.eval.runs.matches.versions import keep_witnesses
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.logs import BotLogs
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher


class Stop:
    """Ends a match before its deals run out. This one never does."""

    def after(self, start: int, outcomes: np.ndarray) -> int | None:
        """Hear the next `[deal, game]` outcomes in order. Return how many deals count, to stop."""
        return None

    def share_done(self) -> float:
        return 0.0


class TimeLimit(Stop):
    """The clock starts with the first deal's results, so it leaves out starting and compiling."""

    def __init__(self, seconds: float, fewest_deals: int) -> None:
        self._seconds, self._fewest, self._began = seconds, fewest_deals, 0.0

    def after(self, start: int, outcomes: np.ndarray) -> int | None:
        self._began = self._began or time.monotonic()
        deals = start + len(outcomes)
        return deals if self.share_done() >= 1 and deals >= self._fewest else None

    def share_done(self) -> float:
        spent = time.monotonic() - self._began if self._began else 0.0
        return min(1.0, spent / max(self._seconds, 1e-9))


class _Match:
    def __init__(self, store: Store, dispatcher: Dispatcher, watcher: Watcher) -> None:
        self._store, self._dispatcher, self._watcher = store, dispatcher, watcher
        self.logs = BotLogs(store.folder)
        self._have_played: set[int] = set()
        self._said: set[tuple[str, int]] = set()

    def _say_once(self, say: Callable[[str], None], topic: str, entrant: int, text: str) -> None:
        if (topic, entrant) not in self._said:
            self._said.add((topic, entrant))
            say(f"{self._store.schedule.entrants[entrant].name}{text}")

    def _stored(self, deals_due: DealsDue) -> Iterator[int]:
        """Play and store the deals, and yield the number of games in each job."""
        schedule = self._store.schedule
        for played in self._dispatcher.play(deals_due):
            check_unedited(schedule.entrants[each] for each in schedule.lineups[played.lineup])
            self._store.add(played)
            self._have_played.update(schedule.lineups[played.lineup])
            for entrant, text in played.logs.items():
                self.logs.add(schedule.entrants[entrant], text)
            for entrant, demands in played.demands.items():
                self._watcher.measured(entrant, demands)
            for fault in played.faults:
                text = f" had its first fault ({fault.kind}): {fault.cause}"
                if fault.entrant not in schedule.withdrawn:
                    self._say_once(self._watcher.tell, "fault", fault.entrant, text)
            if played.failed_call:
                entrant, cause = played.failed_call
                text = f": {cause}. Such games are played again one at a time, which is slower."
                self._say_once(self._watcher.warn, "batch", entrant, text)
            yield played.outcomes.size

    def keep_witnesses(self) -> None:
        is_versioned = (
            self._store.folder and not self._store.schedule.independent
        )  # or its league is
        for name in keep_witnesses(self._store, self._have_played) if is_versioned else ():
            self._watcher.tell(
                f"{name} does not repeat its moves, so it is known by its files alone."
            )
        self._have_played = set()

    def play_one_each(self, deals: dict[int, int]) -> None:
        self._watcher.progress(0, "trying the bots")
        list(self._stored(lambda lineup: [deals[lineup]] if lineup in deals else []))

    def _withdrawn_today(self, known: set[int]) -> set[int]:
        """Screen the `known` bots on the same games again, and store nothing."""
        store, schedule = self._store, self._store.schedule
        settled = {each: why for each, why in schedule.withdrawn.items() if each not in known}
        with contextlib.closing(Store(None, schedule)) as trial:
            trial.seat(withdrawn=settled)
            self._store = self._dispatcher.store = trial
            try:
                screen(trial, self.play_one_each)
            finally:
                self._store = self._dispatcher.store = store
            return set(trial.schedule.withdrawn)

    def screen(self) -> None:
        """A bot can break or be mended with no change to its files. It then plays all again."""
        store, entrants = self._store, list(self._store.schedule.entrants)
        known = {each for each in store.entrants_with_games() if entrants[each].can_fault}
        screen(store, self.play_one_each)
        withdrawn = set(store.schedule.withdrawn)
        # Such a bot's stored games may be those of its stand-in.
        changed = {each for each in known - withdrawn if entrants[each].was_withdrawn}
        if known & withdrawn or (known and store.games_done() < store.games_wanted()):
            changed |= known & (withdrawn ^ self._withdrawn_today(known))
        if changed:
            for each in changed:
                entrants[each] = dataclasses.replace(
                    entrants[each], retries=entrants[each].retries + 1, was_withdrawn=False
                )
            store.seat(entrants=entrants, withdrawn={}, screening=())
            screen(store, self.play_one_each)

    def measure_stored_luck(self) -> None:
        store, done = self._store, 0
        if lacking := store.games_without_luck():
            self._watcher.tell(
                f"Measuring the luck of {lacking:,} stored games. --no-luck skips this."
            )
            for played in self._dispatcher.play(store.deals_without_luck, only_luck=True):
                store.add(played, only_luck=True)
                done += played.outcomes.size
                self._watcher.progress(done / lacking, f"the luck of {done:,} of {lacking:,} games")

    def play(self, stop: Stop | None) -> None:
        store, heard = self._store, 0
        done, games = store.games_done(), store.games_wanted()
        finished = self._stored(store.deals_due)
        while games:
            if stop is None:
                self._watcher.progress(done / games, f"{done:,} of {games:,} games")
            else:
                for outcomes in store.windows(heard, store.first_unfinished(heard)):
                    if (deals := stop.after(heard, outcomes)) is not None:
                        return store.seat(deals=deals)
                    heard += len(outcomes)
                self._watcher.progress(max(done / games, stop.share_done()), f"{done:,} games")
            if done >= games:
                return
            done += next(finished)


def play_match(
    store: Store,
    machines: Machines,
    watcher: Watcher,
    stop: Stop | None = None,
    needed: Collection[int] = (),
) -> None:
    """Play the games that the store's schedule lacks.

    The schedule then says who was withdrawn, and how many deals count. The match ends as soon as
    one of the `needed` entrants is withdrawn.
    """
    with (
        contextlib.closing(Dispatcher(store, machines, watcher)) as dispatcher,
        shortages_as_ours(),
    ):
        match = _Match(store, dispatcher, watcher)
        match.measure_stored_luck()
        match.screen()
        match.keep_witnesses()  # now too, in case the run is killed
        if store.schedule.withdrawn.keys() & needed or not store.games_wanted():
            store.seat(deals=max(store.schedule.screening)[0] + 1)
        else:
            match.play(stop)
            match.keep_witnesses()
    if match.logs.written:
        watcher.tell(f"The bots' own output is in {match.logs.written}")


def refuse_withdrawn(schedule: Schedule, needed: Collection[int], consequence: str) -> None:
    for number in sorted(schedule.withdrawn.keys() & needed):
        name, cause = schedule.entrants[number].name, schedule.withdrawn[number]
        raise AgentError(f"{name} cannot play: {cause}. {consequence}")
