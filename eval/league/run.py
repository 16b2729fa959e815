"""Bring a league up to date with its folder of bots."""

import dataclasses
import hmac
import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.config_files import Flag
from fivecrowns_env._util.files import PathLike
from fivecrowns_env._util.names import distinct_names, safe_text
from fivecrowns_env.agents.outside.faults import BotLost
from fivecrowns_env.agents.outside.processes.confinement import readable_paths, why_unconfinable
from fivecrowns_env.agents.outside.workspace import DEFAULT_MEMORY, Confinement
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.classroom.baselines import play_baselines
from fivecrowns_env.eval.classroom.classes import ROSTER, write_roster
from fivecrowns_env.eval.classroom.entries import Intake, find_entries, take_in, why_rejected
from fivecrowns_env.eval.classroom.grades import grade_rows
from fivecrowns_env.eval.classroom.submissions import fingerprint
from fivecrowns_env.eval.league.draw import further_lineups
from fivecrowns_env.eval.results import history_rows, summarise
from fivecrowns_env.eval.runs.entrants import (
    MAX_AGENTS,
    Entrant,
    Entries,
    Entry,
    entrants_of,
    without_ids,
)
from fivecrowns_env.eval.runs.matches.admission import examine
from fivecrowns_env.eval.runs.matches.luck import critic_for
from fivecrowns_env.eval.runs.matches.match import play_match
from fivecrowns_env.eval.runs.matches.versions import match_stored_versions
from fivecrowns_env.eval.runs.schedule import Lineup, Schedule
from fivecrowns_env.eval.runs.settings import (
    Deals,
    Folder,
    Machines,
    OwnLimits,
    RunSettings,
    Scoring,
)
from fivecrowns_env.eval.runs.storage.folder import (
    check_limits,
    open_folder,
    remembered,
    settings_for,
)
from fivecrowns_env.eval.runs.storage.opening import open_store
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Stage, Watcher


class LeagueSettings(RunSettings, OwnLimits, Machines, Scoring):
    KIND: ClassVar[str] = "league"
    FORGOTTEN: ClassVar[frozenset[str]] = RunSettings.FORGOTTEN | {"trust"}

    out: Folder = Field(..., description="The league's own folder, which is the same in every run.")
    agents: Entries = Field([], description='A spec that plays beside the entries, or "" for none.')
    deals: Deals = Field(20, description="How often each line-up plays every rotation.")
    lineups: Annotated[int | None, Flag(default="all at two seats, and otherwise 24")] = Field(
        None, ge=6, description="The number of line-ups for each entry."
    )
    baseline_deals: int = Field(
        100,
        ge=0,
        le=10**6,
        description="The deals for each entry's grade against each of --agents.",
    )
    memory: Annotated[int, Flag(metavar="MB")] = Field(
        DEFAULT_MEMORY, ge=200, description="The most memory that an entry may use."
    )
    allow_network: Annotated[list[str], Flag(metavar="NAME")] = Field(
        [], description="Let this entry use the network."
    )
    allow_env: Annotated[list[str], Flag(metavar="NAME=VARIABLE")] = Field(
        [], description="Give this entry one variable of your environment."
    )
    trust: bool = Field(False, description="Run the entries unconfined, with your own rights.")


def run_league(
    bots: PathLike, out: PathLike, agents: Any = None, **settings: Any
) -> dict[str, Any]:
    """Play what the league in `out` lacks, and return what `fivecrowns league --json` prints.

    `agents` are specs that play beside the folder's entries. The keywords are the command's flags.
    """
    return play_league(bots, league_settings(out=out, agents=agents, **settings), Watcher())


def league_settings(**keys: Any) -> LeagueSettings:
    """An empty text clears a remembered list."""
    return settings_for(
        LeagueSettings, {key: [] if each == [""] else each for key, each in keys.items()}
    )


def _check_size(count: int, rejected: dict[str, str], players: int) -> None:
    if count > MAX_AGENTS:
        raise FiveCrownsError(f"the league has {count} entries; the limit is {MAX_AGENTS}")
    if count < players:
        heading = (
            f"a table of {players} needs as many entries that can play, and the league has "
            f"{count}. Add bots to the folder, or others with --agents."
        )
        raise AgentError("\n  ".join([heading, *map(": ".join, rejected.items())]))


