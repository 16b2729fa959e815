"""Bring a league up to date with its folder of bots."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env._util.files import PathLike
from fivecrowns_env._util.folders import claim_folder
from fivecrowns_env._util.names import printable
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.external.faults import BotLost
from fivecrowns_env.agents.external.file_trace import Trace
from fivecrowns_env.agents.identity import Edited
from fivecrowns_env.agents.roll import IF_SELF_WRITTEN, Roll
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.league.draw import further_lineups
from fivecrowns_env.eval.league.entries import Entries, find_entries
from fivecrowns_env.eval.league.standings import league_results, standings_row, without_seeds
from fivecrowns_env.eval.runner.dispatch import find_refusals
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.settings import MAX_AGENTS, distinct_names
from fivecrowns_env.eval.storage.bot_logs import BotLogs, lasting_log_name
from fivecrowns_env.eval.storage.league_store import LeagueSettings, LeagueStore
from fivecrowns_env.eval.tournament import play_missing
from fivecrowns_env.rules import with_default_rules

_KEYS = (
    *("rules", "players", "deals", "lineups", "luck", "workers", "scheduler", "live_bots"),
    *("move_seconds", "startup_seconds", "limits"),
)


def run_league(
    bots: PathLike, out: PathLike, agents: Sequence[str] = (), **settings: Any
) -> dict[str, Any]:
    """Play what the league in `out` lacks, and return what `fivecrowns league --json` prints.

    `agents` are specs that play beside the folder's entries. The keywords are the command's flags.
    """
    return play_league(bots, out, agents, settings, Watcher())


def _reject(entries: Entries, spec: str, cause: str) -> None:
    for name in [name for name, own in entries.specs.items() if own == spec]:
        del entries.specs[name]
        entries.rejected[name] = without_passwords(cause)


def _check_size(entries: Entries, players: int, bots: Path) -> None:
    if (count := len(entries.specs)) > MAX_AGENTS:
        raise FiveCrownsError(f"the league has {count} entries; the limit is {MAX_AGENTS}")
    if count < players:
        heading = (
            f"a table of {players} needs as many entries that can play, and the league of {bots} "
            f"has {count}. Add bots to the folder, or others with --agents."
        )
        causes = [printable(f"{name}: {cause}") for name, cause in entries.rejected.items()]
        raise AgentError("\n  ".join([heading, *causes]))


def _starters(entries: Entries, settings: LeagueSettings, watcher: Watcher) -> Roll:
    """Reject the entries that cannot start, and identify the rest."""
    field = settings.with_entries(entries.specs)
    roll = Roll(field.specs(), field.names(), field.rules, field.limits())
    traces: dict[str, Trace] = {}
    for refusal in find_refusals(field, watcher, traces):
        _reject(entries, refusal.spec, refusal.reason())
        roll.strike_off(refusal.spec)
    while True:
        try:
            roll.identify(traces)
            return roll
        except Edited as edited:
            _go_on_without(edited, entries, roll, watcher)


def _go_on_without(lost: BotLost | Edited, entries: Entries, roll: Roll, watcher: Watcher) -> None:
    cause = " ".join(lost.reason.split())
    if isinstance(lost, Edited):
        cause += f". The next run takes the new version. {IF_SELF_WRITTEN}"
    watcher.warn(f"The league goes on without one entry: {cause}")
    _reject(entries, lost.spec, cause)
    roll.strike_off(lost.spec)


def _warn_of_fewer_deals(store: LeagueStore, settings: LeagueSettings, watcher: Watcher) -> None:
    before = (store.last_field() or {}).get("deals", 0)
    if "deals" in settings.model_fields_set and settings.deals < before:
        watcher.warn(
            f"The league had {before:,} deals, and only the first {settings.deals:,} count from "
            f"now on. No game is deleted: give --deals {before} to count them all again."
        )


def _seat(store: LeagueStore, entries: Entries, roll: Roll, settings: LeagueSettings) -> None:
    """The budgets that are not given stay as they were."""
    names, last = sorted(entries.specs), store.last_field() or {}
    budget = settings.lineups_each or last.get("lineups")
    is_given = "deals" in settings.model_fields_set
    deals = settings.deals if is_given else last.get("deals", settings.deals)
    old = last["entries"] if last and last["lineups"] == budget else {}
    new = {place for place, name in enumerate(names) if name not in old}
    players, drawn = store.settings.players, store.drawn_among(names)
    identified = {
        name: {
            "spec": entries.specs[name],
            "identity": digest,
            "limit": settings.own_limits.get(name),
        }
        for name, digest in zip(names, roll.digests, strict=True)
    }
    further = further_lineups(len(names), players, budget, drawn, new)
    store.seat({"entries": identified, "lineups": budget, "deals": deals}, further)


def play_league(
    bots: PathLike, out: PathLike, agents: Sequence[str], keys: dict[str, Any], watcher: Watcher
) -> dict[str, Any]:
    given = {one_of("setting", key, _KEYS): each for key, each in keys.items() if each is not None}
    settings = checked_settings(LeagueSettings, given)
    bots, folder = Path(os.path.expanduser(bots)), Path(os.path.expanduser(out))
    if Path(os.path.realpath(bots)).is_relative_to(os.path.realpath(folder)):
        raise FileError(f"the league cannot be kept in {folder}, which holds the bots themselves")
    if isinstance(agents, str | os.PathLike):
        raise AgentError(f"agents must be a list of specs, as in [{os.fspath(agents)!r}]")
    for spec in agents:
        parse_spec(spec)
    specs = list(map(os.fspath, agents))
    entries = find_entries(bots, folder, dict(zip(distinct_names(specs), specs, strict=True)))
    _check_size(entries, settings.players, bots)
    for name in settings.own_limits:
        one_of("entry", name, entries.specs | entries.rejected)
    with (
        claim_folder(folder, "league", settings.identity(), with_default_rules),
        contextlib.closing(LeagueStore(settings, folder)) as store,
    ):
        roll, stored = _starters(entries, settings, watcher), store.games_stored()
        _warn_of_fewer_deals(store, settings, watcher)
        while True:
            _check_size(entries, settings.players, bots)
            _seat(store, entries, roll, settings)
            files = list(map(lasting_log_name, store.settings.names(), roll.digests))
            try:
                play_missing(store, roll, BotLogs(folder / "logs", files, numbered=False), watcher)
                break
            except (BotLost, Edited) as lost:
                _go_on_without(lost, entries, roll, watcher)
        results = league_results(store, roll.digests)
        results |= {
            "games_played": store.games_stored() - stored,
            "rejected": [{"name": n, "cause": c} for n, c in sorted(entries.rejected.items())],
            "ignored": entries.ignored,
        }
        ranks = range(1, len(results["agents"]) + 1)
        store.add_standings([standings_row(results, rank) for rank in ranks])
        try:
            watcher.summed_up(without_seeds(results))
        finally:  # a closed pipe must not cost the reports
            from fivecrowns_env.eval.league.report import write_league_reports  # slow to import

            write_league_reports(results, store, folder)
        return without_seeds(results)
