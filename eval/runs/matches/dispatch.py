"""Cut the deals into jobs, and keep the workers busy. No result depends on how they are cut."""

import contextlib
import dataclasses
import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

import numpy as np

from fivecrowns_env._util.scratch import sweep_scratch
from fivecrowns_env.agents.outside.faults import HarnessError, OutsideBot
from fivecrowns_env.eval.runs.matches.cluster import ClusterWorkers
from fivecrowns_env.eval.runs.matches.jobs import Job, play_job
from fivecrowns_env.eval.runs.matches.luck import compile_luck
from fivecrowns_env.eval.runs.matches.seat_cache import new_seat, release_seats
from fivecrowns_env.eval.runs.matches.workers import Workers, local_workers
from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.eval.runs.schedule import Lineup
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher

_MOST_GAMES = 2000  # in one job
_FIRST_GAMES = 64  # in a line-up's first job, unless a time limit makes a large batch a risk
_MOST_LOSSES = 3  # of one job
_BATCHED_JOB_SECONDS = 4.0  # a call has a row for each of the job's deals, so a long job is faster
_STARTS_IN_A_JOB, _LONGEST_JOB_SECONDS = 10, 30.0
DealsDue = Callable[[int], Iterable[int]]  # of a line-up


def waves(tables: Sequence[Lineup], bots: Sequence[int], live: int) -> list[list[int]]:
    """The line-ups' numbers, in groups that each need at most `live` of the bots to be running.

    As in a block nested-loop join, some blocks of bots stay while the others pass one by one.
    """
    if len(bots) <= live:
        return [list(range(len(tables)))]
    places = {entrant: place for place, entrant in enumerate(bots)}
    block = max(1, (live - 2) // (len(tables[0]) - 1))  # two of them are passing: in and out
    groups = defaultdict(list)
    for number, table in enumerate(tables):
        own = [places[entrant] for entrant in table if entrant in places]
        groups[tuple(place // block for place in own[:-1]), tuple(own[-1:])].append(number)
    return [groups[key] for key in sorted(groups)]


def shared_waves(tables: Sequence[Lineup], bots: Sequence[int], live: int) -> list[list[int]]:
    """The same for shared deals, where a bot has a process for each line-up and rotation."""
    groups, processes, known = [list[int]()], 0, set(bots)
    for number, table in enumerate(tables):
        needed = len(known.intersection(table)) * len(table)
        if processes and processes + needed > live:
            groups.append([])
            processes = 0
        groups[-1].append(number)
        processes += needed
    return groups


class JobSize:
    """The number of deals in a line-up's next job, by its speed so far."""

    def __init__(self, players: int, has_bots: bool) -> None:
        self.deals, self._most = 1 if has_bots else _FIRST_GAMES // players, _MOST_GAMES // players
        self._batched_seconds = math.inf  # a deal, in the last batched job
        self.patience = 0.0  # the seconds that would make up for starting its bots

    def learn(self, played: Played, asked: int, job_seconds: float) -> None:
        deals = len(played.deals)
        if played.failed_call and not played.faults and deals == asked:
            self._most = min(self._most, deals // 2)  # only the batch failed
        each = (played.seconds + len(played.faults) * job_seconds) / deals  # with the restarts
        self.patience = min(_STARTS_IN_A_JOB * played.startup_seconds, _LONGEST_JOB_SECONDS)
        seconds = _BATCHED_JOB_SECONDS if played.batched else job_seconds
        size = max(seconds, self.patience) / max(each, 1e-6)
        if played.batched:  # a network's call may take as long for one row as for a hundred
            size = max(size, deals * (8 if each < self._batched_seconds / 2 else 1))
            self._batched_seconds = each
        self.deals = max(1, int(min(size, self._most)))


class Dispatcher:
    """Its workers start with the first job, and stop at once when it is closed."""

    def __init__(self, store: Store, machines: Machines, watcher: Watcher) -> None:
        self.store, self._machines, self._watcher = store, machines, watcher
        schedule = store.schedule
        self._entrants = [each.portable() for each in schedule.entrants]
        self._bots = [number for number, each in enumerate(self._entrants) if each.can_fault]
        bots = {n for n, e in enumerate(self._entrants) if isinstance(e.agent, OutsideBot)}
        bots.update(self._bots)
        self._sizes = [
            JobSize(schedule.players, not bots.isdisjoint(each)) for each in schedule.lineups
        ]
        self._workers: Workers | None = None

    def close(self) -> None:
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(sweep_scratch)  # of the workers
            cleanup.callback(release_seats)
            if self._workers:
                cleanup.callback(self._workers.close)

    def _started_workers(self) -> Workers:
        machines, rules = self._machines, self.store.schedule.rules
        if self._workers is None and machines.scheduler:
            self._workers = ClusterWorkers(
                machines.scheduler, self.store.schedule.entrants, rules, self._watcher
            )
        elif self._workers is None:
            self._warm_up()
            has_objects = any(entrant.agent is not None for entrant in self._entrants)
            all_compiled = not self._bots and all(new_seat(e).is_compiled for e in self._entrants)
            self._workers = local_workers(1 if has_objects else machines.workers, all_compiled)
        return self._workers

    def _warm_up(self) -> None:
        """Compile here, once, what every worker would otherwise compile for itself."""
        rules = self.store.schedule.rules
        small = dataclasses.replace(rules, rounds=(3,), max_turns=2, tie_break=False)
        seeds, seated = np.zeros((1, 2), np.int64), np.array([[[0, 1], [1, 0]]])
        ours = {
            each.spec: each for each in self._entrants if each.agent is None and not each.can_fault
        }
        for entrant in ours.values():
            play_job(Job(small, 2, None, 0, {0: entrant, 1: entrant}, [0], seeds, seated))
            release_seats()
        if self.store.critic:
            compile_luck(small)

    def _job(self, lineup: int, deals: list[int], only_luck: bool) -> Job:
        store, schedule = self.store, self.store.schedule
        members = schedule.lineups[lineup]
        present = [] if only_luck else [each for each in members if each not in schedule.withdrawn]
        return Job(
            schedule.rules,
            self._machines.live_bots,
            store.critic,
            lineup,
            {number: self._entrants[number] for number in present},
            deals,
            schedule.seeds(lineup, deals),
            np.array(members)[schedule.seatings(lineup, deals)],
            self._sizes[lineup].patience,
            store.games_of(lineup, deals) if only_luck else None,
            [schedule.game_number(deal, lineup) for deal in deals],
            schedule.independent,
        )

    def play(self, deals_due: DealsDue, *, only_luck: bool = False) -> Iterator[Played]:
        """Yield the due deals as they finish. The line-up that is furthest behind goes next."""
        schedule, live = self.store.schedule, self._machines.live_bots
        groups = (waves if schedule.fresh else shared_waves)(schedule.lineups, self._bots, live)
        queue: list[tuple[int, int, Iterator[int]]] = []  # by the next deal
        running: dict[Future[Played], tuple[Job, int]] = {}

        def enqueue(lineup: int, due: Iterator[int]) -> None:
            if (deal := next(due, None)) is not None:
                heapq.heappush(queue, (deal, lineup, due))

        while groups or queue or running:
            if groups and not queue:
                for lineup in groups.pop(0):
                    enqueue(lineup, iter(deals_due(lineup)))
            elif queue and len(running) < (workers := self._started_workers()).slots:
                deal, lineup, due = heapq.heappop(queue)
                deals = [deal, *itertools.islice(due, self._sizes[lineup].deals - 1)]
                enqueue(lineup, due)
                job = self._job(lineup, deals, only_luck)
                running[workers.submit(job)] = job, 0
            else:
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    job, losses = running.pop(future)
                    if future.cancelled() or isinstance(future.exception(), workers.lost_errors):
                        if losses >= _MOST_LOSSES:
                            names = ", ".join(each.name for each in job.entrants.values())
                            work = "they measure luck" if only_luck else f"{names} play"
                            raise HarnessError(f"workers keep dying while {work}")
                        running[workers.submit(job)] = job, losses + 1
                        continue
                    played = workers.result(future)
                    self._sizes[job.lineup].learn(played, len(job.deals), workers.job_seconds)
                    enqueue(job.lineup, iter(job.deals[len(played.deals) :]))
                    yield played