def _lineups(
    store: Store, entrants: list[Entrant], settings: LeagueSettings, new: Collection[Any] = ()
) -> list[Lineup]:
    """They are drawn once and kept by name, so a bot that changes keeps its opponents."""
    slots = [entrant.slot for entrant in entrants]
    places = {slot: place for place, slot in enumerate(slots)}
    stored = (names for (names,) in store.database.documents("SELECT names FROM drawn"))
    drawn = [tuple(map(places.__getitem__, names)) for names in stored if places.keys() >= {*names}]
    seed = int.from_bytes(hmac.digest(store.schedule.key, b"draw", "sha256"))
    newcomers = {places[slot] for slot in places.keys() & new}
    further = further_lineups(
        len(slots), settings.players, settings.lineups, drawn, newcomers, seed
    )
    with store.database.transaction():
        rows = ([json.dumps([slots[each] for each in lineup])] for lineup in further)
        store.database.write("INSERT INTO drawn VALUES (?)", rows)
    return sorted(drawn + further)


def _redraw(store: Store, settings: LeagueSettings) -> bool:
    """Draw line-ups for those who lost theirs to a withdrawal, and say whether any were drawn."""
    schedule = store.schedule
    left = [e for number, e in enumerate(schedule.entrants) if number not in schedule.withdrawn]
    if len(left) < settings.players:
        return False
    whole = sum(schedule.withdrawn.keys().isdisjoint(each) for each in schedule.lineups)
    return len(_lineups(store, left, settings)) > whole


class _Field(NamedTuple):
    entrants: list[Entrant]  # those that may play, in order of name
    rejected: dict[str, str]  # the causes of the rest
    entries: Intake
    baselines: list[str]
    fingerprints: dict[str, str]


def _field(bots: Path, settings: LeagueSettings) -> _Field:
    out = Path(settings.out or "")
    if Path(os.path.realpath(bots)).is_relative_to(os.path.realpath(out)):
        raise FileError(f"the league cannot be kept in {out}, which holds the bots themselves")
    for entry in settings.agents:
        parse_spec(entry.spec)
    names = distinct_names([entry.name or entry.spec for entry in settings.agents])
    others = dict(zip(names, settings.agents, strict=True))
    found = find_entries(bots, out, set(others))
    paths, ids = found.sources, found.ids()
    _check_size(len(paths) + len(others), {}, 0)
    grants, rejected, places = _confinements(settings, bots, list(paths)), {}, {}
    for name, path in paths.items():
        try:
            places[name] = take_in(name, path, grants[name])
        except (FiveCrownsError, OSError) as error:
            rejected[safe_text(name)] = without_ids(safe_text(str(error)), ids)
    slots = sorted([*places, *others])
    _check_size(len(slots), rejected, settings.players)
    # A path in an export holds an id, and one in a zip changes with every run.
    specs = {n: n if found.unpacked or found.students(n) else str(paths[n]) for n in places}
    entries = [
        (others.get(n) or Entry(spec=specs[n])).model_copy(update={"name": n}) for n in slots
    ]
    entrants = entrants_of(entries, settings, settings.limits)
    check_limits(settings, [*(entrant.name for entrant in entrants), *rejected])
    for number, name in enumerate(slots):
        place, copy = (places[name][:2], places[name][2]) if name in places else (None, None)
        entrants[number] = dataclasses.replace(
            entrants[number], slot=name, place=place, copy=copy, private=ids
        )
    fingerprints = {name: fingerprint(copy.path) for name, (_, _, copy) in places.items()}
    return _Field(entrants, rejected, found, names, fingerprints)


