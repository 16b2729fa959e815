"""A job: one line-up playing some deals, in whichever process gets it."""

from dataclasses import dataclass, field

import numpy as np

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.batched import is_batched
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.external.class_bot import ClassBot
from fivecrowns_env.agents.external.faults import BotFault, Limits, OutsideBot
from fivecrowns_env.agents.listening import listens
from fivecrowns_env.eval.runner.agent_cache import cached_agent, make_room
from fivecrowns_env.eval.runner.compiled_match import play_dealt
from fivecrowns_env.eval.runner.luck import measured
from fivecrowns_env.eval.runner.turn_by_turn import Seat, play_in_turn
from fivecrowns_env.eval.storage.outcomes import Played
from fivecrowns_env.rules import Rules


@dataclass(frozen=True)
class Job:
    rules: Rules
    folder: str  # what the specs' paths are relative to
    live_bots: int  # the most that a worker keeps running
    lineup: int = 0
    entrants: tuple[int, ...] = ()
    specs: tuple[str, ...] = ()
    limits: tuple[Limits, ...] = ()
    deals: list[int] = field(default_factory=list)
    seeds: np.ndarray = field(
        default_factory=lambda: np.zeros((1, 2), np.int64)
    )  # [deal, rotation]
    critic: str | None = None  # the name of the one that is to measure the games' luck
    stored: Played | None = None  # the games, if they lack only their luck
    objects: dict[int, Agent] = field(default_factory=dict)  # the caller's own, by entrant


def play_job(job: Job) -> Played:
    """Play the job's deals, or only the first few if they prove slow, and measure their luck."""
    played = job.stored or _play_deals(job)
    if job.critic is None:
        return played
    return measured(played, job.critic, job.rules, job.seeds[: len(played.deals)])


def _play_deals(job: Job) -> Played:
    make_room(job.entrants, job.live_bots)
    agents = [
        job.objects[entrant]
        if entrant in job.objects
        else cached_agent(entrant, spec, limits, job.folder)
        for entrant, spec, limits in zip(job.entrants, job.specs, job.limits, strict=True)
    ]
    others = [agent for agent in agents if not is_compiled(agent) or listens(agent)]
    batched = bool(others) and all(map(is_batched, others))
    played = failed_call = None
    if not others or (batched and len(job.deals) > 1):
        try:
            played = play_dealt(agents, job.entrants, job.rules, job.seeds, job.deals, job.lineup)
        except BotFault:  # one game at a time shows in which the fault lies
            batched, failed_call = False, _failed_call(job, agents)
    if played is None:
        seats = list(map(Seat, job.entrants, job.specs, agents))
        played = play_in_turn(seats, job.rules, job.seeds, job.deals, job.lineup)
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
