"""From a folder of bots, or a class's export, to the entrants that may play in a league."""

import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.faults import HarnessError, shortages_as_ours
from fivecrowns_env.agents.outside.named_files import spec_texts
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes.confinement import readable_paths, why_unconfinable
from fivecrowns_env.agents.outside.workspace import Confinement, LocatedSpec, Workspace
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.classroom.entries import FoundEntries, find_entries
from fivecrowns_env.eval.classroom.exports import Student
from fivecrowns_env.eval.classroom.former_identities import former_identities
from fivecrowns_env.eval.classroom.roster import free_name
from fivecrowns_env.eval.classroom.settings import LeagueSettings
from fivecrowns_env.eval.classroom.submissions import take_in
from fivecrowns_env.eval.runs.entrants import MAX_AGENTS, Entrant, Entry, entrants_of, without_ids
from fivecrowns_env.eval.runs.storage.folder import check_limits, remembered


class LeagueField(NamedTuple):
    """Everyone who has entered a league.

    Attributes:
        entrants: Those who may play, in order of slot. None of them has been started yet.
        rejected: Why each of the others cannot play, by name.
        entries: What the folder or the export holds.
        baselines: The names by which the agents of `--agents` are shown, in its order.
    """

    entrants: list[Entrant]
    rejected: dict[str, str]
    entries: FoundEntries
    baselines: list[str]

    @property
    def everyone(self) -> tuple[Student, ...]:
        """Every student who was ever in the league's export, including those who have left."""
        return tuple(self.entries.roster.students)


def league_field(bots: Path, settings: LeagueSettings) -> LeagueField:
    """Find a league's entries and their bots, and copy each one's files.

    An entry's files may be loaded to find its bot, in processes that are confined as it will be.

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
    baselines = _baselines_by_slot(settings)
    with shortages_as_ours():
        found = find_entries(bots, out, baselines.keys())
    count = len(found.sources) + len(baselines)
    if count > MAX_AGENTS:
        raise FiveCrownsError(f"the league has {count} entries; the limit is {MAX_AGENTS}")
    entry_names = [safe_text(name) for name in found.sources]
    names = _shown_names(baselines, entry_names)
    check_limits(settings, [*entry_names, *names.values(), *baselines])

    entrants = [_baseline(slot, entry, names[slot], settings) for slot, entry in baselines.items()]
    rejected = {}
    ids = found.ids()
    for name, confinement in _confinements(settings, bots, list(found.sources)).items():
        try:
            with shortages_as_ours():
                entrants.append(_entry(name, found, confinement, settings))
        except HarnessError:
            raise
        except (FiveCrownsError, OSError) as error:
            cause = confinement.without_secrets(str(error)) if confinement else str(error)
            rejected[safe_text(name)] = without_ids(safe_text(cause), ids)
    entrants = [dataclasses.replace(entrant, private=ids) for entrant in entrants]
    entrants.sort(key=lambda entrant: entrant.slot)
    return LeagueField(entrants, rejected, found, list(names.values()))


def baseline_name(spec: str) -> str:
    """Name an agent without what may be private: its options, folders, arguments or URL.

    Args:
        spec: The agent's spec.

    Returns:
        A name such as `expert`, `solution.py:Bot`, `node` or `web bot`.

    Raises:
        AgentError: The spec is not valid.
    """
    parsed = parse_spec(spec)
    if parsed.kind == "web":
        return "web bot"
    if parsed.kind == "command":
        words = spec_texts(parsed)["program"].split()  # the whole command, if it is badly quoted
        return safe_text(Path(words[0]).name) if len(words) == 1 else "program"
    name = Path(os.path.abspath(parsed.target)).name
    return safe_text(f"{name}:{parsed.class_name}" if parsed.class_name else name)


def _baselines_by_slot(settings: LeagueSettings) -> dict[str, Entry]:
    """Give each baseline the slot that keeps its games: the name that it was given, or its spec."""
    for entry in settings.agents:
        parse_spec(entry.spec)  # a mistake is reported before any entry is read
    slots = [entrant.name for entrant in entrants_of(settings.agents, settings)]
    return dict(zip(slots, settings.agents, strict=True))


def _shown_names(baselines: Mapping[str, Entry], entry_names: Collection[str]) -> dict[str, str]:
    """Give each baseline a name of its own, by slot. One with nothing to hide keeps its slot."""
    names: dict[str, str] = {}
    for slot, entry in baselines.items():
        name = slot if entry.name else baseline_name(entry.spec)
        if name != slot:
            name = free_name(name, {*entry_names, *baselines, *names.values()})
        names[slot] = name
    return names


def _baseline(slot: str, entry: Entry, name: str, settings: LeagueSettings) -> Entrant:
    """Make a baseline's entrant. `--limits` may call it by its shown name or by its slot."""
    limits = dict(settings.limits)
    if slot in limits:
        limits.setdefault(name, limits[slot])
    (entrant,) = entrants_of([entry.model_copy(update={"name": name})], settings, limits)
    return dataclasses.replace(entrant, slot=slot)


def _entry(
    name: str, found: FoundEntries, confinement: Confinement | None, settings: LeagueSettings
) -> Entrant:
    """Take in one entry and make its entrant. This raises as `take_in` does."""
    source = found.sources[name]
    limits = Limits(startup_seconds=settings.startup_seconds)
    bot = take_in(name, source, confinement, limits)
    # A path in an export holds an id, and one in a zip changes with every run.
    spec = name if found.unpacked or found.students(name) else str(source)
    (entrant,) = entrants_of([Entry(spec=spec, name=name)], settings, settings.limits)
    return dataclasses.replace(
        entrant,
        slot=name,
        place=LocatedSpec(bot.spec, Workspace(str(bot.copy.path), True, confinement)),
        copy=bot.copy,
        former_identities=former_identities(bot, source, settings.rules),
    )


def _confinements(
    settings: LeagueSettings, bots: Path, names: list[str]
) -> dict[str, Confinement | None]:
    """Give each named entry its limits and grants, or None if the entries are trusted."""
    if settings.trust:
        return dict.fromkeys(names)
    _check_can_confine([bots, Path(settings.out or "")])
    stored = remembered(settings.KIND, settings.out)
    for name in set(settings.allow_network) - set(stored.get("allow_network", ())):
        one_of("entry", name, names)
    variables = _granted_variables(settings.allow_env, stored.get("allow_env", ()), names)
    return {
        name: Confinement(settings.memory, name in settings.allow_network, variables[name])
        for name in names
    }


def _check_can_confine(private_folders: Sequence[Path]) -> None:
    """Raise FiveCrownsError unless entries can be confined, and kept out of these folders."""
    reason = why_unconfinable()
    if reason:
        raise FiveCrownsError(f"{reason}. Give --trust to run the entries with your own rights.")
    for folder in private_folders:
        for shared in readable_paths():
            if folder.resolve().is_relative_to(shared):
                raise FileError(f"every entry can read {shared}, so {folder} must lie elsewhere")


def _granted_variables(
    grants: Sequence[str], stored_grants: Collection[str], names: list[str]
) -> dict[str, dict[str, str]]:
    """Read `--allow-env`, and return each entry's variables with their values."""
    variables: dict[str, dict[str, str]] = {name: {} for name in names}
    for grant in grants:
        name, _, variable = grant.rpartition("=")
        if grant in stored_grants and name not in names:  # it has left
            continue
        if not (name and variable in os.environ):
            raise FiveCrownsError(
                f"--allow-env takes NAME=VARIABLE, of a variable that is set, not {brief(grant)}"
            )
        variables[one_of("entry", name, names)][variable] = os.environ[variable]
    return variables
