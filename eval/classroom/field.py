"""A league's intake: from a folder of bots, or a class's export, to the entrants that may play."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.names import distinct_names, safe_text
from fivecrowns_env.agents.outside.faults import HarnessError, shortages_as_ours
from fivecrowns_env.agents.outside.processes.confinement import readable_paths, why_unconfinable
from fivecrowns_env.agents.outside.workspace import Confinement, LocatedSpec
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.classroom.entries import Intake, find_entries, take_in
from fivecrowns_env.eval.classroom.settings import LeagueSettings
from fivecrowns_env.eval.classroom.submissions import fingerprint
from fivecrowns_env.eval.runs.entrants import MAX_AGENTS, Entrant, Entry, entrants_of, without_ids
from fivecrowns_env.eval.runs.storage.folder import check_limits, remembered


class LeagueField(NamedTuple):
    """Everyone who has entered a league.

    Attributes:
        entrants: Those who may play, in order of name. None of them has been started yet.
        rejected: Why each of the others cannot play, by name.
        entries: What the folder or the export holds.
        baselines: The names of the agents that `--agents` adds.
        fingerprints: A hash of each entry's code, by name, which is equal for copies.
    """

    entrants: list[Entrant]
    rejected: dict[str, str]
    entries: Intake
    baselines: list[str]
    fingerprints: dict[str, str]


def check_enough_entries(count: int, rejected: Mapping[str, str], players: int) -> None:
    """Check that a league can fill a table.

    Args:
        count: The number of entries that can play.
        rejected: Why each of the others cannot, by name.
        players: The number of seats.

    Raises:
        AgentError: There are too few entries. The message lists the rejected ones.
    """
    if count < players:
        heading = (
            f"a table of {players} needs as many entries that can play, and the league has "
            f"{count}. Add bots to the folder, or others with --agents."
        )
        causes = [f"{name}: {cause}" for name, cause in rejected.items()]
        raise AgentError("\n  ".join([heading, *causes]))


def league_field(bots: Path, settings: LeagueSettings) -> LeagueField:
    """Find a league's entries, and copy each one's files. None of their code runs.

    Args:
        bots: The folder of entries, or a class's zip.
        settings: The league's settings.

    Returns:
        The field.

    Raises:
        FiveCrownsError: The league cannot be played with these entries and settings.
        HarnessError: The temporary disk is full, for which no entry is rejected.
    """
    out = Path(settings.out or "")
    if Path(os.path.realpath(bots)).is_relative_to(os.path.realpath(out)):
        raise FileError(f"the league cannot be kept in {out}, which holds the bots themselves")
    for entry in settings.agents:
        parse_spec(entry.spec)
    names = distinct_names([entry.name or entry.spec for entry in settings.agents])
    others = dict(zip(names, settings.agents, strict=True))
    with shortages_as_ours():
        found = find_entries(bots, out, set(others))
    paths, ids = found.sources, found.ids()
    if (count := len(paths) + len(others)) > MAX_AGENTS:
        raise FiveCrownsError(f"the league has {count} entries; the limit is {MAX_AGENTS}")
    grants, rejected, places = _confinements(settings, bots, list(paths)), {}, {}
    for name, path in paths.items():
        try:
            with shortages_as_ours():
                places[name] = take_in(name, path, grants[name])
        except HarnessError:
            raise
        except (FiveCrownsError, OSError) as error:
            rejected[safe_text(name)] = without_ids(safe_text(str(error)), ids)
    slots = sorted([*places, *others])
    check_enough_entries(len(slots), rejected, settings.players)
    # A path in an export holds an id, and one in a zip changes with every run.
    specs = {n: n if found.unpacked or found.students(n) else str(paths[n]) for n in places}
    entries = [
        (others.get(n) or Entry(spec=specs[n])).model_copy(update={"name": n}) for n in slots
    ]
    entrants = entrants_of(entries, settings, settings.limits)
    check_limits(settings, [*(entrant.name for entrant in entrants), *rejected])
    for number, name in enumerate(slots):
        entrant = dataclasses.replace(entrants[number], slot=name, private=ids)
        if name in places:
            spec, workspace, copy = places[name]
            entrant = dataclasses.replace(entrant, place=LocatedSpec(spec, workspace), copy=copy)
        entrants[number] = entrant
    fingerprints = {name: fingerprint(copy.path) for name, (_, _, copy) in places.items()}
    return LeagueField(entrants, rejected, found, names, fingerprints)


def _confinements(
    settings: LeagueSettings, bots: Path, names: list[str]
) -> dict[str, Confinement | None]:
    """Give each named entry its limits and grants, or None if the entries are trusted."""
    if settings.trust:
        return dict.fromkeys(names)
    if reason := why_unconfinable():
        raise FiveCrownsError(f"{reason}. Give --trust to run the entries with your own rights.")
    for folder in (bots, Path(settings.out or "")):
        for shared in (each for each in readable_paths() if folder.resolve().is_relative_to(each)):
            raise FileError(f"every entry can read {shared}, so {folder} must lie elsewhere")
    stored = remembered(settings.KIND, settings.out)
    variables: dict[str, dict[str, str]] = {name: {} for name in names}
    for name in set(settings.allow_network) - set(stored.get("allow_network", ())):
        one_of("entry", name, names)
    for grant in settings.allow_env:
        name, _, variable = grant.rpartition("=")
        if grant in stored.get("allow_env", ()) and name not in names:  # it has left
            continue
        if not (name and variable in os.environ):
            raise FiveCrownsError(
                f"--allow-env takes NAME=VARIABLE, of a variable that is set, not {brief(grant)}"
            )
        variables[one_of("entry", name, names)][variable] = os.environ[variable]
    return {
        n: Confinement(settings.memory, n in settings.allow_network, variables[n]) for n in names
    }
