"""`new` and `check`."""

import contextlib
import sys
import textwrap
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env._util.files import make_folder, write_text
from fivecrowns_env.app import console
from fivecrowns_env.app.commands.match import name_report
from fivecrowns_env.app.commands.run_display import run_display
from fivecrowns_env.app.flags import with_flags
from fivecrowns_env.coach.mistakes import MistakeKind
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.check.results import CheckResults, Marking, Played, Unstarted
from fivecrowns_env.eval.check.run import check_settings, play_check
from fivecrowns_env.eval.check.settings import CheckSettings
from fivecrowns_env.eval.classroom.marks import no_mark_text
from fivecrowns_env.eval.report.formatting import counted, figure_text, rules_text
from fivecrowns_env.eval.report.sentences import (
    example_text,
    fault_cost_text,
    fault_text,
    kind_text,
)
from fivecrowns_env.eval.runs.watcher import Watcher

_KINDS_SHOWN = 3  # so that it all fits one screen
_WIDTH = 100


def new(
    folder: Annotated[Path, typer.Argument(help="Where to write bot.py.")] = Path(),
) -> None:
    """Write a short starter bot."""
    path = make_folder(folder.expanduser()) / "bot.py"
    if path.exists():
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
        if as_json:  # a bot that is being debugged must not print into the JSON
            stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        results = play_check(bot, settings, watcher)
    if as_json:
        console.print_json(results.to_json())
    else:
        _print_results(results, bot, flags, details)
        if results.marking is not None:
            _print_mark(results.marking, results.against)
    if results.outcome.started:
        name_report(settings.out)
    raise typer.Exit(1 if results.outcome.faults else 0)


def _print_results(results: CheckResults, bot: str, flags: dict[str, Any], details: bool) -> None:
    """Print the answers to the three questions, or as many as the bot's games can answer."""
    outcome = results.outcome
    if isinstance(outcome, Unstarted):
        print(f"Does it work? No. {results.bot} cannot start.")
        print(_wrapped(outcome.first_faults[0].cause))
        return
    print(_wrapped(_heading(results, outcome), indent=0), end="\n\n")
    _print_whether_it_works(outcome, _debug_command(bot, flags, outcome.seed), details)
    for sentence in outcome.left_out_cells:
        print(_wrapped(sentence))
    _print_what_it_uses(outcome)
    if outcome.given_up.value is not None:  # some game had no fault
        _print_how_good_it_is(outcome, results.against)
        _print_what_to_fix(outcome.mistakes, details)


def _heading(results: CheckResults, played: Played) -> str:
    """Say which class played, whether it was confined, and at what table."""
    who = f"{results.bot} played"
    if played.classes:
        who += f" as its class {played.classes[0]}"
    if len(played.classes) > 1:
        who += f" (not {' or '.join(played.classes[1:])})"
    if played.confined:
        who += ", confined as in a league"
    elif played.classes:
        who += ", unconfined"
    return f"{who}: {rules_text(results.rules)} at {results.players} seats, seed {played.seed}."


def _debug_command(bot: str, flags: dict[str, Any], seed: int) -> str:
    """Write the command that plays the same games again in the user's own process."""
    words = ["fivecrowns", "check", _quoted(bot), "--debug"]
    for key in ("against", "games", "rules", "players"):
        if key in flags:
            words += [f"--{key}", _quoted(flags[key])]
    return " ".join([*words, "--seed", str(seed)])


def _print_whether_it_works(played: Played, debug_command: str, details: bool) -> None:
    """Print whether the bot faulted, with the first fault or few, and any limit that it neared."""
    games = counted(played.games, "game")
    if played.faults:
        print(f"Does it work? No. It had {counted(played.faults, 'fault')} in {games}.")
        for fault in played.first_faults if details else played.first_faults[:1]:
            print(_wrapped(fault_text(fault)))
            if fault.position:
                print(f"  view = {fault.position}")
        print(f"  To repeat it: {debug_command}")
    else:
        print(f"Does it work? Yes. It played {games} without a fault.")
    for sentence in played.near_limits:
        print(_wrapped(sentence))


def _print_what_it_uses(played: Played) -> None:
    """Print which built-in agents the bot calls, if any, and whether that costs it its mark."""
    if not played.uses:
        return
    text = f"It uses {' and '.join(played.uses)} to choose its moves."
    if played.forbidden:
        text += f" {no_mark_text(played.forbidden)}"
    print(_wrapped(text))


def _print_mark(marking: Marking, opponent: str) -> None:
    """Print the bot's mark, and what it rests on."""
    if marking.mark is None:
        print("\nWhat is its mark? None.")
        print(_wrapped(no_mark_text(marking.forbidden)))
        return
    print(f"\nWhat is its mark? {marking.mark:g}.")
    if marking.margin.value is None:
        print(_wrapped("A bot that cannot start, or that keeps failing, gets the lowest mark."))
        return
    reason = (
        f"The mark does not rest on the games above. Its margin over {opponent} was "
        f"{figure_text(marking.margin)} points a game, in {counted(marking.games, 'graded game')} "
        f"with {counted(marking.faults, 'fault')}. The agents of --marks played the same deals. "
        "Other deals would give a somewhat different mark."
    )
    print(_wrapped(reason))


def _print_how_good_it_is(played: Played, opponent: str) -> None:
    """Print the bot's margin and the points that it gives up, with what a fault costs in them."""
    margin = (
        f"Its margin over {opponent} is {figure_text(played.margin)} points a game, with luck "
        "taken out."
    )
    given_up = f"It gives up {figure_text(played.given_up)} points a game against master's choices"
    if played.faults:
        margin += f" {fault_cost_text(played.fault_cost)}"
        given_up += ", counting what its faults cost"
    caveat = (
        "That figure is usually more precise, but it favours master's style. Intervals are 95%."
    )
    print("\nHow good is it?")
    print(_wrapped(margin))
    print(_wrapped(f"{given_up}. {caveat}"))


def _print_what_to_fix(kinds: Sequence[MistakeKind], details: bool) -> None:
    """Print the costliest kinds of mistake with an example each, or with `details` all of both."""
    if not kinds:
        print("\nWhat should I fix next? Nothing that master can see.")
        return
    print("\nWhat should I fix next?")
    shown = len(kinds) if details else _KINDS_SHOWN
    for rank, kind in enumerate(kinds[:shown], 1):
        print(f"  {rank}. {kind_text(kind)}")
        print(_wrapped(kind.advice, indent=5))
        for example in kind.examples if details else kind.examples[:1]:
            print(_wrapped(example_text(example), indent=5))
            print(f"     view = {example.position}")
    if len(kinds) > shown:
        points = sum(kind.points for kind in kinds[shown:])
        print(f"  Other kinds cost {points:.1f} points a game. --details shows them all.")


def _wrapped(text: str, indent: int = 2) -> str:
    """Break a text into lines that fit a terminal, each indented by so many spaces."""
    margin = " " * indent
    return textwrap.fill(text, _WIDTH, initial_indent=margin, subsequent_indent=margin)


def _quoted(word: object) -> str:
    """Write one word of a command as every shell takes it: in double quotes unless it is plain."""
    text = str(word)
    if all(character.isalnum() or character in "./\\:=_-" for character in text):
        return text
    return f'"{text}"'
