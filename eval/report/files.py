"""What a tournament leaves beside its database: a page, CSV, JSON and a few replays."""

import csv
import io
from collections import defaultdict  # OLD
from collections.abc import (
    Iterable,
    Iterator,
    Mapping,
    Sequence,  # OLD
)
from pathlib import Path
from typing import Any

import matplotlib  # OLD
import numpy as np  # OLD
from markupsafe import Markup  # OLD
from matplotlib.figure import Figure  # OLD

from fivecrowns_env._util.files import make_folder, write_json, write_text
from fivecrowns_env._util.names import cell_text, short_names
from fivecrowns_env.coach.mistakes import mistakes_in  # OLD
from fivecrowns_env.coach.review import review
from fivecrowns_env.eval.pages import render_page  # OLD
from fivecrowns_env.eval.replay.page import replay_page
from fivecrowns_env.eval.report import formatting, plots  # OLD
from fivecrowns_env.eval.report.history import History, read_history
from fivecrowns_env.eval.report.page import render_report
from fivecrowns_env.eval.runs.own_games import REPORTED_GAMES, reported_mistakes, sound_games
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.json_form import JsonResult, to_json
from fivecrowns_env.eval.stats.result_types import FaultReport, Results
from fivecrowns_env.game import Game

# An agent's results have these too, but they do not fit a cell.
_NESTED_KEYS = {"rounds", "seats", "worst_loss", "worst_losses", "classes", "first_faults"}
_BYTE_ORDER_MARK = "\ufeff"  # tells Excel that a file is UTF-8


def write_reports(results: Results, store: Store, folder: Path, shown: JsonResult) -> None:
    """Write a tournament's figures, its page, and each agent's worst loss and first faults.

    Args:
        results: The run's results.
        store: The run's games and history.
        folder: The run's folder.
        shown: The command's own result, for `results.json`.

    Raises:
        FileError: If a file cannot be written, or a stored game is damaged.
    """
    if isinstance(results, dict):  # OLD
        return _write_old_reports(results, store, folder, shown)  # OLD
    write_figure_files(results, read_history(store), folder, shown.to_json())
    games = _write_linked_games(results, store, make_folder(folder / "games"))
    mistakes = {agent.name: reported_mistakes(store, agent.name) for agent in results.agents}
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


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write rows of results as a CSV file that a spreadsheet opens safely.

    Args:
        path: The file to write.
        rows: The rows in their JSON form, all with the same keys. An interval under `x_ci` becomes
            the columns `x_low` and `x_high`.

    Raises:
        FileError: If the file cannot be written.
    """
    table = [dict(_cells(row)) for row in rows]
    columns = list(table[0]) if table else []
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(table)
    write_text(path, _BYTE_ORDER_MARK + text.getvalue())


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


# What follows reads results as dictionaries, and goes with its last user.
_LONGEST_LABEL = 36


def coaching(store: Store, name: str) -> dict[str, Any]:
    """What an agent gave up in its first games, for the macro `kinds`."""
    games = sound_games(store, store.schedule.names.index(name), REPORTED_GAMES)
    lost, mistakes = mistakes_in(games)
    return {"games": len(lost), "mistakes": mistakes}


def write_fault_position(store: Store, fault: dict[str, Any], stem: Path) -> None:
    store.game(fault["game"], len(fault["actions"])).save(f"{stem}-fault-seat-{fault['seat']}.json")


def write_figures(
    results: dict[str, Any], store: Store, folder: Path, shown: dict[str, Any]
) -> tuple[dict[str, list[dict[str, Any]]], int]:
    """Returns each agent's rows of the history, and the number of tables in it."""
    agents, history, past = results["agents"], store.history(), defaultdict(list)
    write_json(folder / "results.json", shown)
    write_csv(folder / "standings.csv", agents)
    write_csv(folder / "head_to_head.csv", results["head_to_head"])
    for part in ("rounds", "seats"):
        rows = ({"name": agent["name"]} | row for agent in agents for row in agent[part])
        write_csv(folder / f"{part}.csv", rows)
    for run, table in enumerate(history):
        for row in table["standings"]:
            past[row["name"]].append({"run": run, "time": table["time"]} | row)
    write_csv(folder / "history.csv", (row for rows in past.values() for row in rows))
    return past, len(history)


def report_page(template: str, results: dict[str, Any], **values: Any) -> str:
    agents = results["agents"]
    names = [agent["name"] for agent in agents]
    return render_page(
        template,
        results=results,
        formatting=formatting,
        pairs={(pair["agent"], pair["opponent"]): pair for pair in results["head_to_head"]},
        gaps=_old_intervals_plot(agents[: len(agents) - len(results["withdrawn"])]),
        labels=list(zip(names, short_names(names, _LONGEST_LABEL), strict=True)),
        colours=plots.COLOURS,
        points=_old_rounds_plot(agents, "mean_points", "mean points", 1),
        going_out=_old_rounds_plot(agents, "went_out_rate", "went out (%)", 100),
        **values,
    )


def _write_old_reports(
    results: dict[str, Any], store: Store, folder: Path, shown: dict[str, Any]
) -> None:
    """The figures, the page, and each agent's worst loss and first faults."""
    write_figures(results, store, folder, shown)
    games, agents = make_folder(folder / "games"), results["agents"]
    faults = [fault for agent in agents for fault in agent["first_faults"]]
    losses = [agent["worst_loss"] for agent in agents if agent["worst_loss"]]
    numbers = {each["game"] for each in faults + losses}
    linked = {number: write_game(store, number, games / f"game-{number}") for number in numbers}
    for fault in faults:
        write_fault_position(store, fault, games / f"game-{fault['game']}")
    coached = {agent["name"]: coaching(store, agent["name"]) for agent in agents}
    page = report_page("report/report.html", results, games=linked, coached=coached)
    write_text(folder / "report.html", page)


def _with_errors(rows: Sequence[dict[str, Any]], key: str) -> tuple[np.ndarray, np.ndarray]:
    values = np.array([row[key] for row in rows], float)
    return values, np.abs(np.array([row[f"{key}_ci"] for row in rows], float).T - values)


def _old_intervals_plot(agents: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A row for each agent, with places from 0 to 100. The page draws them, so names can wrap."""
    ends = [(each["behind_leader"], *each["behind_leader_ci"]) for each in agents]
    places = -np.array(
        [(gap, gap, gap) if low is None else (high, gap, low) for gap, low, high in ends]
    )
    places = 4 + 92 * (places - places.min(initial=0)) / (np.ptp(np.append(places, 0)) or 1)
    rows = zip(agents, places.round(1).tolist(), strict=True)
    return [{"text": formatting.figure(agent, "behind_leader"), "at": at} for agent, at in rows]


def _old_rounds_plot(
    agents: Sequence[dict[str, Any]], key: str, label: str, scale: float
) -> Markup:
    """A line for each of the first agents. The page gives the legend."""
    with matplotlib.rc_context(plots._STYLE):
        drawing = Figure(figsize=(5, 3.2), layout="constrained")
        axes, places = drawing.subplots(), np.arange(len(agents[0]["rounds"]))
        for agent, colour in zip(agents, plots.COLOURS, strict=False):
            values, errors = _with_errors(agent["rounds"], key)
            axes.errorbar(places, values * scale, errors * scale, fmt=".-", capsize=2, color=colour)
        axes.set_xticks(places, [str(each["cards"]) for each in agents[0]["rounds"]])
        axes.set(xlabel="cards dealt", ylabel=label)
        return plots._svg(drawing)
