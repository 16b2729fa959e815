"""A job: one line-up playing some deals, in whichever process gets it."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fivecrowns_env._checks import seed_word
from fivecrowns_env.agents._core.games import deal_seed, entrant_seed
from fivecrowns_env.agents.base import Agent, RandomAgent, is_compiled, reset_agent
from fivecrowns_env.agents.faults import BotFault, Limits, OutsideBot
from fivecrowns_env.agents.hosted import HostedAgent
from fivecrowns_env.agents.program import ProgramAgent
from fivecrowns_env.agents.specs import build_agent, parse_spec
from fivecrowns_env.agents.web import WebAgent
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.eval.compiled_match import play_compiled
from fivecrowns_env.eval.outcomes import Fault, Played, outcome_type
from fivecrowns_env.eval.schedule import seatings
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


def guarded_agent(spec: str, limits: Limits, folder: str) -> Agent:
    """The agent for a spec, with a user's code kept out of this process."""
    parsed = parse_spec(spec)
    folder = folder if os.path.isdir(folder) else os.getcwd()  # another machine may lack it
    if parsed.kind == "class":
        return HostedAgent(spec, limits, folder)
    if parsed.kind == "command":
        return ProgramAgent(parsed.target, limits, folder)
    if parsed.kind == "web":
        return WebAgent(parsed.target, limits)
    if parsed.kind == "model":
        return build_agent(os.path.join(folder, os.path.expanduser(parsed.target)))
    return build_agent(spec)


class _Stable(threading.local):
    """The agents that this thread keeps between jobs, so that a bot starts only once."""

    def __init__(self) -> None:
        self.agents: dict[int, Agent] = {}


_stable = _Stable()


def stabled_agent(entrant: int, spec: str, limits: Limits, folder: str) -> Agent:
    if entrant not in _stable.agents:
        _stable.agents[entrant] = guarded_agent(spec, limits, folder)
    return _stable.agents[entrant]


def release_agents() -> None:
    for agent in _stable.agents.values():
        if isinstance(agent, OutsideBot):
            agent.close()
    _stable.agents.clear()


def play_job(job: Job) -> Played:
    entries = zip(job.entrants, job.specs, strict=True)
    agents = [stabled_agent(entrant, spec, job.limits, job.folder) for entrant, spec in entries]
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

            seed = deal_seed(seed_word(job.seed), deal)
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


def checked_move(agent: Agent, view: View) -> int:
    """The agent's action. An outside bot that fails to give a legal one raises `BotFault`."""
    action = agent.act(view)
    if isinstance(agent, OutsideBot) and action not in view.legal_actions:
        agent.close()
        try:
            view.sample().apply(action)  # for the engine's own words
        except IllegalAction as error:
            raise BotFault("illegal move", str(error)) from None
    return action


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
