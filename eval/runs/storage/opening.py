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
from fivecrowns_env.eval.runs.storage.manifest import read_manifest
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.rules import Rules

KEY_FILE = "secret.key"
_KEY_BYTES = 32
_KINDS = ("tournament", "comparison", "league")


def league_key(folder: Path) -> bytes:
    path = folder / KEY_FILE
    if not (folder / DATABASE).exists() and not (path.exists() and path.stat().st_size):
        path.touch(0o600)
        write_text(path, secrets.token_hex(_KEY_BYTES) + "\n")
    with contextlib.suppress(ValueError):
        if len(key := bytes.fromhex(read_text(path, 1000))) == _KEY_BYTES:
            return key
    raise FileError(f"{path} is missing or damaged, and the league's games need it. Restore it.")


@contextlib.contextmanager
def open_store(folder: RunFolder, blank: Schedule, *, keyed: bool = False) -> Iterator[Store]:
    """An old database is upgraded from its old manifest, so that comes before `remember`."""
    if folder.is_new:
        folder.remember()
    if keyed and folder.path:
        blank = Schedule(blank.rules, (), (), 0, fresh=True, key=league_key(folder.path))
    with contextlib.closing(Store(folder.path, blank)) as store:
        folder.needs(DATABASE, *[KEY_FILE] * keyed)
        yield store


@contextlib.contextmanager
def open_results(path: PathLike, run: int | None = None) -> Iterator[Store]:
    """The games of a folder's latest run, or of an earlier one. Nothing is written."""
    folder = Path(os.path.expanduser(path))
    for kind in _KINDS:
        if manifest := read_manifest(folder, kind):
            break
    else:
        for inner in sorted(folder.glob(f"*/{DATABASE}")) or sorted(folder.glob(f"*/*/{DATABASE}")):
            raise FileError(
                f"the games in {folder} lie in its folders. Give one, such as {inner.parent}"
            )
        raise FileError(f"{folder} holds no tournament, comparison or league")
    check_whole(folder, manifest)
    if not (folder / DATABASE).is_file():
        raise FileError(f"{folder} holds no games yet")
    settings, key = manifest.settings, league_key(folder) if kind == "league" else b""
    fresh = bool(key or settings.get("fresh_deals"))
    rules, seed = settings.get("rules", {}), settings.get("seed", 0)
    if not (isinstance(rules, dict) and isinstance(seed, int)):
        raise FileError(f"{folder / kind}.json is damaged: its rules or its seed cannot be read")
    blank = Schedule(Rules.from_dict(rules), (), (), 0, seed, fresh, key)
    with contextlib.closing(Store(folder, blank, writing=False)) as store:
        store.look_at_run(run)
        yield store
