"""Numbers, figures and rules as short texts."""

import json
from collections.abc import Callable
from typing import Any

from fivecrowns_env.cards import RANK_CODES
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.rules import Rules

MISSING = "-"  # stands for a value that there is none of


def figure_text(figure: Figure | None, style: str = ".1f", scale: float = 1) -> str:
    """Write a value with its interval, such as `78.1 [76.0, 80.1]`.

    Args:
        figure: The value and its interval, or None if the value was not measured.
        style: Python's format for each of the three numbers.
        scale: What each number is first multiplied by.

    Returns:
        The text. It is `-` if there is no value, and ends in `[?]` if there is no interval.
    """
    if figure is None or figure.value is None:
        return MISSING
    style = f"z{style}"  # so that a number that rounds to zero gets no minus sign
    value = format(figure.value * scale, style)
    if figure.low is None or figure.high is None:
        return f"{value} [?]"
    return f"{value} [{figure.low * scale:{style}}, {figure.high * scale:{style}}]"


def percent_text(rate: Figure | None, style: str = ".1f") -> str:
    """Write a rate and its interval in percent, without the percent sign.

    Args:
        rate: A rate from 0 to 1, or None if the rate was not measured.
        style: Python's format for each of the three numbers.

    Returns:
        A text such as `78.1 [76.0, 80.1]`.
    """
    return figure_text(rate, style, scale=100)


def number(value: float | None, style: str = "z.1f") -> str:
    """Write a number that may be missing.

    Args:
        value: The number, or None.
        style: Python's format for the number.

    Returns:
        The number in that format, or `-` for None.
    """
    if value is None:
        return MISSING
    return format(value, style)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as `1 game` or `2,000 games`.

    Args:
        count: How many there are.
        noun: The singular of a noun whose plural adds an s.

    Returns:
        The text.
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def duration(seconds: float | None) -> str:
    """Write a length of time in seconds, milliseconds or microseconds, whichever suits its size.

    Args:
        seconds: The length of time, or None if it is unknown.

    Returns:
        A text such as `2.5 ms`, or `-` for None.
    """
    if seconds is None:
        return MISSING
    if seconds >= 1:
        return f"{seconds:.1f} s"
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.1f} ms"
    return f"{seconds * 1e6:.1f} µs"


def rules_text(rules: Rules) -> str:
    """Name a set of rules by its preset and the house rules that change the preset.

    Args:
        rules: The rules.

    Returns:
        A text such as `five-crowns` or `five-crowns (jokers=2, rounds=[3, 4])`.
    """
    if isinstance(rules, dict):  # OLD
        rules = Rules.from_dict(rules)  # OLD
    preset_fields = Rules.preset(rules.name).to_dict()
    changes = [
        f"{key}={json.dumps(value)}"
        for key, value in rules.to_dict().items()
        if value != preset_fields[key]
    ]
    if not changes:
        return rules.name
    return f"{rules.name} ({', '.join(changes)})"


# What follows reads results as dictionaries, and goes with its last user.
Row = dict[str, str]


def figure(row: dict[str, Any], key: str, style: str = ".1f", scale: float = 1) -> str:
    """A value with its interval, such as `78.1 [76.0, 80.1]`."""
    value, (low, high) = row[key], row[f"{key}_ci"]
    if value is None:
        return "-"
    bounds = "?" if low is None else f"{low * scale:z{style}}, {high * scale:z{style}}"
    return f"{value * scale:z{style}} [{bounds}]"


def ranking_figure(row: dict[str, Any]) -> str:
    """A league's stored figure, with what it is."""
    if row["ranked_by"] == "behind_leader":
        return f"{figure(row, 'figure')} points behind the leader"
    if row["ranked_by"] == "win_rate":
        return f"win % {figure(row, 'figure', scale=100)}"
    return f"{row['ranked_by'].replace('_', ' ')} {figure(row, 'figure')}"


def rating_text(agent: dict[str, Any]) -> str:
    low, high = agent["rating_ci"]
    if agent["rating_bound"] is None:
        return figure(agent, "rating", ".0f")
    return f"at least {low:z.0f}" if agent["rating_bound"] == "lower" else f"at most {high:z.0f}"


def heading(results: dict[str, Any]) -> str:
    deals = "fresh deals" if results["fresh_deals"] else counted(results["deals"], "deal")
    seed = f", seed {results['seed']}" if "seed" in results else ""
    return (
        f"{rules_text(results['rules'])}, {results['players']} players: "
        f"{results['games']:,} games on {deals}{seed}. Intervals are 95%."
    )


