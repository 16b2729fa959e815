"""A row for every student, and for every other entry."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.eval.classroom.baselines import BaselineGames
from fivecrowns_env.eval.classroom.classes import Student
from fivecrowns_env.eval.classroom.field import LeagueField
from fivecrowns_env.eval.runs.own_games import REPORTED_GAMES, sound_games
from fivecrowns_env.eval.runs.storage.logs import file_stem
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.figures import UNKNOWN
from fivecrowns_env.eval.stats.result_types import Results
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
    table: Results,
    rejected: Mapping[str, str],
    store: Store,
    field: LeagueField,
    games: BaselineGames,
) -> list[dict[str, Any]]:
    entries, fingerprints, baselines = field.entries, field.fingerprints, field.baselines
    playing = {agent.name: agent for agent in table.agents}
    withdrawn = games.withdrawn | {each.name: each.cause for each in table.withdrawn}
    files = {e.name: safe_text(e.redacted(e.located()[0].target)) for e in store.schedule.entrants}
    twins, rows = defaultdict(list), []
    for name, fingerprint in fingerprints.items():
        twins[fingerprint].append(safe_text(name))
    for source in (*sorted(entries.sources, key=str.casefold), *baselines):
        name = safe_text(source)
        agent = playing.get(name)
        status = "rejected" if name in rejected else "withdrawn" if name in withdrawn else "played"
        is_judged = status == "played" and source in entries.sources
        row: dict[str, Any] = {
            "entry": name,
            "late": "late" * getattr(entries.sources.get(source), "late", False),
            "status": status,
            "cause": rejected.get(name) or withdrawn.get(name, ""),
            "rank": agent.rank if agent and status == "played" else None,
            "faults": agent.faults + games.faults.get(name, 0) if agent else None,
            "same_as": "; ".join(n for n in twins[fingerprints.get(source, "")] if n != name),
            "plays_like": plays_like(store, store.schedule.names.index(name)) if is_judged else "",
        }
        for baseline in baselines:
            margin = games.margins.get((name, baseline), UNKNOWN)
            row |= {f"vs_{baseline}": margin.value, f"vs_{baseline}_ci": margin.interval}
        row |= {
            "file": files.get(name, ""),
            "handout": f"{file_stem(name)}.html" * (source in entries.sources),
        }
        for student in entries.students(source) or [Student(name, "")]:
            rows.append({"student": safe_text(student.name), "student_id": student.id} | row)
    return rows
