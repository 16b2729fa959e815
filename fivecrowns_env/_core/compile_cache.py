"""Compiled functions on disk, in place of numba's own cache.

numba notices changes only in a function's own file, so it would serve stale code. Here an entry is
named after all that went into it, so no index is needed and processes cannot race.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import compiler, serialize

from fivecrowns_env._util.files import replacing
from fivecrowns_env.errors import FileError

_IMPORT = re.compile(rb"^from (fivecrowns_env[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# Like packages, these hold nothing that compiled code reads.
_PLUMBING = ("fivecrowns_env._util.", "fivecrowns_env.errors")
_DIGEST_BYTES = hashlib.sha256().digest_size


@functools.cache
def source_digest(module: str) -> bytes:
    """A hash of a module's source, and of every module of ours that it imports from."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or file.endswith("__init__.py") or module.startswith(_PLUMBING):
        return b""
    source = Path(file).read_bytes()
    digest = hashlib.sha256(source)
    for parent, names in _IMPORT.findall(source):
        for name in (parent, *(parent + b"." + each for each in re.findall(rb"\w+", names))):
            digest.update(source_digest(name.decode()))
    return digest.digest()


@functools.cache
def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fivecrowns-env"))


class CompileCache:
    """What a numba dispatcher expects of its cache. Any trouble with it only costs a compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.cache_path = cache_folder()
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = source_digest(function.__module__)

    def _path(self, signature: Any, codegen: Any) -> Path:
        build = sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple()
        key = hashlib.sha256(self._source + repr((self._name, signature, build)).encode())
        return self.cache_path / f"{self._name.rpartition('.')[2]}-{key.hexdigest()[:24]}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        payload = serialize.dumps(result._reduce())
        with contextlib.suppress(OSError, FileError):
            self.cache_path.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(signature, result.codegen)) as partial:
                partial.write_bytes(hashlib.sha256(payload).digest() + payload)