def _confinements(
    settings: LeagueSettings, bots: Path, names: list[str]
) -> dict[str, Confinement | None]:
    if settings.trust:
        return dict.fromkeys(names)
    if reason := why_unconfinable():
        raise FiveCrownsError(f"{reason}. Give --trust to run the entries with your own rights.")
    for folder in (bots, Path(settings.out or "")):
        for shared in (each for each in readable_paths() if folder.resolve().is_relative_to(each)):
            raise FileError(f"every entry can read {shared}, so {folder} must lie elsewhere")
    stored = remembered(settings.KIND, settings.out)
    variables: dict[str, dict[str, str]] = {name: {} for name in names}
    for name in set(settings.allow_network) - set(stored.get("allow_network", ())):
        one_of("entry", name, names)
    for grant in settings.allow_env:
        name, _, variable = grant.rpartition("=")
        if grant in stored.get("allow_env", ()) and name not in names:  # it has left
            continue
        if not (name and variable in os.environ):
            raise FiveCrownsError(
                f"--allow-env takes NAME=VARIABLE, of a variable that is set, not {brief(grant)}"
            )
        variables[one_of("entry", name, names)][variable] = os.environ[variable]
    return {
        n: Confinement(settings.memory, n in settings.allow_network, variables[n]) for n in names
    }


def play_league(bots: PathLike, settings: LeagueSettings, watcher: Watcher) -> dict[str, Any]:
    field = _field(Path(os.path.expanduser(bots)), settings)
    entrants, rejected = field.entrants, field.rejected
    blank, before = Schedule(settings.rules, (), (), 0), remembered(settings.KIND, settings.out)
    if settings.deals < before.get("deals", 0):
        watcher.warn(
            f"The league had {before['deals']:,} deals, and only the first {settings.deals:,} "
            f"count from now on. No game is deleted: --deals {before['deals']} counts them again."
        )
    with open_folder(settings) as folder, open_store(folder, blank, keyed=True) as store:
        if roster := field.entries.roster:
            write_roster(Path(settings.out or ""), roster)
            folder.needs(ROSTER)
            count = sum(len(field.entries.students(name)) for name in field.entries.sources)
            watcher.tell(f"Students in the export: {count}.")
        entrants, refusals = examine(entrants, settings.rules, settings.scheduler, watcher)
        rejected |= {each.name: why_rejected(each, entrants) for each in refusals}
        entrants, stored = (
            match_stored_versions(store, [each for each in entrants if each.name not in rejected]),
            store.deals_stored(),
        )
        known = {
            each.slot for each in store.last_entrants() if settings.lineups == before.get("lineups")
        }
        store.critic = critic_for(settings.rules, settings.luck)
        while True:
            entrants = [each for each in entrants if each.name not in rejected]
            _check_size(len(entrants), rejected, settings.players)
            lineups = _lineups(store, entrants, settings, {each.slot for each in entrants} - known)
            store.seat(
                entrants=entrants, lineups=lineups, deals=settings.deals, withdrawn={}, screening=()
            )
            folder.remember()
            try:
                play_match(store, settings, watcher)
                if not _redraw(store, settings):
                    break
            except BotLost as lost:
                rejected[lost.name] = " ".join(lost.reason.split())
                watcher.warn(f"The league goes on without {lost.name}: {rejected[lost.name]}")
            entrants = [
                dataclasses.replace(each, was_withdrawn=number in store.schedule.withdrawn)
                for number, each in enumerate(store.schedule.entrants)
            ]
        results = summarise(store, settings.least_loss(), "league") | {
            "lineups": len(lineups),
            "games_played": (store.deals_stored() - stored) * settings.players,
            "rejected": [
                {"name": name, "cause": cause} for name, cause in sorted(rejected.items())
            ],
            "ignored": list(map(safe_text, field.entries.ignored)),
        }
        games = play_baselines(
            *(store, field.baselines, settings.baseline_deals, settings.least_loss(), settings),
            Stage(watcher, "baselines", 0, 1),
        )
        results["baseline_games_played"] = games.played
        results["grades"] = grade_rows(
            results, store, field.entries, field.fingerprints, field.baselines, games
        )
        store.add_standings(history_rows(results))
        public = _without_seeds(results)
        try:
            watcher.summed_up(public)
        finally:  # a closed pipe must not cost the reports
            from fivecrowns_env.eval.classroom.report import write_league_reports  # slow to import

            write_league_reports(results, store, Path(settings.out or ""), public)
        return public


def _without_seeds(value: Any) -> Any:
    if isinstance(value, dict):
        hidden = "seed", "game_seed", "agent_seed"
        return {
            k: v if k == "timing" else _without_seeds(v)
            for k, v in value.items()
            if k not in hidden
        }
    return list(map(_without_seeds, value)) if isinstance(value, list) else value
