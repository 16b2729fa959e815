"""Cut the deals into jobs, and keep the workers busy. No result depends on how they are cut."""

import contextlib
import dataclasses
import itertools
import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.external.faults import HarnessError, OutsideBot, shortages_as_ours
from fivecrowns_env.agents.external.file_trace import Trace
from fivecrowns_env.agents.external.program import ProcessBot
from fivecrowns_env.agents.external.startup import Refusal
from fivecrowns_env.agents.specs import guarded_agent
from fivecrowns_env.eval.runner import jobs
from fivecrowns_env.eval.runner.agent_cache import release_agents
from fivecrowns_env.eval.runner.cluster import ClusterWorkers
from fivecrowns_env.eval.runner.entry_check import make_entrants, refusals_here, refuse
from fivecrowns_env.eval.runner.luck import compile_luck, critic_for
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.runner.workers import Workers, local_workers
from fivecrowns_env.eval.schedule import waves
from fivecrowns_env.eval.settings import TournamentSettings
from fivecrowns_env.eval.storage.outcomes import Played

_MOST_GAMES = 2000  # in one job
_MOST_LOSSES = 3  # of one job
_HARNESS_SECONDS = {True: 2e-7, False: 3e-5}  # a move, in the compiled loop and out of it
_BATCHED_JOB_SECONDS = 4.0  # a call has a row for each of the job's deals, so a long job is faster
_WORTH_GROWING = 0.5  # the share of its time that a deal must fall to, for batches to grow again


def find_refusals(
    settings: TournamentSettings, watcher: Watcher, traces: dict[str, Trace] | None = None
) -> list[Refusal]:
    """The entrants that cannot load, connect or greet where they would run."""
    rules = settings.rules
    each = zip(settings.specs(), settings.limits_of_each(), strict=True)
    limits = dict(sorted(each, key=lambda pair: pair[1].startup_seconds))  # a spec's longest
    specs = [spec for spec in settings.loadable_specs() if spec is not None]
    if settings.scheduler is None:
        return refusals_here(specs, rules, limits, os.getcwd(), traces=traces)
    _, refusals = make_entrants(specs, rules, limits, os.getcwd())
    refused = {refusal.spec for refusal in refusals}
    if rest := [spec for spec in specs if spec not in refused]:
        cluster = ClusterWorkers(settings.scheduler, rest, rules, watcher)
        with contextlib.closing(cluster):
            refusals += cluster.refusals(limits)
    return refusals


def check_entrants(settings: TournamentSettings, watcher: Watcher) -> dict[str, Trace]:
    """What each class opened, or one `AgentError` that lists every entrant that cannot start."""
    traces: dict[str, Trace] = {}
    refuse(find_refusals(settings, watcher, traces))
    return traces


DealsDue = Callable[[int], Iterable[int]]  # of a line-up
StoredGames = Callable[[int, list[int]], Played]  # of a line-up, on some deals


