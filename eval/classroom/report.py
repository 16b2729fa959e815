"""A league's pages: the tournament's report with each bot's past, and a page for each author."""

import filecmp
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from fivecrowns_env._util.files import make_folder, read_json, replacing, write_text
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.report import files, formatting
from fivecrowns_env.eval.runs.storage.logs import file_stem, log_name
from fivecrowns_env.eval.runs.storage.store import Store

_ROUNDS_SHOWN = 3
_LOG_BYTES_SHOWN = 20_000


def _weakest_rounds(agent: dict[str, Any], medians: np.ndarray) -> list[dict[str, Any]]:
    """By how far it is behind the median bot, since long rounds cost everyone more."""
    rounds = [
        each | {"number": number, "median": median, "behind": each["mean_points"] - median}
        for number, (each, median) in enumerate(zip(agent["rounds"], medians, strict=True), 1)
    ]
    return sorted(rounds, key=lambda each: -each["behind"])[:_ROUNDS_SHOWN]


def _end_of_log(path: Path) -> str:
    if not path.is_file():
        return ""
    with open(path, "rb") as log:
        log.seek(max(0, os.path.getsize(path) - _LOG_BYTES_SHOWN))
        return log.read().decode(errors="replace")


def _game_files(store: Store, game: int, folder: Path) -> Path:
    """Named for who played it, since a game's number changes with the entries."""
    deal, lineup, rotation = store.schedule.place_of(game)
    stem = folder / "games" / f"{store.schedule.label(lineup)[:6].hex()}-{deal}-{rotation}"
    if not stem.with_suffix(".html").exists():
        files.write_game(store, game, stem)
    return stem


def _playing_details(agent: dict[str, Any], store: Store, folder: Path) -> dict[str, Any]:
    faults, losses, name = [], [], agent["name"]
    for fault in agent["first_faults"]:
        stem = _game_files(store, fault["game"], folder)
        files.write_fault_position(store, fault, stem)
        faults.append(fault | {"file": stem.name})
    for loss in agent["worst_losses"]:
        names, stem = store.game(loss["game"], 0).names, _game_files(store, loss["game"], folder)
        opponents = [other for other in names if other != name]
        losses.append(loss | {"seat": names.index(name), "file": stem.name, "opponents": opponents})
    log = log_name(store.schedule.entrants[store.schedule.names.index(name)])
    return {
        "coached": files.coaching(store, name),
        "faults": faults,
        "losses": losses,
        "log_file": log,
        "log": _end_of_log(folder / "logs" / log),
    }


def _past_rejections(folder: Path) -> set[str]:
    """Those in the results that are about to be replaced, whose pages are out of date too."""
    try:
        return {each["name"] for each in read_json(folder / "results.json", 10**9)["rejected"]}
    except (FileError, KeyError, TypeError):
        return set()


def _linked_files(details: dict[str, Any]) -> set[str]:
    games = {f"games/{each['file']}.html" for each in details["faults"] + details["losses"]}
    positions = {"games/{file}-fault-seat-{seat}.json".format_map(f) for f in details["faults"]}
    return games | positions | ({f"logs/{details['log_file']}"} if details["log"] else set())


def _publish(names: set[str], folder: Path) -> None:
    """Copy the pages and what they link to, so that nothing private lies beside them."""
    for name in names:
        make_folder((target := folder / "public" / name).parent)
        if not (target.is_file() and filecmp.cmp(folder / name, target, shallow=False)):
            with replacing(target) as partial:
                shutil.copyfile(folder / name, partial)


def write_league_reports(
    results: dict[str, Any], store: Store, folder: Path, public: dict[str, Any]
) -> None:
    playing, once_rejected = {a["name"]: a for a in results["agents"]}, _past_rejections(folder)
    past, runs = files.write_figures(public, store, folder, public)
    files.write_csv(folder / "grades.csv", results["grades"])
    for name in ("games", "logs", "bots", "handouts"):
        make_folder(folder / name)
    grades, published = {row["entry"]: row for row in results["grades"]}, {"report.html"}
    shared = {"past": past, "runs": runs, "file_stem": file_stem}
    sound = {name: agent for name, agent in playing.items() if agent["games"] > agent["faults"]}
    by_round = [[each["mean_points"] for each in agent["rounds"]] for agent in sound.values()]
    causes = {entry["name"]: entry["cause"] for entry in results["rejected"] + results["withdrawn"]}
    # A bot that has left gets a new page too, or its old one would show a rank that it has lost.
    for name in {*playing, *causes, *past, *once_rejected}:
        details = {}
        if agent := playing.get(name):
            details = _playing_details(agent, store, folder)
            details["rounds"] = (
                _weakest_rounds(agent, np.median(by_round, axis=0)) if name in sound else []
            )
            published |= _linked_files(details)
        values = shared | details | {"results": public, "formatting": formatting, "name": name}
        values |= {"agent": agent, "cause": causes.get(name)}
        published.add(page := f"bots/{file_stem(name)}.html")
        write_text(folder / page, render_page("classroom/author.html", grade=None, **values))
        if name not in grades or grades[name]["handout"]:
            handout = render_page(
                "classroom/author.html", grade=grades.get(name, {"entry": name}), **values
            )
            write_text(folder / "handouts" / Path(page).name, handout)
    write_text(folder / "report.html", files.report_page("classroom/league.html", public, **shared))
    _publish(published, folder)
