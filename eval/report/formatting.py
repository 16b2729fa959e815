"""Figures and names as tables show them."""

import json
from collections.abc import Callable
from typing import Any

from fivecrowns_env.cards import RANK_CODES
from fivecrowns_env.rules import Rules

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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.1f} {unit}"


def rating_text(agent: dict[str, Any]) -> str:
    low, high = agent["rating_ci"]
    if agent["rating_bound"] is None:
        return figure(agent, "rating", ".0f")
    return f"at least {low:z.0f}" if agent["rating_bound"] == "lower" else f"at most {high:z.0f}"


def rules_text(rules: dict[str, Any]) -> str:
    """The preset, with the house rules that change it."""
    plain = Rules.preset(rules["preset"]).to_dict()
    changes = [f"{key}={json.dumps(value)}" for key, value in rules.items() if value != plain[key]]
    return rules["preset"] + (f" ({', '.join(changes)})" if changes else "")


def heading(results: dict[str, Any]) -> str:
    deals = "fresh deals" if results["fresh_deals"] else counted(results["deals"], "deal")
    seed = f", seed {results['seed']}" if "seed" in results else ""
    return (
        f"{rules_text(results['rules'])}, {results['players']} players: "
        f"{results['games']:,} games on {deals}{seed}. Intervals are 95%."
    )


def number(value: float | None, style: str = "z.1f") -> str:
    return "-" if value is None else format(value, style)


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
