"""Sum up a run's stored games as typed results."""

import math
from collections.abc import Sequence

import numpy as np

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.outside.faults import is_between_rounds
from fivecrowns_env.coach.positions import position_line
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.answers import Answer, judge
from fivecrowns_env.eval.stats.figures import UNKNOWN
from fivecrowns_env.eval.stats.ranking import Place, Ranking
from fivecrowns_env.eval.stats.result_types import (
    RESULTS_VERSION,
    FaultReport,
    HistoryRow,
    Results,
    Standing,
    Withdrawal,
)
from fivecrowns_env.eval.stats.statistics import Statistics
from fivecrowns_env.game import Game


def results_of(store: Store, forfeit: float, style: str) -> Results:
    """Rank the agents of a run, and work out all its figures.

    Args:
        store: The run's games.
        forfeit: The least that a fault costs, in points.
        style: The kind of run, such as "round-robin". In a "gauntlet", each agent's row also has
            its gap to the first entrant.

    Returns:
        The results, whose `to_json()` is what `--json` prints.

    Raises:
        FileError: A stored game is damaged.
    """
    schedule = store.schedule
    ranking = Ranking(schedule, store.windows(), forfeit)
    statistics = Statistics(schedule, store.windows, forfeit, adjusted=bool(store.critic))
    places = ranking.places()
    withdrawn = withdrawals(schedule)
    answer = _who_leads(schedule, ranking, places, statistics.counts.all_games)
    if _has_stand_ins(schedule):
        answer = Answer(f"{answer.text} The empty seats were filled by random.", answer.more_games)
    names = schedule.names
    return Results(
        version=RESULTS_VERSION,
        answer=with_withdrawals(answer, withdrawn),
        agents=tuple(_standing(store, place, statistics, style) for place in places),
        withdrawn=withdrawn,
        head_to_head=statistics.head_to_head(ranking.order),
        rules=schedule.rules,
        players=schedule.players,
        format=style,
        seed=schedule.seed,
        deals=schedule.deals,
        games=statistics.counts.all_games,
        moves=statistics.counts.all_moves,
        capped_rounds=statistics.counts.all_capped_rounds,
        ranked_by="fitted_margin",
        fault_cost=forfeit,
        critic=store.critic,
        fresh_deals=schedule.fresh,
        timing={names[agent]: statistics.timing(agent) for agent in ranking.order},
    )


def _standing(store: Store, place: Place, statistics: Statistics, style: str) -> Standing:
    """Gather one agent's row of the table from its place in the ranking and its statistics."""
    number = place.agent
    entrant = store.schedule.entrants[number]
    worst_losses = statistics.notable_games.worst_losses[number]
    first_faults = statistics.notable_games.first_faults[number]
    return Standing(
        rank=place.rank,
        name=entrant.name,
        spec=entrant.shown_spec,
        fitted_margin=place.fitted_margin,
        behind_leader=place.behind_leader,
        clear_of_next=place.clear_of_next,
        games=int(statistics.counts.games[number]),
        faults=int(statistics.counts.faults[number]),
        capped_rounds=int(statistics.counts.capped_rounds[number]),
        **statistics.figures(number)._asdict(),
        rounds=statistics.rounds(number),
        seats=statistics.seats(number),
        adjusted_lead=statistics.adjusted_gap(number, 0) if style == "gauntlet" else None,
        worst_loss=worst_losses[0] if worst_losses else None,
        worst_losses=tuple(worst_losses),
        first_faults=tuple(report_fault(store, fault.game, fault.seat) for fault in first_faults),
        identity=entrant.shown_identity,
        classes=tuple(entrant.classes),
    )


def _who_leads(schedule: Schedule, ranking: Ranking, places: list[Place], games: int) -> Answer:
    """Say how far the leader is ahead of its nearest rival, and whether that is clear."""
    leader = places[0]
    rival = _nearest_rival(schedule, places)
    if rival.rank is None or not schedule.playing.any():
        return Answer("Too few agents are left to rank.")
    leader_name = schedule.names[leader.agent]
    rival_name = schedule.names[rival.agent]
    gap = rival.behind_leader
    error = ranking.gap(leader.agent, rival.agent).error

    points = gap.value or 0.0
    decimals = 1 if points >= 0.1 else 2
    most_points = math.ceil((gap.high or 0.0) * 100) / 100
    return judge(gap, games, schedule.rules, error=error).answer(
        f"{leader_name} leads {rival_name} by {points:.{decimals}f} points a game",
        if_level=(
            f"{leader_name} and {rival_name} are level: neither leads by as much as "
            f"{most_points:g} points a game."
        ),
    )


