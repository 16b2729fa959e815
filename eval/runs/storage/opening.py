"""Open a run's store: to play into it, or only to read it."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from fivecrowns_env._util.files import PathLike, read_text, write_text
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.database import DATABASE
from fivecrowns_env.eval.runs.storage.folder import RunFolder, check_whole
from fivecrowns_env.eval.runs.storage.manifest import Manifest, read_manifest
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.rules import Rules

KEY_FILE = "secret.key"
_KEY_BYTES = 32
_LONGEST_KEY_FILE = 1000
_KINDS_WITH_GAMES = ("tournament", "comparison", "league")


def league_key(folder: Path) -> bytes:
    """Read the secret from which a league's cards are dealt. A league with no games gets a new one.

    Args:
        folder: The league's folder.

    Returns:
        The key.

    Raises:
        FileError: The key's file is missing or damaged.
    """
    path = folder / KEY_FILE
    has_key = path.exists() and path.stat().st_size > 0
    if not has_key and not (folder / DATABASE).exists():
        path.touch(0o600)
        new_key = secrets.randbits(8 * _KEY_BYTES).to_bytes(_KEY_BYTES)
        write_text(path, new_key.hex() + "\n")
    with contextlib.suppress(ValueError):
        key = bytes.fromhex(read_text(path, _LONGEST_KEY_FILE))
        if len(key) == _KEY_BYTES:
            return key
    raise FileError(f"{path} is missing or damaged, and the league's games need it. Restore it.")


@contextlib.contextmanager
def open_store(folder: RunFolder, blank: Schedule, *, keyed: bool = False) -> Iterator[Store]:
    """Open the store of a claimed folder for writing.

    An old database is upgraded from its old manifest, so call this before `folder.remember`.

    Args:
        folder: The run's folder.
        blank: A schedule without entrants, which says how the cards are dealt.
        keyed: Whether to deal from the folder's secret key, as a league does, and not from a seed.

    Yields:
        The store, with no schedule seated yet.

    Raises:
        FileError: The database or the key cannot be used.
    """
    if folder.is_new:
        folder.remember()
    needed_files = [DATABASE]
    if keyed and folder.path:
        blank = Schedule.blank(blank.rules, fresh=True, key=league_key(folder.path))
        needed_files.append(KEY_FILE)
    with contextlib.closing(Store(folder.path, blank)) as store:
        folder.mark_as_required(*needed_files)
        yield store


@contextlib.contextmanager
def open_results(path: PathLike, run: int | None = None) -> Iterator[Store]:
    """Open the games of a tournament, comparison or league for reading. Nothing is written.

    Args:
        path: The run's folder.
        run: The number of a run in that folder, counting from 1. The default is the latest.

    Yields:
        The store, with that run's schedule seated.

    Raises:
        FileError: The folder holds no such games, or is damaged.
    """
    folder = Path(os.path.expanduser(path))
    kind, manifest = _find_manifest(folder)
    check_whole(folder, manifest)
    if not (folder / DATABASE).is_file():
        raise FileError(f"{folder} holds no games yet")
    blank = _stored_dealing(folder, kind, manifest)
    with contextlib.closing(Store(folder, blank, writing=False)) as store:
        store.look_at_run(run)
        yield store


def _find_manifest(folder: Path) -> tuple[str, Manifest]:
    """Return the kind of run whose games a folder holds, and its manifest, or raise `FileError`."""
    for kind in _KINDS_WITH_GAMES:
        if manifest := read_manifest(folder, kind):
            return kind, manifest
    inner_databases = sorted(folder.glob(f"*/{DATABASE}")) or sorted(folder.glob(f"*/*/{DATABASE}"))
    if inner_databases:
        example = inner_databases[0].parent
        raise FileError(f"the games in {folder} lie in its folders. Give one, such as {example}")
    raise FileError(f"{folder} holds no tournament, comparison or league")


def _stored_dealing(folder: Path, kind: str, manifest: Manifest) -> Schedule:
    """Make a schedule without entrants that deals the cards as a stored run did."""
    key = league_key(folder) if kind == "league" else b""
    fresh = bool(key or manifest.settings.get("fresh_deals"))
    rules = manifest.settings.get("rules", {})
    seed = manifest.settings.get("seed", 0)
    if not (isinstance(rules, dict) and isinstance(seed, int)):
        raise FileError(f"{folder / kind}.json is damaged: its rules or its seed cannot be read")
    return Schedule.blank(Rules.from_dict(rules), seed=seed, fresh=fresh, key=key)
