"""Score agents by the frozen protocol: one tournament for each agent and each of its rows."""

import contextlib
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env import __version__
from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.files import write_text
from fivecrowns_env._util.folders import claim_folder
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.builtin.model_file import read_model, tensor_digest, write_model
from fivecrowns_env.agents.roll import Roll
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval import protocol
from fivecrowns_env.eval.protocol import ROWS, Figure, Row, over_rows, over_seeds
from fivecrowns_env.eval.runner.dispatch import check_entrants
from fivecrowns_env.eval.runner.luck import critic_for
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.settings import (
    Entrant,
    ObjectEntrant,
    TournamentSettings,
    tournament_settings,
)
from fivecrowns_env.eval.storage.outcomes import Fault
from fivecrowns_env.eval.tournament import FAULTS_SHOWN, play_tournament
from fivecrowns_env.rules import Rules

RESULTS_VERSION = 1
GAME = "{game}"  # in a spec, this stands for the preset's name
_KEYS = (*protocol.SETTINGS, "startup_seconds", "workers", "scheduler", "out")
Standings = dict[Row, dict[str, Any]]  # one agent's, as each row's tournament gave them


def run_benchmark(specs: Any, **settings: Any) -> dict[str, Any]:
    """Return what `fivecrowns benchmark --json` prints, for a spec or an agent object.

    A list of them, or a dictionary by name, holds the training seeds of one method.
    """
    return play_benchmark(benchmark_settings(specs, **settings), Watcher())


def benchmark_settings(specs: Any, **flags: Any) -> TournamentSettings:
    """What the rows' tournaments have in common. A flag of None takes the protocol's value."""
    for key in flags:
        one_of("setting", key, _KEYS)
    keys = protocol.SETTINGS | {key: value for key, value in flags.items() if value is not None}
    agents = specs if isinstance(specs, list | tuple | Mapping) else [specs]
    return tournament_settings(agents=agents, fresh_deals=True, **keys)


def play_benchmark(settings: TournamentSettings, watcher: Watcher) -> dict[str, Any]:
    with contextlib.ExitStack() as stack:
        folder = Path(settings.out or stack.enter_context(tempfile.TemporaryDirectory()))
        identity = {"benchmark": protocol.NAME, "seed": settings.seed}
        is_new = not (folder / "benchmark.json").exists()
        stack.enter_context(claim_folder(folder, "benchmark", identity, dict))
        by_game = {game: _for_game(settings, game, folder) for game in protocol.CRITICS}
        try:  # after the claim, because a cluster checks the models' copies in the folder
            rolls = [_checked_roll(each, watcher) for each in by_game.values()]
        except FiveCrownsError:
            for made in list(folder.glob("[!.]*")) * is_new:
                made.unlink()
            raise
        games = len(settings.agents) * settings.deals * sum(row.players for row in ROWS)
        row_watcher = _RowWatcher(watcher, games)
        played: list[Standings] = [{} for _ in settings.agents]
        for place, standings in enumerate(played):
            for row in ROWS:
                standings[row] = _play_row(by_game[row.rules], place, row, row_watcher)
                for roll in rolls:  # a tournament sees no edit that came before it
                    roll.check_unedited()
        results = _summarise(settings, played) | {"games": games}
        try:
            watcher.summed_up(results)
        finally:  # a closed pipe must not cost the file
            write_text(folder / "results.json", json.dumps(results, indent=2) + "\n")
        return results


def _for_game(settings: TournamentSettings, game: str, folder: Path) -> TournamentSettings:
    rules, agents = Rules.preset(game), []
    for entrant, name, spec in zip(
        settings.agents, settings.names(), settings.loadable_specs(), strict=False
    ):
        spec = entrant.spec if spec is None else _playable(spec.replace(GAME, game), rules, folder)
        agents.append(entrant.model_copy(update={"name": name, "spec": spec}))
    return settings.model_copy(update={"rules": rules, "agents": agents})


def _playable(spec: str, rules: Rules, folder: Path) -> str:
    """A model refuses any preset but its own, so its weights play another from a copy."""
    try:
        kind, path, *_ = parse_spec(spec)
        model = read_model(Path(path).expanduser()) if kind == "model" else None
    except (AgentError, FileError):  # the entry check names every such cause at once
        return spec
    if model is None or model.rules.name == rules.name:
        return spec
    copy = folder / f"{rules.name}-{tensor_digest(Path(path).expanduser()):.16}.safetensors"
    if not copy.exists():
        write_model(copy, model._replace(rules=rules))
    return str(copy.absolute())