def _ranked(results: dict[str, Any], cells: Callable[[dict[str, Any]], Row]) -> list[Row]:
    withdrawn = {each["name"] for each in results["withdrawn"]}
    return [
        {"#": "-" if agent["name"] in withdrawn else str(rank), "agent": agent["name"]}
        | cells(agent)
        for rank, agent in enumerate(results["agents"], 1)
    ]


def standings_rows(results: dict[str, Any]) -> list[Row]:
    agents = results["agents"]
    words = {agents[0]["name"]: "leader"} | {
        each["name"]: "withdrawn" for each in results["withdrawn"]
    }
    faults = any(agent["faults"] for agent in agents)
    return _ranked(
        results,
        lambda agent: {
            "points behind": words.get(agent["name"]) or figure(agent, "behind_leader"),
            "won": number(agent["win_rate"], ".0%"),
            **({"faults": f"{agent['faults']:,}"} if faults else {}),
        },
    )


def notes(results: dict[str, Any]) -> list[str]:
    """What goes under the one table."""
    withdrawn = {each["name"] for each in results["withdrawn"]}
    faulty = [
        each for each in results["agents"] if each["faults"] and each["name"] not in withdrawn
    ]
    lines = [
        f"{agent['name']} had {counted(agent['faults'], 'fault')}, such as "
        "{kind}: {cause}".format_map(agent["first_faults"][0])
        for agent in faulty
    ]
    choices = [
        f"{agent['name']} plays its class {agent['classes'][0]}, and not "
        f"{' or '.join(agent['classes'][1:])}."
        for agent in results["agents"]
        if agent["classes"][1:]
    ]
    return [*choices, *lines, *[fault_cost_text(results)] * bool(faulty), heading(results)]


def adjusted_rows(results: dict[str, Any]) -> list[Row]:
    return _ranked(
        results,
        lambda agent: {
            "adjusted margin": figure(agent, "adjusted_margin"),
            "luck": figure(agent, "luck"),
            "adjusted win %": figure(agent, "adjusted_win_rate", scale=100),
        },
    )


def played_rows(results: dict[str, Any]) -> list[Row]:
    return _ranked(
        results,
        lambda agent: {
            "win %": figure(agent, "win_rate", scale=100),
            "mean points": figure(agent, "mean_points"),
            "margin": figure(agent, "margin"),
            "Elo": rating_text(agent),
            "a move": duration(results["timing"][agent["name"]]["seconds_per_move"]),
        },
    )


def seat_rows(results: dict[str, Any]) -> list[Row]:
    """Without intervals, so that eight seats fit a terminal."""
    return _ranked(
        results,
        lambda agent: {
            f"seat {seat['seat']}": f"{number(seat['margin'])} {number(seat['win_rate'], '3.0%')}"
            for seat in agent["seats"]
        },
    )


def fault_cost_text(results: dict[str, Any]) -> str:
    return f"A game with a fault is lost by at least {results['fault_cost']:,g} points."


def footnotes(results: dict[str, Any]) -> list[str]:
    """What goes under the details."""
    agents = results["agents"]
    centre = [str(rank) for rank, agent in enumerate(agents, 1) if agent["in_rating_centre"]]
    lines = [
        "A margin is the others' mean points less the agent's own, so it depends on whom it met.",
        f"Elo is centred on the agents in these rows: {', '.join(centre)}.",
    ]
    if any(agent["rating_bound"] for agent in agents):
        lines.append("An Elo is only a bound where every game against those went the same way.")
    if results["critic"]:
        lines += [
            f"Luck is the points of margin that the cards gave, by critic {results['critic']}.",
            "An adjusted win % can stray past 0 or 100, because clipping would bias it.",
        ]
    return [*lines, f"Rounds capped at max_turns: {results['capped_rounds']:,}."]


def fault_text(fault: dict[str, Any]) -> str:
    seeds = ""
    if "game_seed" in fault:
        seeds = f" (game seed {fault['game_seed']}, agent seed {fault['agent_seed']})"
    what = f"{fault['kind']}: {fault['cause'].rstrip('.')}. Game {fault['game']}{seeds}"
    if fault["phase"] == "over":
        return f"{what}, seat {fault['seat']}, after the last move."
    return (
        f"{what}, move {len(fault['actions']) + 1}: "
        f"round {fault['round'] + 1}, seat {fault['seat']} to {fault['phase']}, "
        f"holding {' '.join(fault['hand'])}."
    )


def kind_text(kind: dict[str, Any]) -> str:
    return (
        f"{kind['title']}: {kind['points']:.1f} points a game, in {counted(kind['count'], 'move')}."
    )


def example_text(example: dict[str, Any]) -> str:
    return (
        f"{RANK_CODES[example['wild'] - 1]}s wild, holding {' '.join(example['hand'])}: "
        f"{example['played_words']}. Better by {example['loss']:.1f}: {example['better_words']}."
    )
