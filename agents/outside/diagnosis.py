"""Why an agent cannot start or play, as data, and the advice that follows from each reason."""

import errno
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from fivecrowns_env.errors import AgentError, FiveCrownsError

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT)
_MODULE_NAME = r"[\w.]{1,200}"


class Reason(StrEnum):
    """What lies behind an agent's failure. The last six say only what failed, and how."""

    UNKNOWN = "unknown"
    MISSING_MODULE = "missing module"
    MISSING_FILE = "missing file"
    NOT_EXECUTABLE = "not executable"
    NO_SPACE = "no space"
    CLASS_FAILED = "class failed"
    CLASS_TOO_SLOW = "class too slow"
    PROGRAM_FAILED = "program failed"
    PROGRAM_TOO_SLOW = "program too slow"
    SERVER_FAILED = "server failed"
    SERVER_TOO_SLOW = "server too slow"


_IF_SLOW = "If it is only slow, raise --startup-seconds, where the command takes it."
_GREETING = 'It must answer the first line with {"protocol": 1}'
_CURES = {
    Reason.MISSING_FILE: "Check the path.",
    Reason.NOT_EXECUTABLE: (
        'Make it executable, or name its interpreter, as in "cmd:python bot.py".'
    ),
    Reason.CLASS_FAILED: "Repeat the failure in Python, with make_agent and this spec.",
    Reason.CLASS_TOO_SLOW: f"Look for a loop or a wait in its imports and __init__. {_IF_SLOW}",
    Reason.PROGRAM_FAILED: (
        f"{_GREETING}, and go on reading. Run the command yourself to see it fail."
    ),
    Reason.PROGRAM_TOO_SLOW: f"{_GREETING}, end the line and flush its output. {_IF_SLOW}",
    Reason.SERVER_FAILED: (
        "Check that the server is running, and the URL's scheme, host, port and path."
    ),
    Reason.SERVER_TOO_SLOW: f"Check the URL's host and port. {_IF_SLOW}",
}


class Diagnosis(NamedTuple):
    """The reason for a failure, with the details that its cure needs.

    Attributes:
        reason: What lies behind the failure.
        module: The name of the module that is missing, if that is the reason.
    """

    reason: Reason
    module: str = ""

    @property
    def cure(self) -> str:
        """Advice for the agent's author, which is empty where there is none to give."""
        if self.reason is Reason.MISSING_MODULE:
            return (
                f"Put {self.module} beside the bot, or install it for the Python that runs the bot."
            )
        return _CURES.get(self.reason, "")

    @property
    def lacks_something(self) -> bool:
        """Whether the agent wanted a module or a file that is not there."""
        return self.reason in (Reason.MISSING_MODULE, Reason.MISSING_FILE)

    def to_json(self) -> list[str]:
        """Return the diagnosis as JSON values, which `from_json` reads."""
        return [self.reason.value, self.module]

    @classmethod
    def from_json(cls, value: object) -> "Diagnosis":
        """Read a diagnosis that a bot's process sent.

        Args:
            value: What `to_json` returned, or anything else, since the bot may have written it.

        Returns:
            The diagnosis, or `UNDIAGNOSED` if the value is not one.
        """
        match value:
            case [Reason.MISSING_MODULE, str(module)] if re.fullmatch(_MODULE_NAME, module):
                return cls(Reason.MISSING_MODULE, module)
            case [str(reason), ""] if reason in list(Reason):
                return cls(Reason(reason))
        return UNDIAGNOSED


UNDIAGNOSED = Diagnosis(Reason.UNKNOWN)


class CannotMakeAgent(AgentError):
    """A spec gives no agent.

    Attributes:
        detail: What went wrong, in words that do not repeat the spec.
        diagnosis: The reason, as data.
        spec: The spec that the message begins with, or an empty string if it names none.
    """

    def __init__(self, detail: str, diagnosis: Diagnosis = UNDIAGNOSED, spec: str = "") -> None:
        super().__init__(detail, diagnosis, spec)
        self.detail = detail
        self.diagnosis = diagnosis
        self.spec = spec

    def __str__(self) -> str:
        if self.spec:
            return f"{self.spec}: {self.detail}"
        return self.detail


def error_chain(error: BaseException) -> Iterator[BaseException]:
    """Yield an error, then the error that led to it, and so on back to the first."""
    seen = set()  # `raise error from error` makes a loop
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__


def diagnose(error: BaseException) -> Diagnosis:
    """Find the reason for an error, or for the errors that it was raised from.

    Args:
        error: What was raised while an agent was made, started or asked for a move.

    Returns:
        The first reason found, or `UNDIAGNOSED`.
    """
    for link in error_chain(error):
        diagnosis = _diagnose_alone(link)
        if diagnosis != UNDIAGNOSED:
            return diagnosis
        if link.__cause__ is None:  # an error that was merely being handled is no cause
            break
    return UNDIAGNOSED


def _diagnose_alone(error: BaseException) -> Diagnosis:
    """Find the reason for one error, without looking at the errors that led to it."""
    if isinstance(error, CannotMakeAgent):
        return error.diagnosis
    if isinstance(error, FiveCrownsError):
        return UNDIAGNOSED
    if isinstance(error, ModuleNotFoundError) and error.name:
        return Diagnosis(Reason.MISSING_MODULE, error.name)
    if isinstance(error, FileNotFoundError):
        return Diagnosis(Reason.MISSING_FILE)
    if isinstance(error, OSError) and error.errno == errno.ENOEXEC:
        return Diagnosis(Reason.NOT_EXECUTABLE)
    if isinstance(error, OSError) and error.errno in DISK_FULL_ERRNOS:
        return Diagnosis(Reason.NO_SPACE)
    return diagnose_output(str(error))  # some libraries only quote the system's words


def diagnose_output(text: str) -> Diagnosis:
    """Recognise the usual words of Python and of the system in what other people's code said.

    A program in any language can tell us why it failed only by printing.

    Args:
        text: The end of a bot's output, or the message of a library's error.

    Returns:
        The reason that the words suggest, or `UNDIAGNOSED`.
    """
    missing_module = re.search(f"No module named '({_MODULE_NAME})'", text)
    if missing_module:
        return Diagnosis(Reason.MISSING_MODULE, missing_module[1])
    if re.search("No space left on device|not enough space|disk is full|quota exceeded", text):
        return Diagnosis(Reason.NO_SPACE)
    if re.search("No such file|cannot find the (file|path) specified", text):
        return Diagnosis(Reason.MISSING_FILE)
    if "Exec format error" in text:
        return Diagnosis(Reason.NOT_EXECUTABLE)
    return UNDIAGNOSED
