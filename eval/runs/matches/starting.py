"""Try to start agents on this machine."""

import dataclasses
import os
from collections.abc import Sequence

from joblib import cpu_count

from fivecrowns_env.agents.base import Agent, check_agent
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.faults import HarnessError, OutsideBot
from fivecrowns_env.agents.outside.servers.warm_up import warm_up
from fivecrowns_env.agents.outside.startup import Refusal, likely_cure, try_together
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.rules import Rules


def guarded_agent(entrant: Entrant) -> Agent:
    """With a user's code kept out of this process."""
    spec, workspace = entrant.located()
    if not os.path.isdir(workspace.folder):  # another machine may lack it
        workspace = dataclasses.replace(workspace, folder=os.getcwd())
    return build_agent(spec, entrant.limits, workspace)


def refusal_of(entrant: Entrant, error: Exception) -> Refusal:
    if isinstance(error, HarnessError):
        raise error
    cause = str(error).removeprefix(f"{entrant.spec}: ")
    return Refusal(entrant.name, cause, likely_cure(cause))


def make_agents(
    entrants: Sequence[Entrant], rules: Rules
) -> tuple[dict[str, OutsideBot], list[Refusal]]:
    """The outside bots by name, not yet started, and those that give no agent for these rules."""
    bots: dict[str, OutsideBot] = {}
    refusals = []
    for entrant in entrants:
        try:
            check_agent(agent := guarded_agent(entrant), rules)
        except FiveCrownsError as error:
            refusals.append(refusal_of(entrant, error))
        else:
            if isinstance(agent, OutsideBot):
                bots[entrant.name] = agent
    return bots, refusals


def start_here(
    entrants: Sequence[Entrant], rules: Rules, cores: int | None = None
) -> tuple[dict[str, list[str]], list[Refusal]]:
    """The classes that each found, and those that cannot start."""
    bots, refusals = make_agents(entrants, rules)
    if any(entrant.located()[1].confinement for entrant in entrants):
        warm_up(may_compile=True)  # or their server would, where no progress shows
    refusals += try_together(bots, cores or cpu_count())
    return {name: getattr(bot, "classes", []) for name, bot in bots.items()}, refusals
