"""A run's folder. It belongs to one run and one process at a time, and remembers its settings."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import filelock

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env._util.files import make_folder
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.settings import PlaySettings, RunSettings, parse_limits
from fivecrowns_env.eval.runs.storage.manifest import KnownAgent, Manifest, read_manifest

AnyRun = TypeVar("AnyRun", bound=RunSettings)
_IF_SETTING_DIFFERS = (
    "Leave that setting out to carry on with the folder's, or choose another --out."
)
_IF_AGENT_DIFFERS = "Undo that, or choose another --out."


def remembered(kind: str, out: Any) -> dict[str, Any]:
    """Read the settings that a folder remembers.

    Args:
        kind: The kind of run, such as `tournament`.
        out: The `out` setting as the user gave it, which need not be a path.

    Returns:
        The stored settings, which are empty if `out` holds no such run.

    Raises:
        FileError: The folder's manifest cannot be read.
    """
    if not isinstance(out, str | os.PathLike):
        return {}
    manifest = read_manifest(Path(os.path.expanduser(out)), kind)
    return manifest.settings if manifest else {}


def settings_for(
    kind: type[AnyRun], keys: dict[str, Any], source: object = None, exclusive: Sequence[str] = ()
) -> AnyRun:
    """Make a run's settings from the user's keys, and whatever else their folder remembers.

    Args:
        kind: The class of the settings.
        keys: The user's keys. A key whose value is None counts as not given.
        source: The config file that the keys came from, if any, for errors to name.
        exclusive: Keys of which any that is given replaces all that are remembered, such as a
            budget in time and a budget in steps.

    Returns:
        The checked settings.

    Raises:
        FiveCrownsError: A key is unknown, or its value is not allowed.
    """
    given = {key: value for key, value in keys.items() if value is not None}
    stored = remembered(kind.KIND, given.get("out"))
    if given.keys() & exclusive:
        stored = {key: value for key, value in stored.items() if key not in exclusive}
    if "limit" in given:  # the flag's name
        given["limits"] = given.pop("limit")
    if "limits" in given or stored.get("limits"):
        given["limits"] = _merged_limits(stored.get("limits", {}), given)
    return checked_settings(kind, stored | given, source)


def _merged_limits(stored_limits: Any, given: dict[str, Any]) -> Any:
    """Add the agents' limits among the given keys to the limits that a folder remembers.

    A value of the wrong type is returned as it is, for the settings' check to refuse.
    """
    new_limits = parse_limits(given.get("limits", {}))
    if not isinstance(new_limits, dict):
        return new_limits
    if not isinstance(stored_limits, dict):
        return stored_limits
    replaced = _names_with_own_limit(given.get("agents"))
    kept_limits = {name: seconds for name, seconds in stored_limits.items() if name not in replaced}
    return kept_limits | new_limits


def _names_with_own_limit(agents: Any) -> list[Any]:
    """Name those of a config's unchecked `agents` that have a `move_seconds` of their own."""
    if not isinstance(agents, list):
        return []
    return [
        agent.get("name") or agent.get("spec")
        for agent in agents
        if isinstance(agent, dict) and "move_seconds" in agent
    ]


def check_limits(settings: PlaySettings, names: Sequence[str]) -> None:
    """Check that each new limit names an agent. A remembered one may be for an agent that left.

    Args:
        settings: The run's settings.
        names: The agents' names.

    Raises:
        FiveCrownsError: A new limit names no agent.
    """
    stored_limits = remembered(settings.KIND, settings.out).get("limits", {})
    for name in settings.limits.keys() - stored_limits.keys():
        one_of("agent", safe_text(name), names)


@contextlib.contextmanager
def folder_or_new(settings: AnyRun, stem: str) -> Iterator[AnyRun]:
    """Make sure that work which cannot be made again has a folder.

    Args:
        settings: The run's settings.
        stem: The start of a new folder's name.

    Yields:
        The settings. If they had no `out`, it is now the first free `runs/STEM-N`, which is
        removed afterwards if it is still empty.
    """
    if settings.out is not None:
        yield settings
        return
    folder = _claim_numbered_folder(make_folder(Path("runs")), stem)
    try:
        yield settings.model_copy(update={"out": str(folder)})
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _claim_numbered_folder(parent: Path, stem: str) -> Path:
    """Make the first folder `STEM-N` that does not exist, in a way that no two runs can share."""
    numbers = itertools.count(1)
    while True:
        folder = parent / f"{stem}-{next(numbers)}"
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            return folder


