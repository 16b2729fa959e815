"""The settings of a tournament."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from fivecrowns_env._util import config_files
from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.base import Agent, copied_agent
from fivecrowns_env.agents.batched import has_batches, own_object
from fivecrowns_env.agents.external.faults import Limits
from fivecrowns_env.agents.specs import as_agent, with_files_found
from fivecrowns_env.configs.loading import RulesField, beside_config, read_config
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval import schedule
from fivecrowns_env.rules import Rules, checked_players

MAX_AGENTS = 200
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Entrant(config_files.Settings):
    spec: str
    name: str | None = None
    move_seconds: Seconds | None = None
    startup_seconds: Seconds | None = None

    @field_validator("name")
    @classmethod
    def _not_empty(cls, name: str | None) -> str | None:
        if name == "":  # `min_length` would also refuse a file name that is not UTF-8
            raise ValueError("an agent's name should have at least 1 character")
        return name


class ObjectEntrant(Entrant):
    """An agent that the caller has made. Its spec only describes it."""

    agent: Any


def _entrant(entry: Any) -> Any:
    fields = entry if isinstance(entry, dict) else {"spec": entry}
    agent = fields.get("spec")
    if isinstance(agent, str | os.PathLike):
        return fields | {"spec": os.fspath(agent)}
    if not (has_batches(agent) or callable(getattr(agent, "act", None))):
        if isinstance(entry, dict | Entrant):
            return entry
        raise FiveCrownsError(
            f"an agent must be a spec, or an object with act or act_batch, not {brief(agent)}"
        )
    if fields.keys() & {"move_seconds", "startup_seconds"}:
        raise FiveCrownsError("an agent object plays in this process, so it has no time limit")
    agent = as_agent(agent)
    kind = type(own_object(agent)).__name__
    return ObjectEntrant(spec=f"{kind} object", name=fields.get("name"), agent=agent)


class TournamentSettings(config_files.Settings):
    """docs/tournaments.md explains each one."""

    agents: Annotated[list[Entrant], Field(min_length=1, max_length=MAX_AGENTS)] = [
        Entrant(spec="greedy"),
        Entrant(spec="random"),
    ]
    rules: RulesField = Rules()
    players: int = 2
    deals: Annotated[int, Field(ge=1, le=10**9)] = 500
    seed: config_files.Seed = 0
    format: Literal["round-robin", "gauntlet"] = "round-robin"
    luck: bool = True
    fresh_deals: bool = False
    move_seconds: Seconds = Limits.move_seconds
    startup_seconds: Seconds = Limits.startup_seconds
    live_bots: Annotated[int, Field(ge=1)] = 10
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    scheduler: str | None = None
    out: str | None = None

    @field_validator("agents", mode="before")
    @classmethod
    def _specs_or_tables(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            value = [
                {"name": name} | (entry if isinstance(entry, dict) else {"spec": entry})
                for name, entry in value.items()
            ]
        if not isinstance(value, list | tuple):
            return value
        for key in (key for entry in value if isinstance(entry, dict) for key in entry):
            one_of("key of an agent", key, Entrant.model_fields)
        return list(map(_entrant, value))

    @field_validator("format", mode="before")
    @classmethod
    def _known_format(cls, value: Any) -> str:
        return one_of("format", value, schedule.FORMATS)

    @field_validator("out", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value

    @model_validator(mode="after")
    def _check_together(self) -> "TournamentSettings":
        checked_players(self.rules, self.players)
        given = [entrant.name for entrant in self.agents if entrant.name]
        if twice := next((name for name in given if given.count(name) > 1), None):
            raise FiveCrownsError(f"two agents are named {brief(twice)}")
        for key in ("out", "scheduler"):
            if getattr(self, key) is not None and self.has_objects():
                raise FiveCrownsError(
                    f"{key} cannot be used with agent objects, which exist only in this process. "
                    "Put the class in a file, and give a spec such as my_bot.py:MyBot."
                )
        self.lineups()
        return self

    def _seated(self) -> list[Entrant]:
        """With fewer agents than seats, the last one enters again for each seat left."""
        return self.agents + self.agents[-1:] * (self.players - len(self.agents))

    def specs(self) -> list[str]:
        return [entrant.spec for entrant in self._seated()]

    def has_objects(self) -> bool:
        return any(isinstance(entrant, ObjectEntrant) for entrant in self.agents)

    def loadable_specs(self) -> list[str | None]:
        """None for an object."""
        return [None if isinstance(each, ObjectEntrant) else each.spec for each in self._seated()]

    def objects(self) -> dict[int, Agent]:
        """By entrant. One that enters again is copied, so that no two seats share a memory."""
        objects, seen = {}, set()
        for place, entrant in enumerate(self._seated()):
            if isinstance(entrant, ObjectEntrant):
                own = id(own_object(entrant.agent))
                objects[place] = copied_agent(entrant.agent) if own in seen else entrant.agent
                seen.add(own)
        return objects

    def names(self) -> list[str]:
        return distinct_names([entrant.name or entrant.spec for entrant in self._seated()])

    def lineups(self) -> list[tuple[int, ...]]:
        return schedule.lineups(len(self.specs()), self.players, self.format)

    def dealing(self) -> schedule.Dealing:
        return schedule.Dealing(self.seed, self.players, len(self.lineups()), self.fresh_deals)

    def limits(self) -> Limits:
        """The longest that any agent has."""
        each = self.limits_of_each()
        return Limits(max(e.move_seconds for e in each), max(e.startup_seconds for e in each))

    def limits_of_each(self) -> list[Limits]:
        return [
            Limits(
                each.move_seconds or self.move_seconds, each.startup_seconds or self.startup_seconds
            )
            for each in self._seated()
        ]

    def with_move_limits(self, limits: Mapping[str, float]) -> Self:
        names, agents = self.names()[: len(self.agents)], list(self.agents)
        for name, seconds in limits.items():
            place = names.index(one_of("agent", without_passwords(name), names))
            fields = agents[place].model_dump() | {"move_seconds": seconds}
            agents[place] = config_files.checked_settings(Entrant, fields)
        return self.model_copy(update={"agents": agents})

    def identity(self) -> dict[str, Any]:
        """All that makes it this tournament and no other, apart from its agents."""
        own = [limits.move_seconds for limits in self.limits_of_each()]
        return {
            "rules": self.rules.to_dict(),
            "players": self.players,
            "seed": self.seed,
            "format": self.format,
            "move_seconds": self.move_seconds,
            "agents_move_seconds": None if {*own} == {self.move_seconds} else own,
            "fresh_deals": self.fresh_deals,
        }


def distinct_names(wanted: list[str]) -> list[str]:
    """The names, with `#2` and so on after each repeat."""
    names: list[str] = []
    wanted = without_passwords(wanted)
    for base in wanted:
        name, copy = base, 1
        while name in names or (copy > 1 and name in wanted):
            copy += 1
            name = f"{base}#{copy}"
        names.append(name)
    return names


def tournament_settings(
    config: str | os.PathLike[str] | None = None, **flags: Any
) -> TournamentSettings:
    """A config's settings, overridden by each flag that is not None."""
    fields = read_config(config)
    if isinstance(entries := fields.get("agents"), list):
        fields["agents"] = [_located(entry, config) for entry in entries]
    elif isinstance(entries, dict):
        fields["agents"] = {name: _located(spec, config) for name, spec in entries.items()}
    given = {name: value for name, value in flags.items() if value is not None}
    return config_files.checked_settings(TournamentSettings, fields | given, config)


def _located(entry: Any, config: str | os.PathLike[str] | None) -> Any:
    if isinstance(entry, dict) and "spec" in entry:
        return entry | {"spec": _located(entry["spec"], config)}
    return with_files_found(entry, lambda file: beside_config(file, config))
