"""How a run reports on itself."""

import warnings
from typing import Any, NamedTuple, Protocol

from fivecrowns_env.agents.outside.outside_bot import PeakUsage
from fivecrowns_env.eval.runs.outcomes import Fault


class AnyResults(Protocol):
    """What any command has found."""

    def to_json(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""


class SlowEntrant(NamedTuple):
    """The entrant that holds a match up.

    Attributes:
        name: The entrant's name.
        seconds_a_game: The time that it takes in each game.
    """

    name: str
    seconds_a_game: float


class Forecast(NamedTuple):
    """What the rest of a match is likely to take.

    Attributes:
        seconds_left: The time until its last game ends.
        slow: The entrant that will take the most of that time, if it is much slower than usual.
    """

    seconds_left: float
    slow: SlowEntrant | None


class Watcher:
    """Hears how a run goes. This base class shows only the warnings, as Python's own."""

    def progress(self, share: float, text: str) -> None:
        """Hear how far the work has come.

        Args:
            share: The share of the work that is done, from 0 to 1.
            text: A few words on the work in hand.
        """

    def expect(self, forecast: Forecast) -> None:
        """Hear what the rest of the match is likely to take. It holds for the next `progress`.

        Args:
            forecast: The time that is left, and who is slow.
        """

    def tell(self, text: str) -> None:
        """Hear something that a person who is watching would want to know.

        Args:
            text: Whole sentences.
        """

    def warn(self, text: str) -> None:
        """Hear something that even a program's author, who watches nothing, should know.

        Args:
            text: Whole sentences.
        """
        warnings.warn(text, stacklevel=1)

    def first_fault(self, name: str, fault: Fault) -> None:
        """Hear of a bot's first fault in a match, and `tell` it.

        Args:
            name: The bot's name.
            fault: What went wrong, and where.
        """
        self.tell(f"{name} had its first fault ({fault.kind}): {fault.cause}")

    def measured(self, entrant: int, demands: PeakUsage) -> None:
        """Hear how much time and memory a bot has needed in some games.

        Args:
            entrant: The bot's number in the schedule.
            demands: The most that the bot needed in those games.
        """

    def summed_up(self, results: AnyResults) -> None:
        """Hear the results, before their reports are written, which takes time and may fail.

        Args:
            results: The typed results of whichever command is running.
        """


class Stage(Watcher):
    """Watches one part of a longer run, and passes on all but its demands and its results.

    Args:
        whole: The watcher of the longer run.
        name: The part's name, which goes before each text of progress.
        start: The share of the longer run that is done when this part begins.
        length: This part's share of the longer run.
    """

    def __init__(self, whole: Watcher, name: str, start: float, length: float) -> None:
        self._whole = whole
        self._name = name
        self._start = start
        self._length = length

    def progress(self, share: float, text: str) -> None:
        """Pass on this part's progress, as a share of the longer run."""
        self._whole.progress(self._start + share * self._length, f"{self._name}: {text}")

    def expect(self, forecast: Forecast) -> None:
        """Pass a forecast on, unless it covers only a share of the longer run's progress."""
        if self._length == 1:
            self._whole.expect(forecast)

    def tell(self, text: str) -> None:
        """Pass the text on to the longer run's watcher."""
        self._whole.tell(text)

    def warn(self, text: str) -> None:
        """Pass the warning on to the longer run's watcher."""
        self._whole.warn(text)

    def first_fault(self, name: str, fault: Fault) -> None:
        """Pass a bot's first fault on to the longer run's watcher."""
        self._whole.first_fault(name, fault)
