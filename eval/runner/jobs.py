"""A job: one line-up playing some deals, in whichever process gets it."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.batched import is_batched
from fivecrowns_env.agents.builtin.random import RandomAgent
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.external.class_bot import ClassBot
from fivecrowns_env.agents.external.faults import BotFault, HarnessError, Limits, OutsideBot
from fivecrowns_env.agents.external.program import ProcessBot
from fivecrowns_env.agents.external.startup import start_again
from fivecrowns_env.agents.movers import Mover, mover_for
from fivecrowns_env.agents.specs import as_agent, guarded_agent
from fivecrowns_env.eval.runner.compiled_match import play_dealt
from fivecrowns_env.eval.runner.luck import measured
from fivecrowns_env.eval.schedule import Dealing, seatings
from fivecrowns_env.eval.storage.outcomes import Fault, Played, outcome_type
from fivecrowns_env.game import Game
from fivecrowns_env.rules import Rules

_LONGEST_SECONDS = 5.0  # after which a job hands in what it has, so that a slow one is heard from
_MOST_REPEATS = 3  # of games, for one entrant in one worker


@dataclass(frozen=True)
class Job:
    rules: Rules
    dealing: Dealing
    limits: Limits
    folder: str  # what the specs' paths are relative to
    lineup: int
    entrants: tuple[int, ...]
    specs: tuple[str, ...]
    deals: list[int]
    critic: str | None = None  # the name of the one that is to measure the games' luck
    stored: Played | None = None  # the games, if they lack only their luck
    objects: dict[int, Agent] = field(default_factory=dict)  # the caller's own, by entrant


class _AgentCache(threading.local):
    """The agents that this thread keeps between jobs, so that a bot starts only once."""

    def __init__(self) -> None:
        self.agents: dict[int, Agent] = {}
        self.repeats: Counter[int] = Counter()


_agent_cache = _AgentCache()


def cached_agent(entrant: int, spec: str, limits: Limits, folder: str) -> Agent:
    if entrant not in _agent_cache.agents:
        agent = as_agent(guarded_agent(spec, limits, folder))
        if isinstance(agent, OutsideBot):
            start_again(spec, agent)
        _agent_cache.agents[entrant] = agent
    return _agent_cache.agents[entrant]


def release_agents() -> None:
    for agent in _agent_cache.agents.values():
        if isinstance(agent, OutsideBot):
            agent.close()
    _agent_cache.agents.clear()
    _agent_cache.repeats.clear()


def play_job(job: Job) -> Played:
    """Play the job's deals, or only the first few if they prove slow, and measure their luck."""
    seeds = job.dealing.seeds(job.lineup, job.deals)
    played = job.stored or _play_deals(job, seeds)
    if job.critic is None:
        return played
    return measured(played, job.critic, job.rules, seeds[: len(played.deals)])


def _play_deals(job: Job, seeds: np.ndarray) -> Played:
    agents = [
        job.objects[entrant]
        if entrant in job.objects
        else cached_agent(entrant, spec, job.limits, job.folder)
        for entrant, spec in zip(job.entrants, job.specs, strict=True)
    ]
    others = [agent for agent in agents if not is_compiled(agent)]
    batched = bool(others) and all(map(is_batched, others))
    played = failed_call = None
    if not others or (batched and len(job.deals) > 1):
        try:
            played = play_dealt(agents, job.entrants, job.rules, seeds, job.deals, job.lineup)
        except BotFault:  # one game at a time shows in which the fault lies
            batched, failed_call = False, _failed_call(job, agents)
    if played is None:
        played = _play_in_turn(job, agents, seeds)
        batched &= not played.faults
    for entrant, agent in zip(job.entrants, agents, strict=True):
        if isinstance(agent, OutsideBot) and (text := agent.take_log()):
            played.logs[entrant] = text
    return played._replace(batched=batched, failed_call=failed_call)


def _failed_call(job: Job, agents: list[Agent]) -> tuple[int, str] | None:
    for entrant, agent in zip(job.entrants, agents, strict=True):
        if isinstance(agent, ClassBot) and agent.failed_call:
            cause, agent.failed_call = agent.failed_call, None
            return entrant, cause
    return None