def check_whole(folder: Path, manifest: Manifest) -> None:
    """Check that a folder has every file that its run cannot do without.

    Args:
        folder: The run's folder.
        manifest: The folder's manifest, which lists those files.

    Raises:
        FileError: A file is missing or empty.
    """
    for name in manifest.data:
        path = folder / name
        if not path.is_file() or path.stat().st_size == 0:
            raise FileError(
                f"{path} is missing or empty, and the run in {folder} needs it. Nothing "
                "was changed. Restore it from a backup, or choose another --out to start afresh."
            )


def _has_visible_files(folder: Path) -> bool:
    """Say whether a folder holds anything whose name does not start with a dot."""
    return any(folder.glob("[!.]*"))


class RunFolder:
    """A folder that is new, or holds an earlier part of the same run. `open_folder` claims one.

    Args:
        settings: The run's settings, whose `out` is the folder.

    Attributes:
        path: The folder, or None for a run that keeps nothing.

    Raises:
        FileError: The folder is damaged, or holds something else.
    """

    def __init__(self, settings: RunSettings) -> None:
        self.path = None if settings.out is None else Path(settings.out)
        self._settings = settings
        self._kind = settings.KIND
        self._manifest = self._checked_manifest()

    def _different_run_error(self, reason: str, cure: str) -> FileError:
        """Make the error for a folder whose run is of the same kind as this, but not the same."""
        return FileError(f"{self.path} holds a different {self._kind}: {reason}. {cure}")

    def _checked_manifest(self) -> Manifest:
        """Read the folder's manifest and check that it fits this run. A new folder's is empty."""
        if self.path is None or not os.path.exists(self.path):
            return Manifest(settings={})
        manifest = read_manifest(self.path, self._kind)
        if manifest is not None:
            check_whole(self.path, manifest)
            self._check_fixed_settings(self.path, manifest)
            return manifest
        if not self.path.is_dir():
            raise FileError(f"cannot use {self.path}: it is not a folder")
        if _has_visible_files(self.path):
            raise FileError(
                f"{self.path} is not empty, and holds no {self._kind}. Restore its "
                f"{self._kind}.json if that was lost, or choose another --out."
            )
        return Manifest(settings={})

    def _check_fixed_settings(self, path: Path, manifest: Manifest) -> None:
        """Raise `FileError` if this run changes a setting that its folder has fixed."""
        source = f"{path / self._kind}.json is damaged"
        fields = manifest.settings | {"out": path}
        stored = checked_settings(type(self._settings), fields, source, FileError).fixed()
        for key, new in self._settings.fixed().items():
            if json.dumps(stored[key]) != json.dumps(new):  # which tells 1 from 1.0
                reason = _describe_change(key, stored[key], new)
                raise self._different_run_error(reason, _IF_SETTING_DIFFERS)

    @property
    def is_new(self) -> bool:
        """Whether the folder remembers no run yet."""
        return not self._manifest.settings

    @property
    def known_agents(self) -> list[KnownAgent] | None:
        """The agents that `hold_to` has stored, or None if it has never been called here."""
        return self._manifest.agents

    def _update(self, **changes: Any) -> None:
        """Change fields of the manifest, and save it if that made any difference."""
        changed = self._manifest.model_copy(update=changes)
        if self.path and changed != self._manifest:
            changed.save(self.path, self._kind)
        self._manifest = changed

    def remember(self, **changes: Any) -> None:
        """Store the run's settings. Call this once the run is sure to begin, before it writes.

        Args:
            **changes: Values to store in the place of some settings' own.
        """
        self._update(settings=self._settings.remembered() | changes)

    def mark_as_required(self, *names: str) -> None:
        """Mark files without which the folder is refused from now on.

        Args:
            *names: The files' paths inside the folder.
        """
        self._update(data=sorted({*self._manifest.data, *names}))

    def hold_to(
        self, entrants: Sequence[Entrant], evidence: Sequence[dict[str, Any] | None] | None = None
    ) -> None:
        """Refuse any agents but those that the run began with. Then store them and the settings.

        Args:
            entrants: The run's agents, with their identities.
            evidence: For each agent, what else a later run can recognise it by.

        Raises:
            FileError: The agents are not those that the folder knows.
        """
        if self.known_agents is not None:
            self._check_agents(self.known_agents, entrants)
        if evidence is None:
            evidence = [None] * len(entrants)
        agents = [
            KnownAgent(
                spec=entrant.shown_spec,
                parts=entrant.content.parts if entrant.content else None,
                evidence=its_evidence,
            )
            for entrant, its_evidence in zip(entrants, evidence, strict=True)
        ]
        self._update(settings=self._settings.remembered(), agents=agents)

    def _check_agents(self, known: Sequence[KnownAgent], entrants: Sequence[Entrant]) -> None:
        """Raise `FileError` unless the entrants are the known agents, in the same order."""
        if len(known) != len(entrants):
            old_specs = [agent.spec for agent in known]
            new_specs = [entrant.shown_spec for entrant in entrants]
            reason = f"its agents are {brief(old_specs)}, not {brief(new_specs)}"
            raise self._different_run_error(reason, _IF_AGENT_DIFFERS)
        for agent, entrant in zip(known, entrants, strict=True):
            if difference := _agents_difference(agent, entrant):
                raise self._different_run_error(difference, _IF_AGENT_DIFFERS)


