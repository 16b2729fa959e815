"""A row for every student, and for every other entry."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.eval.classroom.baselines import BaselineGames
from fivecrowns_env.eval.classroom.classes import Student
from fivecrowns_env.eval.classroom.entries import Intake
from fivecrowns_env.eval.runs.own_games import REPORTED_GAMES, sound_games
from fivecrowns_env.eval.runs.storage.logs import file_stem
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.intervals import Estimate, with_intervals
from fivecrowns_env.game import steps

_KNOWN_PLAYERS = ("greedy", "expert", "ppo", "master")
_SAME_SHARE, _FEWEST_MOVES = 0.98, 50  # the closest two of those agree on about 90% of moves


def plays_like(store: Store, entrant: int) -> str:
    """The built-in agent that would have made nearly all of its moves, if any."""
    agents = [make_agent(name) for name in _KNOWN_PLAYERS]
    agreed = [
        [agent.act(view) == action for agent in agents]
        for _, game, seat in sound_games(store, entrant, REPORTED_GAMES // 2)
        for view, action, _ in steps(game)
        if view.seat == seat
    ]
    if len(agreed) < _FEWEST_MOVES:
        return ""
    shares = np.mean(agreed, axis=0)
    return _KNOWN_PLAYERS[shares.argmax()] if shares.max() >= _SAME_SHARE else ""


def grade_rows(
    results: dict[str, Any],
    store: Store,
    entries: Intake,
    fingerprints: Mapping[str, str],
    baselines: Sequence[str],
    games: BaselineGames,
) -> list[dict[str, Any]]:
    playing = {agent["name"]: agent for agent in results["agents"]}
    rejected = {each["name"]: each["cause"] for each in results["rejected"]}
    withdrawn = games.withdrawn | {each["name"]: each["cause"] for each in results["withdrawn"]}
    files = {e.name: safe_text(e.redacted(e.located()[0].target)) for e in store.schedule.entrants}
    twins, rows = defaultdict(list), []
    for name, fingerprint in fingerprints.items():
        twins[fingerprint].append(safe_text(name))
    for source in (*sorted(entries.sources, key=str.casefold), *baselines):
        name = safe_text(source)
        agent = playing.get(name, {})
        status = "rejected" if name in rejected else "withdrawn" if name in withdrawn else "played"
        is_judged = status == "played" and source in entries.sources
        margins = {
            f"vs_{each}": games.margins.get((name, each), Estimate.of(np.zeros(0)))
            for each in baselines
        }
        row = {
            "entry": name,
            "late": "late" * getattr(entries.sources.get(source), "late", False),
            "status": status,
            "cause": rejected.get(name) or withdrawn.get(name, ""),
            "rank": list(playing).index(name) + 1 if status == "played" else None,
            "faults": agent["faults"] + games.faults.get(name, 0) if agent else None,
            "same_as": "; ".join(n for n in twins[fingerprints.get(source, "")] if n != name),
            "plays_like": plays_like(store, store.schedule.names.index(name)) if is_judged else "",
        } | with_intervals(**margins)
        row |= {
            "file": files.get(name, ""),
            "handout": f"{file_stem(name)}.html" * (source in entries.sources),
        }
        for student in entries.students(source) or [Student(name, "")]:
            rows.append({"student": safe_text(student.name), "student_id": student.id} | row)
    return rows
