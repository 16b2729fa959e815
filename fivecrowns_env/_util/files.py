"""Read files as people save them, and write files so that a crash leaves the old one whole."""

import functools
import io
import json
import os
import platform
import re
import shutil
import tomllib
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.platforms import replace_file
from fivecrowns_env.errors import FileError

PathLike: TypeAlias = str | os.PathLike[str]
MAX_CONFIG_BYTES = 1_000_000
MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"  # several may share a disk


def read_bytes(path: PathLike, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise FileError(f"{path} is too large: the limit is {limit / 1e6:g} MB")
    return content


def read_text(path: PathLike, limit: int) -> str:
    """Read Unicode text, with or without a byte-order mark, and with any line endings."""
    content = read_bytes(path, limit)
    try:
        return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def read_json(path: PathLike, limit: int) -> Any:
    text = read_text(path, limit)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise FileError(f"{path} is damaged or cut off at {place}: {error.msg}") from None
    except (ValueError, RecursionError):
        raise FileError(f"{path} is damaged: a value is too long, or nested too deeply") from None


def read_toml(path: PathLike) -> dict[str, Any]:
    text = read_text(path, MAX_CONFIG_BYTES)
    if not text.strip():
        raise FileError(f"{path} is empty")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        shown = f" The line is {brief(line)}." if line else ""
        hint = ""
        if "\\" in line:
            hint = " Put Windows paths in 'single quotes'."
        elif "Invalid value" in str(error) and re.search(r"=[\s\[]*[A-Za-z]", line):
            hint = ' Put text in "quotes", and write true and false in lower case.'
        raise FileError(f"{path} is not valid TOML: {error}.{shown}{hint}") from None


def is_abandoned(path: Path) -> bool:
    """Whether the process has ended whose id is the second part of its name."""
    import psutil  # slow to import

    return not psutil.pid_exists(int(path.name.split("-")[1]))


@functools.cache
def _sweep(folder: Path) -> None:
    """Delete what this machine's killed processes left half written."""
    for partial in folder.glob(f".{MACHINE}-*-*.partial"):
        with suppress(OSError, ValueError):
            if is_abandoned(partial):
                partial.unlink()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` once it is written in full."""
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{MACHINE}-{os.getpid()}-{uuid.uuid4().hex[:8]}.partial"
    try:
        _sweep(target.parent)
        if target.is_file():
            partial.touch(0o600)  # the old file may be private
        yield partial
        with open(partial, "rb+") as file:
            os.fsync(file.fileno())
        with suppress(OSError):  # there is no old file, or this disk keeps no modes
            shutil.copymode(target, partial)
        replace_file(partial, target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as partial:
        # A file name that is not UTF-8 holds lone surrogates, which are written as `\udce9`.
        partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot write {folder}: {error.strerror}") from None
    return folder