def _describe_change(key: str, old: Any, new: Any) -> str:
    """Say how a setting differs from the folder's. Of a table such as the rules, name one key."""
    if isinstance(old, dict):
        part = next(name for name in new | old if repr(old.get(name)) != repr(new.get(name)))
        if part not in new:
            return f"its {key} also has {part}"
        if part not in old:
            return f"its {key} has no {part}"
        return f"its {key}.{part} is {brief(old[part])}, not {brief(new[part])}"
    return f"its {key} is {brief(old)}, not {brief(new)}"


def _agents_difference(known: KnownAgent, entrant: Entrant) -> str | None:
    """Say how an entrant differs from the agent that a folder knows, or None if it is the same.

    The identity decides, so a bot may be moved. Where none was stored, the spec decides.
    """
    assert entrant.content is not None
    change = None
    if known.parts:
        change = entrant.content.change_besides_upgrades(known.parts)
        if not change:
            return None
    if known.spec != entrant.shown_spec:
        return f"it has {brief(known.spec)} in the place of {brief(entrant.shown_spec)}"
    if change:
        return f"{brief(entrant.name)} is not the agent that played there: {change}"
    return None


@contextlib.contextmanager
def open_folder(settings: RunSettings) -> Iterator[RunFolder]:
    """Hold a run's folder until the block ends. A folder that is refused is left as it was.

    Args:
        settings: The run's settings, whose `out` is the folder.

    Yields:
        The folder, which is new or was begun with the same fixed settings.

    Raises:
        FileError: The folder is in use, is damaged, or holds something else.
    """
    unlocked = RunFolder(settings)  # which refuses a folder before any lock file is put there
    if unlocked.path is None:
        yield unlocked
        return
    with _locked(unlocked.path, settings.KIND):
        yield RunFolder(settings)  # again, since another process may have got in before the lock


@contextlib.contextmanager
def _locked(path: Path, kind: str) -> Iterator[None]:
    """Make and lock a folder. If the block writes nothing there, remove what was made for it."""
    existed = os.path.exists(path)
    lock = filelock.FileLock(path / ".lock", timeout=0)
    try:
        make_folder(path)
        lock.acquire()
    except filelock.Timeout:
        raise FileError(f"{path} is in use by another {kind}") from None
    except OSError as error:
        raise FileError(f"cannot use {path}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
        if not _has_visible_files(path):
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                if not existed:
                    path.rmdir()
