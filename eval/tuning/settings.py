"""The settings of `tune`."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.eval.runs.settings import Machines, RunSettings, Scoring, Seeded
from fivecrowns_env.eval.runs.version_choices import SameBots
from fivecrowns_env.eval.tuning.ranges import parse_ranges
from fivecrowns_env.eval.tuning.results import Budget

DEFAULT_MINUTES = 5.0  # for a run that is given no budget
DEFAULT_DEALS = 200  # for each trial of a run that has no clock
MOST_TRIALS = 2000
MOST_DEALS = 100_000


class TuningSettings(SameBots, RunSettings, Machines, Seeded, Scoring):
    """What `tune` searches, against whom, and for how long. Its flags are made from these fields.

    `spec` is the agent to tune, and `param` holds each option's `Range` by name.
    """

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
        """The spec of the agent in every other seat."""
        return self.against or self.spec

    @property
    def budget(self) -> Budget:
        """The run's limits. A run with no limit on its time or its trials gets the default time."""
        if self.minutes is None and self.trials is None:
            return Budget(DEFAULT_MINUTES, self.trials, self.deals)
        return Budget(self.minutes, self.trials, self.deals)
