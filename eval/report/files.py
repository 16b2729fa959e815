"""What a tournament leaves beside its database: a page, CSV, JSON and a few replays."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import make_folder, write_json, write_text
from fivecrowns_env._util.names import cell_text, short_names
from fivecrowns_env.coach.mistakes import mistakes_in
from fivecrowns_env.coach.review import review
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.replay.page import replay_page
from fivecrowns_env.eval.report import formatting, plots
from fivecrowns_env.eval.runs.own_games import REPORTED_GAMES, sound_games
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.game import Game

_LONGEST_LABEL = 36  # the standings give each name whole


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    cells = {}
    for key, value in row.items():
        if key.endswith("_ci"):
            cells[f"{key[:-3]}_low"], cells[f"{key[:-3]}_high"] = value
        elif key not in (
            "rounds",
            "seats",
            "worst_loss",
            "worst_losses",
            "classes",
            "first_faults",
        ):
            cells[key] = cell_text(value) if isinstance(value, str) else value
    return cells


def write_csv(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    table, text = [_cells(row) for row in rows], io.StringIO()
    writer = csv.DictWriter(text, table[0] if table else (), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(table)
    write_text(path, "\ufeff" + text.getvalue())  # the mark tells Excel that it is UTF-8


def write_game(store: Store, number: int, stem: Path) -> Game:
    """A game's record, and its replay. A search would take longer than many a tournament."""
    game = store.game(number)
    game.save(stem.with_suffix(".json"))
    page = replay_page(game, review(game, search=False), ("../report.html", "Report"))
    write_text(stem.with_suffix(".html"), page)
    return game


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
        gaps=plots.intervals_plot(agents[: len(agents) - len(results["withdrawn"])]),
        labels=list(zip(names, short_names(names, _LONGEST_LABEL), strict=True)),
        colours=plots.COLOURS,
        points=plots.rounds_plot(agents, "mean_points", "mean points", 1),
        going_out=plots.rounds_plot(agents, "went_out_rate", "went out (%)", 100),
        **values,
    )


def write_reports(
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
