"""Figures and names as tables show them."""

import itertools
import json
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.rules import Rules


def figure(row: dict[str, Any], key: str, style: str = ".1f", scale: float = 1) -> str:
    """A value with its interval, such as `78.1 [76.0, 80.1]`."""
    value, (low, high) = row[key], row[f"{key}_ci"]
    bounds = "?" if low is None else f"{low * scale:z{style}}, {high * scale:z{style}}"
    return f"{value * scale:z{style}} [{bounds}]"


def ranking_figure(row: dict[str, Any]) -> str:
    """A league's stored figure, with what it is."""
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
        f"{rules_text(results['rules'])}, {results['players']} players, {results['format']}: "
        f"{results['games']:,} games on {deals}{seed}"
    )


def _rank_and_name(rank: int, agent: dict[str, Any]) -> dict[str, str]:
    mark = "~" if agent["clear_of_next"] is False else ""
    return {"#": f"{rank}{mark}", "agent": printable(agent["name"])}


def _fitted(agent: dict[str, Any]) -> dict[str, str]:
    return {"fitted margin": figure(agent, "fitted_margin")} if "fitted_margin" in agent else {}


def adjusted_rows(results: dict[str, Any]) -> list[dict[str, str]]:
    """Each adjusted figure beside the one that it comes from."""
    margin = "counted_margin" if any(agent["faults"] for agent in results["agents"]) else "margin"
    return [
        {
            **_rank_and_name(rank, agent),
            **({"lead": figure(agent, "adjusted_lead")} if "adjusted_lead" in agent else {}),
            **_fitted(agent),
            "adjusted margin": figure(agent, "adjusted_margin"),
            margin.replace("_", " "): f"{agent[margin]:z.1f}",
            "luck": figure(agent, "luck"),
            "adjusted win %": figure(agent, "adjusted_win_rate", scale=100),
            "win %": f"{agent['win_rate'] * 100:.1f}",
        }
        for rank, agent in enumerate(results["agents"], 1)
    ]


def seat_rows(results: dict[str, Any]) -> list[dict[str, str]]:
    """Without intervals, so that eight seats fit a terminal."""
    return [
        _rank_and_name(rank, agent)
        | {
            f"seat {seat['seat']}": f"{seat['margin']:z.1f} {seat['win_rate']:3.0%}"
            for seat in agent["seats"]
        }
        for rank, agent in enumerate(results["agents"], 1)
    ]


def standings_rows(results: dict[str, Any]) -> list[dict[str, str]]:
    faults = any(agent["faults"] for agent in results["agents"])
    return [
        {
            **_rank_and_name(rank, agent),
            **({} if results["critic"] else _fitted(agent)),
            "win %": figure(agent, "win_rate", scale=100),
            "mean points": figure(agent, "mean_points"),
            "margin": figure(agent, "margin"),
            **({"counted margin": figure(agent, "counted_margin")} if faults else {}),
            "Elo": rating_text(agent),
            "a move": duration(results["timing"][agent["name"]]["seconds_per_move"]),
            "faults": str(agent["faults"]),
        }
        for rank, agent in enumerate(results["agents"], 1)
    ]


def fault_cost_text(results: dict[str, Any]) -> str:
    return (
        f"In the counted margin, a game with a fault is lost by {results['fault_cost']:,} points."
    )


def _centre_note(agents: list[dict[str, Any]]) -> str:
    ranks = [str(rank) for rank, agent in enumerate(agents, 1) if agent["in_rating_centre"]]
    if len(ranks) == len(agents):
        return "Elo is centred on all the agents."
    return f"Elo is centred on the agents in these rows: {', '.join(ranks)}."


def _ranking_notes(results: dict[str, Any], margin: str) -> list[str]:
    clear = "A ~ marks no clear lead in it over the next agent."
    match results["ranked_by"]:
        case "adjusted_margin":
            notes = [f"Ranked by adjusted margin. {clear}"]
        case "adjusted_lead":
            notes = [
                f"Ranked by the adjusted lead over the gauntlet's first agent. {clear}",
                "The first agent's own lead is 0. Its other figures are against all the rest.",
            ]
        case "fitted_margin":
            notes = [
                f"Ranked by fitted margin. {clear}",
                "The fitted margin allows for who met whom, and gives no credit for an opponent's "
                "faults. The other figures make no such allowance.",
            ]
        case key:
            notes = [
                f"Ranked by {'Elo' if key == 'rating' else 'win %'}, then {margin}. "
                f"A ~ marks no clear lead over the next agent in win %, Elo or {margin}."
            ]
    if not results["critic"]:
        return notes
    notes.append(
        f"Luck is the points of {margin} that the cards gave, by critic {results['critic']}. "
        "Adjusted figures leave it out."
    )
    if not all(0 <= round(agent["adjusted_win_rate"], 3) <= 1 for agent in results["agents"]):
        notes.append("An adjusted win % can stray past 0 or 100, because clipping would bias it.")
    return notes


def _unclear_notes(agents: list[dict[str, Any]]) -> list[str]:
    pairs = [(a, b) for a, b in itertools.pairwise(agents) if not a["clear_of_next"]]
    if len(pairs) > 2:
        return [f"~ {len(pairs)} pairs of neighbours cannot be told apart yet. Play more deals."]
    return [
        f"~ {printable(upper['name'])} and {printable(lower['name'])} cannot be told apart yet."
        for upper, lower in pairs
    ]


def footnotes(results: dict[str, Any]) -> list[str]:
    agents = results["agents"]
    faults = any(agent["faults"] for agent in agents)
    unit = "from every game's own deal" if results["fresh_deals"] else "with the deal as the unit"
    notes = [
        f"Intervals are 95%, {unit}. Fewer points and more margin are better.",
        *_ranking_notes(results, "counted margin" if faults else "margin"),
        _centre_note(agents),
    ]
    if any(agent["rating_bound"] for agent in agents):
        notes.append("An Elo is only a bound where every game against those went the same way.")
    if faults:
        notes.append(fault_cost_text(results))
    notes += _unclear_notes(agents)
    return [*notes, f"Rounds capped at max_turns: {results['capped_rounds']:,}."]


def fault_text(fault: dict[str, Any]) -> str:
    seeds = ""
    if "game_seed" in fault:
        seeds = f" (game seed {fault['game_seed']}, agent seed {fault['agent_seed']})"
    what = f"{fault['kind']}: {printable(fault['cause'])}. Game {fault['game']}{seeds}"
    if fault["phase"] == "over":
        return f"{what}, seat {fault['seat']}, after the last move."
    return (
        f"{what}, move {len(fault['actions']) + 1}: "
        f"round {fault['round'] + 1}, seat {fault['seat']} to {fault['phase']}, "
        f"holding {' '.join(fault['hand'])}."
    )
