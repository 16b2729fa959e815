"""The sentences that go with a run's tables, in the terminal and on pages."""

from typing import Protocol

from fivecrowns_env.cards import RANK_CODES
from fivecrowns_env.coach.mistakes import Example, MistakeKind
from fivecrowns_env.eval.report.formatting import (
    MISSING,
    counted,
    figure_text,
    percent_text,
    rules_text,
)
from fivecrowns_env.eval.stats.result_types import FaultReport, HistoryRow, Results, Standing
from fivecrowns_env.rules import Rules


class RunSummary(Protocol):
    """Any result that says what was played, such as a tournament's or a comparison's."""

    @property
    def rules(self) -> Rules:
        """The rules of the games."""

    @property
    def players(self) -> int:
        """The number of seats at a table."""

    @property
    def games(self) -> int:
        """The number of games that count."""

    @property
    def deals(self) -> int:
        """The number of deals for each line-up."""

    @property
    def fresh_deals(self) -> bool:
        """Whether every game had a deal of its own."""

    @property
    def seed(self) -> int:
        """The seed of the deals."""


def heading(run: RunSummary, with_seed: bool = True) -> str:
    """Say what a run played: the rules, the number of seats, and the games and their deals.

    Args:
        run: The run's result.
        with_seed: Whether to name the seed.

    Returns:
        One line.
    """
    deals = "fresh deals" if run.fresh_deals else counted(run.deals, "deal")
    played = f"{rules_text(run.rules)}, {run.players} players: {run.games:,} games on {deals}"
    if with_seed:
        played += f", seed {run.seed}"
    return f"{played}. Intervals are 95%."


def notes(results: Results) -> list[str]:
    """Write the lines that go under the standings.

    Args:
        results: A run's results.

    Returns:
        Which class plays for a file that has several, which ranked agents had faults and what a
        fault costs, and then what was played.
    """
    lines = []
    for agent in results.agents:
        if len(agent.classes) > 1:
            chosen, *others = agent.classes
            lines.append(f"{agent.name} plays its class {chosen}, and not {' or '.join(others)}.")
    faulty_agents = [agent for agent in results.ranked if agent.faults]
    for agent in faulty_agents:
        fault = agent.first_faults[0]
        lines.append(
            f"{agent.name} had {counted(agent.faults, 'fault')}, "
            f"such as {fault.kind}: {fault.cause}"
        )
    if faulty_agents:
        lines.append(fault_cost_text(results.fault_cost))
    has_seed = results.format != "league"  # a league's deals come from its secret key
    lines.append(heading(results, with_seed=has_seed))
    return lines


def footnotes(results: Results) -> list[str]:
    """Write the lines that explain the detailed tables' margins, Elo and luck.

    Args:
        results: A run's results.

    Returns:
        The lines, of which the last counts the rounds that ran into `max_turns`.
    """
    centre = [_rank_or_name(agent) for agent in results.agents if agent.in_rating_centre]
    lines = [
        "A margin is the others' mean points less the agent's own, so it depends on whom it met.",
        f"Elo is centred on the agents in these rows: {', '.join(centre)}.",
    ]
    if any(agent.rating_bound for agent in results.agents):
        lines.append("An Elo is only a bound where every game against those went the same way.")
    if results.critic:
        lines.append(
            "Luck is the points of margin that the cards gave or cost. "
            f"The network that measured it has the id {results.critic}."
        )
        lines.append("An adjusted win % is an estimate, so it can lie below 0 or above 100.")
    lines.append(f"Rounds capped at max_turns: {results.capped_rounds:,}.")
    return lines


def _rank_or_name(agent: Standing) -> str:
    """Refer to an agent's row by its rank, or by its name if the agent was withdrawn."""
    if agent.rank is None:
        return agent.name
    return str(agent.rank)


def fault_cost_text(forfeit: float) -> str:
    """Say what a fault costs.

    Args:
        forfeit: The run's forfeit, in points.

    Returns:
        One sentence.
    """
    return f"A game in which a bot faults counts as lost by at least {forfeit:,g} points."


def fault_text(fault: FaultReport, with_seeds: bool = False) -> str:
    """Describe one fault: what went wrong, and at which moment of which game.

    Args:
        fault: The fault.
        with_seeds: Whether to name the game's and the agent's seeds. A league must not, since a
            seed gives away every card.

    Returns:
        One line.
    """
    text = f"{fault.kind}: {fault.cause.rstrip('.')}. Game {fault.game}"
    if with_seeds:
        text += f" (game seed {fault.game_seed}, agent seed {fault.agent_seed})"
    if fault.phase == "over":
        return f"{text}, seat {fault.seat}, after the last move."
    if fault.is_between_rounds:
        return f"{text}, seat {fault.seat}, at the end of round {fault.round}."
    return (
        f"{text}, move {len(fault.actions) + 1}: "
        f"round {fault.round + 1}, seat {fault.seat} to {fault.phase}, "
        f"holding {' '.join(fault.hand)}."
    )


def ranking_figure_text(row: HistoryRow) -> str:
    """Write the figure by which a past table ranked an agent, and say what that figure is.

    Args:
        row: The agent's row in the folder's history. Earlier releases ranked by other figures.

    Returns:
        A text such as `2.5 [1.0, 4.0] points behind the leader`, or `-` for a withdrawn bot.
    """
    if row.rank is None:
        return MISSING
    if row.ranked_by == "behind_leader":
        return f"{figure_text(row.figure)} points behind the leader"
    if row.ranked_by == "win_rate":
        return f"win % {percent_text(row.figure)}"
    return f"{row.ranked_by.replace('_', ' ')} {figure_text(row.figure)}"


def kind_text(kind: MistakeKind) -> str:
    """Say what one kind of mistake cost.

    Args:
        kind: The kind, with its cost.

    Returns:
        A sentence such as `Threw a wild card: 3.2 points a game, in 5 moves.`
    """
    return f"{kind.title}: {kind.points:.1f} points a game, in {counted(kind.count, 'move')}."


def example_text(example: Example) -> str:
    """Describe one mistake: the hand, the move that was played, and the better move.

    Args:
        example: The mistake.

    Returns:
        One line.
    """
    wild_rank = RANK_CODES[example.wild - 1]
    return (
        f"{wild_rank}s wild, holding {' '.join(example.hand)}, it chose to "
        f"{example.played_words}. Better by {example.loss:.1f}: {example.better_words}. "
        f"{example.reason}"
    ).rstrip()
