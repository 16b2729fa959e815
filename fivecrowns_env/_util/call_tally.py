"""Tell the host of a bot which built-in agents and shipped networks the bot calls.

The host makes a `Tally`, which is a file of a few bytes, and names it in the bot's environment.
Each process that imports this package maps that file into its memory, so the bot's threads, forks
and child programs all write to the same bytes, and a call costs no system call.

The first byte says whether calls are being counted. Each later one says whether a name was called.
The bot can write to the file too, so this finds borrowing, but is no defence against tampering.
"""

import contextlib
import contextvars
import io
import mmap
import os
import tempfile
from collections.abc import Iterator

NAMES = ("random", "greedy", "expert", "mcts", "champion", "ppo", "master", "critic")

_VARIABLE = "FIVECROWNS_TALLY"
_COUNTING_BYTE = 0
_BYTE_OF_NAME = {name: place for place, name in enumerate(NAMES, start=1)}
_SIZE = 1 + len(NAMES)

_shared: mmap.mmap | None = None  # the host's file, if this process belongs to a hosted bot
_is_exempt = contextvars.ContextVar("is_exempt", default=False)


def connect() -> None:
    """Report this process's calls to the tally that its environment names, if there is one.

    Importing this module connects. A fork that is given a new environment must connect again.
    """
    global _shared
    try:
        with open(os.environ[_VARIABLE], "r+b") as file:
            _shared = mmap.mmap(file.fileno(), _SIZE)
    except (KeyError, OSError, ValueError):
        _shared = None


def is_counting() -> bool:
    """Say whether this process belongs to a hosted bot that is choosing a move."""
    return _shared is not None and _shared[_COUNTING_BYTE] != 0


def note_call(name: str | None) -> None:
    """Record a call, if this process belongs to a hosted bot that is choosing a move.

    Args:
        name: One of `NAMES`, or None for an agent that is the user's own work.
    """
    if _shared is None or name is None:
        return
    if _shared[_COUNTING_BYTE] and not _is_exempt.get():
        _shared[_BYTE_OF_NAME[name]] = 1


@contextlib.contextmanager
def uncounted() -> Iterator[None]:
    """Leave out the calls that this thread makes inside the block, for a tool open to every bot."""
    token = _is_exempt.set(True)
    try:
        yield
    finally:
        _is_exempt.reset(token)


class Tally:
    """The host's record of what one process of a bot, and all that it starts, has called.

    It begins paused. The host never maps the file or opens it again, since the bot could shorten it
    or put something else in its place.

    Args:
        folder: A folder in which the bot may write, or None for the system's temporary folder.

    Attributes:
        variables: What to add to the environment of the bot's process.

    Raises:
        OSError: The file cannot be made.
    """

    def __init__(self, folder: str | None) -> None:
        descriptor, self._path = tempfile.mkstemp(prefix=".fivecrowns-tally-", dir=folder)
        self._file = io.FileIO(descriptor, "r+")
        self._is_counting = False
        self.variables = {_VARIABLE: self._path}
        try:
            self._file.write(bytes(_SIZE))
        except OSError:
            self.close()
            raise

    def resume(self) -> None:
        """Count calls from now on, because the bot is about to be asked for a move."""
        if not self._is_counting:
            self._set_counting(True)

    def pause(self) -> None:
        """Stop counting calls, because the bot is about to be asked for something else."""
        if self._is_counting:
            self._set_counting(False)

    def _set_counting(self, is_counting: bool) -> None:
        """Write the byte that tells the bot's processes whether to record their calls."""
        self._is_counting = is_counting
        self._file.seek(_COUNTING_BYTE)
        self._file.write(bytes([is_counting]))

    def names(self) -> frozenset[str]:
        """Return those of `NAMES` that were called while the tally was counting."""
        if self._file.closed:  # another thread has stopped the bot, and has read them
            return frozenset()
        self._file.seek(0)
        content = self._file.read(_SIZE).ljust(_SIZE, b"\0")
        return frozenset(name for name, place in _BYTE_OF_NAME.items() if content[place])

    def close(self) -> None:
        """Delete the file."""
        self._file.close()
        with contextlib.suppress(OSError):
            os.unlink(self._path)


connect()
