"""Agents: anything with `act(view) -> int`."""

if __name__ != "fivecrowns_env.agents":
    raise ImportError("import this package as fivecrowns_env.agents")

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.listening import Ending, Listener
from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.agents.networks.sb3_agent import SB3Agent

__all__ = ["Agent", "Ending", "Listener", "SB3Agent", "make_agent"]
