"""How one entrant played in the league's own games, for its author and the teacher."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fivecrowns_env.coach.mistakes import Mistakes
from fivecrowns_env.eval.runs.game_names import game_name
from fivecrowns_env.eval.runs.own_games import reported_mistakes
from fivecrowns_env.eval.runs.storage.logs import log_name
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.result_types import FaultReport, Results, RoundFigures, Standing

_ROUNDS_SHOWN = 3
_LOG_BYTES_SHOWN = 20_000


@dataclass(frozen=True)
class TableFault:
    """A fault in one of the league's own games, whose cards are no secret.

    Attributes:
        game_name: The game's lasting name, which the log uses too.
        report: What went wrong, and in which position.
        traceback: The traceback of a crash, or "" if none was stored.
    """

    game_name: str
    report: FaultReport
    traceback: str


@dataclass(frozen=True)
class WeakRound:
    """A round in which an entrant takes more points than the median bot.

    Attributes:
        number: The round's number, counted from 1.
        figures: The entrant's figures in that round.
        median: The median bot's points in that round.
        behind: How many more points the entrant takes.
    """

    number: int
    figures: RoundFigures
    median: float
    behind: float


@dataclass(frozen=True)
class TablePlay:
    """One entrant's part in the league's table. Nothing here comes from the graded games.

    Attributes:
        games: The number of its games.
        faults: The number of its faults.
        first_faults: The first few of those.
        withdrawal: Why it was withdrawn from the table, or "" if it was not.
        mistakes: What it gave up against `master`'s choices.
        weakest_rounds: The rounds in which it is furthest behind the median bot.
        log_name: The name of its file in `logs/`.
        log: The end of what it printed.
    """

    games: int
    faults: int
    first_faults: tuple[TableFault, ...]
    withdrawal: str
    mistakes: Mistakes
    weakest_rounds: tuple[WeakRound, ...]
    log_name: str
    log: str


def table_plays(
    table: Results, store: Store, logs_folder: Path, threads: int | None
) -> dict[str, TablePlay]:
    """Look at how everyone in a league's table played.

    Args:
        table: The league's standings.
        store: The table's games.
        logs_folder: The folder of the table's logs.
        threads: How many cores may judge the moves, or None for all.

    Returns:
        The play of each entry and baseline, by name.
    """
    withdrawals = {each.name: each.cause for each in table.withdrawn}
    logs = {entrant.name: log_name(entrant) for entrant in store.schedule.entrants}
    medians = _median_points(table.ranked)
    plays = {}
    for agent in table.agents:
        plays[agent.name] = TablePlay(
            games=agent.games,
            faults=agent.faults,
            first_faults=tuple(_table_fault(report, store) for report in agent.first_faults),
            withdrawal=withdrawals.get(agent.name, ""),
            mistakes=reported_mistakes(store, agent.name, threads),
            weakest_rounds=weakest_rounds(agent.rounds, medians),
            log_name=logs[agent.name],
            log=_end_of_log(logs_folder / logs[agent.name]),
        )
    return plays


def weakest_rounds(
    rounds: Sequence[RoundFigures], medians: Sequence[float]
) -> tuple[WeakRound, ...]:
    """Find where an entrant is furthest behind the median bot, since long rounds cost everyone.

    Args:
        rounds: The entrant's figures in each round.
        medians: The median bot's points in each round, or nothing if no bot has any.

    Returns:
        The worst few of the rounds in which it is behind, the worst first.
    """
    weak_rounds = []
    for number, (figures, median) in enumerate(zip(rounds, medians, strict=False), 1):
        points = figures.mean_points.value
        if points is not None and points > median:
            weak_rounds.append(WeakRound(number, figures, median, behind=points - median))
    weak_rounds.sort(key=lambda each: each.behind, reverse=True)
    return tuple(weak_rounds[:_ROUNDS_SHOWN])


def _median_points(agents: Sequence[Standing]) -> list[float]:
    """Take each round's median over the agents that played some game without a fault."""
    points = [
        [figures.mean_points.value for figures in agent.rounds]
        for agent in agents
        if agent.games > agent.faults
    ]
    if not points:
        return []
    return np.median(np.array(points, float), axis=0).tolist()


def _table_fault(report: FaultReport, store: Store) -> TableFault:
    """Add to a fault's report its game's lasting name and its traceback."""
    name = game_name(store.schedule, report.game)
    return TableFault(name, report, store.traceback(report.game, report.seat))


def _end_of_log(path: Path) -> str:
    """Read a log's last whole lines, since half of a line could hold half of a student's id."""
    if not path.is_file():
        return ""
    start = max(0, os.path.getsize(path) - _LOG_BYTES_SHOWN)
    with open(path, "rb") as log:
        log.seek(start)
        text = log.read().decode(errors="replace")
    if start > 0:
        _, _, whole_lines = text.partition("\n")
        return f"[earlier output is left out]\n{whole_lines}"
    return text
