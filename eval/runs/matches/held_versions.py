"""Hold a run to the bots that it began with, where a changed bot cannot simply play again.

Tuning, exploiting and training build on all that went before, and store no games to repeat. So
each outside bot plays a few trial games, which the run's manifest keeps.
"""

import contextlib
import filecmp
from collections.abc import Iterator, Sequence
from pathlib import Path

from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.outside.folders import files_in
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.evidence import (
    Evidence,
    LoneBotChecks,
    Repeatability,
    cannot_tell,
    changed_in_mid_run,
)
from fivecrowns_env.eval.runs.matches.recorded_games import play_trial_games, repeats
from fivecrowns_env.eval.runs.storage import upgrades
from fivecrowns_env.eval.runs.storage.folder import RunFolder
from fivecrowns_env.eval.runs.storage.manifest import KnownAgent
from fivecrowns_env.eval.runs.version_choices import SameBots
from fivecrowns_env.rules import Rules

START_AFRESH = "choose another --out"


@contextlib.contextmanager
def holding_versions(
    folder: RunFolder, entrants: Sequence[Entrant], rules: Rules, players: int, choices: SameBots
) -> Iterator[None]:
    """Refuse any agents but those that a run began with, for the work that the block does.

    The folder remembers its settings and agents as the block begins. When the block ends, it
    remembers the files that the bots wrote beside themselves.

    Args:
        folder: The run's folder, which has been claimed.
        entrants: The agents that the run depends on, with their identities.
        rules: The rules of the bots' trial games.
        players: The number of seats in those games.
        choices: The bots that the user says are the same, whatever has changed beside them.

    Raises:
        FiveCrownsError: An agent has changed since it played, or while the block ran, or the run
            cannot tell and the user has not said.
    """
    choices.check_names([entrant.name for entrant in entrants])
    choices = choices.with_copies({entrant.name: entrant.spec for entrant in entrants})
    if folder.path is None:
        yield
        return
    checks = LoneBotChecks(entrants, rules, players, folder.path)
    evidence = _checked_evidence(folder.known_agents, checks, choices)
    _remember(folder, checks, evidence)
    yield
    _check_unchanged_in_play(folder, checks, evidence)


def _checked_evidence(
    known_agents: Sequence[KnownAgent] | None, checks: LoneBotChecks, choices: SameBots
) -> list[Evidence]:
    """Check each entrant against the agent stored in its place, and return the evidence to keep."""
    if known_agents is None:
        return [_first_evidence(entrant, checks) for entrant in checks.entrants]
    if not _have_same_identities(known_agents, checks.entrants):
        return [Evidence() for _ in checks.entrants]  # the folder will say what differs
    return [
        _evidence_if_same(entrant, known_agent, checks, choices)
        for entrant, known_agent in zip(checks.entrants, known_agents, strict=True)
    ]


def _have_same_identities(known_agents: Sequence[KnownAgent], entrants: Sequence[Entrant]) -> bool:
    """Return whether the entrants are the stored agents, as far as their options and files show."""
    if len(known_agents) != len(entrants):
        return False
    for known_agent, entrant in zip(known_agents, entrants, strict=True):
        if (
            known_agent.parts
            and entrant.content
            and entrant.content.change_besides_upgrades(known_agent.parts)
        ):
            return False
    return True


def _first_evidence(entrant: Entrant, checks: LoneBotChecks) -> Evidence:
    """Have an outside bot play trial games, and keep the games if it plays them the same again."""
    if not entrant.can_fault:
        return Evidence()
    games = play_trial_games(entrant, checks.rules, checks.players)
    if games and not repeats(entrant, checks.rules, games):
        games = []
    return checks.with_present_files(entrant, Evidence().with_repeated_games(games))


def _evidence_if_same(
    entrant: Entrant, known_agent: KnownAgent, checks: LoneBotChecks, choices: SameBots
) -> Evidence:
    """Return today's evidence about an entrant, or raise FileError unless it is the stored one."""
    stored = Evidence.from_json(known_agent.evidence or {}, checks.run_folder)
    if stored.is_mixed:
        raise _another_bot(entrant, checks.run_folder, "it changed while it was playing")
    if stored.repeatability is Repeatability.UNTESTED:
        return _evidence_for_an_old_run(entrant, known_agent, checks, choices)
    if stored.repeatability is Repeatability.NEVER_REPEATS:
        _check_files_beside(entrant, stored, checks, choices)
    elif not repeats(entrant, checks.rules, stored.games):
        raise _another_bot(entrant, checks.run_folder, "it makes other moves")
    elif entrant.name not in choices.same_bot:
        changed_inputs = stored.files_in_doubt or checks.changed_inputs(entrant, stored)
        if changed_inputs:
            raise cannot_tell(entrant, changed_inputs, checks.run_folder, START_AFRESH)
    return checks.with_present_files(entrant, stored)


