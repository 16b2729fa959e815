"""The settings that several commands share. Flags and their reference are made from these."""

import os
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.config_files import Flag, Seed, Settings, draw_seed
from fivecrowns_env.agents.outside.faults import Limits
from fivecrowns_env.configs.loading import RulesField
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import Rules, checked_players

Seconds = Annotated[float, Field(gt=0, le=86_400)]
Deals = Annotated[int, Field(ge=1, le=10**9)]
DrawnSeed = Annotated[Seed, Field(description="Decides every deal."), Flag(default="drawn")]
Folder = Annotated[
    str | None,
    BeforeValidator(lambda v: os.path.expanduser(v) if isinstance(v, str | os.PathLike) else v),
]
_POINTS_A_CARD = 5  # of the default forfeit


class RunSettings(Settings):
    """A folder remembers all of these but the `FORGOTTEN`, and refuses to change the `FIXED`."""

    KIND: ClassVar[str]  # which names the folder's manifest
    FIXED: ClassVar[frozenset[str]] = frozenset(
        {"rules", "players", "seed", "move_seconds", "format", "fresh_deals"}
    )
    FORGOTTEN: ClassVar[frozenset[str]] = frozenset({"out", "workers", "scheduler", "luck"})

    out: Folder = Field(None, description="A folder for the work. The same command carries on.")

    def remembered(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(self.FORGOTTEN))

    def fixed(self) -> dict[str, Any]:
        return self.model_dump(include=set(self.FIXED))


class Seeded(Settings):
    seed: DrawnSeed = Field(default_factory=draw_seed)


class Machines(Settings):
    workers: Annotated[int | None, Flag(default="all cores")] = Field(
        None, ge=1, le=1024, description="The number of cores to play on."
    )
    scheduler: str | None = Field(None, description="Play on the Dask cluster at this address.")
    move_seconds: Seconds = Field(
        Limits.move_seconds, description="An outside bot's limit for a move."
    )
    startup_seconds: Seconds = Field(
        Limits.startup_seconds, description="An outside bot's limit for starting."
    )
    live_bots: int = Field(10, ge=1, description="The most bots that one worker keeps running.")


class Table(Settings):
    rules: RulesField = Rules()
    players: int = Field(2, description="The number of seats.")

    @model_validator(mode="after")
    def _pack_serves(self) -> Self:
        checked_players(self.rules, self.players)
        return self


class Scoring(Table):
    luck: bool = Field(True, description="Take the luck of the cards out of the margins.")
    forfeit: Annotated[float | None, Flag(metavar="POINTS", default="5 for each card dealt")] = (
        Field(None, ge=0, le=10**9, description="The least by which a game with a fault is lost.")
    )

    def least_loss(self) -> float:
        return default_forfeit(self.rules) if self.forfeit is None else self.forfeit


def default_forfeit(rules: Rules) -> int:
    return _POINTS_A_CARD * sum(rules.rounds)


def parse_limits(given: Any) -> Any:
    """From the command line's `NAME=SECONDS`."""
    if not isinstance(given, list | tuple):
        return given
    limits = {}
    for assignment in given:
        name, _, seconds = str(assignment).rpartition("=")
        try:
            limits[name.strip()] = float(seconds if name.strip() else "")
        except ValueError:
            raise FiveCrownsError(
                f"write a limit as NAME=SECONDS, not {brief(assignment)}"
            ) from None
    return limits


class OwnLimits(Settings):
    limits: Annotated[dict[str, Seconds], Flag(list[str], "--limit", "NAME=SECONDS")] = Field(
        {}, description="One agent's own limit for a move."
    )


class PlaySettings(RunSettings, OwnLimits, Machines, Scoring):
    """What `open_run` needs: a folder, a table, a way to score and machines to play on."""
