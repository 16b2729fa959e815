"""The settings that several commands share. Flags and their reference are made from these.

Each field's `description` is its documentation, here and in `--help`.
"""

import os
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.config_files import Flag, Seed, Settings, draw_seed
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.configs.loading import RulesField
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.version_choices import VersionChoices
from fivecrowns_env.rules import Rules, checked_players

_POINTS_A_CARD = 5  # of the default forfeit


def _with_home_expanded(given: Any) -> Any:
    """Turn a path into text with any `~` expanded. Leave other values for pydantic to judge."""
    if isinstance(given, str | os.PathLike):
        return os.path.expanduser(given)
    return given


Seconds = Annotated[float, Field(gt=0, le=86_400)]
Deals = Annotated[int, Field(ge=1, le=10**9)]
DrawnSeed = Annotated[Seed, Field(description="Decides every deal."), Flag(default="drawn")]
Folder = Annotated[str | None, BeforeValidator(_with_home_expanded)]


class RunSettings(Settings):
    """The settings of any command that can keep its work in a folder, and carry on from there.

    Attributes:
        KIND: The kind of run, which names the folder's manifest.
        FIXED: The settings that a folder refuses to change.
        FORGOTTEN: The settings that a folder does not remember.
    """

    KIND: ClassVar[str]
    FIXED: ClassVar[frozenset[str]] = frozenset(
        {"rules", "players", "seed", "move_seconds", "format", "fresh_deals"}
    )
    FORGOTTEN: ClassVar[frozenset[str]] = frozenset({"out", "workers", "scheduler", "luck"})

    out: Folder = Field(None, description="A folder for the work. The same command carries on.")

    def remembered(self) -> dict[str, Any]:
        """Return the settings that the folder stores, by name."""
        return self.model_dump(exclude=set(self.FORGOTTEN))

    def fixed(self) -> dict[str, Any]:
        """Return the settings that the folder refuses to change, by name."""
        return self.model_dump(include=set(self.FIXED))


class Seeded(Settings):
    """The seed of a run, which is drawn if the user gives none."""

    seed: DrawnSeed = Field(default_factory=draw_seed)


class Machines(Settings):
    """Where the games are played, and how long outside bots may take there."""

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
    """The game that is played: its rules, and its number of seats."""

    rules: RulesField = Rules()
    players: int = Field(2, description="The number of seats.")

    @model_validator(mode="after")
    def _check_players(self) -> Self:
        """Refuse a number of players that the rules' pack cannot serve."""
        checked_players(self.rules, self.players)
        return self


class Scoring(Table):
    """A table, and how its games are turned into margins."""

    luck: bool = Field(True, description="Take the luck of the cards out of the margins.")
    forfeit: Annotated[float | None, Flag(metavar="POINTS", default="5 for each card dealt")] = (
        Field(None, ge=0, le=10**9, description="The least by which a game with a fault is lost.")
    )

    def forfeit_points(self) -> float:
        """Return the forfeit in points: the one that was given, or else the rules' default."""
        return default_forfeit(self.rules) if self.forfeit is None else self.forfeit


def default_forfeit(rules: Rules) -> int:
    """Work out the least by which a game with a fault is lost, unless the user says otherwise.

    Args:
        rules: The game's rules.

    Returns:
        Five points for each card that a player is dealt in a whole game.
    """
    return _POINTS_A_CARD * sum(rules.rounds)


def parse_limits(given: Any) -> Any:
    """Read agents' own limits for a move from the command line.

    Args:
        given: A list of `NAME=SECONDS` texts. Any other value is returned as it is.

    Returns:
        The seconds by name.

    Raises:
        FiveCrownsError: A text has another form.
    """
    if not isinstance(given, list | tuple):
        return given
    limits = {}
    for assignment in given:
        name, _, seconds = str(assignment).rpartition("=")
        complaint = f"write a limit as NAME=SECONDS, not {brief(assignment)}"
        if not name.strip():
            raise FiveCrownsError(complaint)
        try:
            limits[name.strip()] = float(seconds)
        except ValueError:
            raise FiveCrownsError(complaint) from None
    return limits


class OwnLimits(Settings):
    """Limits for a move that single agents have in the place of the run's."""

    limits: Annotated[dict[str, Seconds], Flag(list[str], "--limit", "NAME=SECONDS")] = Field(
        {}, description="One agent's own limit for a move."
    )


class PlaySettings(VersionChoices, RunSettings, OwnLimits, Machines, Scoring):
    """What `open_run` needs: a folder, a table, a way to score and machines to play on."""
