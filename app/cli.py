"""The `fivecrowns` command."""

import atexit
import gc
import importlib
import sys
import threading
from collections.abc import Iterable
from typing import Annotated

import typer

from fivecrowns_env import __version__
from fivecrowns_env._util import compiling
from fivecrowns_env.app import console
from fivecrowns_env.app.streams import ReaderLeft, guarded_streams
from fivecrowns_env.errors import FiveCrownsError

# Each command's module in `commands/`, which is imported only if the command is wanted.
COMMANDS = {
    "new": "check",
    "check": "check",
    "tournament": "match",
    "compare": "match",
    "league": "league",
    "benchmark": "benchmark",
    "tune": "tune",
    "export": "export",
    "train": "train",
    "exploit": "exploit",
    "solve": "solve",
    "play": "table",
    "replay": "replay",
    "advise": "advise",
    "score": "hand",
    "odds": "hand",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fivecrowns-env {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train, benchmark and rank bots for Five Crowns and Three Thirteen."""


def application(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for name in names:
        module = importlib.import_module(f"fivecrowns_env.app.commands.{COMMANDS[name]}")
        parser = module.TournamentCommand if name == "tournament" else None
        register = app.command(cls=parser, context_settings={"allow_extra_args": name == "advise"})
        register(getattr(module, name))
    return app


def _report_thread_failure(failure: threading.ExceptHookArgs) -> None:
    if isinstance(failure.exc_value, OSError):  # TensorBoard's writer meets a full disk so
        console.say(f"warning: {failure.exc_value}")
    else:
        threading.__excepthook__(failure)


def _compile_display() -> compiling.Display:
    return compiling.Display() if sys.stderr.isatty() else console.CompileLines()


def main() -> None:
    atexit.register(gc.freeze)  # collecting all of numba's objects would hold up the exit
    threading.excepthook = _report_thread_failure
    try:
        with guarded_streams(), compiling.shown_on(_compile_display()):
            application(COMMANDS.keys() & sys.argv[1:2] or COMMANDS)(prog_name="fivecrowns")
    except ReaderLeft:
        sys.exit(2)  # the user chose to read no further, and needs no message
    except (FiveCrownsError, OSError) as error:  # libraries write files too
        console.say(f"error: {error}")
        sys.exit(2)
