"""What a tournament leaves beside its database: a page, CSV, JSON and a few replays."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import make_folder, write_json, write_text
from fivecrowns_env._util.names import cell_text
from fivecrowns_env.coach.review import review
from fivecrowns_env.eval.replay.page import replay_page
from fivecrowns_env.eval.report.history import History, read_history
from fivecrowns_env.eval.report.page import render_report
from fivecrowns_env.eval.runs.own_games import reported_mistakes
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.json_form import JsonResult, to_json
from fivecrowns_env.eval.stats.result_types import FaultReport, Results
from fivecrowns_env.game import Game

# An agent's results have these too, but they do not fit a cell.
_NESTED_KEYS = {"rounds", "seats", "worst_loss", "worst_losses", "classes", "first_faults"}
_BYTE_ORDER_MARK = "\ufeff"  # tells Excel that a file is UTF-8


def write_reports(
    results: Results, store: Store, folder: Path, shown: JsonResult, threads: int | None
) -> None:
    """Write a tournament's figures, its page, and each agent's worst loss and first faults.

    Args:
        results: The run's results.
        store: The run's games and history.
        folder: The run's folder.
        shown: The command's own result, for `results.json`.
        threads: How many cores may judge the agents' moves, or None for all.

    Raises:
        FileError: If a file cannot be written, or a stored game is damaged.
    """
    write_figure_files(results, read_history(store), folder, shown.to_json())
    games = _write_linked_games(results, store, make_folder(folder / "games"))
    mistakes = {
        agent.name: reported_mistakes(store, agent.name, threads) for agent in results.agents
    }
    page = render_report("report/tournament.html", results, games=games, mistakes=mistakes)
    write_text(folder / "report.html", page)


def write_figure_files(
    results: Results, history: History, folder: Path, shown_json: Mapping[str, Any]
) -> None:
    """Write a run's `results.json` and its five CSV files.

    Args:
        results: The run's results.
        history: The folder's tables so far, with the latest.
        folder: The run's folder.
        shown_json: What `results.json` is to hold.

    Raises:
        FileError: If a file cannot be written.
    """
    agents = results.agents
    rounds = [{"name": agent.name} | to_json(row) for agent in agents for row in agent.rounds]
    seats = [{"name": agent.name} | to_json(row) for agent in agents for row in agent.seats]
    past_standings = [past for standings in history.by_name.values() for past in standings]
    write_json(folder / "results.json", shown_json)
    write_csv(folder / "standings.csv", map(to_json, agents))
    write_csv(folder / "head_to_head.csv", map(to_json, results.head_to_head))
    write_csv(folder / "rounds.csv", rounds)
    write_csv(folder / "seats.csv", seats)
    write_csv(folder / "history.csv", map(to_json, past_standings))


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], *, for_excel: bool = True) -> None:
    """Write rows of results as a CSV file that a spreadsheet opens safely.

    Args:
        path: The file to write.
        rows: The rows in their JSON form, all with the same keys. An interval under `x_ci` becomes
            the columns `x_low` and `x_high`.
        for_excel: Whether to begin with the mark by which Excel knows UTF-8. A plain reader takes
            that mark for a part of the first column's name.

    Raises:
        FileError: If the file cannot be written.
    """
    table = [dict(_cells(row)) for row in rows]
    columns = list(table[0]) if table else []
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(table)
    mark = _BYTE_ORDER_MARK if for_excel else ""
    write_text(path, mark + text.getvalue())


def _cells(row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield a JSON row's columns and cells: two for an interval, and none for a nested result."""
    for key, value in row.items():
        if key in _NESTED_KEYS:
            continue
        if key.endswith("_ci"):
            figure_name = key.removesuffix("_ci")
            low, high = value
            yield f"{figure_name}_low", low
            yield f"{figure_name}_high", high
        elif isinstance(value, str):
            yield key, cell_text(value)  # so that no name runs as a formula
        else:
            yield key, value


def write_game(store: Store, number: int, stem: Path) -> Game:
    """Write one stored game as a record, and as a page that replays and reviews it.

    Args:
        store: The run's games.
        number: The game's number.
        stem: The two files' path without `.json` or `.html`, one folder below the report.

    Returns:
        The game.

    Raises:
        FileError: If a file cannot be written, or the game is missing or damaged.
    """
    game = store.game(number)
    game.save(stem.with_suffix(".json"))
    quick_review = review(game, search=False)  # a search takes longer than many a tournament
    page = replay_page(game, quick_review, back=("../report.html", "Report"))
    write_text(stem.with_suffix(".html"), page)
    return game


def write_fault_record(store: Store, fault: FaultReport, stem: Path) -> None:
    """Write the record of a game up to a fault, as `STEM-fault-seat-N.json`.

    Args:
        store: The run's games.
        fault: The fault at which the record stops.
        stem: The start of the file's path.

    Raises:
        FileError: If the file cannot be written, or the game is missing or damaged.
    """
    game_until_fault = store.game(fault.game, len(fault.actions))
    game_until_fault.save(f"{stem}-fault-seat-{fault.seat}.json")


def _write_linked_games(results: Results, store: Store, games_folder: Path) -> dict[int, Game]:
    """Write the games of each agent's worst loss and first faults, and return them by number."""
    numbers = set()
    for agent in results.agents:
        if agent.worst_loss is not None:
            numbers.add(agent.worst_loss.game)
        for fault in agent.first_faults:
            numbers.add(fault.game)
            write_fault_record(store, fault, games_folder / f"game-{fault.game}")
    return {
        number: write_game(store, number, games_folder / f"game-{number}") for number in numbers
    }
