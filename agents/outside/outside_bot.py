"""What all bots that run outside this process share: time limits, a log and a life cycle."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from fivecrowns_env.agents.base import ManagedAgent

MAX_LOG_CHARACTERS = 200_000  # between two readings of the log
_LAST_WORDS_CHARACTERS = 300


@dataclass(frozen=True)
class Limits:
    """How long a bot may take.

    Attributes:
        move_seconds: The limit for a move, for a batch of moves, or for hearing of an ending.
        startup_seconds: The limit for starting, and for a class's `reset`.
    """

    move_seconds: float = 5.0
    startup_seconds: float = 20.0


@dataclass
class PeakUsage:
    """The most that a bot has used of each thing that is limited. `a | b` keeps the larger ones.

    Attributes:
        move_seconds: The time of the bot's slowest move.
        startup_seconds: The time of the bot's slowest start.
        megabytes: The peak memory of the bot's process.
    """

    move_seconds: float = 0.0
    startup_seconds: float = 0.0
    megabytes: float = 0.0

    def __or__(self, other: "PeakUsage") -> "PeakUsage":
        """Combine two measurements of one bot, keeping the larger of each figure."""
        return PeakUsage(
            move_seconds=max(self.move_seconds, other.move_seconds),
            startup_seconds=max(self.startup_seconds, other.startup_seconds),
            megabytes=max(self.megabytes, other.megabytes),
        )


class OutsideBot(ManagedAgent):
    """An agent whose `act` raises `BotFault`, where another agent would crash or hang.

    Leaving a `with` block closes the bot.

    Args:
        limits: The bot's time limits, or None for the default ones.

    Attributes:
        limits: The bot's time limits.
        startup_nanoseconds: All the time that the bot has spent starting, resetting or compiling.
            That can happen inside `act`, so whoever times a move subtracts the growth of this.
        demands: The most that the bot has used so far.
        place: The game in play, by number or name, and the number of its move. These head the
            bot's output in its log. It is None while the bot is in no single game.
        last_traceback: The traceback of a class's latest crash, apart from what it printed.
    """

    def __init__(self, limits: Limits | None) -> None:
        self.limits = limits or Limits()
        self.startup_nanoseconds = 0
        self.demands = PeakUsage()
        self.place: tuple[int | str, int] | None = None
        self.last_traceback = ""
        self._place_of_last_heading: tuple[int | str, int] | None = None
        self._log: list[str] = []
        self._log_characters = 0
        self._used: frozenset[str] = frozenset()

    def note(self, text: str) -> None:
        """Add text to the bot's log, under a heading that names the game and the move.

        Args:
            text: The bot's output, or our own remark. It is dropped if the log is full.
        """
        if not text or self._log_characters >= MAX_LOG_CHARACTERS:
            return
        place = self.place  # read once, since another thread moves it on
        if place != self._place_of_last_heading:
            self._place_of_last_heading = place
            text = self._heading(place) + text
        self._log_characters += len(text)
        if self._log_characters >= MAX_LOG_CHARACTERS:
            text += "\n[further output was dropped]\n"
        self._log.append(text)

    def _heading(self, place: tuple[int | str, int] | None) -> str:
        """Return the log's heading for a game and a move, which starts on a line of its own."""
        if place is None:
            heading = "[many games, or none]\n"
        else:
            game_number, move_number = place
            heading = f"[game {game_number}, move {move_number}]\n"
        log = self._log
        if log and not log[-1].endswith("\n"):
            return "\n" + heading
        return heading

    def catch_up(self) -> None:
        """Add to the log all that the bot has printed so far. A web bot prints nothing here."""

    def peak_usage_so_far(self) -> PeakUsage:
        """Return a copy of the most time and memory that the bot has used so far."""
        return replace(self.demands)

    def agents_used(self) -> frozenset[str]:
        """Return the built-in agents that the bot was seen to call. A web bot is never seen."""
        return self._used

    def take_log(self) -> str:
        """Return the text that the log has gained since the last call, and empty the log."""
        pieces = self._log
        self._log = []
        self._log_characters = 0
        return "".join(pieces)

    def last_words(self) -> str:
        """Return the end of the bot's log as one line, for an error message."""
        ending = "".join(self._log)[-_LAST_WORDS_CHARACTERS:]
        return " ".join(ending.split())

    def start(self) -> object:
        """Make the bot ready to play, unless it is ready already.

        Returns:
            Whatever the subclass talks to the bot through, if anything.

        Raises:
            BotFault: If the bot cannot be loaded, reached or greeted.
        """
        return None

    def close(self) -> None:
        """Stop the bot. It starts afresh on its next move."""

    @contextlib.contextmanager
    def closing_on_failure(self) -> Iterator[None]:
        """Stop the bot if the block raises, so that a late reply cannot answer a later request."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
