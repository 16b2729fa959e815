"""Who plays in a run: an `Entry` as the settings give it, and an `Entrant` as the run knows it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.config_files import Flag, Settings
from fivecrowns_env._util.names import distinct_names, safe_text
from fivecrowns_env.agents.base import Agent, copied_agent
from fivecrowns_env.agents.batched import has_batches, users_object
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.agents.outside.folders import Copy
from fivecrowns_env.agents.outside.identity import Identity
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.workspace import LocatedSpec, located
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.eval.runs.settings import Machines, RunSettings, Seconds
from fivecrowns_env.play.seat import seat_for

if TYPE_CHECKING:
    from fivecrowns_env.eval.runs.matches.trials import SharedTrials

MAX_AGENTS = 200
_SHORTEST_ID = 4  # to hide a shorter one would hide much innocent text too


class Entry(Settings):
    """One of a run's `agents`.

    Attributes:
        spec: The agent's spec, or a description of `agent`.
        name: The name to show, or None to show the spec.
        move_seconds: The agent's own limit for a move, or None for the run's.
        startup_seconds: The agent's own limit for starting, or None for the run's.
        agent: The caller's own object, or None if the agent is made from its spec.
    """

    spec: str
    name: str | None = None
    move_seconds: Seconds | None = None
    startup_seconds: Seconds | None = None
    agent: Any = Field(None, exclude=True)

    @field_validator("name")
    @classmethod
    def _not_empty(cls, name: str | None) -> str | None:
        """Refuse an empty name. `min_length` would also refuse a file name that is not UTF-8."""
        if name == "":
            raise ValueError("an agent's name should have at least 1 character")
        return name


def needs_fresh_deals(entries: Iterable[Entry]) -> bool:
    """Decide whether every game must have a deal of its own, because an agent may remember cards.

    Args:
        entries: The agents.

    Returns:
        Whether any of them cannot be made to forget a deal.
    """
    return any(_may_remember_deals(entry) for entry in entries)


def _may_remember_deals(entry: Entry) -> bool:
    """Say whether an agent is a web bot or a Python object, which we cannot start afresh."""
    if entry.agent is not None:
        return not seat_for(entry.agent, entry.spec).is_compiled
    try:
        return located(entry.spec).spec.kind == "web"
    except FiveCrownsError:  # starting it will say what is wrong
        return False


def _entry_fields(given: Any) -> Any:
    """Turn one agent as a user gives it (a spec, an object or a table) into fields of `Entry`."""
    if isinstance(given, Entry):
        return given
    fields = given if isinstance(given, dict) else {"spec": given}
    for key in fields:
        one_of("key of an agent", key, [name for name in Entry.model_fields if name != "agent"])
    if "spec" not in fields:  # pydantic will say that it is missing
        return fields
    spec_or_object = fields["spec"]
    if isinstance(spec_or_object, str | os.PathLike):
        return fields | {"spec": os.fspath(spec_or_object)}
    _check_object(spec_or_object, fields)
    class_name = users_object(spec_or_object).__class__.__name__
    return fields | {"spec": f"{class_name} object", "agent": spec_or_object}


def _check_object(agent: Any, fields: Mapping[str, Any]) -> None:
    """Refuse an object that cannot move, or whose entry's fields give it a time limit."""
    if not (has_batches(agent) or callable(getattr(agent, "act", None))):
        raise FiveCrownsError(
            f"an agent must be a spec, or an object with act or act_batch, not {brief(agent)}"
        )
    if fields.keys() & {"move_seconds", "startup_seconds"}:
        raise FiveCrownsError("an agent object plays in this process, so it has no time limit")


def _entries_fields(given: Any) -> list[Any]:
    """Turn a user's `agents`, a list or a dictionary by name, into the fields of each `Entry`."""
    if isinstance(given, Mapping):
        tables = []
        for name, agent in given.items():
            fields = agent if isinstance(agent, dict) else {"spec": agent}
            tables.append({"name": name} | fields)
        given = tables
    if not isinstance(given, list | tuple):
        raise FiveCrownsError(f"agents must be a list, as in [{brief(given)}]")
    return [_entry_fields(agent) for agent in given]


