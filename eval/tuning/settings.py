"""The settings of `tune`."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.eval.runs.settings import Machines, RunSettings, Scoring, Seeded
from fivecrowns_env.eval.tuning.ranges import parse_ranges

MINUTES, DEALS = 5.0, 200  # without a budget, and for a trial when there is no clock
MOST_TRIALS, MOST_DEALS = 2000, 100_000


class TuningSettings(RunSettings, Machines, Seeded, Scoring):
    KIND: ClassVar[str] = "tuning"
    FIXED: ClassVar[frozenset[str]] = RunSettings.FIXED | {"param", "luck", "forfeit"}
    FORGOTTEN: ClassVar[frozenset[str]] = RunSettings.FORGOTTEN - {"luck"}

    spec: str
    param: Annotated[
        Any, PlainValidator(parse_ranges), Flag(list[str], metavar="NAME=LOW:HIGH")
    ] = Field(description="An option, and the range to search.")
    against: Annotated[str | None, Flag(default="the spec as given")] = Field(
        None, description="The agent in every other seat."
    )
    minutes: Annotated[float | None, Flag(default="5, or no limit with --trials")] = Field(
        None, gt=0, le=100_000, description="The time for the whole run."
    )
    trials: int | None = Field(
        None,
        ge=1,
        le=MOST_TRIALS,
        description="The most sets of values to try. Alone, it makes a run repeatable.",
    )
    deals: Annotated[int | None, Flag(default="by the clock, or 200")] = Field(
        None, ge=2, le=MOST_DEALS, description="The number of deals for each trial."
    )

    @property
    def opponent(self) -> str:
        return self.against or self.spec

    def budget(self) -> dict[str, Any]:
        minutes = self.minutes or (None if self.trials else MINUTES)
        return {"minutes": minutes, "trials": self.trials, "deals": self.deals}
