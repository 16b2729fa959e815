"""Bots that run outside this process, and the ways that they fail."""

import contextlib
import errno
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import Self

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.base import ManagedAgent
from fivecrowns_env.errors import AgentError, FiveCrownsError

MAX_REPLY_BYTES = 65_536
MAX_LOG_CHARACTERS = 200_000  # between two readings of the log
_SHORTAGES = {errno.EAGAIN, errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM}


@dataclass(frozen=True)
class Limits:
    move_seconds: float = 5.0
    startup_seconds: float = 20.0


@dataclass
class Demands:
    """The most that a bot has needed of each thing that is limited."""

    move_seconds: float = 0.0
    startup_seconds: float = 0.0
    megabytes: float = 0.0

    def __or__(self, other: "Demands") -> "Demands":
        return Demands(*map(max, astuple(self), astuple(other)))


class BotFault(AgentError):
    """`kind` is crash, timeout, exit, flood, bad reply, illegal move, over limit or unreachable."""

    def __init__(self, kind: str, cause: str, signal: int = 0) -> None:
        """`signal` is the one that ended the bot's process, if any did."""
        super().__init__(kind, cause, signal)
        self.kind, self.cause, self.signal = kind, safe_text(cause)[:500], signal

    def __str__(self) -> str:
        return f"{self.kind}: {self.cause}"

    @property
    def killed(self) -> bool:
        """Whether it ended by a signal that others send: hang-up, interrupt, kill or terminate."""
        return self.signal in (1, 2, 9, 15)


class HarnessError(FiveCrownsError):
    """Trouble that is no bot's move, such as a lack of memory. It stops the run."""

    @property
    def reason(self) -> str:
        return self.args[0]

    def __str__(self) -> str:
        return f"{self.reason}\nThis counts against no agent. Put it right, and try again."


class BotLost(HarnessError):
    """One bot can no longer play. Its arguments are the reason and the bot's name."""

    @property
    def name(self) -> str:
        return self.args[1]


def _is_shortage(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _SHORTAGES
    return isinstance(error, MemoryError) or str(error) == "can't start new thread"


def raise_if_shortage(error: Exception) -> None:
    """What `shortages_as_ours` does, for where a context manager would be too slow."""
    cause: BaseException | None = error
    while cause is not None and not _is_shortage(cause):
        cause = cause.__cause__ or cause.__context__
    if cause is not None:
        raise HarnessError(
            f"this machine is short of memory, processes or open files ({cause!r}). "
            "Fewer --workers need less."
        ) from None


@contextlib.contextmanager
def shortages_as_ours() -> Iterator[None]:
    """Raise `HarnessError` for any failure that came of this process's own lack of resources."""
    try:
        yield
    except Exception as error:
        raise_if_shortage(error)
        raise


def too_slow(seconds: float) -> BotFault:
    return BotFault("timeout", f"no reply within {seconds:g} s")


class OutsideBot(ManagedAgent):
    """An agent whose `act` raises `BotFault`, where another would crash or hang."""

    def __init__(self, limits: Limits | None) -> None:
        self.limits = limits or Limits()
        self.startup_nanoseconds = 0  # spent inside `act`, but off the move's clock
        self._log: list[str] = []
        self._logged = 0
        self.demands = Demands()
        self.place: tuple[int, int] | None = None  # the game and the move, for its log
        self._marked_place: tuple[int, int] | None = None

    def note(self, text: str) -> None:
        if (place := self.place) != self._marked_place and text:
            self._marked_place, is_mid_line = place, self._log and self._log[-1][-1:] != "\n"
            mark = "game {}, move {}".format(*place) if place else "many games, or none"
            text = "\n" * bool(is_mid_line) + f"[{mark}]\n{text}"
        if self._logged < MAX_LOG_CHARACTERS:
            self._logged += len(text)
            cut = "\n[further output was dropped]\n" * (self._logged >= MAX_LOG_CHARACTERS)
            self._log.append(text + cut)

    def catch_up(self) -> None:
        """Note all that it has printed so far."""

    def take_demands(self) -> Demands:
        return replace(self.demands)

    def take_log(self) -> str:
        """The bot's debugging text since the last call."""
        taken, self._log, self._logged = self._log, [], 0
        return "".join(taken)

    def last_words(self) -> str:
        """The end of the debugging text, on one line."""
        return " ".join("".join(self._log)[-300:].split())

    def start(self) -> object:
        """Load, connect or greet, unless that is done already. Raises `BotFault` if it cannot."""
        return None

    def close(self) -> None:
        """Stop the bot. It starts afresh on its next move."""

    @contextlib.contextmanager
    def closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