Entries = Annotated[
    list[Entry], BeforeValidator(_entries_fields), Field(max_length=MAX_AGENTS), Flag(list[str])
]


def without_ids(text: str, ids: Iterable[str]) -> str:
    """Hide students' ids in a text that may be published.

    Args:
        text: The text.
        ids: The ids. Case and leading zeros are ignored, and a very short id is not hidden.

    Returns:
        The text with `***` for each id that is not part of a longer number.
    """
    for student_id in ids:
        bare_id = student_id.lstrip("0")
        if len(bare_id) >= _SHORTEST_ID and bare_id.lower() in text.lower():
            text = re.sub(rf"(?i)(?<!\d)0*{re.escape(bare_id)}(?!\d)", "***", text)
    return text


@dataclass(frozen=True)
class Entrant:
    """An agent in a run. Its games are stored under its slot, version, own limit and retries.

    Attributes:
        name: The name, which is safe to show.
        spec: The spec, which may hold a password.
        slot: The entrant's place in a tournament's list, or in a league its name. A baseline's
            slot is its whole spec unless it was given a name, so a slot is never published.
        own_limit: Its own limit for a move in seconds, or None if it has the run's.
        identity: A digest of its options and files, or None until it has been identified.
        version: The name of this version of it: the identity under which it first played.
        retries: How often it broke or was mended with no change to its files.
        was_withdrawn: Whether it was withdrawn from the last run that it was in.
        limits: Its limits for a move and for starting.
        agent: The caller's own object, or None if it is made from its spec.
        content: What `identity` is a digest of.
        place: Where its files lie for this run, or None if that is where its spec says.
        copy: The temporary copy that `place` points into, if any. It lasts while it is held here.
        classes: For a bot's file, the class that plays, and then any others that could have.
        left_out_cells: For a notebook, the cells that every process of the run skips.
        former_identities: Other digests under which earlier releases stored these very files.
        private: Students' ids, which must not be shown in what it prints.
        trials: The trials that it shares with its entries in a command's other runs, if any.
    """

    name: str
    spec: str = field(repr=False)
    slot: int | str
    own_limit: float | None = None
    identity: str | None = None
    version: str | None = None
    retries: int = 0
    was_withdrawn: bool = False
    limits: Limits = field(default_factory=Limits)
    agent: Agent | None = None
    content: Identity | None = field(default=None, repr=False)
    place: LocatedSpec | None = field(default=None, repr=False)
    copy: Copy | None = field(default=None, repr=False)
    classes: Sequence[str] = ()
    left_out_cells: Sequence[LeftOutCell] = ()
    former_identities: frozenset[str] = field(default=frozenset(), repr=False)
    private: Sequence[str] = field(default=(), repr=False)
    trials: "SharedTrials | None" = field(default=None, repr=False, compare=False)

    def located(self) -> LocatedSpec:
        """Find the entrant's parsed spec, and the workspace in which it plays in this run.

        Returns:
            Its `place`, or else what its spec names.

        Raises:
            FiveCrownsError: The spec is not valid, or names a folder that holds no bot.
        """
        return LocatedSpec(*self.place) if self.place else located(self.spec)

    @property
    def shown_spec(self) -> str:
        """The spec without passwords or control characters."""
        return safe_text(self.spec)

    @property
    def shown_identity(self) -> str | None:
        """The digest to show: the version, which also tells apart bots that differ only in moves.

        The versions in the oldest folders are not digests, so there the identity is shown.
        """
        if self.version and self.version.isalnum():
            return self.version
        return self.identity

    @property
    def can_fault(self) -> bool:
        """Whether it is an outside bot: no built-in agent, model or object of the caller's."""
        return self.agent is None and self.located().spec.kind not in ("built-in", "model")

    def portable(self) -> "Entrant":
        """Return a copy to send to a worker, without what only this process needs."""
        return replace(self, content=None, copy=None, trials=None)

    def redacted(self, text: str) -> str:
        """Hide what is private in something that the entrant said, since logs get published.

        Args:
            text: Its output, or the cause of one of its faults.

        Returns:
            The text with `***` for students' ids, and for the variables that it was granted.
        """
        confinement = self.located().workspace.confinement if self.place else None
        if confinement:
            text = confinement.without_secrets(text)
        return without_ids(text, self.private)

    def record(self) -> dict[str, Any]:
        """Return the fields that a store keeps of the entrant, as JSON."""
        keys = "name", "slot", "own_limit", "identity", "version", "retries"
        return {key: getattr(self, key) for key in keys} | {"spec": self.shown_spec}