def _evidence_for_an_old_run(
    entrant: Entrant, known_agent: KnownAgent, checks: LoneBotChecks, choices: SameBots
) -> Evidence:
    """Gather the evidence that an earlier release did not keep, and check what that release did.

    FileError is raised if the entrant is seen to have changed, or if there is no telling.
    """
    evidence = _first_evidence(entrant, checks)
    old_digest = upgrades.stored_moves_digest(known_agent.parts)
    if old_digest is None or not evidence.games:
        _check_files_beside(entrant, Evidence(), checks, choices)
    elif upgrades.moves_digest(evidence.games[0].actions) != old_digest:
        raise _another_bot(entrant, checks.run_folder, "it makes other moves")
    return evidence


def _check_files_beside(
    entrant: Entrant, stored: Evidence, checks: LoneBotChecks, choices: SameBots
) -> None:
    """Raise FileError if a file beside a bot has changed, unless the user says it is the same."""
    if entrant.name in choices.same_bot:
        return
    changed_files = checks.changed_since_it_played(entrant, stored)
    if changed_files:
        raise cannot_tell(entrant, changed_files, checks.run_folder, START_AFRESH)


def _another_bot(entrant: Entrant, run_folder: Path, reason: str) -> FileError:
    """Make the error for an entrant that has the stored agent's files, but is another bot."""
    return FileError(
        f"{brief(entrant.name)} is not the agent that played in {run_folder}: {reason}. "
        f"To go on with this one, {START_AFRESH}."
    )


def _remember(folder: RunFolder, checks: LoneBotChecks, evidence: Sequence[Evidence]) -> None:
    """Store the entrants in the folder's manifest, each outside bot with its evidence."""
    stored_forms = [
        bots_evidence.to_json() if entrant.can_fault else None
        for entrant, bots_evidence in zip(checks.entrants, evidence, strict=True)
    ]
    folder.hold_to(checks.entrants, stored_forms)


def _check_unchanged_in_play(
    folder: RunFolder, checks: LoneBotChecks, evidence: Sequence[Evidence]
) -> None:
    """Remember the files beside the bots after a run, or refuse a bot that changed with them.

    A bot that now makes other moves, or that has no moves to tell by, is marked in the manifest.
    The old files are then kept, and FileError is raised.
    """
    all_changes = list(map(checks.changes_in_play, checks.entrants, evidence))
    _remember(folder, checks, [changes.evidence for changes in all_changes])
    for entrant, (marked, file_names) in zip(checks.entrants, all_changes, strict=True):
        if marked.is_mixed:
            raise changed_in_mid_run(entrant, file_names, "Choose another --out.")
        if marked.files_in_doubt:
            raise cannot_tell(entrant, marked.files_in_doubt, checks.run_folder, START_AFRESH)
    _remember(folder, checks, list(map(checks.after_play, checks.entrants, evidence)))


def watch_original_folder(entrant: Entrant) -> None:
    """Have `check_unedited` watch the folder that an entrant was copied from, if it is a folder.

    This is for a run that loads the entrant's spec again, and so does not always play the copy.

    Args:
        entrant: An entrant with its identity.

    Raises:
        FileError: A file of the folder has changed since the entrant's copy was made.
    """
    if entrant.content is None:
        return
    workspace = located(entrant.spec).workspace
    if not workspace.is_copied or entrant.copy is None:
        return
    original_folder = Path(workspace.folder)
    watch = entrant.content.watch
    watch.add_folder(original_folder)
    for name, original in files_in(original_folder).items():
        if watch.watches(original) and not _have_same_bytes(original, entrant.copy.path / name):
            raise FileError(f"{original} changed while {brief(entrant.name)} was starting")


def _have_same_bytes(original: Path, copy: Path) -> bool:
    """Return whether a file's copy exists and has the file's content."""
    return copy.is_file() and filecmp.cmp(original, copy, shallow=False)
