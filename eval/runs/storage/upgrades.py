"""What the folders of earlier releases lack, worked out from what they hold.

The functions here read stored JSON in its old shapes, so they work on plain dictionaries.
"""

import contextlib
import dataclasses
import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fivecrowns_env._util.files import read_json
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.file_watch import stamp_of
from fivecrowns_env.agents.outside.identity import (
    MOVES,
    OUTSIDE_WEIGHTS,
    Identity,
    Parts,
    digest_of,
)
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.schedule import Schedule, every_lineup

StoredJson = dict[str, Any]
RunQuery = Callable[[str], list[Any]]  # takes SQL, and returns its rows

_MOST_BYTES = 100_000_000
# These start an old identity that cannot be compared with today's. Release 0.1 stored at most a
# hash of one file, and release 0.2 hashed the files that it traced a bot opening.
_FIRST_RELEASE = "0.1:"
_TRACED = "traced:"
_KEYS_THAT_ARE_NO_SETTINGS = {
    "specs",
    "names",
    "identities",
    "files",
    "agents_move_seconds",
    "benchmark",
}
_KINDS_THAT_HOLD_TO_THEIR_AGENTS = ("tuning", "exploit", "training")
_NANOSECONDS_TO_COPY_A_BOT = 2 * 10**9


class _DataFiles(NamedTuple):
    """The files that a kind of run needs, and the files that show that it once had them."""

    needed: list[str]
    signs: list[str]


_DATA_FILES = {
    "tournament": _DataFiles(["results.sqlite"], ["results.json"]),
    "league": _DataFiles(["results.sqlite", "secret.key"], ["results.json", "history.csv"]),
    "training": _DataFiles(["checkpoint.safetensors"], ["model.safetensors"]),
    "exploit": _DataFiles(["training/checkpoint.safetensors"], ["model.safetensors"]),
}


def upgraded_manifest(folder: Path, kind: str, old: StoredJson) -> StoredJson:
    """Bring a manifest of version 1 or 2 to the present version.

    Args:
        folder: The run's folder, whose other files supply what the manifest lacks.
        kind: The kind of run, such as `tournament`.
        old: The old manifest's settings, which had the agents among them.

    Returns:
        The fields of a `Manifest`: `settings`, `data` and `agents`.

    Raises:
        KeyError: The old settings are damaged. They may raise TypeError or IndexError too.
    """
    agents = _held_agents(kind, old) if kind in _KINDS_THAT_HOLD_TO_THEIR_AGENTS else None
    return {
        "settings": _upgraded_settings(folder, kind, old),
        "data": _needed_files(folder, kind),
        "agents": agents,
    }


def _upgraded_settings(folder: Path, kind: str, old: StoredJson) -> StoredJson:
    """Return an old manifest's settings under the names that the present release gives them."""
    settings = {key: value for key, value in old.items() if key not in _KEYS_THAT_ARE_NO_SETTINGS}
    match kind:
        case "tournament":
            settings |= _tournament_agents_and_limits(old)
        case "league":
            settings |= _league_settings(folder)
        case "tuning":
            for retired_key in ("format", "fresh_deals", "ranges", "critic"):
                del settings[retired_key]
            settings["spec"] = old["specs"][0]
            settings["against"] = old["specs"][1]
            settings["param"] = old["ranges"]
            settings["luck"] = old["critic"] is not None
        case "exploit":
            settings["spec"] = old["specs"][0]
        case "training":
            settings.setdefault("learner", "ppo")
    if kind in ("tournament", "benchmark"):
        with contextlib.suppress(FileError):  # a run that never finished has no results
            settings["deals"] = read_json(folder / "results.json", _MOST_BYTES)["deals"]
    return settings


def _tournament_agents_and_limits(old: StoredJson) -> StoredJson:
    """Return the settings `agents` and `limits` for an old tournament."""
    entrants = _tournament_entrants(old)
    return {
        "agents": [{"spec": entrant.spec, "name": entrant.name} for entrant in entrants],
        "limits": {entrant.name: entrant.own_limit for entrant in entrants if entrant.own_limit},
    }


