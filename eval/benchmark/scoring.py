"""Combine the standings of the rows' tournaments into the benchmark's scores."""

from collections.abc import Callable, Sequence

from fivecrowns_env import __version__
from fivecrowns_env.eval.benchmark import protocol
from fivecrowns_env.eval.benchmark.answer import benchmark_answer
from fivecrowns_env.eval.benchmark.protocol import Reading, Row, over_rows, over_seeds
from fivecrowns_env.eval.benchmark.results import (
    AgentScores,
    BenchmarkResults,
    RowFault,
    RowScores,
    Scores,
)
from fivecrowns_env.eval.benchmark.settings import BenchmarkSettings
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.notable_games import GAMES_SHOWN
from fivecrowns_env.eval.stats.result_types import RESULTS_VERSION, Standing

Standings = dict[Row, Standing]  # one agent's, as each row's tournament gave them


def benchmark_results(
    settings: BenchmarkSettings, entrants: Sequence[Entrant], standings: Sequence[Standings]
) -> BenchmarkResults:
    """Sum up a benchmark whose rows have all been played.

    Args:
        settings: The benchmark's settings.
        entrants: The agents that were scored.
        standings: Each agent's standing in every row, in the order of `entrants`.

    Returns:
        The score of the agent or of the method, with those of each rule set, row and agent.
    """
    suite = protocol.SUITES[settings.suite]
    name = protocol.protocol_name(settings.suite, settings.seed)
    games = len(entrants) * settings.deals * sum(row.players for row in suite.rows)
    move_seconds = max(entrant.limits.move_seconds for entrant in entrants)
    used = {"deals": settings.deals, "move_seconds": move_seconds}
    answer, more_seeds = benchmark_answer(
        who=_subject(entrants),
        protocol=name,
        rivals=" and ".join(dict.fromkeys(row.opponent for row in suite.rows)),
        agents=_by_agent(standings, suite.rows, _score),
        games=games,
        deals=settings.deals,
    )
    by_game = {}
    for game in suite.games:
        by_game[game] = _scores(standings, [row for row in suite.rows if row.rules == game])
    return BenchmarkResults(
        version=RESULTS_VERSION,
        answer=answer,
        more_seeds=more_seeds,
        benchmark=name,
        departures=tuple(key for key in used if used[key] != protocol.SETTINGS[key]),
        scores=_scores(standings, suite.rows),
        by_game=by_game,
        rows=tuple(RowScores(row, _scores(standings, [row])) for row in suite.rows),
        agents=tuple(map(_agent_scores, entrants, standings)),
        deals=settings.deals,
        move_seconds=move_seconds,
        seed=settings.seed,
        games=games,
        critics=protocol.CRITICS,
        release=__version__,
    )


def _subject(entrants: Sequence[Entrant]) -> str:
    """Name whom the answer is about: the only agent, or the method that trained them all."""
    if len(entrants) == 1:
        return entrants[0].name
    return f"The method behind these {len(entrants)} models"


def _score(standing: Standing) -> Figure:
    """Give the figure that the benchmark scores: the margin with the luck taken out."""
    return standing.adjusted_margin or UNKNOWN


def _by_agent(
    standings: Sequence[Standings], rows: Sequence[Row], figure_of: Callable[[Standing], Figure]
) -> list[Reading]:
    """Average one figure over the given rows, for each agent in turn."""
    readings = []
    for agent_standings in standings:
        figures = [figure_of(agent_standings[row]) for row in rows]
        readings.append(over_rows([Reading.covering(figure) for figure in figures]))
    return readings


def _scores(standings: Sequence[Standings], rows: Sequence[Row]) -> Scores:
    """Average each of the benchmark's figures over the given rows, and then over the agents."""
    scores = _by_agent(standings, rows, _score)
    # The margin as played would credit a bot with whatever `random` won after its fault.
    margins = _by_agent(standings, rows, lambda standing: standing.counted_margin)
    return Scores(
        score=over_seeds(scores).figure(),
        margin=over_seeds(margins).figure(),
        win_rate=_win_rate(standings, rows),
        faults=sum(agent_standings[row].faults for agent_standings in standings for row in rows),
    )


def _win_rate(standings: Sequence[Standings], rows: Sequence[Row]) -> Figure:
    """Average the win rates over the given rows and the agents, with an interval from 0 to 1."""
    if len(standings) == 1 and len(rows) == 1:  # which keeps its own lopsided interval
        return standings[0][rows[0]].win_rate
    rate = over_seeds(_by_agent(standings, rows, lambda standing: standing.win_rate))
    return Figure(rate.mean, max(0.0, rate.mean - rate.reach), min(1.0, rate.mean + rate.reach))


def _agent_scores(entrant: Entrant, standings: Standings) -> AgentScores:
    """Sum up one agent's standings in all the rows, with its first few faults."""
    faults = []
    for row, standing in standings.items():
        faults += [RowFault(row, fault) for fault in standing.first_faults]
    return AgentScores(
        name=entrant.name,
        spec=entrant.shown_spec,
        scores=_scores([standings], list(standings)),
        first_faults=tuple(faults[:GAMES_SHOWN]),
        identities={row.rules: standing.identity for row, standing in standings.items()},
    )
