"""Where bots' debugging text is kept."""

import hashlib
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fivecrowns_env.errors import FileError

MAX_LOG_BYTES = 10_000_000


def _label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name)[-40:].strip("-")


def file_stem(name: str) -> str:
    """A name that any disk takes, and that no other entry has, even where case is ignored."""
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
    return f"{_label(name) or 'bot'}-{digest[:8]}"


def lasting_log_name(name: str, identity: str | None) -> str:
    """In a league, each version of a bot has its own log."""
    return f"{file_stem(name)}-{identity}.log"


class BotLogs:
    """A file for each bot that prints. With no folder, a temporary one is made when needed."""

    def __init__(self, folder: Path | None, names: Sequence[str], numbered: bool = True) -> None:
        """Unless `numbered`, the names are those of the files."""
        self._folder = folder
        self._files = [
            f"{place}-{_label(name)}.log" if numbered else name
            for place, name in enumerate(names, 1)
        ]
        self.written: Path | None = None

    def add(self, texts: dict[int, str]) -> None:
        try:
            for entrant, text in texts.items():
                self._folder = self.written = self._folder or Path(
                    tempfile.mkdtemp("-fivecrowns-logs")
                )
                self._folder.mkdir(exist_ok=True)
                with open(self._folder / self._files[entrant], "a", encoding="utf-8") as log:
                    if log.tell() < MAX_LOG_BYTES:
                        log.write(text)
        except OSError as error:
            raise FileError(f"cannot write a log in {self._folder}: {error.strerror}") from None
