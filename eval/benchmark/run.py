"""Score agents by the frozen protocol: one tournament for each agent and each of its rows."""

import contextlib
import dataclasses
import itertools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env._util.files import write_json
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.eval.benchmark import protocol
from fivecrowns_env.eval.benchmark.admission import Admitted, admit_to_suite
from fivecrowns_env.eval.benchmark.protocol import SUITES, Row
from fivecrowns_env.eval.benchmark.results import BenchmarkResults
from fivecrowns_env.eval.benchmark.scoring import Standings, benchmark_results
from fivecrowns_env.eval.benchmark.settings import BenchmarkSettings
from fivecrowns_env.eval.benchmark.versions import AgentsRow, check_unchanged_since, settle_version
from fivecrowns_env.eval.publishing import publish, tell_and_write
from fivecrowns_env.eval.results import results_of
from fivecrowns_env.eval.runs.entrants import Entrant, Entry, entrants_of
from fivecrowns_env.eval.runs.matches.evidence import is_lone_bot
from fivecrowns_env.eval.runs.matches.trials import SharedTrials
from fivecrowns_env.eval.runs.matches.versions import check_unedited
from fivecrowns_env.eval.runs.run import entrants_for, open_run
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.database import DATABASE
from fivecrowns_env.eval.runs.storage.folder import RunFolder, open_folder, remembered, settings_for
from fivecrowns_env.eval.runs.watcher import Stage, Watcher
from fivecrowns_env.eval.stats.result_types import Standing
from fivecrowns_env.eval.tournament import TournamentSettings

_NO_SCORE = "The benchmark has no score for it."
_AGENT = 0  # its number among the entrants of a row


def run_benchmark(specs: Any, **settings: Any) -> dict[str, Any]:
    """Score an agent by the frozen protocol, as `fivecrowns benchmark` does.

    Args:
        specs: The agent, as a spec or an agent object. A list of agents, or a dictionary of them by
            name, holds the training seeds of one method.
        **settings: The command's flags, such as `suite`, `deals`, `seed`, `workers` and `out`.

    Returns:
        The dictionary that `--json` prints. `score` is the agent's margin without the luck, in
            points a game, with its interval in `score_ci`. `by_game`, `rows` and `agents` give the
            score for each rule set, each row of the protocol and each agent. `departures` names the
            settings that differ from the protocol's.

    Raises:
        FiveCrownsError: If a setting is wrong, an agent cannot play, or `out` holds another run.
    """
    return play_benchmark(benchmark_settings(specs, **settings), Watcher()).to_json()


def benchmark_settings(specs: Any, **keys: Any) -> BenchmarkSettings:
    """Check the settings of a benchmark, and add those that its folder remembers.

    Args:
        specs: One spec or agent object, a list of them, or a dictionary of them by name.
        **keys: The command's flags. One that is None counts as left out.

    Returns:
        The checked settings.

    Raises:
        FiveCrownsError: If a setting is unknown or has a wrong value.
    """
    agents = specs if isinstance(specs, list | tuple | Mapping) else [specs]
    return settings_for(BenchmarkSettings, keys | {"agents": agents})


def play_benchmark(settings: BenchmarkSettings, watcher: Watcher) -> BenchmarkResults:
    """Play whatever the benchmark in `settings.out` lacks, and score it.

    Args:
        settings: Whom to score, and on which suite.
        watcher: Hears how the run goes, and is given the results before they are written.

    Returns:
        The results, which a folder also keeps in `results.json`.

    Raises:
        FiveCrownsError: If an agent cannot start, faults too often to have a score or changes
            during the run, or if the folder holds another run.
    """
    entrants = entrants_of(settings.agents, settings)
    names = [entrant.name for entrant in entrants]
    settings.check_names(names)
    with open_folder(settings) as folder, _folder_or_temporary(folder) as path:
        admitted = _admit(settings, names, folder, path, watcher)
        standings = _play_rows(settings, admitted, folder, watcher)
        for name, agent_standings in zip(names, standings, strict=True):
            _refuse_if_always_faulted(name, agent_standings)
        results = benchmark_results(settings, entrants, standings)
        tell_and_write(
            watcher, results, lambda: write_json(path / "results.json", results.to_json())
        )
    return results


@contextlib.contextmanager
def _folder_or_temporary(folder: RunFolder) -> Iterator[Path]:
    """Yield the run's folder, or a temporary one for the files of a run that keeps nothing."""
    if folder.path is not None:
        yield folder.path
    else:
        with tempfile.TemporaryDirectory() as temporary:
            yield Path(temporary)


def _admit(
    settings: BenchmarkSettings,
    names: Sequence[str],
    folder: RunFolder,
    path: Path,
    watcher: Watcher,
) -> Admitted:
    """Admit the agents and store the settings, but leave a new folder empty if any is refused.

    Copies of models go to `path` before the agents start, because a cluster checks them there.
    """
    was_new = folder.is_new
    stored_agents = remembered(settings.KIND, settings.out).get("agents")
    has_same_agents = stored_agents == settings.remembered()["agents"]
    is_stored_run = has_same_agents and (path / _agent_folder(0)).is_dir()
    if was_new:
        folder.remember()  # first, so that a killed run leaves no copy in an unclaimed folder
    try:
        admitted = admit_to_suite(settings, names, path, watcher)
        if not is_stored_run:  # stored games must open, whoever played them
            _refuse_copies(admitted)
    except FiveCrownsError:
        if was_new:
            for file in [*path.glob("*.safetensors"), *path.glob("benchmark.json")]:
                file.unlink()
        raise
    folder.remember()
    return admitted