def _league_settings(folder: Path) -> StoredJson:
    """Read the settings of an old league's last run, which were kept in its database."""
    path = folder / "results.sqlite"
    if not path.is_file():
        return {}
    with contextlib.closing(sqlite3.connect(path)) as database:
        try:
            runs = database.execute("SELECT * FROM fields").fetchall()
        except sqlite3.Error:  # the store will say what is wrong
            return {}
    if not runs:
        return {}
    last_run = json.loads(runs[-1][0])
    limits = {}
    baselines = []
    for name, entry in last_run["entries"].items():
        if entry["limit"]:
            limits[name] = entry["limit"]
        # A baseline is named after its spec, with a number such as #2 if it entered twice.
        if name.split("#")[0] == entry["spec"]:
            baselines.append(entry["spec"])
    return {
        "deals": last_run["deals"],
        "lineups": last_run["lineups"],
        "limits": limits,
        "agents": baselines,
    }


def _held_agents(kind: str, old: StoredJson) -> list[StoredJson]:
    """List the `spec` and identity's `parts` of each agent that an old run must carry on with."""
    specs = _held_specs(kind, old)
    identities = old.get("identities")
    if not identities:  # release 0.1 stored none
        return [{"spec": spec, "parts": None} for spec in specs]
    return [
        {"spec": spec, "parts": identity["parts"]}
        for spec, identity in zip(specs, identities, strict=False)
    ]


def _held_specs(kind: str, old: StoredJson) -> list[str]:
    """List the specs of the agents that an old tuning, exploit or training run depends on."""
    if kind == "tuning":
        return old["specs"][:2]  # the agent that is tuned, and its opponent
    if kind == "exploit":
        return old["specs"]
    specs = [spec for spec in old.get("opponents", ["imitation"]) if spec != "self"]
    first_model = old.get("start_from") or ""
    if first_model.endswith("tensors"):
        specs.append(first_model)
    return specs


def _needed_files(folder: Path, kind: str) -> list[str]:
    """Name the files that an old run cannot do without, if its folder shows that it had them."""
    if kind not in _DATA_FILES:
        return []
    data_files = _DATA_FILES[kind]
    had_them = any((folder / name).exists() for name in data_files.signs)
    return data_files.needed if had_them else []


def old_schedules(folder: Path, blank: Schedule, rows: RunQuery) -> Iterator[Schedule]:
    """Work out the schedules that a database of version 1 was played under.

    Args:
        folder: The folder of the tournament or league.
        blank: A schedule with no entrants, which says how the folder's cards are dealt.
        rows: Runs a query on the folder's database.

    Yields:
        The schedules, oldest first. A tournament had only one.

    Raises:
        FileError: A tournament's manifest cannot be read.
    """
    is_league = bool(blank.key)
    if is_league:
        yield from _league_schedules(blank, rows)
    else:
        yield _tournament_schedule(folder, blank, rows)


def _league_schedules(blank: Schedule, rows: RunQuery) -> Iterator[Schedule]:
    """Yield a schedule for each run of an old league, with the line-ups that it could seat."""
    drawn_lineups = [json.loads(names) for (names,) in rows("SELECT names FROM drawn")]
    for (text,) in rows("SELECT field FROM fields"):
        run = json.loads(text)
        entrants = [_league_entrant(name, entry) for name, entry in sorted(run["entries"].items())]
        numbers = {entrant.slot: number for number, entrant in enumerate(entrants)}
        lineups = [
            tuple(numbers[name] for name in names)
            for names in drawn_lineups
            if all(name in numbers for name in names)
        ]
        yield dataclasses.replace(
            blank, entrants=entrants, lineups=sorted(lineups), deals=run["deals"]
        )


def _league_entrant(name: str, entry: StoredJson) -> Entrant:
    """Make the entrant that an old league stored under this name."""
    return Entrant(
        name=safe_text(name),
        spec=entry["spec"],
        slot=name,
        own_limit=entry["limit"],
        identity=_marked_if_traced(entry["spec"], entry["identity"]),
        version=entry["identity"],
    )


def _tournament_schedule(folder: Path, blank: Schedule, rows: RunQuery) -> Schedule:
    """Make the schedule of an old tournament, from its manifest and the deals that it stored."""
    old = read_json(folder / "tournament.json", _MOST_BYTES)["settings"]
    entrants = _tournament_entrants(old)
    hosts = 1 if old["format"] == "gauntlet" else 0
    lineups = every_lineup(len(entrants), old["players"], hosts)
    deals = rows("SELECT IFNULL(MAX(deal) + 1, 1) FROM deals")[0][0]
    return dataclasses.replace(blank, entrants=entrants, lineups=lineups, deals=deals)


