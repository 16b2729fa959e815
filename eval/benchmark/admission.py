"""Which spec each agent has under each of a suite's rule sets, and whether all can play."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.agents.networks.tensor_file import tensor_digest
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.agents.specs import spec_text
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.benchmark import protocol
from fivecrowns_env.eval.benchmark.settings import BenchmarkSettings
from fivecrowns_env.eval.runs.entrants import Entrant, Entry, entrants_of
from fivecrowns_env.eval.runs.matches.admission import admit
from fivecrowns_env.eval.runs.matches.held_versions import watch_original_folder
from fivecrowns_env.eval.runs.matches.luck import critic_for
from fivecrowns_env.eval.runs.matches.trials import SharedTrials
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.rules import Rules

GAME_PLACEHOLDER = "{game}"  # in a spec, this stands for the preset's name


class Admitted(NamedTuple):
    """The agents of a benchmark, once all of them are known to start under every rule set.

    Attributes:
        entries: The agents' entries in the order given, by the name of the rule set.
        entrants: The agents in the same arrangement, with the files that they were admitted with.
        trials: The trials that all the rows of an agent share, in the agents' order.
    """

    entries: dict[str, list[Entry]]
    entrants: dict[str, list[Entrant]]
    trials: list[SharedTrials]


def admit_to_suite(
    settings: BenchmarkSettings, names: Sequence[str], folder: Path, watcher: Watcher
) -> Admitted:
    """Refuse now whatever would stop a later row, and note the files that each agent has.

    Args:
        settings: The benchmark's settings.
        names: The name of each of `settings.agents`.
        folder: Where to write the copies of any model that must play another preset than its own.
        watcher: Hears how a cluster starts the agents.

    Returns:
        The entries for each rule set, and the entrants whose files must not change from now on.

    Raises:
        FiveCrownsError: If an agent cannot start, or the installed critics are not the protocol's.
    """
    admitted = Admitted({}, {}, [SharedTrials() for _ in names])
    for game, rules in protocol.SUITES[settings.suite].games.items():
        _check_critic(rules)
        entries = [
            _entry_for(rules, entry, name, folder)
            for entry, name in zip(settings.agents, names, strict=True)
        ]
        admitted.entries[game] = entries
        entrants = [
            dataclasses.replace(entrant, trials=trials)
            for entrant, trials in zip(entrants_of(entries, settings), admitted.trials, strict=True)
        ]
        admitted.entrants[game] = admit(entrants, rules, settings.scheduler, watcher)
        for entrant, trials in zip(admitted.entrants[game], admitted.trials, strict=True):
            trials.note_start(entrant, rules)
            watch_original_folder(entrant)  # which each row copies afresh
    return admitted


def _check_critic(rules: Rules) -> None:
    """Raise `FiveCrownsError` unless these rules' luck is measured by the protocol's critic."""
    wanted = protocol.CRITICS[rules.name]
    installed = critic_for(rules)
    if installed != wanted:
        raise FiveCrownsError(
            f"the benchmark needs the critic {wanted} for {rules.name}, but this installation has "
            f"{installed}. Install fivecrowns-env again."
        )


def _entry_for(rules: Rules, entry: Entry, name: str, folder: Path) -> Entry:
    """Give an entry the spec that plays under these rules, and the name that it has under all."""
    spec = entry.spec.replace(GAME_PLACEHOLDER, rules.name)
    if entry.agent is None:
        spec = _playable_spec(spec, rules, folder)
    return entry.model_copy(update={"name": name, "spec": spec})


def _playable_spec(spec: str, rules: Rules, folder: Path) -> str:
    """Give the spec itself, or for a model of another preset, a copy that accepts these rules.

    A model refuses every preset but its own, so its weights are written to `folder` under these.
    """
    try:
        parsed, workspace = located(spec)
        if parsed.kind != "model":
            return spec
        path = Path(workspace.folder, os.path.expanduser(parsed.target))
        model = read_model(path)
    except (AgentError, FileError):  # admission names every such cause at once
        return spec
    if rules.name in model.presets:
        return spec
    copy = folder / f"{rules.name}-{tensor_digest(path):.16}.safetensors"
    if not copy.exists():
        write_model(copy, model._replace(rules=rules))
    return spec_text(str(copy.absolute()), parsed.options)