def _checked_roll(settings: TournamentSettings, watcher: Watcher) -> Roll:
    """Refuse now whatever would stop one game's rows."""
    wanted, found = protocol.CRITICS[settings.rules.name], critic_for(settings)
    if found != wanted:
        raise FiveCrownsError(
            f"benchmark {protocol.NAME} needs the critic {wanted} for {settings.rules.name}, but "
            f"this installation has {found}. Install fivecrowns-env again."
        )
    for entrant in settings.agents:
        if isinstance(entrant, ObjectEntrant):
            check_agent(entrant.agent, settings.rules)
    roll = Roll(settings.loadable_specs(), settings.names(), settings.rules, settings.limits())
    roll.identify(check_entrants(settings, watcher))
    return roll


def _play_row(
    settings: TournamentSettings, place: int, row: Row, watcher: Watcher
) -> dict[str, Any]:
    entrant, label = settings.agents[place], "-".join(map(str, row))
    table = {
        "agents": [entrant, Entrant(spec=row.opponent)],
        "players": row.players,
        "seed": row.seed(settings.seed),
        "out": settings.out and str(Path(settings.out, f"agent-{place + 1}", label)),
    }
    results = play_tournament(settings.model_copy(update=table), watcher)
    return next(agent for agent in results["agents"] if agent["name"] == entrant.name)


class _RowWatcher(Watcher):
    """Passes on what the rows' tournaments say, as if they were one run."""

    def __init__(self, whole: Watcher, games: int) -> None:
        self._whole, self._games, self._finished = whole, games, 0
        self._faulted: set[str] = set()

    def progress(self, games_done: int, games: int) -> None:
        self._whole.progress(self._finished + games_done, self._games)

    def waiting(self, reason: str) -> None:
        self._whole.waiting(reason)

    def first_fault(self, name: str, fault: Fault) -> None:
        if name not in self._faulted:
            self._faulted.add(name)
            self._whole.first_fault(name, fault)

    def warn(self, text: str) -> None:
        self._whole.warn(text)

    def logs_kept(self, folder: Path) -> None:
        self._whole.logs_kept(folder)

    def summed_up(self, results: dict[str, Any]) -> None:
        self._finished += results["games"]


def _figures(played: Sequence[Standings], rows: Sequence[Row]) -> dict[str, Any]:
    """The figures of these agents in these rows."""
    figures: dict[str, Any] = {}
    for name, key in (("score", "adjusted_margin"), ("margin", "margin"), ("win_rate", "win_rate")):
        by_agent = [
            over_rows([Figure.of(own[row][key], own[row][f"{key}_ci"]) for row in rows])
            for own in played
        ]
        figure = over_seeds(by_agent)
        figures |= {name: figure.mean, f"{name}_ci": figure.interval()}
    # A win rate's own interval is lopsided, so one that is not combined keeps its shape.
    is_single = len(played) == len(rows) == 1
    low, high = (played[0][rows[0]] if is_single else figures)["win_rate_ci"]
    return figures | {
        "win_rate_ci": [max(0.0, low), min(1.0, high)],
        "faults": sum(own[row]["faults"] for own in played for row in rows),
    }


def _describe_agent(name: str, spec: str, standings: Standings) -> dict[str, Any]:
    faults = [row._asdict() | fault for row in ROWS for fault in standings[row]["first_faults"]]
    return {
        "name": name,
        "spec": without_passwords(spec),
        **_figures([standings], ROWS),
        "first_faults": faults[:FAULTS_SHOWN],
        "identities": {row.rules: standings[row]["identity"] for row in ROWS},
    }


def _summarise(settings: TournamentSettings, played: Sequence[Standings]) -> dict[str, Any]:
    used = {
        "deals": settings.deals,
        "seed": settings.seed,
        "move_seconds": settings.limits().move_seconds,
    }
    return {
        "version": RESULTS_VERSION,
        "benchmark": protocol.NAME,
        "departures": [key for key, value in used.items() if value != protocol.SETTINGS[key]],
        **_figures(played, ROWS),
        "by_game": {
            game: _figures(played, [row for row in ROWS if row.rules == game])
            for game in protocol.CRITICS
        },
        "rows": [row._asdict() | _figures(played, [row]) for row in ROWS],
        "agents": list(map(_describe_agent, settings.names(), settings.specs(), played)),
        **used,
        "critics": dict(protocol.CRITICS),
        "release": __version__,
    }
