"""Score agents by the frozen protocol: one tournament for each agent and each of its rows."""

import contextlib
import math
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from fivecrowns_env import __version__
from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.files import write_json
from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.agents.networks.tensor_file import tensor_digest
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.benchmark import protocol
from fivecrowns_env.eval.benchmark.protocol import SUITES, Figure, Row, over_rows, over_seeds
from fivecrowns_env.eval.report.formatting import figure
from fivecrowns_env.eval.results import RESULTS_VERSION, summarise
from fivecrowns_env.eval.runs.entrants import Entrant, Entries, Entry, check_unedited, entrants_of
from fivecrowns_env.eval.runs.matches.admission import admit
from fivecrowns_env.eval.runs.matches.luck import critic_for
from fivecrowns_env.eval.runs.matches.match import refuse_withdrawn
from fivecrowns_env.eval.runs.settings import Deals, Machines, RunSettings, Seeded
from fivecrowns_env.eval.runs.storage.database import DATABASE
from fivecrowns_env.eval.runs.storage.folder import open_folder, settings_for
from fivecrowns_env.eval.runs.watcher import Stage, Watcher
from fivecrowns_env.eval.stats.answers import more_games, too_short
from fivecrowns_env.eval.stats.statistics import GAMES_SHOWN
from fivecrowns_env.eval.tournament import TournamentSettings, played, publish
from fivecrowns_env.rules import Rules

_NO_SCORE = "The benchmark has no score for it."
GAME = "{game}"  # in a spec, this stands for the preset's name
Standings = dict[Row, dict[str, Any]]  # one agent's, as each row's tournament gave them


class BenchmarkSettings(RunSettings, Machines, Seeded):
    KIND: ClassVar[str] = "benchmark"
    FIXED: ClassVar[frozenset[str]] = frozenset({"seed", "move_seconds", "suite"})

    agents: Entries = Field([], min_length=1)
    suite: Annotated[str, AfterValidator(lambda name: one_of("suite", name, SUITES))] = Field(
        "standard", description="standard, or transfer: rules that were held out of training."
    )
    deals: Deals = Field(
        protocol.SETTINGS["deals"], description="The games from each seat of each row."
    )


def run_benchmark(specs: Any, **settings: Any) -> dict[str, Any]:
    """Return what `fivecrowns benchmark --json` prints, for a spec or an agent object.

    A list of them, or a dictionary by name, holds the training seeds of one method.
    """
    return play_benchmark(benchmark_settings(specs, **settings), Watcher())


def benchmark_settings(specs: Any, **keys: Any) -> BenchmarkSettings:
    agents = specs if isinstance(specs, list | tuple | Mapping) else [specs]
    return settings_for(BenchmarkSettings, keys | {"agents": agents})


def play_benchmark(settings: BenchmarkSettings, watcher: Watcher) -> dict[str, Any]:
    entrants, (games, rows) = entrants_of(settings.agents, settings), SUITES[settings.suite]
    with open_folder(settings) as folder, contextlib.ExitStack() as stack:
        path = folder.path or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if is_new := folder.is_new:
            folder.remember()  # before any model is copied there
        by_game = {game: _for_game(settings, entrants, games[game], path) for game in games}
        try:  # after the claim, because a cluster checks the models' copies in the folder
            admitted = [
                e for game in by_game for e in _admit(settings, by_game[game], games[game], watcher)
            ]
        except FiveCrownsError:
            for made in [*path.glob("*.safetensors"), *path.glob("benchmark.json")] * is_new:
                made.unlink()
            raise
        folder.remember()
        standings: list[Standings] = [{} for _ in entrants]
        tables = [(place, row) for place in range(len(entrants)) for row in rows]
        for done, (place, row) in enumerate(tables):
            name = f"agent-{place + 1}/{'-'.join(map(str, row))}"
            stage = Stage(watcher, name, done / len(tables), 1 / len(tables))
            out = folder.path and folder.path / name
            standings[place][row] = _play_row(settings, by_game[row.rules][place], row, out, stage)
            folder.needs(f"{name}/{DATABASE}")
            check_unedited(admitted)  # a row sees no edit that came before it
        for entrant, own in zip(entrants, standings, strict=True):
            if all(row["faults"] == row["games"] for row in own.values()):  # too few to withdraw
                cause = own[rows[0]]["first_faults"][0]["cause"]
                raise AgentError(f"{entrant.name} faulted in every game ({cause}). {_NO_SCORE}")
        results = _summarise(settings, entrants, standings)
        try:
            watcher.summed_up(results)
        finally:  # a closed pipe must not cost the file
            write_json(path / "results.json", results)
        return results


def _for_game(
    settings: BenchmarkSettings, entrants: list[Entrant], rules: Rules, folder: Path
) -> list[Entry]:
    entries = []
    for entry, entrant in zip(settings.agents, entrants, strict=True):
        spec = entry.spec.replace(GAME, rules.name)
        spec = spec if entry.agent else _playable(spec, rules, folder)
        entries.append(entry.model_copy(update={"name": entrant.name, "spec": spec}))
    return entries


