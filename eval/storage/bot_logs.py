"""Where bots' debugging text is kept."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fivecrowns_env.errors import FileError

MAX_LOG_BYTES = 10_000_000


class BotLogs:
    """A file for each bot that prints. With no folder, a temporary one is made when needed."""

    def __init__(self, folder: Path | None, names: Sequence[str]) -> None:
        self._folder, self._names = folder, names
        self.written: Path | None = None

    def add(self, texts: dict[int, str]) -> None:
        try:
            for entrant, text in texts.items():
                self._folder = self.written = self._folder or Path(
                    tempfile.mkdtemp("-fivecrowns-logs")
                )
                self._folder.mkdir(exist_ok=True)
                label = re.sub(r"[^A-Za-z0-9]+", "-", self._names[entrant])[-40:].strip("-")
                with open(
                    self._folder / f"{entrant + 1}-{label}.log", "a", encoding="utf-8"
                ) as log:
                    if log.tell() < MAX_LOG_BYTES:
                        log.write(text)
        except OSError as error:
            raise FileError(f"cannot write a log in {self._folder}: {error.strerror}") from None
