"""Learn which of the user's files a class reads and writes while it starts."""

import os
import sys
from types import FrameType
from typing import Any

from fivecrowns_env.agents.bots.import_scope import bots_import_path
from fivecrowns_env.agents.bots.own_files import is_own

Trace = dict[str, list[str]]  # the paths under "read", "written" and "import_path"


def _for_the_bot(frame: FrameType | None) -> bool:
    """False for what a library opens for itself, when it is imported or compiles."""
    while frame is not None:
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        if module.startswith(("numba.", "fivecrowns_env._core.")):
            return False
        if module == "fivecrowns_env.agents.bots.import_scope" and code.co_name == "run":
            return True
        if not code.co_filename.startswith("<") and is_own(code.co_filename):
            return True
        if code.co_name == "<module>":
            return False
        frame = frame.f_back
    return False


class FileTrace:
    """For a bot's own process only, since an audit hook can never be removed."""

    def __init__(self) -> None:
        self._opened: dict[str, bool] = {}  # whether each was written
        self._listening = True
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not self._listening or isinstance(arguments[0], int):
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))
        if "\0" not in path and is_own(path) and _for_the_bot(sys._getframe(1)):
            written = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
            self._opened[path] = written or self._opened.get(path, False)

    def finish(self) -> Trace:
        self._listening = False
        files = {path: written for path, written in self._opened.items() if os.path.isfile(path)}
        return {
            "read": [path for path, written in files.items() if not written],
            "written": [path for path, written in files.items() if written],
            "import_path": bots_import_path(),
        }
