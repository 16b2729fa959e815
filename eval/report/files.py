"""What a tournament leaves beside its database: a page, CSV, JSON and a few replays."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import write_text
from fivecrowns_env._util.names import printable, short_names
from fivecrowns_env.agents.coach.review import review_of
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.replay.page import replay_page
from fivecrowns_env.eval.report import formatting, plots
from fivecrowns_env.eval.storage.store import Store
from fivecrowns_env.game import NamedGame

_LONGEST_LABEL = 36  # the standings give each name whole


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    cells = {}
    for key, value in row.items():
        if key.endswith("_ci"):
            cells[f"{key[:-3]}_low"], cells[f"{key[:-3]}_high"] = value
        elif isinstance(value, str):  # a spreadsheet would run it as a formula
            text = formatting.printable(value)
            cells[key] = f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
        elif key not in ("rounds", "seats", "worst_loss", "first_faults"):
            cells[key] = value
    return cells


def write_csv(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    table, text = [_cells(row) for row in rows], io.StringIO()
    writer = csv.DictWriter(text, table[0], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(table)
    write_text(path, "\ufeff" + text.getvalue())  # the mark tells Excel that it is UTF-8


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot write {folder}: {error.strerror}") from None
    return folder


def write_game(store: Store, number: int, stem: Path) -> NamedGame:
    """A game's record, and its replay. A search would take longer than many a tournament."""
    named = store.named_game(number)
    named.record().save(stem.with_suffix(".json"))
    page = replay_page(named, review_of(named, search=False), ("../report.html", "Report"))
    write_text(stem.with_suffix(".html"), page)
    return named


def write_fault_position(store: Store, fault: dict[str, Any], stem: Path) -> None:
    position = store.named_game(fault["game"], len(fault["actions"]))
    position.record().save(f"{stem}-fault-seat-{fault['seat']}.json")


def write_figures(results: dict[str, Any], folder: Path) -> None:
    agents = results["agents"]
    write_text(folder / "results.json", json.dumps(results, indent=2) + "\n")
    write_csv(folder / "standings.csv", agents)
    write_csv(folder / "head_to_head.csv", results["head_to_head"])
    for part in ("rounds", "seats"):
        rows = ({"name": agent["name"]} | row for agent in agents for row in agent[part])
        write_csv(folder / f"{part}.csv", rows)


def report_page(template: str, results: dict[str, Any], **values: Any) -> str:
    agents, key = results["agents"], results["ranked_by"]
    names = [printable(agent["name"]) for agent in agents]
    return render_page(
        template,
        results=results,
        formatting=formatting,
        pairs={(pair["agent"], pair["opponent"]): pair for pair in results["head_to_head"]},
        margins=key not in ("win_rate", "rating") and plots.intervals_plot(agents, key),
        ratings=plots.intervals_plot(agents, "rating"),
        labels=list(zip(names, short_names(names, _LONGEST_LABEL), strict=True)),
        colours=plots.COLOURS,
        points=plots.rounds_plot(agents, "mean_points", "mean points", 1),
        going_out=plots.rounds_plot(agents, "went_out_rate", "went out (%)", 100),
        **values,
    )


def write_reports(results: dict[str, Any], store: Store, folder: Path) -> None:
    """The figures, the page, and each agent's worst loss and first faults."""
    write_figures(results, folder)
    games, agents = make_folder(folder / "games"), results["agents"]
    faults = [fault for agent in agents for fault in agent["first_faults"]]
    losses = [agent["worst_loss"] for agent in agents if agent["worst_loss"]]
    numbers = {each["game"] for each in faults + losses}
    shown = {number: write_game(store, number, games / f"game-{number}") for number in numbers}
    for fault in faults:
        write_fault_position(store, fault, games / f"game-{fault['game']}")
    write_text(folder / "report.html", report_page("report/report.html", results, games=shown))