def _nearest_rival(schedule: Schedule, places: list[Place]) -> Place:
    """Find the best-placed agent that is no copy of the leader, or else the second in the table."""
    leader = schedule.entrants[places[0].agent]
    for place in places[1:]:
        if not _are_copies(leader, schedule.entrants[place.agent]):
            return place
    return places[1]


def _are_copies(first: Entrant, second: Entrant) -> bool:
    """Tell whether two entrants are one agent, which fills several seats."""
    return (
        first.spec == second.spec
        and first.own_limit == second.own_limit
        and first.agent is second.agent
    )


def _has_stand_ins(schedule: Schedule) -> bool:
    """Tell whether `random` took a withdrawn bot's seat in any line-up that played."""
    seated_entrants = np.array(schedule.lineups)[schedule.playing]
    return bool(schedule.is_withdrawn[seated_entrants].any())


def withdrawals(schedule: Schedule) -> tuple[Withdrawal, ...]:
    """List the bots that were withdrawn from a run.

    Args:
        schedule: The run's schedule.

    Returns:
        Each one's name and cause, in the order of entry.
    """
    names = schedule.names
    causes = sorted(schedule.withdrawn.items())
    return tuple(Withdrawal(names[entrant], cause) for entrant, cause in causes)


def with_withdrawals(answer: Answer, withdrawn: Sequence[Withdrawal]) -> Answer:
    """Follow an answer with a line for each withdrawn bot, which gives the cause.

    Args:
        answer: What the run found.
        withdrawn: The bots that were withdrawn.

    Returns:
        The longer answer, whose first sentence is still what the run found.
    """
    causes = [f"{bot.name} was withdrawn, because {bot.cause}." for bot in withdrawn]
    return Answer("\n".join([answer.text, *causes]), answer.more_games)


def report_fault(store: Store, game_number: int, seat: int) -> FaultReport:
    """Describe a stored fault, with the position in which it happened.

    Args:
        store: The run's games.
        game_number: The number of a game in which that seat faulted.
        seat: The seat that faulted.

    Returns:
        What the bot's author needs to make the fault happen again.

    Raises:
        FileError: The game is not stored, or is damaged.
    """
    fault = store.game(game_number).faults[seat]
    game = store.game(game_number, fault.move)  # as it stood when the bot faulted
    view = game.view(seat)
    return FaultReport(
        kind=fault.kind,
        cause=fault.cause,
        game=game_number,
        seat=seat,
        round=view.round,
        phase="over" if game.over else view.phase,
        hand=tuple(view.hand),
        position=None if is_between_rounds(fault.cause) else _position_code(game, seat),
        game_seed=str(game._seed),
        agent_seed=entrant_seed(
            game._seed or 0, store.entrant_number_when_played(game_number, seat), seat
        ),
        actions=tuple(ACTION_NAMES[action] for action in game.actions),
    )


def _position_code(game: Game, seat: int) -> str | None:
    """Write a line of Python that makes the seat's view, if the seat is to move and a line can."""
    if game.over or game.player != seat:
        return None
    line_and_view = position_line(game.view(seat))
    if line_and_view is None:
        return None
    line, _ = line_and_view
    return line


def history_of(results: Results) -> list[HistoryRow]:
    """Pick out what a folder's history keeps of a table.

    Args:
        results: The table.

    Returns:
        A row for each agent, in the table's order. A withdrawn bot has no rank and no figure.
    """
    ranked_count = len(results.ranked)
    return [
        HistoryRow(
            rank=agent.rank,
            of=ranked_count,
            name=agent.name,
            identity=agent.identity,
            games=agent.games,
            faults=agent.faults,
            ranked_by="behind_leader",
            figure=UNKNOWN if agent.rank is None else agent.behind_leader,
        )
        for agent in results.agents
    ]
