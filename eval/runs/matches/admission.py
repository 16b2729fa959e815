"""Before any game: can every entrant start where it will run, and who is it?"""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.identity import identify
from fivecrowns_env.agents.outside.startup import Refusal
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.cluster import ClusterWorkers
from fivecrowns_env.eval.runs.matches.starting import make_agents, refusal_of, start_here
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.rules import Rules


def _identified(entrant: Entrant, rules: Rules) -> Entrant:
    """A folder is copied first, so that no later change to it reaches this run."""
    (spec, room), copy = entrant.located(), entrant.copy
    if room.is_copied and copy is None:
        copy = Copy(files_in(Path(room.folder)))
        room = dataclasses.replace(room, folder=str(copy.path))
    found = identify(spec, rules, room)
    known = {"content": found, "identity": found.digest, "version": found.digest}
    return dataclasses.replace(entrant, place=(spec, room), copy=copy, **known)  # type: ignore[arg-type]


def _agent_key(entrant: Entrant) -> object:
    is_league = isinstance(entrant.slot, str)  # which rejects each entry by its name
    return entrant.name if is_league else (entrant.spec, entrant.limits)


def without_refused(entrants: Sequence[Entrant], refusals: Sequence[Refusal]) -> list[Entrant]:
    names = {refusal.name for refusal in refusals}
    refused = {_agent_key(entrant) for entrant in entrants if entrant.name in names}
    return [entrant for entrant in entrants if _agent_key(entrant) not in refused]


def examine(
    entrants: Sequence[Entrant], rules: Rules, scheduler: str | None, watcher: Watcher
) -> tuple[list[Entrant], list[Refusal]]:
    """The entrants with their identities, and those that cannot load, connect or greet."""
    found, refusals = {entrant.name: entrant for entrant in entrants}, []
    firsts: dict[object, Entrant] = {}  # of those that fill several seats
    for entrant in entrants:
        if entrant.agent is not None:
            check_agent(entrant.agent, rules)
            continue
        try:
            found[entrant.name] = _identified(entrant, rules)
        except (FiveCrownsError, OSError) as error:
            refusals.append(refusal_of(entrant, error))
        else:
            firsts.setdefault(_agent_key(entrant), found[entrant.name])
    if scheduler is None:
        classes, failed = start_here(list(firsts.values()), rules)
    else:
        classes, failed = {}, make_agents(list(firsts.values()), rules)[1]
        if rest := [each for each in firsts.values() if all(r.name != each.name for r in failed)]:
            with contextlib.closing(ClusterWorkers(scheduler, rest, rules, watcher)) as cluster:
                classes, more = cluster.start()
                failed += more
    refusals = sorted(refusals + failed, key=lambda refusal: list(found).index(refusal.name))
    return [
        dataclasses.replace(e, classes=[*map(e.redacted, classes.get(e.name, ()))])
        for e in found.values()
    ], refusals


class CannotStart(AgentError):
    refusals: Sequence[Refusal] = ()


def refuse(refusals: Sequence[Refusal]) -> None:
    """Raise one error for all of them, if there are any."""
    if refusals:
        count = len({refusal.name for refusal in refusals})
        heading = f"{count} agents cannot start:" if count > 1 else "an agent cannot start:"
        error = CannotStart("\n  ".join([heading, *map(str, refusals)]))
        error.refusals = refusals
        raise error


def admit(
    entrants: Sequence[Entrant], rules: Rules, scheduler: str | None, watcher: Watcher
) -> list[Entrant]:
    """The entrants with their identities, or one error that lists all that cannot start."""
    identified, refusals = examine(entrants, rules, scheduler, watcher)
    refuse(refusals)
    return identified
