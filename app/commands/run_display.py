"""What `tournament` and `compare` say on standard error while they run."""

import contextlib
import datetime
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.app import console
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.storage.outcomes import Fault

QUIET_SECONDS = 30.0
Show = Callable[[dict[str, Any]], None]


class _Display(Watcher):
    def __init__(self, bar: console.Bar, close: Callable[[], None], show: Show | None) -> None:
        self._close, self._show = close, show
        self._bar, self._began = bar, time.monotonic()
        self._state, self._advanced = "checking that the agents start", False

    def progress(self, games_done: int, games: int) -> None:
        self._state, self._advanced = f"{games_done:,} of {games:,} games", True
        self._bar.show(games_done / games, self._state)

    def measuring_luck(self, games: int) -> None:
        console.say(f"Measuring the luck of {games:,} stored games. --no-luck skips this.")

    def waiting(self, reason: str) -> None:
        self._state = "waiting"
        console.say(reason)

    def first_fault(self, name: str, fault: Fault) -> None:
        console.say(printable(f"{name} had its first fault ({fault.kind}): {fault.cause}"))

    def warn(self, text: str) -> None:
        console.say(printable(text))

    def logs_kept(self, folder: Path) -> None:
        console.say(f"The bots' own output is in {folder}")

    def summed_up(self, results: dict[str, Any]) -> None:
        self._close()
        if self._show:
            self._show(results)
            sys.stdout.flush()

    def break_silences(self, finished: threading.Event, on_terminal: bool) -> None:
        """A bar that moves speaks for itself, but a log gets only a line for each tenth."""
        while not finished.wait(QUIET_SECONDS):
            if not (self._advanced and on_terminal):
                elapsed = datetime.timedelta(seconds=round(time.monotonic() - self._began))
                console.say(f"Still running after {elapsed}: {self._state}")
            self._advanced = False


@contextlib.contextmanager
def run_display(show_results: Show | None = None) -> Iterator[Watcher]:
    on_terminal, finished = sys.stderr.isatty(), threading.Event()
    with contextlib.ExitStack() as stack:
        display = _Display(stack.enter_context(console.progress_bar()), stack.close, show_results)
        ticker = threading.Thread(target=display.break_silences, args=(finished, on_terminal))
        ticker.start()
        stack.callback(ticker.join)
        stack.callback(finished.set)
        yield display
