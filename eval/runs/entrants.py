"""Who plays in a run: as the settings give them, and as the run knows them."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.config_files import Flag, Settings
from fivecrowns_env._util.names import distinct_names, safe_text
from fivecrowns_env.agents.base import Agent, copied_agent
from fivecrowns_env.agents.batched import has_batches, own_object
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.agents.outside.faults import Limits
from fivecrowns_env.agents.outside.folders import Copy
from fivecrowns_env.agents.outside.identity import Identity
from fivecrowns_env.agents.outside.workspace import Workspace, located
from fivecrowns_env.agents.specs import Spec
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.runs.settings import Machines, Seconds

MAX_AGENTS = 200
_SHORTEST_SECRET, _SHORTEST_ID = 8, 4


class Entry(Settings):
    """One of a config's `agents`."""

    spec: str
    name: str | None = None
    move_seconds: Seconds | None = None
    startup_seconds: Seconds | None = None
    agent: Any = Field(None, exclude=True)  # the caller's own object, which `spec` only describes

    @field_validator("name")
    @classmethod
    def _not_empty(cls, name: str | None) -> str | None:
        if name == "":  # `min_length` would also refuse a file name that is not UTF-8
            raise ValueError("an agent's name should have at least 1 character")
        return name


def needs_fresh_deals(entries: Iterable[Entry]) -> bool:
    """Objects and web bots cannot be made to forget a deal."""
    for entry in entries:
        with contextlib.suppress(FiveCrownsError):  # starting it will say what is wrong
            if (
                located(entry.spec)[0].kind == "web"
                if entry.agent is None
                else not is_compiled(entry.agent)
            ):
                return True
    return False


def _entry(given: Any) -> Any:
    if isinstance(given, Entry):
        return given
    fields = given if isinstance(given, dict) else {"spec": given}
    for key in fields:
        one_of("key of an agent", key, [name for name in Entry.model_fields if name != "agent"])
    agent = fields.get("spec", "")
    if isinstance(agent, str | os.PathLike):
        return fields | ({"spec": os.fspath(agent)} if agent else {})
    if not (has_batches(agent) or callable(getattr(agent, "act", None))):
        raise FiveCrownsError(
            f"an agent must be a spec, or an object with act or act_batch, not {brief(agent)}"
        )
    if fields.keys() & {"move_seconds", "startup_seconds"}:
        raise FiveCrownsError("an agent object plays in this process, so it has no time limit")
    return fields | {"spec": f"{type(own_object(agent)).__name__} object", "agent": agent}


def _entries(given: Any) -> Any:
    if isinstance(given, Mapping):
        given = [
            {"name": name} | (entry if isinstance(entry, dict) else {"spec": entry})
            for name, entry in given.items()
        ]
    if not isinstance(given, list | tuple):
        raise FiveCrownsError(f"agents must be a list, as in [{brief(given)}]")
    return list(map(_entry, given))


Entries = Annotated[
    list[Entry], BeforeValidator(_entries), Field(max_length=MAX_AGENTS), Flag(list[str])
]


def without_ids(text: str, ids: Iterable[str]) -> str:
    """A very short id would hide every other small number too."""
    for each in ids:
        if len(bare := each.lstrip("0")) >= _SHORTEST_ID and bare.lower() in text.lower():
            text = re.sub(rf"(?i)(?<!\d)0*{re.escape(bare)}(?!\d)", "***", text)
    return text


@dataclass(frozen=True)
class Entrant:
    """Its games are stored under its `slot`, `version`, `own_limit` and `retries`."""

    name: str  # safe to show
    spec: str = field(repr=False)  # which may hold a password
    slot: int | str  # its place in a tournament, or its name in a league
    own_limit: float | None = None  # for a move
    identity: str | None = None
    version: str | None = None  # the identity under which it first played
    retries: int = 0  # how often it broke or was mended with no change to its files
    was_withdrawn: bool = False  # from the last run that it was in
    limits: Limits = field(default_factory=Limits)
    agent: Agent | None = None  # the caller's own object
    content: Identity | None = field(default=None, repr=False)  # what `identity` is a digest of
    place: tuple[Spec, Workspace] | None = field(
        default=None, repr=False
    )  # of its files for this run
    copy: Copy | None = field(default=None, repr=False)  # which keeps those
    classes: Sequence[str] = ()  # the one that plays, and any others that could have
    private: Sequence[str] = field(default=(), repr=False)  # students' ids, which are not shown

    def located(self) -> tuple[Spec, Workspace]:
        return self.place or located(self.spec)

    @property
    def shown_spec(self) -> str:
        return safe_text(self.spec)

    @property
    def shown_identity(self) -> str | None:
        """Its version tells apart what only its moves show. The oldest folders have no digest."""
        return self.version if (self.version or "").isalnum() else self.identity

    @property
    def can_fault(self) -> bool:
        return self.agent is None and self.located()[0].kind not in ("built-in", "model")

    def portable(self) -> "Entrant":
        """What a worker needs."""
        return replace(self, content=None, copy=None)

    def redacted(self, text: str) -> str:
        """Without ids, and the values of its granted variables, since logs get published."""
        confinement = self.place and self.place[1].confinement
        for value in confinement.variables.values() if confinement else ():
            text = text.replace(value, "***") if len(value) >= _SHORTEST_SECRET else text
        return without_ids(text, self.private)

    def record(self) -> dict[str, Any]:
        keys = "name", "slot", "own_limit", "identity", "version", "retries"
        return {key: getattr(self, key) for key in keys} | {"spec": self.shown_spec}


def entrants_of(
    entries: Sequence[Entry], machines: Machines, limits: Mapping[str, float] = {}, seats: int = 0
) -> list[Entrant]:
    """With fewer entries than `seats`, the last one enters again for each seat left."""
    given = [entry.name for entry in entries if entry.name]
    if twice := next((name for name in given if given.count(name) > 1), None):
        raise FiveCrownsError(f"two agents are named {brief(twice)}")
    places = [min(place, len(entries) - 1) for place in range(max(seats, len(entries)))]
    names = distinct_names([entries[at].name or entries[at].spec for at in places])
    limits = {safe_text(name): seconds for name, seconds in limits.items()}
    entrants, seen = [], set()
    for slot, (at, name) in enumerate(zip(places, names, strict=True)):
        entry, agent = entries[at], entries[at].agent
        if ":***@" in entry.spec or "=***" in entry.spec:
            raise AgentError(
                f"no password or query is stored, so give the spec {entry.spec} again in full"
            )
        if agent is not None:  # no two seats may share a memory
            own = id(own_object(agent := as_agent(agent)))
            agent = copied_agent(agent) if own in seen else agent
            seen.add(own)
        limit = limits.get(names[at], entry.move_seconds)
        startup = entry.startup_seconds or machines.startup_seconds
        own_limits = Limits(limit or machines.move_seconds, startup)
        entrants.append(Entrant(name, entry.spec, slot, limit, limits=own_limits, agent=agent))
    if seen and (machines.scheduler or getattr(machines, "out", None)):
        raise FiveCrownsError(
            f"{'scheduler' if machines.scheduler else 'out'} cannot be used with agent objects, "
            "which exist only in this process. Put the class in a file, and give a spec such as "
            "my_bot.py:MyBot."
        )
    return entrants


def check_unedited(entrants: Iterable[Entrant]) -> None:
    """Call it after they have played, and before their games count."""
    for entrant in entrants:
        if entrant.content and (file := entrant.content.edited_file()):
            raise FileError(
                f"{file} changed while {brief(entrant.name)} was playing. The run stopped, and no "
                "later game counts."
            )