def entrants_of(
    entries: Sequence[Entry], machines: Machines, limits: Mapping[str, float] = {}, seats: int = 0
) -> list[Entrant]:
    """Give each entry a distinct name, a slot and its time limits.

    Args:
        entries: The agents, as the settings give them.
        machines: The run's settings, which hold the usual limits.
        limits: Some agents' own limits for a move, by name. They override those in `entries`.
        seats: The fewest entrants to make. The last entry enters again for each seat left.

    Returns:
        The entrants, not yet started or identified.

    Raises:
        FiveCrownsError: Two entries have one name, a spec has lost its password, or an object
            would have to leave this process.
    """
    _check_entries(entries, machines)
    seated = list(entries)
    while len(seated) < seats:
        seated.append(entries[-1])
    names = distinct_names([entry.name or entry.spec for entry in seated])
    agents = _separate_objects(seated)
    limit_by_name = {safe_text(name): seconds for name, seconds in limits.items()}
    entrants = []
    for slot, entry in enumerate(seated):
        first_name = names[min(slot, len(entries) - 1)]  # a copy has its original's limit
        own_limit = limit_by_name.get(first_name, entry.move_seconds)
        time_limits = Limits(
            move_seconds=own_limit or machines.move_seconds,
            startup_seconds=entry.startup_seconds or machines.startup_seconds,
        )
        entrants.append(
            Entrant(
                names[slot], entry.spec, slot, own_limit, limits=time_limits, agent=agents[slot]
            )
        )
    return entrants


def _check_entries(entries: Sequence[Entry], machines: Machines) -> None:
    """Refuse a name given twice, a spec that lost its password, and an object that cannot play."""
    given_names = [entry.name for entry in entries if entry.name]
    for name in given_names:
        if given_names.count(name) > 1:
            raise FiveCrownsError(f"two agents are named {brief(name)}")
    for entry in entries:
        if ":***@" in entry.spec or "=***" in entry.spec:  # as a folder remembers a URL
            raise AgentError(
                f"no password or query is stored, so give the spec {entry.spec} again in full"
            )
    has_objects = any(entry.agent is not None for entry in entries)
    has_folder = isinstance(machines, RunSettings) and machines.out
    if has_objects and (machines.scheduler or has_folder):
        setting = "scheduler" if machines.scheduler else "out"
        raise FiveCrownsError(
            f"{setting} cannot be used with agent objects, which exist only in this process. "
            "Put the class in a file, and give a spec such as my_bot.py:MyBot."
        )


def _separate_objects(entries: Sequence[Entry]) -> list[Agent | None]:
    """List each entry's object, or None for a spec. An object that comes again is copied.

    Two seats that shared one object would share its memory, and so see each other's cards.
    """
    agents: list[Agent | None] = []
    seen_ids = set()
    for entry in entries:
        if entry.agent is None:
            agents.append(None)
            continue
        agent = as_agent(entry.agent)
        object_id = id(users_object(agent))
        agents.append(copied_agent(agent) if object_id in seen_ids else agent)
        seen_ids.add(object_id)
    return agents
