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
from fivecrowns_env.eval.runs.settings import RunSettings, parse_limits
from fivecrowns_env.eval.runs.storage.manifest import KnownAgent, Manifest, read_manifest

AnyRun = TypeVar("AnyRun", bound=RunSettings)
_SAME_OR_OTHER = "Leave that out to carry on, or choose another --out."


def remembered(kind: str, out: Any) -> dict[str, Any]:
    """The settings of the run that `out` holds, if it holds one."""
    is_path = isinstance(out, str | os.PathLike)
    manifest = read_manifest(Path(os.path.expanduser(out)), kind) if is_path else None
    return manifest.settings if manifest else {}


def _own_limits(agents: Any) -> list[Any]:
    """The names of a config's agents whose own limit replaces a remembered one."""
    entries = (
        [each for each in agents if isinstance(each, dict)] if isinstance(agents, list) else []
    )
    return [each.get("name") or each.get("spec") for each in entries if "move_seconds" in each]


def settings_for(
    kind: type[AnyRun], keys: dict[str, Any], source: object = None, exclusive: Sequence[str] = ()
) -> AnyRun:
    """The keys that are not None, and whatever else their folder remembers.

    To give any of the `exclusive` keys, such as a budget in time or in steps, replaces them all.
    """
    given = {key: value for key, value in keys.items() if value is not None}
    stored = remembered(kind.KIND, given.get("out"))
    if given.keys() & exclusive:
        stored = {key: value for key, value in stored.items() if key not in exclusive}
    limits = parse_limits(given.pop("limit", given.get("limits")))
    if isinstance(kept := stored.get("limits", {}), dict) and (kept or limits is not None):
        kept = {name: kept[name] for name in kept if name not in _own_limits(given.get("agents"))}
        given["limits"] = kept | limits if isinstance(limits, dict) else limits or kept
    return checked_settings(kind, stored | given, source)


def check_limits(settings: Any, names: Sequence[str]) -> None:
    """A remembered limit may be for an agent that has left, but a new one must name one."""
    stored = remembered(settings.KIND, settings.out).get("limits", {})
    for name in settings.limits.keys() - stored.keys():
        one_of("agent", safe_text(name), names)


@contextlib.contextmanager
def folder_or_new(settings: AnyRun, stem: str) -> Iterator[AnyRun]:
    """For work that cannot be made again. With no `out`, it gets the first free `runs/STEM-N`."""
    if settings.out is not None:
        yield settings
        return
    make_folder(Path("runs"))
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (folder := Path("runs", f"{stem}-{number}")).mkdir()  # at once, so no two runs share it
            break
    try:
        yield settings.model_copy(update={"out": str(folder)})
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()  # if the run was refused before it began


def check_whole(folder: Path, manifest: Manifest) -> None:
    for name in manifest.data:
        if not (folder / name).is_file() or not (folder / name).stat().st_size:
            raise FileError(
                f"{folder / name} is missing or empty, and the run in {folder} needs it. Nothing "
                "was changed. Restore it from a backup, or choose another --out to start afresh."
            )


class RunFolder:
    """`path` is None for a run that keeps nothing."""

    def __init__(self, settings: RunSettings) -> None:
        self.path = None if settings.out is None else Path(settings.out)
        self._settings, self._kind = settings, settings.KIND
        self._manifest = self._checked_manifest()

    def _different(self, reason: str, cure: str) -> FileError:
        return FileError(f"{self.path} holds a different {self._kind}: {reason}. {cure}")

    def _checked_manifest(self) -> Manifest:
        if self.path is None or not os.path.exists(self.path):
            return Manifest(settings={})
        if (manifest := read_manifest(self.path, self._kind)) is None:
            if not self.path.is_dir():
                raise FileError(f"cannot use {self.path}: it is not a folder")
            if any(self.path.glob("[!.]*")):
                raise FileError(
                    f"{self.path} is not empty, and holds no {self._kind}. Restore its "
                    f"{self._kind}.json if that was lost, or choose another --out."
                )
            return Manifest(settings={})
        check_whole(self.path, manifest)
        source = f"{self.path / self._kind}.json is damaged"
        stored = checked_settings(
            type(self._settings), manifest.settings | {"out": self.path}, source, FileError
        ).fixed()
        for key, new in self._settings.fixed().items():
            if json.dumps(old := stored[key]) != json.dumps(new):  # which tells 1 from 1.0
                if isinstance(old, dict):
                    part = next(k for k in new | old if repr(old.get(k)) != repr(new.get(k)))
                    key, old, new = f"{key}.{part}", old.get(part), new.get(part)
                reason = f"its {key} is {brief(old)}, not {brief(new)}"
                raise self._different(reason, _SAME_OR_OTHER)
        return manifest

    @property
    def is_new(self) -> bool:
        return not self._manifest.settings

    def _update(self, **changes: Any) -> None:
        changed = self._manifest.model_copy(update=changes)
        if self.path and changed != self._manifest:
            changed.save(self.path, self._kind)
        self._manifest = changed

    def remember(self, **changes: Any) -> None:
        """Store the settings. Call it once the run is sure to begin, and before it writes."""
        self._update(settings=self._settings.remembered() | changes)

    def needs(self, *names: str) -> None:
        """From now on, the folder is refused without these files."""
        self._update(data=sorted({*self._manifest.data, *names}))

    def hold_to(self, entrants: Sequence[Entrant]) -> None:
        """Refuse any agents but those that the run began with, and then `remember`."""
        cure = "Undo that, or choose another --out."
        if (known := self._manifest.agents) is not None and len(known) != len(entrants):
            old, new = [each.spec for each in known], [each.shown_spec for each in entrants]
            raise self._different(f"its agents are {brief(old)}, not {brief(new)}", cure)
        for stored, entrant in zip(known or (), entrants, strict=False):
            assert entrant.content is not None
            change = stored.parts and entrant.content.change_since(stored.parts)
            if stored.spec != entrant.shown_spec and (change or not stored.parts):
                reason = f"it has {brief(stored.spec)} in the place of {brief(entrant.shown_spec)}"
                raise self._different(reason, cure)
            if change:
                reason = f"{brief(entrant.name)} is not the agent that played there: {change}"
                raise self._different(reason, cure)
        agents = [
            KnownAgent(spec=e.shown_spec, parts=e.content.parts if e.content else None)
            for e in entrants
        ]
        self._update(settings=self._settings.remembered(), agents=agents)


@contextlib.contextmanager
def open_folder(settings: RunSettings) -> Iterator[RunFolder]:
    """Hold a folder that is new or has these settings. Any other is refused and left as it is."""
    if (path := RunFolder(settings).path) is None:
        yield RunFolder(settings)
        return
    is_ours, lock = not os.path.exists(path), filelock.FileLock(path / ".lock", timeout=0)
    try:
        make_folder(path)
        lock.acquire()
    except filelock.Timeout:
        raise FileError(f"{path} is in use by another {settings.KIND}") from None
    except OSError as error:
        raise FileError(f"cannot use {path}: {error.strerror}") from None
    try:
        yield RunFolder(settings)  # again, since another process may have got in before the lock
    finally:
        lock.release()
        if not any(path.glob("[!.]*")):  # the run was refused before it began
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                if is_ours:
                    path.rmdir()
