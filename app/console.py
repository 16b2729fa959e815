"""What every command shares: output, progress, and word of a first compile."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env._util import compiling
from fivecrowns_env._util.names import safe_text

_SECONDS_BETWEEN_LINES = 3.0

RulesOption = Annotated[
    str | None,
    typer.Option(help="A preset, or a TOML file of rules.", show_default="five-crowns"),
]
PlayersOption = Annotated[int | None, typer.Option(help="The number of seats.", show_default="2")]
DetailsOption = Annotated[
    bool, typer.Option("--details", help="Print what the short output leaves out.")
]
RunOption = Annotated[
    int | None,
    typer.Option(
        min=1, help="Read the games of this earlier set of entrants.", show_default="the latest"
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SaveOption = Annotated[Path | None, typer.Option(help="Write the game here, as a record.")]
ConfigArgument = Annotated[
    str | None, typer.Argument(help="A TOML file, or the name of a shipped one. Flags override it.")
]


def say(text: str) -> None:
    """Print to standard error, which is for all but results."""
    print(*map(safe_text, text.split("\n")), sep="\n", file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[dict[str, str]], left: Sequence[str] = ()) -> None:
    """A table that is never cut to fit, and whose cells are never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title in rows[0]:
        table.add_column(Text(title), justify="left" if title in left else "right", no_wrap=True)
    for row in rows:
        table.add_row(*map(Text, row.values()))
    Console(width=100_000).print(table)


class CompileLines(compiling.Display):
    """A line every few seconds, since a log cannot be rewritten."""

    _due = 0.0

    def show(self, text: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(text)

    def clear(self) -> None:
        pass


class Bar(compiling.Display):
    """A progress bar, which only a terminal shows. During a compile, it tells of that."""

    def __init__(self, progress: Any) -> None:
        self._progress, self._task = progress, progress.add_task("", total=1)
        self._text = ""
        self._share = 0.0

    def advance(self, share: float, text: str, *, has_estimate: bool = False) -> None:
        """Move the bar.

        Args:
            share: The share of the work that is done, from 0 to 1.
            text: A few words on the work in hand.
            has_estimate: Whether the text says how much time is left, so that the bar need not.
        """
        if share < self._share:  # another stage has begun, with a speed of its own
            self._progress.reset(self._task)
        self._share = share
        self._text = text
        self._progress.update(
            self._task, completed=share, description=text, has_estimate=has_estimate
        )

    def show(self, text: str) -> None:
        self._progress.update(self._task, description=text)

    def clear(self) -> None:
        self.show(self._text)


@contextlib.contextmanager
def progress_bar() -> Iterator[Bar]:
    """Show a progress bar on standard error until the block ends, if that is a terminal."""
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class TimeLeftColumn(progress.TimeRemainingColumn):
        """The time left at the bar's recent speed, unless the text has a better estimate."""

        def render(self, task: progress.Task) -> Text:
            return Text() if task.fields.get("has_estimate") else super().render(task)

    console = Console(stderr=True)
    with progress.Progress(
        progress.BarColumn(),
        progress.TextColumn("{task.description}", markup=False),
        TimeLeftColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    ) as display:
        bar = Bar(display)
        with compiling.shown_on(bar) if console.is_terminal else contextlib.nullcontext():
            yield bar
