"""Where bots' debugging text is kept."""

import hashlib
import re
import tempfile
from pathlib import Path

from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.entrants import Entrant

MAX_LOG_BYTES = 10_000_000


def file_stem(name: str) -> str:
    """A name that any disk takes, and that no other entry has, even where case is ignored."""
    label = re.sub(r"[^A-Za-z0-9]+", "-", name)[-40:].strip("-")
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
    return f"{label or 'bot'}-{digest[:8]}"


def log_name(entrant: Entrant) -> str:
    """Each version of a bot has its own log."""
    return f"{file_stem(entrant.name)}-{entrant.version}.log"


class BotLogs:
    """A file for each bot that prints. With no run folder, a temporary one is made when needed."""

    def __init__(self, run_folder: Path | None) -> None:
        self._folder = run_folder and run_folder / "logs"
        self.written: Path | None = None

    def add(self, entrant: Entrant, text: str) -> None:
        try:
            self._folder = self.written = self._folder or Path(tempfile.mkdtemp("-fivecrowns-logs"))
            self._folder.mkdir(exist_ok=True)
            with open(self._folder / log_name(entrant), "a", encoding="utf-8") as log:
                if log.tell() < MAX_LOG_BYTES:
                    log.write(text)
        except OSError as error:
            raise FileError(f"cannot write a log in {self._folder}: {error.strerror}") from None
