"""How a run reports on itself."""

import warnings
from typing import Any

from fivecrowns_env.agents.outside.faults import Demands


class Watcher:
    """Hears how a run goes. This one ignores all that the results will show."""

    def progress(self, share: float, text: str) -> None:
        """This share of the work is done."""

    def tell(self, text: str) -> None:
        """Something has happened that a person who is watching would want to know."""

    def warn(self, text: str) -> None:
        warnings.warn(text, stacklevel=1)

    def measured(self, entrant: int, demands: Demands) -> None:
        """What a bot has needed in some games."""

    def summed_up(self, results: dict[str, Any]) -> None:
        """The results are known. Their reports, which take time and may fail, follow."""


class Stage(Watcher):
    """Passes on what one part of a longer run says."""

    def __init__(self, whole: Watcher, name: str, start: float, length: float) -> None:
        self._whole, self._name, self._start, self._length = whole, name, start, length

    def progress(self, share: float, text: str) -> None:
        self._whole.progress(self._start + share * self._length, f"{self._name}: {text}")

    def tell(self, text: str) -> None:
        self._whole.tell(text)

    def warn(self, text: str) -> None:
        self._whole.warn(text)
