"""What a command says on standard error while it runs."""

import contextlib
import datetime
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from fivecrowns_env.app import console
from fivecrowns_env.eval.runs.watcher import AnyResults, Forecast, Watcher

QUIET_SECONDS = 30.0
Show = Callable[[AnyResults], None]  # prints a command's typed results


class _Display(Watcher):
    """Shows a run to a person: a progress bar, each message once, and at last the results."""

    def __init__(self, bar: console.Bar, close: Callable[[], None], show: Show | None) -> None:
        self._bar = bar
        self._close = close  # removes the bar, and ends `break_silences`
        self._show = show
        self._began = time.monotonic()
        self._state = "checking that the agents start"
        self._has_advanced = False
        self._forecast: Forecast | None = None  # for the next `progress`
        self._said: set[str] = set()

    def progress(self, share: float, text: str) -> None:
        """Move the bar, and remember what the run is doing."""
        forecast = self._forecast
        self._forecast = None
        if forecast:
            text += _forecast_text(forecast)
        self._state = text
        self._has_advanced = True
        self._bar.advance(share, text, has_estimate=forecast is not None)

    def expect(self, forecast: Forecast) -> None:
        """Keep a forecast, to show with the next text of progress."""
        self._forecast = forecast

    def tell(self, text: str) -> None:
        """Print a message, unless the same one was printed before."""
        if text not in self._said:
            self._said.add(text)
            console.say(text)

    def warn(self, text: str) -> None:
        """Print a warning like any other message."""
        self.tell(text)

    def summed_up(self, results: AnyResults) -> None:
        """Remove the bar, and print the results."""
        self._close()
        if self._show:
            self._show(results)
            sys.stdout.flush()

    def break_silences(self, finished: threading.Event, on_terminal: bool) -> None:
        """Until the run ends, say now and then what it is doing, unless a bar shows that."""
        while not finished.wait(QUIET_SECONDS):
            bar_has_moved = self._has_advanced and on_terminal  # a log has no bar
            if not bar_has_moved:
                elapsed = datetime.timedelta(seconds=round(time.monotonic() - self._began))
                console.say(f"Still running after {elapsed}: {self._state}")
            self._has_advanced = False


def _forecast_text(forecast: Forecast) -> str:
    """Word a forecast so that it can follow a text of progress."""
    time_left = datetime.timedelta(seconds=round(forecast.seconds_left))
    text = f", about {time_left} left"
    if forecast.slow:
        text += f". {forecast.slow.name} is slow: {forecast.slow.seconds_a_game:.1f} s a game"
    return text


@contextlib.contextmanager
def run_display(settings: Any, show_results: Show | None = None) -> Iterator[Watcher]:
    """Show a run's progress until the block ends, and say what was kept if Ctrl-C ends it.

    Args:
        settings: The command's settings, whose `out` is its folder.
        show_results: Prints the results as soon as the watcher hears them.

    Yields:
        The watcher to give to the run.
    """
    finished = threading.Event()
    try:
        with contextlib.ExitStack() as stack:
            bar = stack.enter_context(console.progress_bar())
            display = _Display(bar, stack.close, show_results)
            ticker = threading.Thread(
                target=display.break_silences, args=(finished, sys.stderr.isatty())
            )
            ticker.start()
            stack.callback(ticker.join)
            stack.callback(finished.set)
            yield display
    except KeyboardInterrupt:
        console.say(_what_was_kept(settings.out))
        raise


def _what_was_kept(out: str | None) -> str:
    """Tell the user of a stopped run with this folder, or with none, how work can carry on."""
    if out:
        return (
            f"Stopped. The work so far is in {out}, and the same command with that --out "
            "carries on."
        )
    return "Stopped. Nothing was stored: --out FOLDER keeps the work, so that it can carry on."


def shown(as_json: bool, details: bool, show: Callable[[Any, bool], None]) -> Show:
    """Choose how a command prints its results.

    Args:
        as_json: Whether `--json` was given.
        details: Whether `--details` was given.
        show: Prints typed results for a person, with the details or without.

    Returns:
        A function that prints the results.
    """

    def print_results(results: AnyResults) -> None:
        if as_json:
            console.print_json(results.to_json())
        else:
            show(results, details)

    return print_results
