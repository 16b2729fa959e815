"""Unpack a zip, within limits and only into its own folder."""

import lzma
import os
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from fivecrowns_env.agents.outside.faults import raise_if_shortage
from fivecrowns_env.errors import FileError

_LITTER = {"__MACOSX", "__pycache__"}
_LONGEST_STEM = 170  # bytes


@dataclass
class Allowance:
    """What may still be unpacked. `zipfile` never gives more than a member's stated size."""

    files: int
    megabytes: float

    def __post_init__(self) -> None:
        self._words = f"{self.files:,} files and {self.megabytes:,} MB"

    def spend(self, members: list[zipfile.ZipInfo], name: str) -> None:
        self.files -= len(members)
        self.megabytes -= sum(member.file_size for member in members) / 1e6
        if self.files < 0 or self.megabytes < 0:
            raise FileError(
                f"{name} is too large: the limit is {self._words} once unpacked. Leave out "
                "virtual environments and data that no bot reads."
            )


def _parts(member: zipfile.ZipInfo) -> list[str]:
    """Some Windows tools write backslashes."""
    return member.filename.replace("\\", "/").split("/")


def _fitted(name: str) -> str:
    """An export's prefix can make a name too long for a disk. Its start and its suffix matter."""
    stem, suffix = os.path.splitext(name)
    return stem.encode(errors="replace")[:_LONGEST_STEM].decode(errors="ignore") + suffix[:20]


def unpack(path: Path, folder: Path, allowance: Allowance, encoding: str | None = None) -> None:
    """`encoding` is that of names which the zip does not mark. A link becomes a plain file."""
    try:
        with zipfile.ZipFile(path, metadata_encoding=encoding) as archive:
            members = [
                each
                for each in archive.infolist()
                if _parts(each)[-1] and _LITTER.isdisjoint(_parts(each))
            ]
            allowance.spend(members, path.name)
            targets = [folder.joinpath(*map(_fitted, _parts(each))) for each in members]
            for member, target in zip(members, targets, strict=True):
                if ".." in _parts(member) or not target.is_relative_to(folder):
                    raise FileError(
                        f"{path.name} names a file outside its folder. Make the zip again, from "
                        "inside the folder that holds the files."
                    )
            for member, target in zip(members, targets, strict=True):
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, open(target, "wb") as copy:
                    shutil.copyfileobj(source, copy)
    except OSError as error:
        raise_if_shortage(error)  # a full disk is no fault of the zip's
        raise FileError(f"cannot unpack {path.name}: {error.strerror or error}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        cause = "it has a password" if "password" in str(error) else error
        raise FileError(f"cannot unpack {path.name}: {cause}. Make a plain zip again.") from None
