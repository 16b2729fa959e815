"""Cut the deals into jobs, and keep the workers busy. No result depends on how they are cut."""

import contextlib
import dataclasses
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple

import numpy as np

from fivecrowns_env._util.scratch import sweep_scratch
from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.cluster import ClusterWorkers
from fivecrowns_env.eval.runs.matches.job_order import DealQueue, DealsDue, shared_waves, waves
from fivecrowns_env.eval.runs.matches.job_size import JobSize
from fivecrowns_env.eval.runs.matches.jobs import Job, play_job
from fivecrowns_env.eval.runs.matches.luck import compile_luck
from fivecrowns_env.eval.runs.matches.seat_cache import new_seat, release_seats
from fivecrowns_env.eval.runs.matches.workers import Workers, local_workers
from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.play.seat import seat_for
from fivecrowns_env.rules import Rules

_MOST_WORKER_DEATHS = 3  # of one job's worker, before the run stops
_WAIT_SECONDS = 1  # between looks at whether the workers have room for more jobs


class _Submitted(NamedTuple):
    """A job that is with the workers, and how many workers have already died with it."""

    job: Job
    losses: int = 0


class Dispatcher:
    """Plays a schedule's deals on workers, which start with the first job.

    Args:
        store: The run's store, with its schedule seated.
        machines: Where to play.
        watcher: Hears if a cluster has no workers.
        may_stop_early: Whether a rule may end the match before its last deal.

    Attributes:
        store: The store whose schedule is played. It may be swapped for one with the same line-ups.
    """

    def __init__(
        self, store: Store, machines: Machines, watcher: Watcher, *, may_stop_early: bool
    ) -> None:
        self.store = store
        self._machines = machines
        self._watcher = watcher
        schedule = store.schedule
        self._entrants = [entrant.portable() for entrant in schedule.entrants]
        self._bots = [number for number, entrant in enumerate(self._entrants) if entrant.can_fault]
        timed = {number for number, entrant in enumerate(self._entrants) if _is_timed(entrant)}
        self._sizes = [
            JobSize(schedule.players, not timed.isdisjoint(lineup), may_stop_early)
            for lineup in schedule.lineups
        ]
        self._workers: Workers | None = None

    def close(self) -> None:
        """Stop the workers and the bots at once, and delete their temporary files."""
        with contextlib.ExitStack() as cleanup:  # which runs all three, last first, even on errors
            cleanup.callback(sweep_scratch)
            cleanup.callback(release_seats)
            if self._workers:
                cleanup.callback(self._workers.close)

    def play(self, deals_due: DealsDue, *, only_luck: bool = False) -> Iterator[Played]:
        """Play deals on the workers. Nothing is stored.

        Args:
            deals_due: Gives the deals that a line-up is to play.
            only_luck: Whether the games are already stored, and only their luck is to be measured.

        Yields:
            Each job's games, as the job finishes.

        Raises:
            HarnessError: The workers keep dying, the cluster failed, or a bot no longer starts.
        """
        queue = DealQueue(self._waves(), deals_due)
        running: dict[Future[Played], _Submitted] = {}
        while queue.next_lineup() is not None or running:
            workers = self._started_workers()
            while (lineup := queue.next_lineup()) is not None and len(running) < workers.slots:
                job = self._job(lineup, queue.take(self._sizes[lineup].deals), only_luck)
                running[workers.submit(job)] = _Submitted(job)
            for future in wait(running, _WAIT_SECONDS, return_when=FIRST_COMPLETED).done:
                job, losses = running.pop(future)
                if workers.was_lost(future):
                    _stop_if_workers_keep_dying(job, losses, only_luck)
                    running[workers.submit(job)] = _Submitted(job, losses + 1)
                    continue
                played = workers.result(future)
                self._sizes[job.lineup].learn(played, len(job.deals), workers.job_seconds)
                queue.add(job.lineup, job.deals[len(played.deals) :])  # a slow job stops early
                yield played

    def _waves(self) -> list[list[int]]:
        """Group the line-ups' places so that each group needs few enough bots to be running."""
        schedule = self.store.schedule
        if schedule.fresh:
            return waves(schedule.lineups, self._bots, self._machines.live_bots)
        return shared_waves(schedule.lineups, self._bots, self._machines.live_bots)

    def _started_workers(self) -> Workers:
        """Return the workers, and start them if this is the first call."""
        if self._workers is None:
            self._workers = self._new_workers()
        return self._workers

    def _new_workers(self) -> Workers:
        """Connect to the cluster, or else start the local workers that suit the entrants."""
        schedule = self.store.schedule
        if scheduler := self._machines.scheduler:
            return ClusterWorkers(scheduler, schedule.entrants, schedule.rules, self._watcher)
        self._warm_up()
        if any(entrant.agent is not None for entrant in self._entrants):
            return Workers()  # the caller's objects exist only in this process
        all_compiled = not self._bots and all(
            new_seat(entrant).is_compiled for entrant in self._entrants
        )
        return local_workers(self._machines.workers, all_compiled)

    def _warm_up(self) -> None:
        """Play a tiny game with each of our own agents, to compile once what every worker needs."""
        tiny_rules = dataclasses.replace(
            self.store.schedule.rules, rounds=(3,), max_turns=2, tie_break=False
        )
        our_agents = {
            entrant.spec: entrant
            for entrant in self._entrants
            if entrant.agent is None and not entrant.can_fault
        }
        for entrant in our_agents.values():
            against_itself = Job(
                rules=self._warm_up_rules(entrant, tiny_rules),
                live_bots=2,
                critic=None,
                lineup=0,
                entrants={0: entrant, 1: entrant},
                deals=[0],
                seeds=np.zeros((1, 2), np.int64),
                seated=np.array([[[0, 1], [1, 0]]]),
            )
            play_job(against_itself)
            release_seats()
        if self.store.critic:
            compile_luck(tiny_rules)

    def _warm_up_rules(self, entrant: Entrant, short_rules: Rules) -> Rules:
        """Choose the short rules, or the run's own for an agent that plays no others."""
        try:
            check_agent(new_seat(entrant).agent, short_rules)
        except AgentError:
            return self.store.schedule.rules
        return short_rules

    def _job(self, lineup: int, deals: list[int], only_luck: bool) -> Job:
        """Describe a line-up's games on some deals for a worker: to play, or only to measure."""
        schedule = self.store.schedule
        members = schedule.lineups[lineup]
        entrants = {}
        stored_games = None
        if only_luck:
            stored_games = self.store.games_of(lineup, deals)
        else:  # `random` stands in for any member that is left out here
            active = [number for number in members if number not in schedule.withdrawn]
            entrants = {number: self._entrants[number] for number in active}
        return Job(
            rules=schedule.rules,
            live_bots=self._machines.live_bots,
            critic=self.store.critic,
            lineup=lineup,
            entrants=entrants,
            deals=deals,
            seeds=schedule.seeds(lineup, deals),
            seated=np.array(members)[schedule.seatings(lineup, deals)],
            patience=self._sizes[lineup].patience,
            stored=stored_games,
            first_games=[schedule.game_number(deal, lineup) for deal in deals],
            independent=schedule.independent,
            label=schedule.label(lineup) if schedule.key or schedule.independent else b"",
        )


def _stop_if_workers_keep_dying(job: Job, earlier_deaths: int, only_luck: bool) -> None:
    """Raise `HarnessError` if a job whose worker has just died has lost too many workers before.

    With `only_luck`, the job plays no game, and only measures the luck of stored ones.
    """
    if earlier_deaths < _MOST_WORKER_DEATHS:
        return
    if only_luck:
        raise HarnessError("workers keep dying while they measure luck")
    names = ", ".join(entrant.name for entrant in job.entrants.values())
    raise HarnessError(f"workers keep dying while {names} play")


def _is_timed(entrant: Entrant) -> bool:
    """Say whether an entrant has a time limit: an outside bot, by its spec or as an object."""
    if entrant.agent is None:
        return entrant.can_fault
    return seat_for(entrant.agent, entrant.name).can_fault
