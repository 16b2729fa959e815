"""The agents that a worker keeps between jobs, so that a bot seldom has to start."""

import threading
from collections import Counter
from collections.abc import Sequence

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.external.faults import Limits, OutsideBot
from fivecrowns_env.agents.external.program import ProcessBot
from fivecrowns_env.agents.external.startup import start_again
from fivecrowns_env.agents.specs import as_agent, guarded_agent


class _AgentCache(threading.local):
    def __init__(self) -> None:
        self.agents: dict[int, Agent] = {}  # the least recently used comes first
        self.repeats: Counter[int] = Counter()


_cache = _AgentCache()


def cached_agent(entrant: int, spec: str, limits: Limits, folder: str) -> Agent:
    if (agent := _cache.agents.pop(entrant, None)) is None:
        agent = as_agent(guarded_agent(spec, limits, folder))
        if isinstance(agent, OutsideBot):
            start_again(spec, agent)
    _cache.agents[entrant] = agent
    return agent


def make_room(entrants: Sequence[int], live_bots: int) -> None:
    """Stop the bots that have been idle longest, so that these can join the rest."""
    running = {each: bot for each, bot in _cache.agents.items() if isinstance(bot, ProcessBot)}
    excess = len(running) + len(set(entrants) - _cache.agents.keys()) - live_bots
    for entrant in [each for each in running if each not in entrants][: max(0, excess)]:
        running[entrant].close()
        del _cache.agents[entrant]


def repeated_games() -> Counter[int]:
    """How many games this worker has played again for each entrant."""
    return _cache.repeats


def release_agents() -> None:
    for agent in _cache.agents.values():
        if isinstance(agent, OutsideBot):
            agent.close()
    _cache.agents.clear()
    _cache.repeats.clear()
