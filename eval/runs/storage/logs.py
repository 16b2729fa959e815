"""Where bots' debugging text is kept."""

import hashlib
import re
import tempfile
from pathlib import Path

from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.entrants import Entrant

MAX_LOG_BYTES = 10_000_000
_LONGEST_LABEL = 40


def file_stem(name: str) -> str:
    """Turn an entrant's name into a file name that any disk takes.

    Args:
        name: The entrant's name.

    Returns:
        The name's letters and digits, and a hash that no other name has even where case is ignored.
    """
    label = re.sub(r"[^A-Za-z0-9]+", "-", name)[-_LONGEST_LABEL:].strip("-")
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
    return f"{label or 'bot'}-{digest[:8]}"


def log_name(entrant: Entrant) -> str:
    """Name a bot's log. Each version of a bot has a log of its own.

    Args:
        entrant: The bot.

    Returns:
        The file's name, without a folder.
    """
    return f"{file_stem(entrant.name)}-{entrant.version}.log"


class BotLogs:
    """A file for each bot that prints.

    Args:
        run_folder: The run's folder. With None, a temporary folder is made when a bot first prints.

    Attributes:
        written: The folder of the logs, or None as long as no bot has printed.
    """

    def __init__(self, run_folder: Path | None) -> None:
        self._folder = None if run_folder is None else run_folder / "logs"
        self.written: Path | None = None

    def add(self, entrant: Entrant, text: str) -> None:
        """Append to a bot's log, unless the log has reached `MAX_LOG_BYTES`.

        Args:
            entrant: The bot.
            text: What the bot printed.

        Raises:
            FileError: The log cannot be written.
        """
        try:
            if self._folder is None:
                self._folder = Path(tempfile.mkdtemp("-fivecrowns-logs"))
            self._folder.mkdir(exist_ok=True)
            with open(self._folder / log_name(entrant), "a", encoding="utf-8", newline="") as log:
                if log.tell() < MAX_LOG_BYTES:
                    log.write(text)
        except OSError as error:
            place = self._folder or "the temporary folder"
            raise FileError(f"cannot write a log in {place}: {error.strerror}") from None
        self.written = self._folder
