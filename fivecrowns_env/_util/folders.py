"""An output folder belongs to one run, and to one process at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import read_text, write_text
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import FileError

# Gives stored settings whatever has been added since they were written.
Upgrade = Callable[[dict[str, Any]], dict[str, Any]]

VERSION = 2  # which added fresh deals. Without them, a folder is still written as version 1.
_LOCK = ".lock"
_MAX_MANIFEST_BYTES = 10_000_000


def read_manifest(folder: Path, kind: str, upgrade: Upgrade) -> dict[str, Any]:
    """The settings of the tournament or training run that a folder holds."""
    path = folder / f"{kind}.json"
    text = read_text(path, _MAX_MANIFEST_BYTES)
    try:
        manifest = json.loads(text)
        version, settings = manifest["version"], dict(manifest["settings"])
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(f"{path} is damaged: {error!r}") from None
    if version not in range(1, VERSION + 1):
        raise FileError(
            f"{path} has format version {brief(version)}; this release reads up to version "
            f"{VERSION}. Upgrade fivecrowns-env."
        )
    try:
        return without_passwords(upgrade(settings))
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(f"{path} is damaged, or is from a newer release: {error}") from None


def _check_owner(folder: Path, kind: str, settings: dict[str, Any], upgrade: Upgrade) -> None:
    if (folder / f"{kind}.json").exists():
        stored = read_manifest(folder, kind, upgrade)
        for key, value in settings.items():
            old, new = stored.get(key), value
            if old == new:
                continue
            if isinstance(old, dict) and isinstance(new, dict):
                inner = next(name for name in new | old if old.get(name) != new.get(name))
                key, old, new = f"{key}.{inner}", old.get(inner), new.get(inner)
            raise FileError(
                f"{folder} holds a different {kind}: its {key} is {brief(old)}, not {brief(new)}. "
                "Give the same settings to carry on, or choose another --out."
            )
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise FileError(f"{folder} is not empty, and holds no {kind}. Choose another --out.")


def write_manifest(folder: Path, kind: str, settings: dict[str, Any]) -> None:
    version = VERSION if settings.get("fresh_deals") else 1
    manifest = {"format": f"fivecrowns-{kind}", "version": version, "settings": settings}
    write_text(folder / f"{kind}.json", json.dumps(without_passwords(manifest), indent=2) + "\n")


@contextmanager
def claim_folder(
    folder: Path,
    kind: str,
    settings: dict[str, Any],
    upgrade: Upgrade,
    unchecked: dict[str, Any] | None = None,
) -> Iterator[dict[str, Any]]:
    """Hold a folder that is new or has these settings. Any other is refused and left as it is.

    A new folder also stores `unchecked`, which the caller compares with the stored settings given.
    """
    settings = without_passwords(json.loads(json.dumps(settings)))
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    try:
        _check_owner(folder, kind, settings, upgrade)
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise FileError(f"{folder} is in use by another {kind}") from None
    except OSError as error:
        raise FileError(f"cannot use {folder}: {error.strerror}") from None
    try:
        _check_owner(
            folder, kind, settings, upgrade
        )  # another process may have got in before the lock
        if not (folder / f"{kind}.json").exists():
            write_manifest(folder, kind, settings | (unchecked or {}))
        for leftover in folder.glob(".*.partial*"):
            leftover.unlink()
        yield read_manifest(folder, kind, upgrade)
    finally:
        lock.release()
