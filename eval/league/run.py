"""Bring a league up to date with its folder of bots."""

import dataclasses
import hmac
import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env._util.files import PathLike
from fivecrowns_env._util.names import distinct_names, safe_text
from fivecrowns_env.agents.bots.faults import BotLost
from fivecrowns_env.agents.identity import Edited
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.league.draw import further_lineups
from fivecrowns_env.eval.league.entries import find_entries
from fivecrowns_env.eval.play.admission import examine
from fivecrowns_env.eval.play.luck import critic_for
from fivecrowns_env.eval.play.match import play_match
from fivecrowns_env.eval.play.watcher import Watcher
from fivecrowns_env.eval.results import history_rows, summarise
from fivecrowns_env.eval.runs.entrants import MAX_AGENTS, Entrant, Entries, Entry, entrants_of
from fivecrowns_env.eval.runs.folder import check_limits, open_folder, remembered, settings_for
from fivecrowns_env.eval.runs.opening import open_store
from fivecrowns_env.eval.runs.schedule import Lineup, Schedule
from fivecrowns_env.eval.runs.settings import (
    Deals,
    Folder,
    Machines,
    OwnLimits,
    RunSettings,
    Scoring,
)
from fivecrowns_env.eval.runs.store import Store


class LeagueSettings(RunSettings, OwnLimits, Machines, Scoring):
    KIND: ClassVar[str] = "league"

    out: Folder = Field(..., description="The league's own folder, which is the same in every run.")
    agents: Entries = Field([], description='A spec that plays beside the entries, or "" for none.')
    deals: Deals = Field(20, description="How often each line-up plays every rotation.")
    lineups: Annotated[int | None, Flag(default="all at two seats, and otherwise 24")] = Field(
        None, ge=6, description="The number of line-ups for each entry."
    )


def run_league(
    bots: PathLike, out: PathLike, agents: Any = None, **settings: Any
) -> dict[str, Any]:
    """Play what the league in `out` lacks, and return what `fivecrowns league --json` prints.

    `agents` are specs that play beside the folder's entries. The keywords are the command's flags.
    """
    return play_league(bots, league_settings(out=out, agents=agents, **settings), Watcher())


def league_settings(**keys: Any) -> LeagueSettings:
    return settings_for(
        LeagueSettings, keys | ({"agents": []} if keys.get("agents") == [""] else {})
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


def _entrants(
    bots: Path, settings: LeagueSettings
) -> tuple[list[Entrant], dict[str, str], list[str]]:
    """Those that may play, in order of name, the causes of the rest, and the files that are
    neither.
    """
    out = Path(settings.out or "")
    if Path(os.path.realpath(bots)).is_relative_to(os.path.realpath(out)):
        raise FileError(f"the league cannot be kept in {out}, which holds the bots themselves")
    for entry in settings.agents:
        parse_spec(entry.spec)
    names = distinct_names([entry.name or entry.spec for entry in settings.agents])
    others = dict(zip(names, settings.agents, strict=True))
    specs, causes, ignored = find_entries(bots, out, {n: e.spec for n, e in others.items()})
    entries = [
        (others.get(name) or Entry(spec=spec)).model_copy(update={"name": name})
        for name, spec in sorted(specs.items())
    ]
    rejected = {safe_text(name): safe_text(cause) for name, cause in causes.items()}
    _check_size(len(entries), rejected, settings.players)
    entrants = entrants_of(entries, settings, settings.limits)
    check_limits(settings, [*(entrant.name for entrant in entrants), *rejected])
    named = zip(entrants, sorted(specs), strict=True)
    return [dataclasses.replace(each, slot=name) for each, name in named], rejected, ignored


def play_league(bots: PathLike, settings: LeagueSettings, watcher: Watcher) -> dict[str, Any]:
    entrants, rejected, ignored = _entrants(Path(os.path.expanduser(bots)), settings)
    blank, before = Schedule(settings.rules, (), (), 0), remembered(settings.KIND, settings.out)
    if settings.deals < before.get("deals", 0):
        watcher.warn(
            f"The league had {before['deals']:,} deals, and only the first {settings.deals:,} "
            f"count from now on. No game is deleted: --deals {before['deals']} counts them again."
        )
    with open_folder(settings) as folder, open_store(folder, blank, keyed=True) as store:
        entrants, refusals = examine(entrants, settings.rules, settings.scheduler, watcher)
        causes = {refusal.spec: safe_text(refusal.reason()) for refusal in refusals}
        rejected |= {each.name: causes[each.spec] for each in entrants if each.spec in causes}
        entrants, stored = store.recognise(entrants), store.deals_stored()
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
            except (BotLost, Edited) as lost:
                rejected[lost.name] = " ".join(lost.reason.split())
                watcher.warn(f"The league goes on without {lost.name}: {rejected[lost.name]}")
            entrants = store.recognise(entrants)
        results = summarise(store, settings.least_loss(), "league") | {
            "lineups": len(lineups),
            "games_played": (store.deals_stored() - stored) * settings.players,
            "rejected": [
                {"name": name, "cause": cause} for name, cause in sorted(rejected.items())
            ],
            "ignored": list(map(safe_text, ignored)),
        }
        store.add_standings(history_rows(results))
        public = _without_seeds(results)
        try:
            watcher.summed_up(public)
        finally:  # a closed pipe must not cost the reports
            from fivecrowns_env.eval.league.report import write_league_reports  # slow to import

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
