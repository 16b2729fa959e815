"""The match loop, by which every command plays its games."""

import contextlib
import dataclasses
from collections.abc import Collection, Iterator

from fivecrowns_env.agents.outside.faults import shortages_as_ours
from fivecrowns_env.eval.runs.matches.dispatch import Dispatcher
from fivecrowns_env.eval.runs.matches.job_order import DealsDue
from fivecrowns_env.eval.runs.matches.pace import Pace
from fivecrowns_env.eval.runs.matches.screening import screen
from fivecrowns_env.eval.runs.matches.stopping import Stop
from fivecrowns_env.eval.runs.matches.versions import check_unedited, keep_evidence
from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.logs import BotLogs
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher

_MOST_NAMES = 3  # in a line of progress


def play_match(
    store: Store,
    machines: Machines,
    watcher: Watcher,
    stop: Stop | None = None,
    needed: Collection[int] = (),
) -> None:
    """Play and store the games that the store's schedule lacks.

    The store's schedule then says who was withdrawn, and how many deals count.

    Args:
        store: The run's store, with its schedule seated.
        machines: Where to play.
        watcher: Hears the progress and the faults.
        stop: A rule that may end the match early.
        needed: The numbers of the entrants whose withdrawal ends the match at once.

    Raises:
        HarnessError: The machine or the cluster failed, or a bot no longer starts.
        FileError: A bot's files changed, or the games cannot be stored.
    """
    dispatcher = Dispatcher(store, machines, watcher, may_stop_early=stop is not None)
    with contextlib.closing(dispatcher), shortages_as_ours():
        match = _Match(store, dispatcher, watcher)
        match.measure_stored_luck()
        match.withdraw_broken_bots()
        match.note_versions()  # now too, in case the run is killed
        if store.schedule.withdrawn.keys() & needed or not store.games_wanted():
            last_deal = max(deal for deal, _ in store.schedule.screening)
            store.seat(deals=last_deal + 1)
        else:
            if stop is None:
                match.play_all()
            else:
                match.play_until(stop)
            match.note_versions()
    if match.logs.written:
        watcher.tell(f"The bots' own output is in {match.logs.written}")


