"""Read files as people save them, and write files so that a crash leaves the old one whole."""

import codecs
import os
import re
import shutil
import tempfile
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.platforms import replace_file
from fivecrowns_env.errors import FileError

PathLike: TypeAlias = str | os.PathLike[str]
MAX_CONFIG_BYTES = 1_000_000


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
    """Read UTF-8, or UTF-16 with a byte-order mark, with any line endings."""
    content = read_bytes(path, limit)
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
        hint = " Put Windows paths in 'single quotes'." if "\\" in line else ""
        raise FileError(f"{path} is not valid TOML: {error}.{shown}{hint}") from None


@contextmanager
def utf8_path(path: Path) -> Iterator[Path]:
    """The path, or a link to it if it is not UTF-8, for the libraries that refuse such a path."""
    if not re.search("[\ud800-\udfff]", str(path)):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "link")
        link.symlink_to(path.absolute())
        yield link


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` once it is written in full."""
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{uuid.uuid4().hex[:12]}.partial{target.suffix}"
    try:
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
