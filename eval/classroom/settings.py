"""A league's settings. They lie here because a class's intake reads them too."""

from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.agents.outside.workspace import DEFAULT_MEMORY
from fivecrowns_env.eval.classroom.gradebooks import checked_title
from fivecrowns_env.eval.classroom.marks import MarkSettings
from fivecrowns_env.eval.runs.entrants import Entries
from fivecrowns_env.eval.runs.settings import Folder, PlaySettings


class LeagueSettings(MarkSettings, PlaySettings):
    """A league's flags. Each field has its own description."""

    KIND: ClassVar[str] = "league"
    FORGOTTEN: ClassVar[frozenset[str]] = PlaySettings.FORGOTTEN | {"trust"}

    out: Folder = Field(..., description="The league's own folder, which is the same in every run.")
    agents: Entries = Field([], description='A spec that plays beside the entries, or "" for none.')
    deals: int = Field(
        20,
        ge=0,
        le=10**9,
        description="Each line-up's leaderboard games from each seat. 0 gives the grades alone.",
    )
    lineups: Annotated[int | None, Flag(default="all at two seats, and otherwise 24")] = Field(
        None, ge=6, description="The number of line-ups for each entry."
    )
    baseline_deals: int = Field(
        100,
        ge=0,
        le=10**6,
        description="The deals for each entry's grade against each of --agents.",
    )
    assignment: Annotated[str, AfterValidator(checked_title), Flag(metavar="TITLE")] = Field(
        "Five Crowns", description="The title of the pages, and of Canvas's column of marks."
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

    @property
    def has_graded_games(self) -> bool:
        """Whether the entries are to play any baseline for their grades."""
        return bool(self.agents) and self.baseline_deals > 0

    @model_validator(mode="after")
    def _check_grading(self) -> Self:
        """Refuse marks, or a league with no table, if there are no graded games."""
        needs = "a baseline, as in --agents greedy, and --baseline-deals above 0"
        if self.marks and not self.has_graded_games:
            raise ValueError(f'--marks needs {needs}. --marks "" turns marks off.')
        if self.deals == 0 and not self.has_graded_games:
            raise ValueError(f"--deals 0 gives only the grades, which need {needs}")
        return self
