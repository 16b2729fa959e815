"""The settings of `check`."""

from typing import Annotated

from pydantic import Field

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.workspace import DEFAULT_MEMORY
from fivecrowns_env.eval.classroom.marks import MarkSettings
from fivecrowns_env.eval.runs.settings import Folder, Seconds, Seeded, Table
from fivecrowns_env.eval.runs.version_choices import VersionChoices


class CheckSettings(MarkSettings, VersionChoices, Seeded, Table):
    """Whom a bot is checked against, and under which limits. The flags are made from the fields."""

    against: Annotated[str, Flag(metavar="SPEC")] = Field(
        "expert", description="The agent in every other seat."
    )
    games: int = Field(
        40,
        ge=2,
        le=100_000,
        description="The number of games, rounded up to an equal share in each seat.",
    )
    baseline_deals: int = Field(
        100, ge=1, le=10**6, description="The deals on which --marks gives its mark."
    )
    debug: bool = Field(
        False, description="Play in this process, so that prints and breakpoint() work."
    )
    trust: bool = Field(False, description="Run the bot unconfined, with your own rights.")
    move_seconds: Seconds = Field(Limits.move_seconds, description="Its limit for a move.")
    startup_seconds: Seconds = Field(Limits.startup_seconds, description="Its limit for starting.")
    memory: Annotated[int, Flag(metavar="MB")] = Field(
        DEFAULT_MEMORY, ge=200, description="The most memory that it may use."
    )
    out: Folder = Field(None, description="A folder for the games, their report and check.json.")
