"""Try to start agents on this machine."""

import dataclasses
import os
from collections.abc import Sequence
from typing import NamedTuple

from joblib import cpu_count

from fivecrowns_env.agents.base import Agent, check_agent
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.bots.class_bot import ClassBot
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell
from fivecrowns_env.agents.outside.outside_bot import OutsideBot
from fivecrowns_env.agents.outside.servers.warm_up import warm_up
from fivecrowns_env.agents.outside.startup import Refusal, try_together
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.rules import Rules


class MadeAgents(NamedTuple):
    """What came of making some entrants' agents from their specs.

    Attributes:
        bots: The outside bots, not yet started, by name.
        refusals: Why each entrant whose spec gives no agent for the rules is refused.
    """

    bots: dict[str, OutsideBot]
    refusals: list[Refusal]


class StartReport(NamedTuple):
    """What came of trying to start some entrants.

    Attributes:
        classes: For each outside bot, by name, the agent classes that were found in its file.
        refusals: Why each entrant that cannot start is refused.
        left_out_cells: For each class, by name, the cells that its notebook is run without.
    """

    classes: dict[str, list[str]]
    refusals: list[Refusal]
    left_out_cells: dict[str, Sequence[LeftOutCell]]


def guarded_agent(entrant: Entrant, *, is_admitted: bool = True) -> Agent:
    """Make an entrant's agent from its spec, with any of the user's code kept out of this process.

    Args:
        entrant: An entrant that is not the caller's own object.
        is_admitted: Whether the entrant's left-out cells are final. Otherwise a notebook's first
            start looks for more.

    Returns:
        The agent. An outside bot has the entrant's time limits, and is not started yet.

    Raises:
        FiveCrownsError: The spec gives no agent.
    """
    spec, workspace = entrant.located()
    if not os.path.isdir(workspace.folder):  # another machine may lack it
        workspace = dataclasses.replace(workspace, folder=os.getcwd())
    agent = build_agent(spec, entrant.limits, workspace)
    if isinstance(agent, ClassBot):
        agent.leave_out(entrant.left_out_cells, is_final=is_admitted)
    return agent


def make_agents(
    entrants: Sequence[Entrant], rules: Rules, players: int | None = None
) -> MadeAgents:
    """Make each entrant's agent, and ask it whether it plays these rules. No bot is started.

    Args:
        entrants: Entrants that are not the caller's own objects.
        rules: The run's rules.
        players: The number of seats, or None if it is not settled.

    Returns:
        The outside bots, and the refusals.

    Raises:
        HarnessError: The machine is short of something, which is no entrant's fault.
    """
    made = MadeAgents(bots={}, refusals=[])
    for entrant in entrants:
        try:
            agent = guarded_agent(entrant, is_admitted=False)
            check_agent(agent, rules, players)
        except FiveCrownsError as error:
            made.refusals.append(Refusal.from_error(entrant.name, error))
            continue
        if isinstance(agent, OutsideBot):
            made.bots[entrant.name] = agent
    return made


def start_here(
    entrants: Sequence[Entrant], rules: Rules, cores: int | None = None, players: int | None = None
) -> StartReport:
    """Make each entrant's agent, and start and stop each outside bot once.

    Args:
        entrants: Entrants that are not the caller's own objects.
        rules: The run's rules.
        cores: How many cores the starts may use. The default is all.
        players: The number of seats, or None if it is not settled.

    Returns:
        The classes that the bots found, the refusals and the notebooks' left-out cells.

    Raises:
        HarnessError: The machine is short of something, which is no entrant's fault.
    """
    made = make_agents(entrants, rules, players)
    if any(entrant.located().workspace.confinement for entrant in entrants):
        warm_up(may_compile=True)  # or their server would compile, where no progress shows
    failed_starts = try_together(made.bots, cores or cpu_count())
    classes = {name: getattr(bot, "classes", []) for name, bot in made.bots.items()}
    left_out_cells = {
        name: bot.left_out_cells for name, bot in made.bots.items() if isinstance(bot, ClassBot)
    }
    return StartReport(classes, made.refusals + failed_starts, left_out_cells)
