"""Compiled code on disk. Any trouble with it only costs a compile.

An entry is named after all that went into it, so no index is needed and processes cannot race.
Each version of a module has a folder, in which every installation that uses it leaves a claim.
"""

import contextlib
import functools
import hashlib
import json
import os
import pickle
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import platformdirs

from fivecrowns_env._util.files import replacing
from fivecrowns_env.errors import FileError

_IMPORT = re.compile(rb"^from (fivecrowns_env[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# Like packages, these hold nothing that compiled code reads.
_PLUMBING = ("fivecrowns_env._util.", "fivecrowns_env.errors")
_DIGEST_BYTES = hashlib.sha256().digest_size
_UNCLAIMED_SECONDS = 30 * 86_400


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.cache
def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fivecrowns-env"))


def own_folder() -> Path:
    """numba may keep other programs' code in `cache_folder`."""
    return cache_folder() / "fivecrowns-compiled"


def _hash_of(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


@functools.cache
def _compiler_sources() -> dict[str, str]:
    """The hash of each file of both compilers, since either may be in use."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return {str(file): _hash_of(str(file)) for file in files}


@functools.cache
def _sources(module: str) -> dict[str, str]:
    """The hash of a module's file, and of every module's of ours that it imports from."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or file.endswith("__init__.py") or module.startswith(_PLUMBING):
        return {}
    try:
        source = Path(file).read_bytes()
    except OSError:  # as for a program on standard input
        return {}
    found = {os.path.abspath(file): hashlib.sha256(source).hexdigest()}
    for parent, names in _IMPORT.findall(source):
        for name in (parent, *(parent + b"." + each for each in re.findall(rb"\w+", names))):
            found |= _sources(name.decode())
    return found


class ModuleCache:
    def __init__(self, module: str) -> None:
        self._sources = _sources(module) | _sources("numba._version") | _compiler_sources()
        self.version = digest(*self._sources.values(), numba.__version__, sys.version_info[:2])
        self.folder = own_folder() / f"{module.rpartition('.')[2]}-{self.version}"
        self._claim = self.folder / f"{digest(*self._sources)}.claim"

    def _stake_claim(self) -> None:
        """Make the folder, and keep `prune` from it while our files stay as they are."""
        if not self._claim.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._claim) as partial:
                partial.write_text(json.dumps(self._sources), "ascii")

    def load(self, name: str) -> Any:
        """None if it is missing or damaged."""
        try:
            content = (self.folder / name).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        with contextlib.suppress(OSError, FileError):
            self._stake_claim()
        return pickle.loads(payload)

    def save(self, name: str, value: Any) -> None:
        with contextlib.suppress(OSError, FileError, pickle.PicklingError):  # an unnamed callee
            self._stake_claim()
            payload = pickle.dumps(value)
            with replacing(self.folder / name) as partial:
                partial.write_bytes(hashlib.sha256(payload).digest() + payload)

    @contextlib.contextmanager
    def reserving(self, name: str) -> Iterator[bool]:
        """False if another process is making this entry."""
        import filelock  # slow to import

        lock, is_free = filelock.FileLock(self.folder / f"{name}.lock"), True
        try:
            self._stake_claim()
            lock.acquire(blocking=False)
        except filelock.Timeout:
            is_free = False
        except (OSError, FileError):  # then nobody shares this cache
            pass
        try:
            yield is_free
        finally:
            lock.release()


@functools.cache
def cache_of(module: str) -> ModuleCache | None:
    """None for a module with no file."""
    return ModuleCache(module) if _sources(module) else None


def cache_for(function: Callable[..., Any]) -> ModuleCache | None:
    """Its module's cache, or None for a closure, whose source alone does not say what it does."""
    return None if "<" in function.__qualname__ else cache_of(function.__module__)


def _is_old(stamp: float) -> bool:
    return time.time() - stamp > _UNCLAIMED_SECONDS


@functools.cache
def prune() -> None:
    """Delete each folder that no installation claims with the files that it has now."""
    hash_of = functools.cache(_hash_of)

    def holds(claim: Path) -> bool:
        try:
            return all(hash_of(file) == own for file, own in json.loads(claim.read_bytes()).items())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return False
        except OSError:  # it may be another user's
            return True

    for folder in own_folder().glob("*-*"):
        claims = list(folder.glob("*.claim"))  # a folder that is just being made has none
        if (claims or _is_old(folder.stat().st_mtime)) and not any(map(holds, claims)):
            shutil.rmtree(folder, ignore_errors=True)
    for entry in cache_folder().glob(f"*-{'[0-9a-f]' * 24}.nbc"):  # earlier releases left no claims
        if _is_old(entry.stat().st_atime):
            entry.unlink()
