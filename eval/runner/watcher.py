"""How a run reports on itself."""

import warnings
from pathlib import Path
from typing import Any

from fivecrowns_env.eval.storage.outcomes import Fault


class Watcher:
    """Hears how a run goes. This one ignores all that the results will show."""

    def progress(self, games_done: int, games: int) -> None:
        """Some games have finished."""

    def measuring_luck(self, games: int) -> None:
        """This many stored games lack their luck. They count as finished once they have it."""

    def waiting(self, reason: str) -> None:
        """Nothing can be played until this changes."""

    def first_fault(self, name: str, fault: Fault) -> None:
        """The entrant with this name has faulted, for the first time in this run."""

    def first_failed_batch(self, name: str, cause: str) -> None:
        """The entrant's `act_batch` has failed, for the first time in this run."""
        self.warn(f"{name}: {cause}. Such games are played again one at a time, which is slower.")

    def warn(self, text: str) -> None:
        warnings.warn(text, stacklevel=1)

    def logs_kept(self, folder: Path) -> None:
        """Bots printed something, which is in this folder."""

    def summed_up(self, results: dict[str, Any]) -> None:
        """A tournament's results are known. Its reports, which take time and may fail, follow."""
