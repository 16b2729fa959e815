"""The settings of `benchmark`."""

from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from fivecrowns_env._util.checks import one_of
from fivecrowns_env.eval.benchmark import protocol
from fivecrowns_env.eval.runs.entrants import Entries
from fivecrowns_env.eval.runs.settings import Deals, Machines, RunSettings, Seeded
from fivecrowns_env.eval.runs.version_choices import VersionChoices

SuiteName = Annotated[str, AfterValidator(lambda name: one_of("suite", name, protocol.SUITES))]


class BenchmarkSettings(VersionChoices, RunSettings, Machines, Seeded):
    """Whom `benchmark` scores, and on which suite. Its flags are made from these fields.

    `agents` holds one agent, or several that are the training seeds of one method.
    """

    KIND: ClassVar[str] = "benchmark"
    FIXED: ClassVar[frozenset[str]] = frozenset({"seed", "move_seconds", "suite"})

    agents: Entries = Field([], min_length=1)
    suite: SuiteName = Field(
        "standard", description="standard, or transfer: rules that were held out of training."
    )
    deals: Deals = Field(
        protocol.SETTINGS["deals"], description="The games from each seat of each row."
    )
