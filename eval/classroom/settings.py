"""A league's settings. They lie here because a class's intake reads them too."""

from typing import Annotated, ClassVar

from pydantic import Field

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.agents.outside.workspace import DEFAULT_MEMORY
from fivecrowns_env.eval.runs.entrants import Entries
from fivecrowns_env.eval.runs.settings import Deals, Folder, PlaySettings


class LeagueSettings(PlaySettings):
    """A league's flags. Each field has its own description."""

    KIND: ClassVar[str] = "league"
    FORGOTTEN: ClassVar[frozenset[str]] = PlaySettings.FORGOTTEN | {"trust"}

    out: Folder = Field(..., description="The league's own folder, which is the same in every run.")
    agents: Entries = Field([], description='A spec that plays beside the entries, or "" for none.')
    deals: Deals = Field(20, description="How often each line-up plays every rotation.")
    lineups: Annotated[int | None, Flag(default="all at two seats, and otherwise 24")] = Field(
        None, ge=6, description="The number of line-ups for each entry."
    )
    baseline_deals: int = Field(
        100,
        ge=0,
        le=10**6,
        description="The deals for each entry's grade against each of --agents.",
    )
    memory: Annotated[int, Flag(metavar="MB")] = Field(
        DEFAULT_MEMORY, ge=200, description="The most memory that an entry may use."
    )
    allow_network: Annotated[list[str], Flag(metavar="NAME")] = Field(
        [], description="Let this entry use the network."
    )
    allow_env: Annotated[list[str], Flag(metavar="NAME=VARIABLE")] = Field(
        [], description="Give this entry one variable of your environment."
    )
    trust: bool = Field(False, description="Run the entries unconfined, with your own rights.")
