"""Before any game: can every entrant start where it will run, and who is it?"""

import contextlib
import dataclasses
import os
from collections.abc import Sequence

from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.bots.file_trace import Trace
from fivecrowns_env.agents.bots.startup import Refusal
from fivecrowns_env.agents.identity import Edited, file_stamps, identify
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.eval.play.cluster import ClusterWorkers
from fivecrowns_env.eval.play.starting import make_agents, refusals_here
from fivecrowns_env.eval.play.watcher import Watcher
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.rules import Rules


def examine(
    entrants: Sequence[Entrant], rules: Rules, scheduler: str | None, watcher: Watcher
) -> tuple[list[Entrant], list[Refusal]]:
    """The entrants with their identities, and the specs that cannot load, connect or greet."""
    for agent in (entrant.agent for entrant in entrants if entrant.agent is not None):
        check_agent(agent, rules)
    loaded = [entrant for entrant in entrants if entrant.agent is None]
    longest = {e.spec: e.limits for e in sorted(loaded, key=lambda e: e.limits.startup_seconds)}
    limits = {entrant.spec: longest[entrant.spec] for entrant in loaded}
    before, traces = file_stamps(limits, rules), dict[str, Trace]()
    if scheduler is None:
        refusals = refusals_here(limits, rules, os.getcwd(), traces=traces)
    else:
        _, refusals = make_agents(limits, rules, os.getcwd())
        refused = {refusal.spec for refusal in refusals}
        if rest := {spec: own for spec, own in limits.items() if spec not in refused}:
            with contextlib.closing(
                ClusterWorkers(scheduler, list(rest), rules, watcher)
            ) as cluster:
                refusals += cluster.refusals(rest)
    refused, contents = {refusal.spec for refusal in refusals}, {}
    for spec in limits:
        unstarted: Trace = {"read": [], "written": [], "import_path": []}
        try:
            trace = unstarted if spec in refused else traces.get(spec)
            contents[spec] = identify(spec, rules, limits[spec], trace, before)
        except Edited as edited:
            refusals.append(Refusal(spec, str(edited)))
        except FiveCrownsError:
            if spec not in refused:
                raise
    return [
        dataclasses.replace(each, content=found, identity=found.digest, version=found.digest)
        if (found := contents.get(each.spec))
        else each
        for each in entrants
    ], refusals


def refuse(refusals: Sequence[Refusal]) -> None:
    """Raise one error for all of them, if there are any."""
    if refusals:
        count = len({refusal.spec for refusal in refusals})
        heading = f"{count} agents cannot start:" if count > 1 else "an agent cannot start:"
        raise AgentError("\n  ".join([heading, *map(str, refusals)]))


def admit(
    entrants: Sequence[Entrant], rules: Rules, scheduler: str | None, watcher: Watcher
) -> list[Entrant]:
    """The entrants with their identities, or one error that lists all that cannot start."""
    identified, refusals = examine(entrants, rules, scheduler, watcher)
    refuse(refusals)
    return identified