def _play_in_turn(job: Job, agents: list[Agent], seeds: np.ndarray) -> Played:
    players, deadline = len(agents), time.monotonic() + _LONGEST_SECONDS
    outcomes = np.zeros((len(job.deals), players), outcome_type(players, len(job.rules.rounds)))
    played = Played(job.lineup, [], outcomes, [], [], {})
    for row, (deal, rotations) in enumerate(
        zip(job.deals, seatings(players, job.deals), strict=True)
    ):
        actions_on_deal = b""
        for rotation, places in enumerate(rotations):
            seats = [_Seat(job.entrants[each], job.specs[each], agents[each]) for each in places]
            seed = int(seeds[row, rotation])
            try:
                game, outcome, faults = _play_game(seats, job.rules, seed, may_repeat=True)
            except _Disturbed:
                game, outcome, faults = _play_game(seats, job.rules, seed, may_repeat=False)
            outcomes[row, rotation] = outcome
            played.faults.extend(Fault(deal, job.lineup, rotation, *fault) for fault in faults)
            actions_on_deal += bytes(game.actions)
        played.deals.append(deal)
        played.actions.append(actions_on_deal)
        if time.monotonic() > deadline:
            break
    return played._replace(outcomes=outcomes[: len(played.deals)])


class _Seat(NamedTuple):
    entrant: int
    spec: str
    agent: Agent


class _Disturbed(Exception):
    """A bot was killed, or its server was down, which need not have been its own doing."""


def _restart_after(fault: BotFault, seat: _Seat) -> bool:
    """Whether something else may be to blame. If the bot cannot start again, the run stops."""
    assert isinstance(seat.agent, OutsideBot)
    seat.agent.close()
    was_down = start_again(seat.spec, seat.agent)
    return fault.killed or (was_down and not isinstance(seat.agent, ProcessBot))


def _count_repeat(fault: BotFault, seat: _Seat, seed: int) -> None:
    """Log a repeat, or stop the run, so that repeats cannot hide a bot that keeps failing."""
    assert isinstance(seat.agent, OutsideBot)
    if _agent_cache.repeats[seat.entrant] >= _MOST_REPEATS:
        raise HarnessError(
            f"{without_passwords(seat.spec)} keeps being killed or losing its server: "
            f"{_MOST_REPEATS} games were played again for it, and now it has failed with "
            f"{str(fault)!r}. Check whether it runs out of memory, or what else stops it."
        )
    _agent_cache.repeats[seat.entrant] += 1
    seat.agent.note(f"\n[the game with seed {seed} is played again, after {fault}]\n")


def _play_game(
    seats: list[_Seat], rules: Rules, seed: int, may_repeat: bool
) -> tuple[Game, np.void, list[tuple[int, int, int, str, str]]]:
    """The game, its outcome, and each fault's seat, entrant, move, kind and cause."""
    entrants = [each.entrant for each in seats]
    game, faults = Game(rules, len(seats), seed), []
    outcome = np.zeros(1, outcome_type(len(seats), len(rules.rounds)))[0]
    outcome["entrant"] = entrants
    moves, timed_moves, nanoseconds = ([0] * len(seats) for _ in range(3))  # faster than `outcome`
    faulted = 0

    def seated(agent: Agent, seat: int) -> Mover:
        reset_agent(agent, entrant_seed(seed, entrants[seat], seat))
        return mover_for(agent, game, seats[seat].spec)

    movers = [seated(each.agent, seat) for seat, each in enumerate(seats)]
    while not game.over:
        seat = game.player
        try:
            took = movers[seat]()
        except BotFault as fault:
            if _restart_after(fault, seats[seat]) and may_repeat:
                _count_repeat(fault, seats[seat], seed)
                raise _Disturbed from None
            faults.append((seat, entrants[seat], len(game.actions), fault.kind, fault.cause))
            faulted |= 1 << seat
            movers[seat] = seated(RandomAgent(), seat)
            continue
        moves[seat] += 1
        if not faulted >> seat & 1:
            timed_moves[seat] += 1
            nanoseconds[seat] += took
    outcome["moves"], outcome["timed_moves"] = moves, timed_moves
    outcome["nanoseconds"], outcome["faulted"] = nanoseconds, faulted
    ordinary = game.round_results[: len(rules.rounds)]
    outcome["scores"] = game.round_scores
    outcome["went_out"] = [-1 if each.went_out is None else each.went_out for each in ordinary]
    outcome["winners"] = sum(1 << seat for seat in game.winners)
    outcome["capped"] = sum(result.capped for result in game.round_results)
    return game, outcome, faults
