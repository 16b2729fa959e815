"""Run a tournament, or carry one on, and sum it up."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.agents.specs import with_files_found
from fivecrowns_env.configs.loading import beside_config, read_config
from fivecrowns_env.eval.results import history_rows, summarise
from fivecrowns_env.eval.runs.entrants import (
    Entrant,
    Entries,
    Entry,
    entrants_of,
    needs_fresh_deals,
)
from fivecrowns_env.eval.runs.matches.admission import examine, refuse
from fivecrowns_env.eval.runs.matches.luck import critic_for
from fivecrowns_env.eval.runs.matches.match import Stop, play_match
from fivecrowns_env.eval.runs.matches.versions import match_stored_versions
from fivecrowns_env.eval.runs.schedule import Lineup, Schedule, every_lineup
from fivecrowns_env.eval.runs.settings import (
    Deals,
    Machines,
    OwnLimits,
    RunSettings,
    Scoring,
    Seeded,
)
from fivecrowns_env.eval.runs.storage.folder import check_limits, open_folder, settings_for
from fivecrowns_env.eval.runs.storage.opening import open_store
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher

Config = str | os.PathLike[str] | None


class MatchSettings(RunSettings, OwnLimits, Machines, Seeded, Scoring):
    agents: Entries
    fresh_deals: Annotated[bool, Flag(default="on with an object or a web bot")] = Field(
        default_factory=lambda given: needs_fresh_deals(given.get("agents", ())),
        description="Give every game a deal of its own.",
    )


class TournamentSettings(MatchSettings):
    KIND: ClassVar[str] = "tournament"

    agents: Annotated[Entries, Flag(list[str], default="greedy and random")] = Field(
        [Entry(spec="greedy"), Entry(spec="random")], min_length=1, description="An agent's spec."
    )
    deals: Deals = Field(500, description="The number of deals for each line-up.")
    format: Annotated[
        str, AfterValidator(lambda style: one_of("format", style, ("round-robin", "gauntlet")))
    ] = Field(
        "round-robin", description="round-robin, or gauntlet: the first agent against the rest."
    )


def run_tournament(config: Config = None, **settings: Any) -> dict[str, Any]:
    """Play a tournament and return what `fivecrowns tournament --json` prints.

    The keywords are a config's keys, such as `agents=["greedy", "random"]` and `deals=100`.
    """
    return play_tournament(tournament_settings(config, **settings), Watcher())


def tournament_settings(config: Config = None, **flags: Any) -> TournamentSettings:
    """A config's settings, overridden by each flag that is not None."""
    fields = read_config(config)
    if isinstance(entries := fields.get("agents"), list):
        fields["agents"] = [_located(entry, config) for entry in entries]
    elif isinstance(entries, dict):
        fields["agents"] = {name: _located(spec, config) for name, spec in entries.items()}
    given = {name: value for name, value in flags.items() if value is not None}
    return settings_for(TournamentSettings, fields | given, config)


def _located(entry: Any, config: Config) -> Any:
    if isinstance(entry, dict) and "spec" in entry:
        return entry | {"spec": _located(entry["spec"], config)}
    return with_files_found(entry, lambda file: beside_config(file, config))


@contextlib.contextmanager
def played(
    settings: MatchSettings,
    entries: Sequence[Entry],
    deals: int,
    watcher: Watcher,
    stop: Stop | None = None,
    needed: Collection[int] = (),
    hosts: int = 0,
    prepare: Callable[[list[Entrant]], list[Entrant]] = list,
    keep_actions: bool = False,
) -> Iterator[Store]:
    """Open a run, play what it lacks, and hold its folder while the caller reads its games."""
    entrants = prepare(entrants_of(entries, settings, settings.limits, settings.players))
    check_limits(settings, [entrant.name for entrant in entrants])
    lineups = every_lineup(len(entrants), settings.players, hosts)
    with open_folder(settings) as folder:
        entrants, refusals = examine(entrants, settings.rules, settings.scheduler, watcher)
        if folder.is_new:
            refuse(refusals)
        blank = Schedule(settings.rules, (), (), 0, settings.seed, settings.fresh_deals)
        with open_store(folder, blank) as store:
            entrants = match_stored_versions(store, entrants)
            if refusals and not _is_finished(store, entrants, lineups, deals):
                refuse(refusals)
            folder.remember()
            store.seat(entrants=entrants, lineups=lineups, deals=deals)
            store.keeps_actions |= keep_actions
            store.critic = critic_for(settings.rules, settings.luck)
            play_match(store, settings, watcher, stop, needed)
            yield store


def _is_finished(store: Store, entrants: list[Entrant], lineups: list[Lineup], deals: int) -> bool:
    """Such a run needs no bot to start."""
    blank = store.schedule
    store.look_at(Schedule(blank.rules, entrants, lineups, deals, blank.seed, blank.fresh))
    return store.games_done() == store.games_wanted()


def play_tournament(settings: TournamentSettings, watcher: Watcher) -> dict[str, Any]:
    hosts = int(settings.format == "gauntlet")
    with played(settings, settings.agents, settings.deals, watcher, hosts=hosts) as store:
        results = summarise(store, settings.least_loss(), settings.format)
        publish(results, store, watcher)
        return results


def publish(results: dict[str, Any], store: Store, watcher: Watcher, shown: Any = None) -> None:
    """Tell the watcher, and then write the reports. `shown` stands for the results in both."""
    store.add_standings(history_rows(results))
    try:
        watcher.summed_up(shown or results)
    finally:  # a closed pipe must not cost the reports
        if store.folder:
            from fivecrowns_env.eval.report.files import write_reports  # slow to import

            write_reports(results, store, store.folder, shown or results)
