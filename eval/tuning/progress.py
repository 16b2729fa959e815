"""What a tuning run has found so far, and the file that lets it carry on."""

from pathlib import Path
from typing import Annotated, Literal

import pydantic

from fivecrowns_env._util.files import read_json, write_json
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.storage.folder import RunFolder
from fivecrowns_env.eval.stats.json_form import to_json
from fivecrowns_env.eval.tuning.results import Findings, Trial

FILE = "trials.json"
_MOST_BYTES = 50_000_000


class Progress(pydantic.BaseModel):
    """The state of a tuning run, which is saved after each generation of trials.

    Attributes:
        version: The version of the file's format.
        deals: The number of deals in each trial, or None until the clock has settled that.
        seconds: How long the search has taken, over all the commands that carried it on.
        trials: The trials so far, in order.
        error: The standard error of a typical trial's margin, or None if it is not known.
        result: The findings, or None until the best of the present trials has been confirmed.
    """

    version: Literal[1] = 1
    deals: pydantic.PositiveInt | None = None
    seconds: float = 0.0
    trials: list[Trial] = []
    error: float | None = None
    result: Annotated[Findings, pydantic.PlainValidator(Findings.from_json)] | None = None

    @classmethod
    def load(cls, folder: Path | None) -> "Progress":
        """Read how far the run in a folder has come.

        Args:
            folder: The run's folder, or None for a run that keeps nothing.

        Returns:
            The stored progress, or that of a new run if none is stored.

        Raises:
            FileError: If the file is damaged, or is from a newer release.
        """
        if folder is None or not (folder / FILE).exists():
            return cls()
        try:
            return cls.model_validate(read_json(folder / FILE, _MOST_BYTES))
        except pydantic.ValidationError:
            raise FileError(f"{folder / FILE} is damaged, or is from a newer release") from None

    def save(self, folder: RunFolder) -> None:
        """Write this progress to the run's folder, without any password.

        Args:
            folder: The run's folder. Nothing is written if the run keeps nothing.
        """
        if folder.path is None:
            return
        document = {
            "version": self.version,
            "deals": self.deals,
            "seconds": self.seconds,
            "trials": [to_json(trial) for trial in self.trials],
            "error": self.error,
            "result": None if self.result is None else to_json(self.result),
        }
        write_json(folder.path / FILE, without_passwords(document))
        folder.mark_as_required(FILE)
