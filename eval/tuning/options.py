"""The options that an agent takes. A user's class is asked in a process of its own."""

import contextlib
from typing import NamedTuple

from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.bots.class_bot import ClassBot
from fivecrowns_env.agents.outside.faults import BotFault, Limits
from fivecrowns_env.agents.outside.loading.user_classes import options_of


class Option(NamedTuple):
    default: float | str | None = None  # None if it is neither a number nor text
    annotation: str = ""


class Signature(NamedTuple):
    options: dict[str, Option]
    complete: bool  # False if the agent may take others too


def signature_of(spec: str, seconds: float) -> Signature:
    """Of a built-in agent or a class. It is empty for a class that does not load here."""
    agent, (options, complete) = build_agent(spec, Limits(startup_seconds=seconds)), ({}, False)
    if isinstance(agent, ClassBot):
        with agent, contextlib.suppress(BotFault):
            options, complete = agent.options()
    else:
        options, complete = options_of(type(agent))
    return Signature({name: Option(*each) for name, each in options.items()}, complete)
