"""Run a tournament, or carry one on, and sum it up."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.folders import claim_folder, read_manifest
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.roll import Roll
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runner.dispatch import check_entrants, play_deals
from fivecrowns_env.eval.runner.luck import critic_for
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.settings import TournamentSettings, tournament_settings
from fivecrowns_env.eval.stats.statistics import Statistics
from fivecrowns_env.eval.storage.bot_logs import BotLogs
from fivecrowns_env.eval.storage.league_store import open_league
from fivecrowns_env.eval.storage.outcomes import Fault, fault_cost
from fivecrowns_env.eval.storage.store import DATABASE, Store
from fivecrowns_env.rules import with_default_rules

RESULTS_VERSION = 1
FAULTS_SHOWN = 3  # for each agent
_RANKED_BY = {  # by whether luck is measured, and whether it is a gauntlet
    (True, False): "adjusted_margin",
    (True, True): "adjusted_lead",
    (False, False): "win_rate",
    (False, True): "rating",
}


def run_tournament(config: str | os.PathLike[str] | None = None, **settings: Any) -> dict[str, Any]:
    """Play a tournament and return what `fivecrowns tournament --json` prints.

    The keywords are a config's keys, such as `agents=["greedy", "random"]` and `deals=100`.
    """
    return play_tournament(tournament_settings(config, **settings), Watcher())


def play_tournament(settings: TournamentSettings, watcher: Watcher) -> dict[str, Any]:
    folder = None if settings.out is None else Path(settings.out)
    resumed = folder is not None and os.path.isfile(folder / DATABASE)
    roll = Roll(settings.loadable_specs(), settings.names(), settings.rules, settings.limits())
    if not resumed:  # a finished tournament needs no bot to start
        roll.identify(check_entrants(settings, watcher))
    with contextlib.ExitStack() as stack:
        if folder:
            agents = {"specs": settings.specs(), "names": settings.names()} | roll.record()
            stored = stack.enter_context(
                claim_folder(folder, "tournament", settings.identity(), _upgraded, agents)
            )
        store = stack.enter_context(contextlib.closing(Store(settings, folder)))
        logs = BotLogs(folder and folder / "logs", settings.names())
        done, games = store.games_done(), store.games_wanted()
        if resumed:
            roll.identify(check_entrants(settings, watcher) if done < games else {})
        if folder:
            _check_names(folder, stored, settings)
            roll.check_stored(folder, "tournament", stored, stored["specs"], done < games)
        play_missing(store, roll, logs, watcher)
        results = summarise(store, roll.digests)
        try:
            watcher.summed_up(results)
        finally:  # a closed pipe must not cost the reports
            if folder:
                from fivecrowns_env.eval.report.files import write_reports  # slow to import

                write_reports(results, store, folder)
        return results


def play_missing(store: Store, roll: Roll, logs: BotLogs, watcher: Watcher) -> None:
    """Play the games that the store lacks, and measure any luck that it lacks."""
    settings, done, games = store.settings, store.games_done(), store.games_wanted()
    if critic := critic_for(settings):
        store.keep_luck_of(critic)
    lacking = store.games_without_luck()
    watcher.progress(done - lacking, games)
    if lacking:
        _measure_stored_luck(store, watcher, done, lacking, games)
    if done < games:
        with contextlib.closing(play_deals(settings, store.deals_due, watcher)) as finished:
            for played in finished:
                roll.check_unedited(store.lineups[played.lineup])
                store.add(played)
                logs.add(played.logs)
                done += played.outcomes.size
                watcher.progress(done, games)
    if logs.written:
        watcher.logs_kept(logs.written)


def _measure_stored_luck(
    store: Store, watcher: Watcher, stored: int, lacking: int, games: int
) -> None:
    watcher.measuring_luck(lacking)
    finished = play_deals(store.settings, store.deals_without_luck, watcher, store.games_of)
    with contextlib.closing(finished):
        for played in finished:
            store.add_luck(played)
            lacking -= played.outcomes.size
            watcher.progress(stored - lacking, games)


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    return {"fresh_deals": False} | with_default_rules(stored)


def _check_names(folder: Path, stored: dict[str, Any], settings: TournamentSettings) -> None:
    """A name may differ only along with its spec, which may be another spelling of one agent."""
    if not all(isinstance(stored.get(key), list) for key in ("specs", "names")):
        raise FileError(f"{folder / 'tournament.json'} is damaged: it lists no agents")
    specs, names = without_passwords(settings.specs()), without_passwords(settings.names())
    if stored["specs"] == specs and stored["names"] != names:
        raise FileError(
            f"{folder} holds a different tournament: its names are {brief(stored['names'])}, "
            f"not {brief(names)}. Choose another --out."
        )


def summarise(store: Store, identities: Sequence[str | None]) -> dict[str, Any]:
    settings = store.settings
    names, specs = settings.names(), settings.specs()
    by_rating, cost = settings.format == "gauntlet", fault_cost(settings.rules)
    fresh = store.lineups if settings.fresh_deals else None
    statistics = Statistics(
        store.windows, len(names), by_rating=by_rating, fault_cost=cost, fresh_lineups=fresh
    )
    agents = []
    for rank, entrant in enumerate(statistics.order):
        worst = statistics.worst_losses[entrant]
        faults = store.first_faults(entrant, FAULTS_SHOWN)
        agents.append(
            {"name": names[entrant], "spec": without_passwords(specs[entrant])}
            | statistics.standing(rank, settings.rules.rounds)
            | {
                "worst_loss": worst and {"game": worst[1], "margin": float(worst[0])},
                "first_faults": [_describe_fault(fault, store) for fault in faults],
                "identity": identities[entrant],
            }
        )
    return {
        "version": RESULTS_VERSION,
        "agents": agents,
        "head_to_head": statistics.head_to_head(names),
        "rules": settings.rules.to_dict(),
        "players": settings.players,
        "format": settings.format,
        "seed": settings.seed,
        "deals": settings.deals,
        "games": statistics.games,
        "moves": statistics.total("all_moves"),
        "capped_rounds": statistics.total("all_capped"),
        "ranked_by": _RANKED_BY[bool(store.critic), by_rating],
        "fault_cost": cost,
        "critic": store.critic,
        "fresh_deals": settings.fresh_deals,
        # Apart from the rest, because it alone differs from run to run.
        "timing": {names[entrant]: statistics.timing(entrant) for entrant in statistics.order},
    }


def _describe_fault(fault: Fault, store: Store) -> dict[str, Any]:
    number = store.game_number(fault)
    game, _ = store.replay(number, fault.move)
    view = game.view(fault.seat)
    return {
        "kind": fault.kind,
        "cause": fault.cause,
        "game": number,
        "seat": fault.seat,
        "round": view.round,
        "phase": "over" if game.over else view.phase,
        "hand": list(view.hand),
        "game_seed": str(game._seed),
        "agent_seed": entrant_seed(game._seed or 0, fault.entrant, fault.seat),
        "actions": [ACTION_NAMES[action] for action in game.actions],
    }


@contextlib.contextmanager
def open_results(folder: Path) -> Iterator[Store]:
    """The games in a tournament's folder, or those among a league's latest entries."""
    if os.path.isfile(folder / "league.json"):
        with open_league(folder) as league:
            yield league
        return
    if not os.path.exists(folder / "tournament.json"):
        depths = "*/tournament.json", "*/*/tournament.json"  # as `benchmark` and `tune` keep them
        for inner in (path.parent for depth in depths for path in sorted(folder.glob(depth))):
            raise FileError(f"the games in {folder} lie in its folders. Give one, such as {inner}")
    stored = read_manifest(folder, "tournament", _upgraded)
    if not (folder / DATABASE).is_file():
        raise FileError(f"{folder} holds no games yet")
    try:
        entries = zip(stored["specs"], stored["names"], strict=True)
        fields = {key: stored[key] for key in ("rules", "players", "seed", "format", "fresh_deals")}
        settings = tournament_settings(
            agents=[{"spec": s, "name": n} for s, n in entries], **fields
        )
    except (KeyError, TypeError, ValueError) as error:
        raise FileError(f"{folder / 'tournament.json'} is damaged: {error}") from None
    with contextlib.closing(Store(settings, folder)) as store:
        yield store
