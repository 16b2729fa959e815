"""A run's results as tables of text, for the terminal and for pages."""

from fivecrowns_env.eval.report.formatting import (
    MISSING,
    duration,
    figure_text,
    number,
    percent_text,
)
from fivecrowns_env.eval.stats.result_types import Results, Standing

Row = dict[str, str]  # each cell's text, under its column's title


def rank_text(rank: int | None) -> str:
    """Write an agent's rank.

    Args:
        rank: The rank, which is None for a withdrawn bot.

    Returns:
        The number, or `-` for a withdrawn bot.
    """
    if rank is None:
        return MISSING
    return str(rank)


def standings_rows(results: Results) -> list[Row]:
    """Make the main table: how far each agent is behind the leader, and how often it won.

    Args:
        results: A run's results.

    Returns:
        A row for each agent, best first. There is a column of faults only if any agent had one.
    """
    has_faults = any(agent.faults for agent in results.agents)
    rows = []
    for agent in results.agents:
        row = _rank_and_name(agent)
        row["points behind"] = _points_behind_text(agent)
        row["won"] = number(agent.win_rate.value, ".0%")
        if has_faults:
            row["faults"] = f"{agent.faults:,}"
        rows.append(row)
    return rows


def adjusted_rows(results: Results) -> list[Row]:
    """Make the table of each agent's luck, and of its margin and win rate without that luck.

    Args:
        results: The results of a run that measured luck.

    Returns:
        A row for each agent, best first.
    """
    return [
        {
            **_rank_and_name(agent),
            "adjusted margin": figure_text(agent.adjusted_margin),
            "luck": figure_text(agent.luck),
            "adjusted win %": percent_text(agent.adjusted_win_rate),
        }
        for agent in results.agents
    ]


def played_rows(results: Results) -> list[Row]:
    """Make the table of each agent's figures as played, with its Elo and its time for a move.

    Args:
        results: A run's results.

    Returns:
        A row for each agent, best first.
    """
    return [
        {
            **_rank_and_name(agent),
            "win %": percent_text(agent.win_rate),
            "mean points": figure_text(agent.mean_points),
            "margin": figure_text(agent.margin),
            "Elo": _rating_text(agent),
            "a move": duration(results.timing[agent.name].seconds_per_move.value),
        }
        for agent in results.agents
    ]


def seat_rows(results: Results) -> list[Row]:
    """Make the table of each agent's margin and win rate in each seat.

    The cells have no intervals, so that eight seats fit a terminal.

    Args:
        results: A run's results.

    Returns:
        A row for each agent, best first, with a column for each seat.
    """
    rows = []
    for agent in results.agents:
        row = _rank_and_name(agent)
        for figures in agent.seats:
            margin = number(figures.margin.value)
            win_rate = number(figures.win_rate.value, "3.0%")
            row[f"seat {figures.seat}"] = f"{margin} {win_rate}"
        rows.append(row)
    return rows


def head_to_head_rows(results: Results) -> list[Row]:
    """Make the table of how often each agent finished above each other one.

    Args:
        results: A run's results.

    Returns:
        A row and a column for each agent, best first. A column's title is the agent's rank, or
        "vs" and the name for a withdrawn bot. The cell of a pair that never met is empty.
    """
    scores = {(pair.agent, pair.opponent): pair.score.value for pair in results.head_to_head}
    rows = []
    for agent in results.agents:
        row = {"agent": f"{rank_text(agent.rank)} {agent.name}"}
        for opponent in results.agents:
            title = f"vs {opponent.name}" if opponent.rank is None else str(opponent.rank)
            score = scores.get((agent.name, opponent.name))
            row[title] = "" if score is None else f"{score:.1%}"
        rows.append(row)
    return rows


def _rank_and_name(agent: Standing) -> Row:
    """Return the two cells that start an agent's row."""
    return {"#": rank_text(agent.rank), "agent": agent.name}


def _points_behind_text(agent: Standing) -> str:
    """Write an agent's gap to the leader, or the word "leader" or "withdrawn" in its place."""
    if agent.rank is None:
        return "withdrawn"
    if agent.rank == 1:
        return "leader"
    return figure_text(agent.behind_leader)


def _rating_text(agent: Standing) -> str:
    """Write an agent's Elo with its interval, or only a bound if the agent always won or lost."""
    if agent.rating_bound == "lower":
        return f"at least {number(agent.rating.low, 'z.0f')}"
    if agent.rating_bound == "upper":
        return f"at most {number(agent.rating.high, 'z.0f')}"
    return figure_text(agent.rating, ".0f")
