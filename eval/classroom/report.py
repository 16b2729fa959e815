"""A league's pages: the tournament's report with each bot's past, and a page for each author."""

import filecmp
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from fivecrowns_env._util.files import make_folder, read_json, replacing, write_text
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.report import files
from fivecrowns_env.eval.report.history import read_history
from fivecrowns_env.eval.report.page import render_report, render_with_text
from fivecrowns_env.eval.runs.own_games import reported_mistakes
from fivecrowns_env.eval.runs.storage.logs import file_stem, log_name
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.json_form import to_json
from fivecrowns_env.eval.stats.result_types import Results, Standing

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


def _playing_details(agent: Standing, store: Store, folder: Path) -> dict[str, Any]:
    faults, losses, name = [], [], agent.name
    for fault in agent.first_faults:
        stem = _game_files(store, fault.game, folder)
        files.write_fault_record(store, fault, stem)
        faults.append(to_json(fault) | {"file": stem.name, "report": fault})
    for loss in agent.worst_losses:
        names, stem = store.game(loss.game, 0).names, _game_files(store, loss.game, folder)
        opponents = [other for other in names if other != name]
        place = {"seat": names.index(name), "file": stem.name, "opponents": opponents}
        losses.append(to_json(loss) | place)
    log = log_name(store.schedule.entrants[store.schedule.names.index(name)])
    return {
        "coached": reported_mistakes(store, name),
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


def _figure_in(row: dict[str, Any], key: str) -> Figure:
    return Figure(row[key], *row[f"{key}_ci"])


def write_league_reports(
    results: Results, store: Store, folder: Path, public: dict[str, Any]
) -> None:
    """`public` is the league's whole result as JSON, which has no seeds."""
    playing, once_rejected = {a.name: a for a in results.agents}, _past_rejections(folder)
    history = read_history(store)
    files.write_figure_files(results, history, folder, public)
    files.write_csv(folder / "grades.csv", public["grades"])
    for name in ("games", "logs", "bots", "handouts"):
        make_folder(folder / name)
    grades, published = {row["entry"]: row for row in public["grades"]}, {"report.html"}
    shared = {"history": history, "file_stem": file_stem, "figure_in": _figure_in}
    sound = {each["name"]: each for each in public["agents"] if each["games"] > each["faults"]}
    by_round = [[each["mean_points"] for each in agent["rounds"]] for agent in sound.values()]
    causes = {entry["name"]: entry["cause"] for entry in public["rejected"] + public["withdrawn"]}
    # A bot that has left gets a new page too, or its old one would show a rank that it has lost.
    for name in {*playing, *causes, *history.by_name, *once_rejected}:
        details = {}
        if agent := playing.get(name):
            details = _playing_details(agent, store, folder)
            details["rounds"] = (
                _weakest_rounds(sound[name], np.median(by_round, axis=0)) if name in sound else []
            )
            published |= _linked_files(details)
        values = shared | details | {"results": results, "name": name}
        values |= {"agent": agent, "cause": causes.get(name)}
        published.add(page := f"bots/{file_stem(name)}.html")
        write_text(folder / page, render_with_text("classroom/author.html", grade=None, **values))
        if name not in grades or grades[name]["handout"]:
            handout = render_with_text(
                "classroom/author.html", grade=grades.get(name, {"entry": name}), **values
            )
            write_text(folder / "handouts" / Path(page).name, handout)
    report = render_report("classroom/league.html", results, rejected=public["rejected"], **shared)
    write_text(folder / "report.html", report)
    _publish(published, folder)