def _playable(spec: str, rules: Rules, folder: Path) -> str:
    """A model refuses any preset but its own, so its weights play another from a copy."""
    try:
        (kind, path, *_), workspace = located(spec)
        path = os.path.join(workspace.folder, os.path.expanduser(path))
        model = read_model(Path(path).expanduser()) if kind == "model" else None
    except (AgentError, FileError):  # the entry check names every such cause at once
        return spec
    if model is None or rules.name in model.presets:
        return spec
    copy = folder / f"{rules.name}-{tensor_digest(Path(path).expanduser()):.16}.safetensors"
    if not copy.exists():
        write_model(copy, model._replace(rules=rules))
    return str(copy.absolute())


def _admit(
    settings: BenchmarkSettings, entries: list[Entry], rules: Rules, watcher: Watcher
) -> list[Entrant]:
    """Refuse now whatever would stop one game's rows."""
    wanted, found = protocol.CRITICS[rules.name], critic_for(rules)
    if found != wanted:
        raise FiveCrownsError(
            f"the benchmark needs the critic {wanted} for {rules.name}, but this installation has "
            f"{found}. Install fivecrowns-env again."
        )
    return admit(entrants_of(entries, settings), rules, settings.scheduler, watcher)


def _play_row(
    settings: BenchmarkSettings, entry: Entry, row: Row, out: Path | None, watcher: Watcher
) -> dict[str, Any]:
    rules = SUITES[settings.suite].games[row.rules]
    table = TournamentSettings(
        **settings.model_dump(include={"deals", *Machines.model_fields}),
        agents=[entry, Entry(spec=row.opponent)],
        rules=rules,
        players=row.players,
        seed=row.seed(settings.seed),
        fresh_deals=True,
        forfeit=protocol.fault_cost(rules),
        out=None if out is None else str(out),
    )
    with played(table, table.agents, table.deals, watcher, needed=[0]) as store:
        refuse_withdrawn(store.schedule, [0], _NO_SCORE)
        results = summarise(store, table.least_loss(), table.format)
        publish(results, store, watcher)
    return next(agent for agent in results["agents"] if agent["name"] == entry.name)


def _figures(standings: Sequence[Standings], rows: Sequence[Row]) -> dict[str, Any]:
    """The figures of these agents in these rows."""
    figures: dict[str, Any] = {}
    for name, key in (("score", "adjusted_margin"), ("margin", "margin"), ("win_rate", "win_rate")):
        by_agent = [
            over_rows([Figure.of(own[row][key], own[row][f"{key}_ci"]) for row in rows])
            for own in standings
        ]
        whole = over_seeds(by_agent)
        figures |= {name: whole.mean, f"{name}_ci": whole.interval()}
    # A win rate's own interval is lopsided, so one that is not combined keeps its shape.
    is_single = len(standings) == len(rows) == 1
    low, high = (standings[0][rows[0]] if is_single else figures)["win_rate_ci"]
    return figures | {
        "win_rate_ci": [max(0.0, low), min(1.0, high)],
        "faults": sum(own[row]["faults"] for own in standings for row in rows),
    }


def _describe_agent(entrant: Entrant, standings: Standings) -> dict[str, Any]:
    faults = [
        row._asdict() | fault for row in standings for fault in standings[row]["first_faults"]
    ]
    return {
        "name": entrant.name,
        "spec": entrant.shown_spec,
        **_figures([standings], list(standings)),
        "first_faults": faults[:GAMES_SHOWN],
        "identities": {row.rules: standings[row]["identity"] for row in standings},
    }


def _answer(
    who: str, name: str, figures: dict[str, Any], games: int, rivals: str
) -> dict[str, Any]:
    score, interval = figures["score"], figures["score_ci"]
    error = math.nan if interval[0] is None else (score - interval[0]) / 1.96
    more = more_games(score, error, interval, games, Rules())
    if more:
        verdict = f"which is not clearly apart from {rivals}: {too_short(more)}"
    elif interval[0] * interval[1] <= 0:
        verdict = f"which is level with {rivals}"
    else:
        verdict = f"which is clearly {'ahead of' if score > 0 else 'behind'} {rivals}"
    score_text = figure(figures, "score", ".2f")
    answer = f"{who} scores {score_text} points a game on benchmark {name}, {verdict}."
    return {"answer": answer, "more_games": more}


def _summarise(
    settings: BenchmarkSettings, entrants: Sequence[Entrant], standings: Sequence[Standings]
) -> dict[str, Any]:
    used = {"deals": settings.deals, "move_seconds": max(e.limits.move_seconds for e in entrants)}
    suite, name = SUITES[settings.suite], "v1" if settings.seed == protocol.V1_SEED else "v2"
    name = name if settings.suite == "standard" else f"{settings.suite}-v1"
    rows, figures = suite.rows, _figures(standings, suite.rows)
    rivals = " and ".join(dict.fromkeys(row.opponent for row in rows))
    who = (
        entrants[0].name if len(entrants) == 1 else f"The method of {len(entrants)} training seeds"
    )
    games = len(entrants) * settings.deals * sum(row.players for row in rows)
    return {
        "version": RESULTS_VERSION,
        **_answer(who, name, figures, games, rivals),
        "benchmark": name,
        "departures": [key for key, value in used.items() if value != protocol.SETTINGS[key]],
        **figures,
        "by_game": {
            game: _figures(standings, [row for row in rows if row.rules == game])
            for game in suite.games
        },
        "rows": [row._asdict() | _figures(standings, [row]) for row in rows],
        "agents": list(map(_describe_agent, entrants, standings)),
        **used,
        "seed": settings.seed,
        "games": games,
        "critics": dict(protocol.CRITICS),
        "release": __version__,
    }
