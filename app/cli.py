"""The `fivecrowns` command."""

import atexit
import gc
import sys
import threading
from typing import Annotated

import typer
from numba.core import event

from fivecrowns_env import __version__
from fivecrowns_env.app import console
from fivecrowns_env.app.commands import (
    advise,
    benchmark,
    exploit,
    export,
    hand,
    league,
    match,
    replay,
    table,
    train,
    tune,
)
from fivecrowns_env.app.streams import guarded_streams
from fivecrowns_env.errors import FiveCrownsError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(match.tournament)
app.command()(match.compare)
app.command()(league.league)
app.command()(benchmark.benchmark)
app.command()(tune.tune)
app.command()(export.export)
app.command()(train.train)
app.command()(exploit.exploit)
app.command()(table.play)
app.command()(replay.replay)
app.command(context_settings={"allow_extra_args": True})(advise.advise)
app.command()(hand.score)
app.command()(hand.odds)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fivecrowns-env {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train, benchmark and rank bots for Five Crowns and Three Thirteen."""


def _report_thread_failure(failure: threading.ExceptHookArgs) -> None:
    if isinstance(failure.exc_value, OSError):  # TensorBoard's writer meets a full disk so
        console.say(f"warning: {failure.exc_value}")
    else:
        threading.__excepthook__(failure)


def main() -> None:
    atexit.register(gc.freeze)  # collecting all of numba's objects would hold up the exit
    threading.excepthook = _report_thread_failure
    event.register("numba:compile", console.CompileNotice())
    try:
        with guarded_streams():
            app(prog_name="fivecrowns")
    except (FiveCrownsError, OSError) as error:  # libraries write files too
        console.say(f"error: {error}")
        sys.exit(2)
