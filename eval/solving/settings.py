"""The settings of `solve`."""

from typing import Annotated, ClassVar

from pydantic import Field

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.configs.loading import RulesField
from fivecrowns_env.eval.runs.settings import Folder, RunSettings
from fivecrowns_env.rules import Rules

_SMALLEST_TARGET = 1e-6  # the file's 32-bit probabilities are no finer


class SolveSettings(RunSettings):
    """The game to solve, and how exactly. The flags come from the fields."""

    KIND: ClassVar[str] = "solve"
    FORGOTTEN: ClassVar[frozenset[str]] = RunSettings.FORGOTTEN | {"threads"}

    out: Annotated[Folder, Flag(default="a new runs/solve-N")] = Field(
        None, description="A folder for the model and the checkpoint. The same command carries on."
    )
    rules: Annotated[RulesField, Flag(str, default="tiny")] = Rules.preset("tiny")
    target: Annotated[float, Flag(metavar="POINTS")] = Field(
        0.002,
        ge=_SMALLEST_TARGET,
        description=f"The exploitability at which to stop, from {_SMALLEST_TARGET:f} up.",
    )
    threads: Annotated[int | None, Flag(default="all cores")] = Field(
        None, ge=1, le=1024, description="The number of cores to solve on."
    )
