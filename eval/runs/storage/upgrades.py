"""What the folders of earlier releases lack, worked out from what they hold."""

import contextlib
import dataclasses
import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import read_json
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.schedule import Schedule, every_lineup

_MOST_BYTES = 100_000_000
_FIRST_RELEASE = "0.1:"  # starts what stands for an identity that was not stored
_TRACED = "traced:"
# The files that each kind of run needs, once any of the others shows that it had them.
_DATA = {
    "tournament": (["results.sqlite"], ["results.json"]),
    "league": (["results.sqlite", "secret.key"], ["results.json", "history.csv"]),
    "training": (["checkpoint.safetensors"], ["model.safetensors"]),
    "exploit": (["training/checkpoint.safetensors"], ["model.safetensors"]),
}


def _tournament_entrants(old: dict[str, Any]) -> list[Entrant]:
    entrants = []
    for slot, (name, spec) in enumerate(zip(old["names"], old["specs"], strict=True)):
        limit = old["agents_move_seconds"][slot] if old.get("agents_move_seconds") else None
        if "identities" in old:
            identity = old["identities"][slot]["digest"]
        else:
            identity = _FIRST_RELEASE + old.get("files", {}).get(parse_spec(spec).target, "")
        own = None if limit == old["move_seconds"] else limit
        entrants.append(
            Entrant(safe_text(name), spec, slot, own, _unknown(spec, identity), identity)
        )
    return entrants


def _league_settings(folder: Path) -> dict[str, Any]:
    """Those that its last run had, which were kept in the database."""
    if not (path := folder / "results.sqlite").is_file():
        return {}
    with contextlib.closing(sqlite3.connect(path)) as database:
        try:
            last = json.loads(database.execute("SELECT * FROM fields").fetchall()[-1][0])
        except (
            sqlite3.Error,
            IndexError,
        ):  # it played nothing, or the store will say what is wrong
            return {}
    entries = last["entries"]
    return {
        "deals": last["deals"],
        "lineups": last["lineups"],
        "limits": {name: each["limit"] for name, each in entries.items() if each["limit"]},
        "agents": [e["spec"] for name, e in entries.items() if name.split("#")[0] == e["spec"]],
    }


def upgraded_manifest(folder: Path, kind: str, old: dict[str, Any]) -> dict[str, Any]:
    """From the settings of versions 1 and 2, which had the agents among them."""
    retired = {"specs", "names", "identities", "files", "agents_move_seconds", "benchmark"}
    settings = {key: value for key, value in old.items() if key not in retired}
    specs = old.get("specs", [])
    match kind:
        case "tournament":
            entrants = _tournament_entrants(old)
            settings["agents"] = [{"spec": each.spec, "name": each.name} for each in entrants]
            settings["limits"] = {each.name: each.own_limit for each in entrants if each.own_limit}
        case "league":
            settings |= _league_settings(folder)
        case "tuning":
            del settings["format"], settings["fresh_deals"], settings["ranges"]
            settings |= {"spec": specs[0], "against": specs[1], "param": old["ranges"]}
            settings["luck"], specs = settings.pop("critic") is not None, specs[:2]
        case "exploit":
            settings["spec"] = specs[0]
        case "training":
            settings.setdefault("learner", "ppo")
            specs = [spec for spec in old.get("opponents", ["imitation"]) if spec != "self"]
            specs += [model for model in [old.get("start_from") or ""] if model.endswith("tensors")]
    with contextlib.suppress(FileError):
        if kind in ("tournament", "benchmark"):
            settings["deals"] = read_json(folder / "results.json", _MOST_BYTES)["deals"]
    parts = [each["parts"] for each in old.get("identities", ())] or [None] * len(specs)
    agents = [{"spec": spec, "parts": own} for spec, own in zip(specs, parts, strict=False)]
    data, signs = _DATA.get(kind, ([], []))
    return {
        "settings": settings,
        "data": data if any((folder / name).exists() for name in signs) else [],
        "agents": agents if kind in ("tuning", "exploit", "training") else None,
    }


def old_schedules(
    folder: Path, blank: Schedule, rows: Callable[[str], list[Any]]
) -> Iterator[Schedule]:
    """The schedules that a database of version 1 was played under, oldest first."""
    if blank.key:
        drawn = [json.loads(names) for (names,) in rows("SELECT names FROM drawn")]
        for last in (json.loads(text) for (text,) in rows("SELECT field FROM fields")):
            entrants = [
                Entrant(
                    safe_text(name),
                    e["spec"],
                    name,
                    e["limit"],
                    _unknown(e["spec"], e["identity"]),
                    e["identity"],
                )
                for name, e in sorted(last["entries"].items())
            ]
            places = {each.slot: place for place, each in enumerate(entrants)}
            among = (names for names in drawn if places.keys() >= {*names})
            lineups = sorted(tuple(map(places.__getitem__, names)) for names in among)
            yield dataclasses.replace(
                blank, entrants=entrants, lineups=lineups, deals=last["deals"]
            )
    else:
        old = read_json(folder / "tournament.json", _MOST_BYTES)["settings"]
        entrants = _tournament_entrants(old)
        lineups = every_lineup(len(entrants), old["players"], int(old["format"] == "gauntlet"))
        deals = rows("SELECT IFNULL(MAX(deal) + 1, 1) FROM deals")[0][0]
        yield dataclasses.replace(blank, entrants=entrants, lineups=lineups, deals=deals)


def _unknown(spec: str, digest: str) -> str:
    """A bot's digest came from tracing its files, so it says nothing of today's."""
    try:
        return digest if parse_spec(spec).kind in ("built-in", "model") else _TRACED + digest
    except AgentError:
        return digest


def may_have_been(stored: Entrant, entrant: Entrant) -> bool:
    """Whether an earlier release's entrant is this one, if it repeats its moves.

    Release 0.1 kept only a hash of each class file and model, and had version 1 of each agent.
    """
    if entrant.content is None or not (stored.identity or "").startswith((_FIRST_RELEASE, _TRACED)):
        return False
    if entrant.can_fault or (stored.identity or "").startswith(_TRACED):
        return entrant.can_fault and (stored.identity or "").startswith(_TRACED)
    kind, target, *_ = parse_spec(entrant.spec)
    if stored.spec != entrant.shown_spec or kind == "built-in":
        return stored.spec == entrant.shown_spec and entrant.content.parts["version"] == 1
    content = Path(os.path.expanduser(target)).read_bytes()
    return stored.identity == _FIRST_RELEASE + hashlib.sha256(content).hexdigest()[:16]
