"""Figures and names as tables show them."""

import itertools
from typing import Any


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def figure(row: dict[str, Any], key: str, style: str = ".1f", scale: float = 1) -> str:
    """A value with its interval, such as `78.1 [76.0, 80.1]`."""
    value, (low, high) = row[key], row[f"{key}_ci"]
    bounds = "?" if low is None else f"{low * scale:z{style}}, {high * scale:z{style}}"
    return f"{value * scale:z{style}} [{bounds}]"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.1f} {unit}"


def heading(results: dict[str, Any]) -> str:
    return (
        f"{results['rules']['preset']}, {results['players']} players, {results['format']}: "
        f"{results['games']:,} games on {results['deals']:,} deals, seed {results['seed']}"
    )


def standings_rows(results: dict[str, Any]) -> list[dict[str, str]]:
    return [
        {
            "#": f"{rank}{'~' if agent['clear_of_next'] is False else ''}",
            "agent": printable(agent["name"]),
            "win %": figure(agent, "win_rate", scale=100),
            "mean points": figure(agent, "mean_points"),
            "margin": figure(agent, "margin"),
            "Elo": figure(agent, "rating", ".0f"),
            "a move": duration(results["timing"][agent["name"]]["seconds_per_move"]),
            "faults": str(agent["faults"]),
        }
        for rank, agent in enumerate(results["agents"], 1)
    ]


def footnotes(results: dict[str, Any]) -> list[str]:
    agents = results["agents"]
    notes = [
        "Intervals are 95%, with the deal as the unit. Fewer points and more margin are better."
    ]
    notes += [
        f"~ {printable(upper['name'])} and {printable(lower['name'])} cannot be told apart."
        for upper, lower in itertools.pairwise(agents)
        if not upper["clear_of_next"]
    ]
    return [*notes, f"Rounds capped at max_turns: {results['capped_rounds']:,}."]


def fault_text(fault: dict[str, Any]) -> str:
    return (
        f"{fault['kind']}: {printable(fault['cause'])}. Game {fault['game']} (game seed "
        f"{fault['game_seed']}), after {len(fault['actions'])} actions: "
        f"round {fault['round'] + 1}, seat {fault['seat']} to {fault['phase']}, "
        f"holding {' '.join(fault['hand'])}."
    )
