"""`new` and `check`."""

import contextlib
import sys
import textwrap
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env._util.files import make_folder, write_text
from fivecrowns_env.app import console
from fivecrowns_env.app.commands.match import name_report
from fivecrowns_env.app.commands.run_display import run_display
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.check.run import CheckSettings, check_settings, play_check
from fivecrowns_env.eval.report import formatting
from fivecrowns_env.eval.report.formatting import counted, figure
from fivecrowns_env.eval.runs.watcher import Watcher

_KINDS_SHOWN = 3  # so that it all fits one screen


def _quoted(word: object) -> str:
    """As every shell takes it."""
    text = str(word)
    return text if all(each.isalnum() or each in "./\\:=_-" for each in text) else f'"{text}"'


def new(
    folder: Annotated[Path, typer.Argument(help="Where to write bot.py.")] = Path(),
) -> None:
    """Write a short starter bot."""
    if (path := make_folder(folder.expanduser()) / "bot.py").exists():
        raise FileError(f"{path} exists already, and was left as it is. Name another folder.")
    write_text(path, resources.files("fivecrowns_env.app.starter").joinpath("bot.py").read_text())
    print(f"Wrote {path}. Next, run:\n\n  fivecrowns check {_quoted(path)}")


@with_flags(CheckSettings)
def check(
    flags: dict[str, Any],
    bot: Annotated[str, typer.Argument(help="A file, a folder, a zip, a notebook or any spec.")],
    details: console.DetailsOption = False,
    as_json: console.JsonOption = False,
) -> None:
    """Say whether a bot works, how good it is, and what to fix next."""
    settings = check_settings(**flags)
    with contextlib.ExitStack() as stack:
        # A progress bar would draw over a debugger.
        watcher = Watcher() if settings.debug else stack.enter_context(run_display(settings))
        if as_json:
            stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        results = play_check(bot, settings, watcher)
    if as_json:
        console.print_json(results)
    else:
        print(*_lines(results, _repeating(bot, flags, results), details), sep="\n")
    if results["started"]:
        name_report(settings.out)
    raise typer.Exit(1 if results["faults"] else 0)


def _repeating(bot: str, flags: dict[str, Any], results: dict[str, Any]) -> str:
    kept: dict[str, Any] = {
        key: flags[key] for key in ("against", "games", "rules", "players") if key in flags
    }
    kept |= {"seed": results["seed"]} if "seed" in results else {}
    words = (f"--{key} {_quoted(value)}" for key, value in kept.items())
    return " ".join(["fivecrowns check", _quoted(bot), "--debug", *words])


def _wrapped(text: str, indent: int = 2) -> str:
    return textwrap.fill(text, 100, initial_indent=" " * indent, subsequent_indent=" " * indent)


def _does_it_work(results: dict[str, Any], repeat: str, details: bool) -> Iterator[str]:
    games, faults = counted(results["games"], "game"), results["faults"]
    if faults:
        yield f"Does it work? No. It had {counted(faults, 'fault')} in {games}."
    else:
        yield f"Does it work? Yes. It played {games} without a fault."
    for fault in results["first_faults"][: None if details else 1]:
        yield _wrapped(formatting.fault_text({k: fault[k] for k in fault if k != "game_seed"}))
        if fault["position"]:
            yield f"  view = {fault['position']}"
    if faults:
        yield f"  To repeat it: {repeat}"
    yield from map(_wrapped, results["near_limits"])


def _what_to_fix(kinds: list[dict[str, Any]], details: bool) -> Iterator[str]:
    yield "\nWhat should I fix next?" + " Nothing that master can see." * (not kinds)
    shown = len(kinds) if details else _KINDS_SHOWN
    for rank, kind in enumerate(kinds[:shown], 1):
        yield f"  {rank}. {formatting.kind_text(kind)}"
        yield _wrapped(kind["advice"], 5)
        for example in kind["examples"][: None if details else 1]:
            yield _wrapped(formatting.example_text(example), 5)
            yield f"     view = {example['position']}"
    if rest := kinds[shown:]:
        points = sum(kind["points"] for kind in rest)
        yield f"  Other kinds cost {points:.1f} points a game. --details shows them all."


def _lines(results: dict[str, Any], repeat: str, details: bool) -> Iterator[str]:
    if not results["started"]:
        yield f"Does it work? No. {results['bot']} cannot start."
        yield _wrapped(results["first_faults"][0]["cause"])
        return
    chosen, *others = results["classes"] or [None]
    role = f" as its class {chosen}" * bool(chosen) + f" (not {' or '.join(others)})" * bool(others)
    room = ", confined as in a league" if results["confined"] else ", unconfined" * bool(chosen)
    table = f"{formatting.rules_text(results['rules'])} at {results['players']} seats"
    yield _wrapped(f"{results['bot']} played{role}{room}: {table}, seed {results['seed']}.", 0)
    yield ""
    yield from _does_it_work(results, repeat, details)
    if results["given_up"] is None:
        return
    yield "\nHow good is it?"
    forfeits = f" {formatting.fault_cost_text(results)}" * bool(results["faults"])
    yield _wrapped(
        f"Its margin over {results['against']} is {figure(results, 'margin')} points a game, "
        f"with luck taken out.{forfeits}"
    )
    yield _wrapped(
        f"It gives up {figure(results, 'given_up')} points a game against master's choices. That "
        "figure is far less noisy, but it favours master's style. Intervals are 95%."
    )
    yield from _what_to_fix(results["mistakes"], details)