class _Match:
    """The steps of one call of `play_match`, and what they have told the watcher so far."""

    def __init__(self, store: Store, dispatcher: Dispatcher, watcher: Watcher) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._watcher = watcher
        self.logs = BotLogs(store.folder)
        self._pace = Pace(len(store.schedule.entrants))
        # These three hold entrants' numbers.
        self._have_new_games: set[int] = set()
        self._have_faulted: set[int] = set()
        self._have_failed_a_batch: set[int] = set()

    def _play_jobs(self, deals_due: DealsDue) -> Iterator[Played]:
        """Play and store each line-up's due deals, and yield each finished job."""
        schedule = self._store.schedule
        for played in self._dispatcher.play(deals_due):
            members = schedule.lineups[played.lineup]
            check_unedited(schedule.entrants[number] for number in members)
            self._store.add(played)
            self._have_new_games.update(members)
            for number, text in played.logs.items():
                self.logs.add(schedule.entrants[number], text)
            self._tell_watcher(played, schedule)
            self._pace.add(played)
            yield played

    def _tell_watcher(self, played: Played, schedule: Schedule) -> None:
        """Pass on a job's demands, and any entrant's first fault or first failed batch."""
        for number, demands in played.demands.items():
            self._watcher.measured(number, demands)
        for fault in played.faults:
            if fault.entrant not in self._have_faulted and fault.entrant not in schedule.withdrawn:
                self._have_faulted.add(fault.entrant)
                self._watcher.first_fault(schedule.entrants[fault.entrant].name, fault)
        if played.failed_call:
            number, cause = played.failed_call
            if number not in self._have_failed_a_batch:
                self._have_failed_a_batch.add(number)
                self._watcher.warn(
                    f"{schedule.entrants[number].name}: {cause}. Such games are played again one "
                    "at a time, which is slower."
                )

    def note_versions(self) -> None:
        """Store games by which a later run can recognise each bot that has just played."""
        store = self._store
        # An independent schedule is a league's side run, whose bots the league itself recognises.
        if store.folder and not store.schedule.independent:
            for note in keep_evidence(store, self._have_new_games):
                self._watcher.tell(note)
        self._have_new_games = set()

    def _play_tables(self, deal_by_lineup: dict[int, int]) -> None:
        """Play and store one deal for each of these line-ups, to find out which bots are broken."""

        def deals_due(lineup: int) -> list[int]:
            return [deal_by_lineup[lineup]] if lineup in deal_by_lineup else []

        unfinished = set(deal_by_lineup)
        self._tell_who_is_tried(unfinished)
        for played in self._play_jobs(deals_due):
            unfinished.discard(played.lineup)
            self._tell_who_is_tried(unfinished)

    def _tell_who_is_tried(self, lineups: set[int]) -> None:
        """Name the first few outside bots of these line-ups, which the screening is waiting for."""
        schedule = self._store.schedule
        members = {number for lineup in lineups for number in schedule.lineups[lineup]}
        entrants = [schedule.entrants[number] for number in sorted(members)]
        names = [entrant.name for entrant in entrants if entrant.can_fault]
        text = "trying the bots"
        if names:
            text += f", and waiting for {', '.join(names[:_MOST_NAMES])}"
        if len(names) > _MOST_NAMES:
            text += f" and {len(names) - _MOST_NAMES} more"
        self._watcher.progress(0, text)

    def withdraw_broken_bots(self) -> None:
        """Screen the bots. One that broke or was mended since its stored games plays all again."""
        store = self._store
        entrants = list(store.schedule.entrants)
        returning = {bot for bot in store.entrants_with_games() if entrants[bot].can_fault}
        screen(store, self._play_tables)
        changed = self._changed_since_stored(returning)
        if not changed:
            return
        for bot in changed:
            retries = entrants[bot].retries + 1  # which gives its games new labels
            entrants[bot] = dataclasses.replace(entrants[bot], retries=retries, was_withdrawn=False)
        store.seat(entrants=entrants, withdrawn={}, screening=())
        screen(store, self._play_tables)

    def _changed_since_stored(self, returning: set[int]) -> set[int]:
        """Find the returning bots whose stored games no longer tell whether they can play.

        A bot can break or be mended with no change to its files, as when its server goes down.
        """
        store = self._store
        withdrawn = set(store.schedule.withdrawn)
        # The stored games of a bot that was withdrawn last time may be those of its stand-in.
        changed = {
            bot for bot in returning - withdrawn if store.schedule.entrants[bot].was_withdrawn
        }
        if not returning:
            return changed
        if returning & withdrawn or store.games_done() < store.games_wanted():
            verdict_differs = withdrawn ^ self._withdrawn_today(returning)
            changed |= returning & verdict_differs
        return changed

    def _withdrawn_today(self, returning: set[int]) -> set[int]:
        """Screen the returning bots again in a temporary store, and return all the withdrawn."""
        store = self._store
        schedule = store.schedule
        settled = {bot: cause for bot, cause in schedule.withdrawn.items() if bot not in returning}
        with contextlib.closing(Store(None, schedule)) as trial:
            trial.seat(withdrawn=settled)
            self._store = self._dispatcher.store = trial
            try:
                screen(trial, self._play_tables)
            finally:
                self._store = self._dispatcher.store = store
            return set(trial.schedule.withdrawn)

    def measure_stored_luck(self) -> None:
        """Measure the luck of the stored games that the store's critic has not measured."""
        store = self._store
        games = store.games_without_luck()
        if not games:
            return
        self._watcher.tell(f"Measuring the luck of {games:,} stored games. --no-luck skips this.")
        done = 0
        for played in self._dispatcher.play(store.deals_without_luck, only_luck=True):
            store.add(played, only_luck=True)
            done += played.outcomes.size
            self._watcher.progress(done / games, f"the luck of {done:,} of {games:,} games")

    def _games_done(self) -> Iterator[int]:
        """Play the due games. Yield the number that are done: at first, and after each job."""
        done = self._store.games_done()
        wanted = self._store.games_wanted()
        jobs = self._play_jobs(self._store.deals_due)
        yield done
        while done < wanted:
            done += next(jobs).outcomes.size
            yield done

    def play_all(self) -> None:
        """Play every game that the schedule lacks."""
        wanted = self._store.games_wanted()
        names = self._store.schedule.names
        self._pace.count_games_left(self._store)
        for done in self._games_done():
            if forecast := self._pace.forecast(names):
                self._watcher.expect(forecast)
            self._watcher.progress(done / wanted, f"{done:,} of {wanted:,} games")

    def play_until(self, stop: Stop) -> None:
        """Play until the rule says to stop, and cut the schedule to the deals that then count."""
        store = self._store
        wanted = store.games_wanted()
        deals_heard = 0
        for done in self._games_done():
            for outcomes in store.windows(deals_heard, store.first_unfinished(deals_heard)):
                final_deals = stop.after(deals_heard, outcomes)
                if final_deals is not None:
                    store.seat(deals=final_deals)
                    return
                deals_heard += len(outcomes)
            self._watcher.progress(max(done / wanted, stop.share_done()), f"{done:,} games")
