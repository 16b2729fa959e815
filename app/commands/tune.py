"""`tune`."""

from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.app.commands import match


def tune(
    spec: Annotated[str, typer.Argument(help="A built-in agent or a class, as a spec.")],
    param: Annotated[
        list[str],
        typer.Option(metavar="NAME=LOW:HIGH", help="An option and its range. Repeat it for each."),
    ],
    against: Annotated[
        str | None, typer.Option(help="The agent in every other seat.", show_default="SPEC")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="The time for the whole run.", show_default="5")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(help="Try this many values. Alone, it makes a run repeatable.")
    ] = None,
    deals: Annotated[
        int | None, typer.Option(help="Deals for each trial.", show_default="by the clock, or 200")
    ] = None,
    rules: console.RulesOption = None,
    players: console.PlayersOption = None,
    seed: console.SeedOption = None,
    luck: match.LuckOption = None,
    workers: match.WorkersOption = None,
    scheduler: match.SchedulerOption = None,
    move_seconds: match.MoveSecondsOption = None,
    startup_seconds: match.StartupSecondsOption = None,
    out: Annotated[
        str | None, typer.Option(help="Keep the trials here. The same command carries on.")
    ] = None,
    as_json: console.JsonOption = False,
) -> None:
    """Search an agent's numeric options, and confirm the best values on fresh deals."""
    from fivecrowns_env.app.commands.run_display import run_display
    from fivecrowns_env.eval.tuning.run import run_tuning

    flags = {
        "against": against,
        "minutes": minutes,
        "trials": trials,
        "deals": deals,
        "rules": rules,
        "players": players,
        "seed": seed,
        "luck": luck,
        "workers": workers,
        "scheduler": scheduler,
        "move_seconds": move_seconds,
        "startup_seconds": startup_seconds,
        "out": out,
    }
    with console.resumable(out), run_display() as watcher:
        result = run_tuning(spec, param, flags, watcher, console.say)
    if as_json:
        console.print_json(result)
    else:
        _print_result(result)


def _print_result(result: dict[str, Any]) -> None:
    from fivecrowns_env._util.names import printable
    from fivecrowns_env.eval.report.formatting import counted, figure
    from fivecrowns_env.eval.tuning.ranges import as_options

    spec, against, trials = result["spec"], result["against"], result["trials"]
    kind = "an adjusted margin" if result["critic"] else "a margin"
    lines = [
        f"The best of {counted(len(trials), 'trial')} is {result['best_spec']}",
        f"On {counted(result['deals'], 'deal')} that tuning never saw, it has {kind} of "
        f"{figure(result, 'margin', '.2f')} points a game over {against}.",
    ]
    if failure := result["untuned_failure"]:
        lines.append(f"The gain is not known, because the untuned {spec} failed ({failure}).")
    else:
        if len(set(result["identities"])) > 1:
            lines.append(f"Its gain on the untuned {spec} is {figure(result, 'gain', '.2f')}.")
        if result["improved"]:
            lines.append("Tuning has improved it.")
        elif result["gain_ci"][1] < 0:
            lines.append("It is worse than the untuned agent, so keep the options as they were.")
        else:
            lines.append("That shows no gain, so keep the options as they were.")
    if failed := [each for each in trials + result["finalists"] if each["failure"]]:
        first = f"{as_options(failed[0]['values'])} ({failed[0]['failure']})"
        lines.append(f"{counted(len(failed), 'trial')} failed and could not win. First: {first}")
    print(*map(printable, lines), sep="\n")
