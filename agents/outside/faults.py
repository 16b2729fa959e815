"""The ways in which an outside bot fails, and the failures that are the machine's instead."""

import contextlib
import errno
import tempfile
from collections.abc import Iterator
from enum import Enum, StrEnum

from fivecrowns_env._util.checks import shortened
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.diagnosis import (
    DISK_FULL_ERRNOS,
    UNDIAGNOSED,
    Diagnosis,
    error_chain,
)
from fivecrowns_env.errors import AgentError, FiveCrownsError

MAX_REPLY_BYTES = 65_536
_MAX_CAUSE_CHARACTERS = 500
_SHORTAGE_ERRNOS = (errno.EAGAIN, errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_SIGNALS_FROM_OTHERS = (1, 2, 9, 15)  # hang-up, interrupt, kill and terminate


class FaultKind(StrEnum):
    """How a bot failed. Results store these values, so they must not change."""

    CRASH = "crash"
    TIMEOUT = "timeout"
    EXIT = "exit"
    FLOOD = "flood"
    BAD_REPLY = "bad reply"
    ILLEGAL_MOVE = "illegal move"
    OVER_LIMIT = "over limit"
    UNREACHABLE = "unreachable"


class Stage(Enum):
    """What a bot was doing when it failed. Each value is how a fault's cause then begins."""

    START_UP = "at start-up: "
    MOVE = ""
    ROUND_OVER = "in round_over: "
    GAME_OVER = "in game_over: "


def is_between_rounds(cause: str) -> bool:
    """Say whether a stored fault came in `round_over`. A record keeps its stage in its cause."""
    return cause.startswith(Stage.ROUND_OVER.value)


class BotFault(AgentError):
    """An outside bot has failed, by its own doing.

    Attributes:
        kind: How the bot failed.
        detail: What happened, in words that are safe to print.
        signal: The signal that ended the bot's process, or 0 if none did.
        diagnosis: The reason for the failure, where one is known.
        stage: What the bot was doing.
    """

    def __init__(
        self,
        kind: FaultKind | str,
        detail: str,
        signal: int = 0,
        diagnosis: Diagnosis = UNDIAGNOSED,
        stage: Stage = Stage.MOVE,
    ) -> None:
        super().__init__(kind, detail, signal, diagnosis, stage)
        self.kind = FaultKind(kind)
        self.detail = shortened(safe_text(detail), _MAX_CAUSE_CHARACTERS)
        self.signal = signal
        self.diagnosis = diagnosis
        self.stage = stage

    def __str__(self) -> str:
        return f"{self.kind}: {self.cause}"

    @property
    def cause(self) -> str:
        """The stage and the detail in one text, as results store and show it."""
        return shortened(self.stage.value + self.detail, _MAX_CAUSE_CHARACTERS)

    @property
    def killed(self) -> bool:
        """Whether the bot's process ended by a signal that usually comes from someone else."""
        return self.signal in _SIGNALS_FROM_OTHERS

    def during(self, stage: Stage) -> "BotFault":
        """Return a copy of this fault which says that it happened at the given stage."""
        return BotFault(self.kind, self.detail, self.signal, self.diagnosis, stage)


def too_slow(seconds: float) -> BotFault:
    """Return the fault of a bot that gave no reply within its limit of so many seconds."""
    return BotFault(FaultKind.TIMEOUT, f"no reply within {seconds:g} s")


class HarnessError(FiveCrownsError):
    """Trouble that is no bot's doing, such as a full disk. It stops the run.

    Attributes:
        reason: What went wrong, without the closing advice that the whole message has.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason}\nThis counts against no agent. Put it right, and try again."


class BotLost(HarnessError):
    """A bot that started earlier in the run no longer starts.

    Attributes:
        reason: The bot's name, with why it does not start and what to do about that.
        name: The bot's name in the run.
        cause: Why the bot does not start, on one line and without its name or any advice.
    """

    def __init__(self, reason: str, name: str, cause: str) -> None:
        super().__init__(reason)
        self.args = (reason, name, cause)  # what a pickle rebuilds the error from
        self.name = name
        self.cause = cause


def server_failed(cause: str) -> HarnessError:
    """Return the error for a failure of our own code in a Python bot's process."""
    return HarnessError(f"the process that runs a Python bot failed: {cause}")


def disk_is_full(path: str) -> HarnessError:
    """Return the error that stops a run because the disk that holds `path` is full."""
    return HarnessError(
        f"the disk that holds {path} is full. Make room on it. Bots are copied to the temporary "
        "folder, which TMPDIR can move to another disk."
    )


def _is_shortage(error: BaseException) -> bool:
    """Say whether an error means that this process ran out of memory, processes or open files."""
    if isinstance(error, OSError):
        return error.errno in _SHORTAGE_ERRNOS
    if isinstance(error, RuntimeError):
        return str(error) == "can't start new thread"  # Python gives it no type of its own
    return isinstance(error, MemoryError)


def raise_if_shortage(error: Exception) -> None:
    """Stop the run if an error in this process came from a lack of the machine's resources.

    Args:
        error: An error that was just caught. The errors that led to it count too.

    Raises:
        HarnessError: If disk space, memory, processes or open files ran out.
    """
    if isinstance(error, HarnessError):
        return
    for link in error_chain(error):
        if isinstance(link, OSError) and link.errno in DISK_FULL_ERRNOS:
            # A failed copy names its source first, and a failed write names no file.
            path = link.filename2 or link.filename or tempfile.gettempdir()
            raise disk_is_full(str(path)) from None
        if _is_shortage(link):
            raise HarnessError(
                f"this machine is short of memory, processes or open files ({link!r}). "
                "Fewer --workers need less."
            ) from None


@contextlib.contextmanager
def shortages_as_ours() -> Iterator[None]:
    """Keep a lack of the machine's resources within the block from being blamed on a bot.

    Raises:
        HarnessError: In place of any error that came from running out of disk space, memory,
            processes or open files. Other errors pass unchanged.
    """
    try:
        yield
    except Exception as error:
        raise_if_shortage(error)
        raise
