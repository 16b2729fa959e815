"""Unpack a zip, within limits and only into its own folder."""

import lzma
import os
import shutil
import unicodedata
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from fivecrowns_env.agents.outside.faults import raise_if_shortage
from fivecrowns_env.errors import FileError

_LITTER = {"__MACOSX", "__pycache__"}
_LONGEST_STEM = 170  # bytes
_LONGEST_SUFFIX = 20
_UTF8_FLAG = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


class Allowance:
    """How much may still be unpacked, from one zip or from several.

    Args:
        files: The most files.
        megabytes: The most megabytes, once unpacked.
    """

    def __init__(self, files: int, megabytes: int) -> None:
        self._limit = f"{files:,} files and {megabytes:,} MB"
        self._files_left = files
        self._bytes_left = megabytes * 10**6

    def spend(self, members: Sequence[zipfile.ZipInfo], name: str) -> None:
        """Count a zip's members by their stated sizes, which `zipfile` never exceeds.

        Args:
            members: The members that are to be unpacked.
            name: The zip's name, for the message.

        Raises:
            FileError: They are more than is left.
        """
        self._files_left -= len(members)
        self._bytes_left -= sum(member.file_size for member in members)
        if self._files_left < 0 or self._bytes_left < 0:
            raise FileError(
                f"{name} is too large: the limit is {self._limit} once unpacked. Leave out "
                "virtual environments and data that no bot reads."
            )


def unpack(path: Path, folder: Path, allowance: Allowance) -> None:
    """Unpack a zip's files. A link becomes a plain file.

    Args:
        path: The zip.
        folder: The folder to unpack it into.
        allowance: How much may be unpacked. This zip is taken off it.

    Raises:
        FileError: The zip is damaged or too large, has a password, or reaches out of the folder.
        HarnessError: The disk is full, which is no fault of the zip's.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _is_wanted(member)]
            allowance.spend(members, path.name)
            targets = [_target(member, folder, path.name) for member in members]
            for member, target in zip(members, targets, strict=True):
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, open(target, "wb") as copy:
                    shutil.copyfileobj(source, copy)
    except OSError as error:
        raise_if_shortage(error)
        raise FileError(f"cannot unpack {path.name}: {error.strerror or error}") from None
    except _DAMAGE as error:
        cause = "it has a password" if "password" in str(error) else error
        raise FileError(f"cannot unpack {path.name}: {cause}. Make a plain zip again.") from None


def _name_of(member: zipfile.ZipInfo) -> str:
    """Decode a member's name. An unmarked one is a Mac's UTF-8, or else in Windows's code page."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    try:
        name = member.filename.encode("cp437").decode("utf-8")
    except UnicodeError:
        return member.filename
    return unicodedata.normalize("NFC", name)  # a Mac keeps an accent apart from its letter


def _steps(member: zipfile.ZipInfo) -> list[str]:
    """Split a member's path, in which some Windows tools write backslashes."""
    return _name_of(member).replace("\\", "/").split("/")


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    """Say whether a member is a file, and not one that a Mac or Python left behind."""
    steps = _steps(member)
    return steps[-1] != "" and _LITTER.isdisjoint(steps)


def _target(member: zipfile.ZipInfo, folder: Path, zip_name: str) -> Path:
    """Return where a member is to be written, or raise FileError if that is outside the folder."""
    steps = _steps(member)
    target = folder.joinpath(*map(_shortened, steps))
    if ".." in steps or not target.is_relative_to(folder):
        raise FileError(
            f"{zip_name} names a file outside its folder. Make the zip again, from "
            "inside the folder that holds the files."
        )
    return target


def _shortened(name: str) -> str:
    """Keep the start and the suffix of a name that an export's prefix made too long for a disk."""
    stem, suffix = os.path.splitext(name)
    short_stem = stem.encode(errors="replace")[:_LONGEST_STEM].decode(errors="ignore")
    return short_stem + suffix[:_LONGEST_SUFFIX]
