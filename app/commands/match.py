"""`tournament` and `compare`. Their imports wait until they run, so that `score` starts fast."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fivecrowns_env.app import console
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.stats.sequential import ALPHA, BETA, MOST_DEALS, SMALLEST

WorkersOption = Annotated[int | None, typer.Option(help="Processes.", show_default="all cores")]
SchedulerOption = Annotated[str | None, typer.Option(help="Play on this Dask cluster.")]
MoveSecondsOption = Annotated[
    float | None, typer.Option(help="An outside bot's limit for a move.", show_default="5")
]
StartupSecondsOption = Annotated[
    float | None, typer.Option(help="An outside bot's limit for starting.", show_default="20")
]
LuckOption = Annotated[
    bool | None, typer.Option(help="Take the luck of the cards out of results.", show_default="on")
]
LiveBotsOption = Annotated[
    int | None, typer.Option(help="The most bots that a worker keeps running.", show_default="10")
]
LimitOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=SECONDS", help="One agent's own limit for a move."),
]
FreshDealsOption = Annotated[
    bool | None, typer.Option(help="Give every game a deal of its own.", show_default="off")
]


def parse_limits(assignments: list[str] | None) -> dict[str, float]:
    limits = {}
    for assignment in assignments or []:
        name, _, seconds = assignment.rpartition("=")
        try:
            limits[name.strip()] = float(seconds if name.strip() else "")
        except ValueError:
            raise FiveCrownsError(f"write a limit as NAME=SECONDS, not {assignment!r}") from None
    return limits


def tournament(
    config: console.ConfigArgument = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(help="An agent's spec. Repeat it for each.", show_default="greedy, random"),
    ] = None,
    rules: console.RulesOption = None,
    players: console.PlayersOption = None,
    deals: Annotated[
        int | None, typer.Option(help="Deals for each line-up.", show_default="500")
    ] = None,
    seed: console.SeedOption = None,
    style: Annotated[
        str | None,
        typer.Option(
            "--format", help="round-robin, or gauntlet: the first agent against the rest."
        ),
    ] = None,
    luck: LuckOption = None,
    fresh_deals: FreshDealsOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    move_seconds: MoveSecondsOption = None,
    startup_seconds: StartupSecondsOption = None,
    limit: LimitOption = None,
    live_bots: LiveBotsOption = None,
    out: Annotated[
        str | None, typer.Option(help="Keep games and reports here. The same command carries on.")
    ] = None,
    as_json: console.JsonOption = False,
) -> None:
    """Play every deal in every rotation of the seats, and rank the agents."""
    from fivecrowns_env.app.commands.run_display import run_display
    from fivecrowns_env.eval.settings import tournament_settings
    from fivecrowns_env.eval.tournament import play_tournament

    settings = tournament_settings(
        config,
        agents=agents or None,
        rules=rules,
        players=players,
        deals=deals,
        seed=seed,
        format=style,
        luck=luck,
        fresh_deals=fresh_deals,
        workers=workers,
        scheduler=scheduler,
        move_seconds=move_seconds,
        startup_seconds=startup_seconds,
        live_bots=live_bots,
        out=out,
    ).with_move_limits(parse_limits(limit))
    with (
        console.resumable(settings.out),
        run_display(console.print_json if as_json else print_results) as watcher,
    ):
        play_tournament(settings, watcher)
    if settings.out:
        console.say(f"The report is {Path(settings.out, 'report.html')}")


def print_results(results: dict[str, Any]) -> None:
    from fivecrowns_env.eval.report import formatting

    print(formatting.heading(results), end="\n\n")
    if results["critic"]:
        console.print_table(formatting.adjusted_rows(results), left=("#", "agent"))
        print("\nAs played:")
    console.print_table(formatting.standings_rows(results), left=("#", "agent"))
    print("\nThe margin and win % in each seat, as played. Much of this is luck:")
    console.print_table(formatting.seat_rows(results), left=("#", "agent"))
    agents = results["agents"]
    if 2 < len(agents) <= 12:
        scores = {(p["agent"], p["opponent"]): f"{p['score']:.1%}" for p in results["head_to_head"]}
        print("\nHow often the row finished above the column:")
        rows = [
            {"agent": f"{rank} {formatting.printable(row['name'])}"}
            | {
                str(n): scores.get((row["name"], other["name"]), "")
                for n, other in enumerate(agents, 1)
            }
            for rank, row in enumerate(agents, 1)
        ]
        console.print_table(rows, left=("agent",))
    print("", *formatting.footnotes(results), sep="\n")
    for agent in agents:
        if agent["faults"]:
            print(f"\n{formatting.printable(agent['name'])} had {agent['faults']:,} faults. First:")
            for fault in agent["first_faults"]:
                print(f"  {formatting.fault_text(fault)}")


def compare(
    first: Annotated[str, typer.Argument(help="The new agent's spec.")],
    second: Annotated[str, typer.Argument(help="The old one's. It fills every other seat.")],
    rules: console.RulesOption = None,
    players: console.PlayersOption = None,
    seed: console.SeedOption = None,
    smallest: Annotated[
        float, typer.Option(help="The smallest margin that matters, in points a game.")
    ] = SMALLEST,
    alpha: Annotated[float, typer.Option(help="The chance to split equal agents.")] = ALPHA,
    beta: Annotated[float, typer.Option(help="The chance to miss the smallest margin.")] = BETA,
    max_deals: Annotated[int, typer.Option(min=1, help="Give up after this many.")] = MOST_DEALS,
    luck: LuckOption = None,
    fresh_deals: FreshDealsOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    move_seconds: MoveSecondsOption = None,
    startup_seconds: StartupSecondsOption = None,
    limit: LimitOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """Find out if the first agent is better than the second, and stop once that is clear."""
    from fivecrowns_env.app.commands.run_display import run_display
    from fivecrowns_env.eval.comparison import play_comparison
    from fivecrowns_env.eval.settings import tournament_settings

    settings = tournament_settings(
        agents=[first, second],
        rules=rules,
        players=players,
        seed=seed,
        deals=max_deals,
        luck=luck,
        fresh_deals=fresh_deals,
        workers=workers,
        scheduler=scheduler,
        move_seconds=move_seconds,
        startup_seconds=startup_seconds,
    ).with_move_limits(parse_limits(limit))
    with run_display() as watcher:
        result = play_comparison(settings, smallest, alpha, beta, watcher)
    if as_json:
        console.print_json(result)
    else:
        _print_comparison(result)


def _print_comparison(result: dict[str, Any]) -> None:
    from fivecrowns_env._util.names import printable
    from fivecrowns_env.eval.report.formatting import counted, fault_cost_text, figure

    first, second = printable(result["first"]), printable(result["second"])
    gap = f"{result['smallest']:g} points a game"
    verdicts = {
        "better": f"{first} is better than {second}.",
        "worse": f"{first} is worse than {second}.",
        "no difference": f"{first} and {second} differ by less than {gap}.",
        "undecided": "Undecided: the deals ran out. Raise --max-deals or --smallest.",
    }
    if any(result["faults"]):
        verdicts["undecided"] = "Undecided: faults hide how the two play. Mend them first."
    if all(result["faults"]):
        verdicts["undecided"] = "Undecided: both agents faulted. Mend them, and compare again."
    print(verdicts[result["verdict"]])
    after = f"After {counted(result['deals'], 'deal')}, {first} has"
    played = (
        f"a margin of {figure(result, 'margin')} "
        f"and a win % of {figure(result, 'win_rate', scale=100)}."
    )
    if result["critic"]:
        print(
            f"{after} an adjusted margin of {figure(result, 'adjusted_margin')}, which the test "
            f"uses, and an adjusted win % of {figure(result, 'adjusted_win_rate', scale=100)}.\n"
            f"As played, it has {played}\n"
            f"Luck gave it {figure(result, 'luck')} points a game, by critic {result['critic']}."
        )
    else:
        print(after, played)
    if any(result["faults"]):
        lead = "Its counted margin is" if result["critic"] else "The test uses its counted margin,"
        print(f"{lead} {figure(result, 'counted_margin')}.", fault_cost_text(result))
    print(
        f"The test splits equal agents at most {result['alpha'] * 100:g}% of the time, and misses "
        f"{gap} at most {result['beta'] * 100:g}%."
    )
    if result["verdict"] != "undecided":
        print("Stopping early flatters the figures: for those, run a tournament on another seed.")
    for name, count, cause in zip(
        (first, second), result["faults"], result["first_faults"], strict=True
    ):
        if count:
            print(
                f"{name} had {count:,} faults, after which random played. First: {printable(cause)}"
            )
