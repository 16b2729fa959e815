"""A league's pages: the tournament's report with each bot's past, and a page for each author."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from fivecrowns_env._util.files import write_text
from fivecrowns_env.eval.league.standings import without_seeds, worst_losses
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.report import files, formatting
from fivecrowns_env.eval.storage.bot_logs import file_stem, lasting_log_name
from fivecrowns_env.eval.storage.league_store import LeagueStore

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


def _game_files(store: LeagueStore, game: int, folder: Path) -> Path:
    stem = folder / "games" / store.lasting_name(game)
    if not stem.with_suffix(".html").exists():
        files.write_game(store, game, stem)
    return stem


def _playing_details(
    agent: dict[str, Any], losses: list[tuple[float, int]], store: LeagueStore, folder: Path
) -> dict[str, Any]:
    faults = []
    for fault in agent["first_faults"]:
        stem = _game_files(store, fault["game"], folder)
        files.write_fault_position(store, fault, stem)
        faults.append(fault | {"file": stem.name})
    log = lasting_log_name(agent["name"], agent["identity"])
    return {
        "faults": faults,
        "losses": [
            {
                "margin": margin,
                "seat": store.replay(game, 0)[1].index(agent["name"]),
                "file": _game_files(store, game, folder).name,
                "opponents": [name for name in store.lineup_of(game) if name != agent["name"]],
            }
            for margin, game in losses
        ],
        "log_file": log,
        "log": _end_of_log(folder / "logs" / log),
    }


def write_league_reports(results: dict[str, Any], store: LeagueStore, folder: Path) -> None:
    public, agents = without_seeds(results), results["agents"]
    files.write_figures(public, folder)
    files.make_folder(folder / "games")
    pages = files.make_folder(folder / "bots")
    history, past = store.history(), defaultdict(list)
    for run, table in enumerate(history):
        for row in table["standings"]:
            past[row["name"]].append({"run": run, "time": table["time"]} | row)
    files.write_csv(folder / "history.csv", (row for rows in past.values() for row in rows))
    shared = {"past": past, "runs": len(history), "file_stem": file_stem}
    medians = np.median([[each["mean_points"] for each in a["rounds"]] for a in agents], axis=0)
    losses, playing = worst_losses(store), {agent["name"]: agent for agent in agents}
    causes = {entry["name"]: entry["cause"] for entry in results["rejected"]}
    # A bot that has left gets a new page too, or its old one would show a rank that it has lost.
    names = {*playing, *causes, *past}
    for page_file in {*pages.glob("*.html")} - {pages / f"{file_stem(n)}.html" for n in names}:
        page_file.unlink()  # of an entry that never played, and has gone
    for name in names:
        details = {}
        if agent := playing.get(name):
            details = _playing_details(agent, losses[name], store, folder)
            details["rounds"] = _weakest_rounds(agent, medians)
        page = render_page(
            "league/author.html",
            results=public,
            formatting=formatting,
            name=name,
            agent=agent,
            cause=causes.get(name),
            **shared | details,
        )
        write_text(pages / f"{file_stem(name)}.html", page)
    write_text(folder / "report.html", files.report_page("league/league.html", public, **shared))
