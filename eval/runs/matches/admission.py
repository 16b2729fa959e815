"""Before any game: who is each entrant, and can it start where it will play?"""

import contextlib
import dataclasses
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.identity import identify
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell
from fivecrowns_env.agents.outside.outside_bot import OutsideBot
from fivecrowns_env.agents.outside.startup import Refusal
from fivecrowns_env.agents.outside.workspace import LocatedSpec
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.cluster import ClusterWorkers
from fivecrowns_env.eval.runs.matches.starting import StartReport, make_agents, start_here
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.rules import Rules


class Examination(NamedTuple):
    """What `examine` found.

    Attributes:
        entrants: All the entrants, in the order given, with their identities where they have any.
        refusals: Why each agent that cannot load, connect or greet is refused, in that order too.
    """

    entrants: list[Entrant]
    refusals: list[Refusal]

    def able_to_start(self) -> list[Entrant]:
        """Return the entrants without the refused agents, in whichever seats those sit."""
        names = {refusal.name for refusal in self.refusals}
        refused = {_agent_key(entrant) for entrant in self.entrants if entrant.name in names}
        return [entrant for entrant in self.entrants if _agent_key(entrant) not in refused]


class CannotStart(AgentError):
    """Some of a run's agents cannot start. The message lists them all.

    Attributes:
        refusals: Why each of those agents is refused.
    """

    refusals: Sequence[Refusal] = ()


def examine(
    entrants: Sequence[Entrant],
    rules: Rules,
    scheduler: str | None,
    watcher: Watcher,
    players: int | None = None,
) -> Examination:
    """Identify each entrant, and try to start it where it will play.

    An agent that fills several seats is started only once. One that has started in its shared
    `trials` is not started again.

    Args:
        entrants: The entrants.
        rules: The run's rules.
        scheduler: The address of the Dask cluster that will play, or None for this machine.
        watcher: Hears if the cluster has no workers.
        players: The number of seats, or None if it is not settled.

    Returns:
        The entrants with their identities, and the refusals.

    Raises:
        AgentError: One of the caller's own objects cannot play these rules.
        HarnessError: The machine or the cluster failed, which is no entrant's fault.
    """
    by_name = {entrant.name: entrant for entrant in entrants}
    refusals = []
    to_start: dict[Hashable, Entrant] = {}
    already_started = set()
    for entrant in entrants:
        if entrant.agent is not None:
            check_agent(entrant.agent, rules, players)
            continue
        try:
            by_name[entrant.name] = _identified(entrant, rules)
        except (FiveCrownsError, OSError) as error:
            refusals.append(Refusal.from_error(entrant.name, error))
            continue
        identified = by_name[entrant.name]
        known_start = entrant.trials.known_start(identified, rules) if entrant.trials else None
        if known_start is None:
            to_start.setdefault(_agent_key(entrant), identified)
        else:
            by_name[entrant.name] = dataclasses.replace(identified, **known_start._asdict())
            already_started.add(entrant.name)
            refusals += make_agents([identified], rules, players).refusals  # for these rules
    if scheduler is None:
        report = start_here(list(to_start.values()), rules, players=players)
    else:
        report = _start_on_cluster(list(to_start.values()), rules, scheduler, watcher, players)
    names = list(by_name)
    examined = []
    for entrant in by_name.values():
        if entrant.name in already_started:
            examined.append(entrant)
            continue
        started = to_start.get(_agent_key(entrant), entrant)  # the agent's first seat
        cells = report.left_out_cells.get(started.name, ())
        examined.append(_with_left_out_cells(_with_classes(entrant, report), cells))
    return Examination(
        entrants=examined,
        refusals=sorted(refusals + report.refusals, key=lambda refusal: names.index(refusal.name)),
    )


def _identified(entrant: Entrant, rules: Rules) -> Entrant:
    """Give an entrant its identity. A folder is copied first, so no later edit reaches the run."""
    spec, workspace = entrant.located()
    copy = entrant.copy
    if workspace.is_copied and copy is None:
        copy = Copy(files_in(Path(workspace.folder)))
        workspace = dataclasses.replace(workspace, folder=str(copy.path))
    identity = identify(spec, rules, workspace)
    return dataclasses.replace(
        entrant,
        place=LocatedSpec(spec, workspace),
        copy=copy,
        content=identity,
        identity=identity.digest,
        version=identity.digest,
    )


def _agent_key(entrant: Entrant) -> Hashable:
    """Give a value that is equal for the entrants that are one agent in several seats."""
    is_in_a_league = isinstance(entrant.slot, str)
    if is_in_a_league:  # where every entry stands or falls alone, whatever its spec
        return entrant.name
    return entrant.spec, entrant.limits


def _start_on_cluster(
    entrants: Sequence[Entrant], rules: Rules, scheduler: str, watcher: Watcher, players: int | None
) -> StartReport:
    """Check the entrants' specs on this machine, and start the sound ones on every Dask worker."""
    refused_here = make_agents(entrants, rules, players).refusals
    refused_names = {refusal.name for refusal in refused_here}
    sound = [entrant for entrant in entrants if entrant.name not in refused_names]
    if not sound:
        return StartReport(classes={}, refusals=refused_here, left_out_cells={})
    with contextlib.closing(ClusterWorkers(scheduler, sound, rules, watcher)) as cluster:
        report = cluster.start()
    return report._replace(refusals=refused_here + report.refusals)


def _with_classes(entrant: Entrant, report: StartReport) -> Entrant:
    """Give an entrant the names of the classes that its start found, without anything private."""
    classes = [entrant.redacted(name) for name in report.classes.get(entrant.name, ())]
    return dataclasses.replace(entrant, classes=classes)


def _with_left_out_cells(entrant: Entrant, cells: Sequence[LeftOutCell]) -> Entrant:
    """Give an entrant the cells that its start left out, without anything private."""
    if isinstance(entrant.agent, OutsideBot):  # a bot that is being debugged has found its own
        cells = getattr(entrant.agent, "left_out_cells", ())
    redacted = [
        cell._replace(first_line=entrant.redacted(cell.first_line), why=entrant.redacted(cell.why))
        for cell in cells
    ]
    return dataclasses.replace(entrant, left_out_cells=tuple(redacted))


def refuse(refusals: Sequence[Refusal]) -> None:
    """Raise one error for all the agents that cannot start, if there are any.

    Args:
        refusals: Why each of those agents is refused.

    Raises:
        CannotStart: There is at least one refusal.
    """
    if not refusals:
        return
    count = len({refusal.name for refusal in refusals})
    heading = f"{count} agents cannot start:" if count > 1 else "an agent cannot start:"
    error = CannotStart("\n  ".join([heading, *map(str, refusals)]))
    error.refusals = refusals
    raise error


def admit(
    entrants: Sequence[Entrant],
    rules: Rules,
    scheduler: str | None,
    watcher: Watcher,
    players: int | None = None,
) -> list[Entrant]:
    """Identify the entrants, and check that all of them start, before any run is opened.

    Args:
        entrants: The entrants.
        rules: The rules that they will play.
        scheduler: The address of the Dask cluster that will play, or None for this machine.
        watcher: Hears if the cluster has no workers.
        players: The number of seats, or None if it is not settled.

    Returns:
        The entrants with their identities.

    Raises:
        CannotStart: Some entrants cannot load, connect or greet.
        HarnessError: The machine or the cluster failed, which is no entrant's fault.
    """
    examination = examine(entrants, rules, scheduler, watcher, players)
    refuse(examination.refusals)
    return examination.entrants