def _refuse_copies(admitted: Admitted) -> None:
    """Raise `AgentError` if an agent is a copy of another, and so would pass for a further seed."""
    names_by_agent: dict[tuple[object, ...], str] = {}
    for entrants in zip(*admitted.entrants.values(), strict=True):
        first = entrants[0]
        if first.identity is None:  # an agent object
            continue
        agent: tuple[object, ...] = tuple(entrant.identity for entrant in entrants)
        if first.content and is_lone_bot(first):
            # The same code in another folder may load other weights from beside it.
            agent += tuple(file.parent.resolve() for file in first.content.code)
        if agent in names_by_agent:
            raise AgentError(
                f"{first.name} is the same agent as {names_by_agent[agent]}. Several agents are "
                "scored as the training seeds of one method, so give each model once."
            )
        names_by_agent[agent] = first.name


def _play_rows(
    settings: BenchmarkSettings, admitted: Admitted, folder: RunFolder, watcher: Watcher
) -> list[Standings]:
    """Play every row for every agent, each in a folder of its own, and give each agent's rows."""
    standings: list[Standings] = [{} for _ in settings.agents]
    rows = SUITES[settings.suite].rows
    planned = {
        (agent, row): _plan_row(settings, admitted, folder, agent, row)
        for agent in range(len(standings))
        for row in rows
    }
    for agent, trials in enumerate(admitted.trials):
        with contextlib.closing(trials):
            settle_version([planned[agent, row] for row in rows])
    played = []
    for agent, trials in enumerate(admitted.trials):
        with contextlib.closing(trials):
            for done, row in enumerate(rows, start=agent * len(rows)):
                name = _row_folder(agent, row)
                stage = Stage(watcher, name, done / len(planned), 1 / len(planned))
                tournament = planned[agent, row].tournament
                standings[agent][row], entrant = _play_row(tournament, trials, stage)
                if is_lone_bot(entrant):  # any other bot would keep its temporary copy alive
                    played.append(AgentsRow(tournament, entrant))
                folder.mark_as_required(f"{name}/{DATABASE}")
                # A row cannot see an edit that came before it.
                check_unedited(itertools.chain.from_iterable(admitted.entrants.values()))
    for played_row in played:
        check_unchanged_since(played_row)
    return standings


def _agent_folder(agent: int) -> str:
    """Name the folder, within the benchmark's, of the agent with this number."""
    return f"agent-{agent + 1}"


def _row_folder(agent: int, row: Row) -> str:
    """Name the folder, within the benchmark's, of a row of the agent with this number."""
    return f"{_agent_folder(agent)}/{row.name}"


def _plan_row(
    settings: BenchmarkSettings, admitted: Admitted, folder: RunFolder, agent: int, row: Row
) -> AgentsRow:
    """Give the tournament in which the agent with this number plays a row, and its entrant."""
    out = None if folder.path is None else str(folder.path / _row_folder(agent, row))
    tournament = _row_settings(settings, admitted.entries[row.rules][agent], row, out)
    entrant = dataclasses.replace(admitted.entrants[row.rules][agent], slot=_AGENT)
    return AgentsRow(tournament, entrant)


def _row_settings(
    settings: BenchmarkSettings, entry: Entry, row: Row, out: str | None
) -> TournamentSettings:
    """Describe the tournament in which one agent plays one row, as the protocol lays it down."""
    rules = SUITES[settings.suite].games[row.rules]
    return TournamentSettings(
        **settings.model_dump(include={"deals", *Machines.model_fields}),
        agents=[entry, Entry(spec=row.opponent)],
        rules=rules,
        players=row.players,
        seed=row.seed(settings.seed),
        fresh_deals=True,
        forfeit=protocol.fault_cost(rules),
        out=out,
        same_bot=[name for name in settings.same_bot if name == entry.name],
        changed_bot=[name for name in settings.changed_bot if name == entry.name],
    )


def _play_row(
    tournament: TournamentSettings, trials: SharedTrials, watcher: Watcher
) -> tuple[Standing, Entrant]:
    """Play a row's tournament and give the agent's standing and entrant, unless it is withdrawn."""
    with open_run(tournament, watcher) as run:
        entrants = entrants_for(tournament)
        entrants[_AGENT] = dataclasses.replace(entrants[_AGENT], trials=trials)
        run.admit(entrants)
        run.play(tournament.deals, needed=[_AGENT])
        run.refuse_withdrawn([_AGENT], _NO_SCORE)
        results = results_of(run.store, run.forfeit, tournament.format)
        publish(run, results)
        entrant = run.entrants[_AGENT]
        return results.standing(entrant.name), entrant


def _refuse_if_always_faulted(name: str, standings: Standings) -> None:
    """Raise `AgentError` for an agent with no sound game, in rows too short to withdraw it."""
    rows = list(standings.values())
    if all(row.faults == row.games for row in rows):
        cause = rows[0].first_faults[0].cause
        raise AgentError(f"{name} faulted in every game ({cause}). {_NO_SCORE}")