def _tournament_entrants(old: StoredJson) -> list[Entrant]:
    """Make the entrants that an old tournament's settings describe."""
    entrants = []
    for slot, (name, spec) in enumerate(zip(old["names"], old["specs"], strict=True)):
        if "identities" in old:
            digest = old["identities"][slot]["digest"]
        else:
            digest = _FIRST_RELEASE + old.get("files", {}).get(parse_spec(spec).target, "")
        entrant = Entrant(
            name=safe_text(name),
            spec=spec,
            slot=slot,
            own_limit=_own_limit(old, slot),
            identity=_marked_if_traced(spec, digest),
            version=digest,
        )
        entrants.append(entrant)
    return entrants


def _own_limit(old: StoredJson, slot: int) -> float | None:
    """Return an old tournament's limit for one agent's move, or None if it had the common one."""
    limits = old.get("agents_move_seconds")
    if not limits or limits[slot] == old["move_seconds"]:
        return None
    return limits[slot]


def _marked_if_traced(spec: str, digest: str) -> str:
    """Mark an outside bot's old digest, which was made in another way and so matches none today."""
    try:
        kind = parse_spec(spec).kind
    except AgentError:
        return digest
    if kind in ("built-in", "model"):
        return digest
    return _TRACED + digest


def may_have_been(stored: Entrant, entrant: Entrant) -> bool:
    """Say whether an entrant may be one that an earlier release stored under another identity.

    Args:
        stored: The stored entrant.
        entrant: Today's entrant in the same place, with its identity.

    Returns:
        True if nothing that the earlier release stored tells them apart. An outside bot must still
        repeat the stored moves.
    """
    if entrant.content is None or stored.identity is None:
        return False
    if entrant.can_fault:
        if stored.identity in entrant.former_identities:
            return True
        if stored.identity.startswith(_TRACED):
            return True
        return stored.identity == _digest_without_outside_weights(entrant.content)
    if not stored.identity.startswith(_FIRST_RELEASE) or stored.spec != entrant.shown_spec:
        return False
    # Release 0.1 had version 1 of every built-in agent, and kept a hash of each model's bytes.
    spec = parse_spec(entrant.spec)
    if spec.kind == "built-in":
        return entrant.content.parts["version"] == 1
    model = Path(os.path.expanduser(spec.target)).read_bytes()
    return stored.identity == _FIRST_RELEASE + hashlib.sha256(model).hexdigest()[:16]


def _digest_without_outside_weights(identity: Identity) -> str:
    """Return the digest that earlier releases gave, which left out an ONNX model's other files."""
    parts = {
        label: part
        for label, part in identity.parts.items()
        if not label.startswith(OUTSIDE_WEIGHTS)
    }
    return digest_of(parts)


def stored_moves_digest(parts: Parts | None) -> str | None:
    """Return the `moves_digest` that an earlier release put in a bot's identity, or None."""
    if parts is None:
        return None
    return parts.get(MOVES)


def moves_digest(actions: Sequence[int]) -> str:
    """Hash the actions of a bot's first trial game, which is all that earlier releases kept."""
    return hashlib.sha256(bytes(actions)).hexdigest()[:16]


def last_played_time(folder: Path, code: Iterable[Path]) -> int:
    """Estimate when a lone bot last played, in a run that recorded none of the files beside it.

    Args:
        folder: The run's folder.
        code: The bot's files of code, which have the content that they had in that run.

    Returns:
        A time in nanoseconds, after which a file that was written has changed since the run. It is
        the time of the run's last JSON file, or shortly after that of the bot's code if later,
        since the bot has then been copied, together with its files.
    """
    run_stamps = [stamp_of(file) for file in folder.glob("*.json")]
    code_stamps = [stamp_of(file) for file in code]
    times = [stamp.modified for stamp in run_stamps if stamp]
    times += [stamp.modified + _NANOSECONDS_TO_COPY_A_BOT for stamp in code_stamps if stamp]
    return max(times, default=0)
