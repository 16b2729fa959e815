"""What a command says on standard error while it runs."""

import contextlib
import datetime
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from fivecrowns_env.app import console
from fivecrowns_env.eval.runs.watcher import Watcher

QUIET_SECONDS = 30.0
Show = Callable[[dict[str, Any]], None]


class _Display(Watcher):
    def __init__(self, bar: console.Bar, close: Callable[[], None], show: Show | None) -> None:
        self._close, self._show = close, show
        self._bar, self._began = bar, time.monotonic()
        self._state, self._advanced = "checking that the agents start", False
        self._said: set[str] = set()

    def progress(self, share: float, text: str) -> None:
        self._state, self._advanced = text, True
        self._bar.advance(share, text)

    def tell(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            console.say(text)

    warn = tell

    def summed_up(self, results: dict[str, Any]) -> None:
        self._close()
        if self._show:
            self._show(results)
            sys.stdout.flush()

    def break_silences(self, finished: threading.Event, on_terminal: bool) -> None:
        """A bar that moves speaks for itself, but a log has no bar."""
        while not finished.wait(QUIET_SECONDS):
            if not (self._advanced and on_terminal):
                elapsed = datetime.timedelta(seconds=round(time.monotonic() - self._began))
                console.say(f"Still running after {elapsed}: {self._state}")
            self._advanced = False


@contextlib.contextmanager
def run_display(settings: Any, show_results: Show | None = None) -> Iterator[Watcher]:
    on_terminal, finished = sys.stderr.isatty(), threading.Event()
    try:
        with contextlib.ExitStack() as stack:
            display = _Display(
                stack.enter_context(console.progress_bar()), stack.close, show_results
            )
            ticker = threading.Thread(target=display.break_silences, args=(finished, on_terminal))
            ticker.start()
            stack.callback(ticker.join)
            stack.callback(finished.set)
            yield display
    except KeyboardInterrupt:
        console.say(
            f"Stopped. The work so far is in {settings.out}, and the same command with that "
            "--out carries on."
            if settings.out
            else (
                "Stopped. Nothing was stored: --out FOLDER keeps the work, so that it can carry on."
            )
        )
        raise


def shown(as_json: bool, details: bool, show: Callable[[dict[str, Any], bool], None]) -> Show:
    return console.print_json if as_json else lambda results: show(results, details)
