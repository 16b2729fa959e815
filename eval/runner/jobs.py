"""A job: one line-up playing some deals, in whichever process gets it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fivecrowns_env._seeds import deal_seed, entrant_seed
from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.builtin.random import RandomAgent
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.external.faults import BotFault, Limits, OutsideBot, checked_move
from fivecrowns_env.agents.specs import guarded_agent
from fivecrowns_env.eval.runner.compiled_match import play_compiled
from fivecrowns_env.eval.schedule import seatings
from fivecrowns_env.eval.storage.outcomes import Fault, Played, outcome_type
from fivecrowns_env.game import Game
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View


@dataclass(frozen=True)
class Job:
    rules: Rules
    seed: int
    limits: Limits
    folder: str  # what the specs' paths are relative to
    lineup: int
    entrants: tuple[int, ...]
    specs: tuple[str, ...]
    deals: list[int]


class _AgentCache(threading.local):
    """The agents that this thread keeps between jobs, so that a bot starts only once."""

    def __init__(self) -> None:
        self.agents: dict[int, Agent] = {}


_agent_cache = _AgentCache()


def cached_agent(entrant: int, spec: str, limits: Limits, folder: str) -> Agent:
    if entrant not in _agent_cache.agents:
        _agent_cache.agents[entrant] = guarded_agent(spec, limits, folder)
    return _agent_cache.agents[entrant]


def release_agents() -> None:
    for agent in _agent_cache.agents.values():
        if isinstance(agent, OutsideBot):
            agent.close()
    _agent_cache.agents.clear()


def play_job(job: Job) -> Played:
    entries = zip(job.entrants, job.specs, strict=True)
    agents = [cached_agent(entrant, spec, job.limits, job.folder) for entrant, spec in entries]
    if all(map(is_compiled, agents)):
        outcomes, actions = play_compiled(agents, job.entrants, job.rules, job.seed, job.deals)
        return Played(job.lineup, job.deals, outcomes, actions, [], {})
    players = len(agents)
    outcomes = np.zeros((len(job.deals), players), outcome_type(players, len(job.rules.rounds)))
    played = Played(job.lineup, job.deals, outcomes, [], [], {})
    for row, (deal, rotations) in enumerate(
        zip(job.deals, seatings(players, job.deals), strict=True)
    ):
        actions_on_deal = b""
        for rotation, places in enumerate(rotations):
            outcome = outcomes[row, rotation]
            outcome["entrant"] = np.take(job.entrants, places)

            def record(*details: object, deal: int = deal, rotation: int = rotation) -> None:
                played.faults.append(Fault(deal, job.lineup, rotation, *details))  # type: ignore[arg-type]

            seed = deal_seed(job.seed, deal)
            game = _play_game([agents[place] for place in places], job.rules, seed, outcome, record)
            actions_on_deal += bytes(game.actions)
        played.actions.append(actions_on_deal)
    for entrant, agent in zip(job.entrants, agents, strict=True):
        if isinstance(agent, OutsideBot) and (text := agent.take_log()):
            played.logs[entrant] = text
    return played


def play_job_and_release(job: Job) -> Played:
    """For a cluster's workers, which outlive the tournament and must keep none of its bots."""
    try:
        return play_job(job)
    finally:
        release_agents()


def _timed_move(agent: Agent, view: View) -> tuple[int, int]:
    """The action, and how many nanoseconds it took on the agent's own clock."""
    began = time.perf_counter_ns() - getattr(agent, "startup_nanoseconds", 0)
    action = checked_move(agent, view)
    return action, time.perf_counter_ns() - getattr(agent, "startup_nanoseconds", 0) - began


def _play_game(
    agents: list[Agent], rules: Rules, seed: int, outcome: np.void, record: Callable[..., None]
) -> Game:
    game, entrants = Game(rules, len(agents), seed), outcome["entrant"].tolist()
    for seat, agent in enumerate(agents):
        reset_agent(agent, entrant_seed(seed, entrants[seat], seat))
    while not game.over:
        seat = game.player
        try:
            action, took = _timed_move(agents[seat], game.view())
        except BotFault as fault:
            record(seat, entrants[seat], len(game.actions), fault.kind, fault.cause)
            outcome["faulted"] |= 1 << seat
            agents[seat] = RandomAgent()
            reset_agent(agents[seat], entrant_seed(seed, entrants[seat], seat))
            continue
        game.apply(action)
        outcome["moves"][seat] += 1
        if not outcome["faulted"] >> seat & 1:
            outcome["timed_moves"][seat] += 1
            outcome["nanoseconds"][seat] += took
    ordinary = game.round_results[: len(rules.rounds)]
    outcome["scores"] = game.round_scores
    outcome["went_out"] = [-1 if each.went_out is None else each.went_out for each in ordinary]
    outcome["winners"] = sum(1 << seat for seat in game.winners)
    outcome["capped"] = sum(result.capped for result in game.round_results)
    return game
