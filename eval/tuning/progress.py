"""What a tuning run has found so far, and its file."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import pydantic

from fivecrowns_env._util.files import read_json, write_json
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import FileError

FILE = "trials.json"
_MOST_BYTES = 50_000_000


class Trial(NamedTuple):
    values: dict[str, int | float]
    margin: float | None
    failure: str | None = None


class Progress(pydantic.BaseModel):
    version: Literal[1] = 1
    deals: pydantic.PositiveInt | None = None  # of each trial, once that is settled
    seconds: float = 0.0  # that the search has taken
    trials: list[Trial] = []
    error: float | None = None  # the standard error of a trial's margin
    result: dict[str, Any] | None = None

    @classmethod
    def load(cls, folder: Path | None) -> "Progress":
        if folder is None or not (path := folder / FILE).exists():
            return cls()
        try:
            return cls.model_validate(read_json(path, _MOST_BYTES), strict=False)
        except pydantic.ValidationError:
            raise FileError(f"{path} is damaged, or is from a newer release") from None

    def save(self, folder: Path | None) -> None:
        if folder is not None:
            fields = dict(self) | {"trials": [trial._asdict() for trial in self.trials]}
            write_json(folder / FILE, without_passwords(fields))