class _Planner:
    """Deals out jobs to a wave's line-ups in turn, each sized by that line-up's speed so far."""

    def __init__(
        self, settings: TournamentSettings, deals_due: DealsDue, stored: StoredGames | None
    ) -> None:
        self._settings, self._lineups, self._stored = settings, settings.lineups(), stored
        self.specs = [] if stored else settings.specs()
        self._deals_due, self._dealing = deals_due, settings.dealing()
        self._due: deque[tuple[int, Iterator[int]]] = deque()
        self._sizes = [1] * len(self._lineups)
        self._largest = [_MOST_GAMES // settings.players] * len(self._lineups)
        self._deal_seconds: dict[int, float] = {}  # by line-up, as its batches last grew
        self._limits, folder = settings.limits_of_each(), os.getcwd()
        blank = jobs.Job(settings.rules, folder, settings.live_bots)
        objects = settings.objects()
        self._template = dataclasses.replace(blank, critic=critic_for(settings), objects=objects)
        for agent in objects.values():
            check_agent(agent, settings.rules)
        self._agents = [
            objects[entrant]
            if entrant in objects
            else guarded_agent(spec, settings.limits(), folder)
            for entrant, spec in enumerate(self.specs)
        ]
        bots = [each for each, agent in enumerate(self._agents) if isinstance(agent, ProcessBot)]
        self._waves = deque(waves(self._lineups, bots, settings.live_bots))

    def _seating(self, job: jobs.Job, entrants: tuple[int, ...]) -> jobs.Job:
        specs = tuple(self.specs[entrant] for entrant in entrants)
        limits = tuple(self._limits[entrant] for entrant in entrants)
        return dataclasses.replace(job, entrants=entrants, specs=specs, limits=limits)

    def warm_up(self) -> None:
        """Compile here, once, what every worker would otherwise compile for itself."""
        small = dataclasses.replace(self._settings.rules, rounds=(3,), max_turns=2, tie_break=False)
        job = dataclasses.replace(self._template, rules=small, deals=[0], critic=None)
        for entrant, agent in enumerate(self._agents):
            if not isinstance(agent, OutsideBot) and entrant not in job.objects:
                jobs.play_job(self._seating(job, (entrant, entrant)))
        if self._settings.luck:
            compile_luck(small)

    def next_job(self) -> jobs.Job | None:
        while self._due or self._waves:
            if not self._due:
                wave = self._waves.popleft()
                self._due.extend((each, iter(self._deals_due(each))) for each in wave)
            lineup, due = self._due.popleft()
            if deals := list(itertools.islice(due, self._sizes[lineup])):
                self._due.append((lineup, due))
                seeds = self._dealing.seeds(lineup, deals)
                job = dataclasses.replace(self._template, lineup=lineup, deals=deals, seeds=seeds)
                if self._stored:
                    return dataclasses.replace(job, stored=self._stored(lineup, deals))
                return self._seating(job, self._lineups[lineup])
        return None

    def put_back(self, lineup: int, deals: list[int]) -> None:
        self._due.appendleft((lineup, iter(deals)))

    def avoid_batch(self, lineup: int, deals: int) -> None:
        """A batch of this size failed, though each of its games alone did not."""
        self._largest[lineup] = min(self._largest[lineup], deals // 2)

    def learn_speed(self, played: Played, job_seconds: float) -> None:
        lineup, deals, seconds = played.lineup, len(played.deals), played.luck_seconds
        if not self._stored:
            compiled = all(is_compiled(self._agents[each]) for each in self._lineups[lineup])
            together = compiled or (played.batched and deals > 1)
            seconds += played.outcomes["nanoseconds"].sum() / 1e9
            seconds += played.outcomes["moves"].sum() * _HARNESS_SECONDS[together]
        if played.batched:
            size = max(self._sizes[lineup], deals * _BATCHED_JOB_SECONDS / seconds)
            # A network's call may take as long for one row as for a hundred.
            if seconds / deals < _WORTH_GROWING * self._deal_seconds.get(lineup, math.inf):
                size, self._deal_seconds[lineup] = max(size, 8 * deals), seconds / deals
        else:
            seconds += len(played.faults) * job_seconds  # a fault costs a wait or a restart
            size = deals * job_seconds / seconds
            self._deal_seconds.pop(lineup, None)
        self._sizes[lineup] = max(1, int(min(size, self._largest[lineup])))


def play_deals(
    settings: TournamentSettings,
    deals_due: DealsDue,
    watcher: Watcher,
    stored: StoredGames | None = None,
) -> Generator[Played, None, None]:
    """Play each line-up's due deals, yielding results as they finish. Closing it stops all work.

    With `stored` games no agent starts, and only their luck is measured.
    """
    planner = _Planner(settings, deals_due, stored)
    names, faulted, unbatched = settings.names(), set(), set()
    with contextlib.ExitStack() as cleanup, shortages_as_ours():
        cleanup.callback(release_agents)
        if settings.scheduler is None:
            planner.warm_up()
            workers = local_workers(1 if settings.has_objects() else settings.workers)
        else:
            workers = ClusterWorkers(settings.scheduler, planner.specs, settings.rules, watcher)
        cleanup.callback(workers.close)
        for played in _keep_busy(workers, planner):
            for fault in played.faults:
                if fault.entrant not in faulted:
                    faulted.add(fault.entrant)
                    watcher.first_fault(names[fault.entrant], fault)
            if played.failed_call and (entrant := played.failed_call[0]) not in unbatched:
                unbatched.add(entrant)
                watcher.first_failed_batch(names[entrant], played.failed_call[1])
            yield played


def _keep_busy(workers: Workers, planner: _Planner) -> Generator[Played, None, None]:
    running: dict[Future[Played], tuple[jobs.Job, int]] = {}
    while True:
        for job in itertools.islice(
            iter(planner.next_job, None), max(0, workers.slots - len(running))
        ):
            running[workers.submit(job)] = job, 0
        if not running:
            return
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            job, losses = running.pop(future)
            if future.cancelled() or isinstance(future.exception(), workers.lost_errors):
                if losses >= _MOST_LOSSES:
                    agents = without_passwords(", ".join(job.specs))
                    work = "they measure luck" if job.stored else f"{agents} play"
                    raise HarnessError(f"workers keep dying while {work}")
                running[workers.submit(job)] = job, losses + 1
                continue
            played = workers.result(future)
            if played.failed_call and not played.faults and played.deals == job.deals:
                planner.avoid_batch(job.lineup, len(job.deals))
            planner.learn_speed(played, workers.job_seconds)
            yield played
            if rest := job.deals[len(played.deals) :]:
                planner.put_back(job.lineup, rest)
