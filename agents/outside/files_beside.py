"""The files beside a lone class or program, which the bot may read although no spec names them.

They are no part of the bot's identity. They are the only sign that a bot which never repeats its
moves may have changed.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.file_watch import Stamp, stamp_of
from fivecrowns_env.agents.outside.folders import is_hidden, walk_files
from fivecrowns_env.agents.outside.loading.own_files import is_own
from fivecrowns_env.agents.outside.named_files import spec_texts
from fivecrowns_env.agents.outside.workspace import LocatedSpec

# These keep a look at a home folder quick. A file that is not hashed is known by size and date.
_MOST_HASHED_FILES = 1_000
_MOST_HASHED_BYTES = 32_000_000
_MOST_FILES_IN_A_SUBFOLDER = 5_000
_MOST_CODE_BYTES = 1_000_000  # that are searched for names, in each file of code
_MOST_NAMES = 5_000
_NETWORK_PATH_PREFIXES = ("//", "\\\\")  # which on Windows lead to another machine
_TEXT_AFTER_A_QUOTE = re.compile(r"""["'`]([\w~./\\: -]{1,200})""")


class FileState(NamedTuple):
    """One file beside a bot, as it was at some moment. Runs store these as JSON lists.

    Attributes:
        size: The file's size in bytes.
        modified: When the file was last written, in nanoseconds.
        digest: A hash of the content, or None if the file was too large to be worth reading.
        is_accounted_for: Whether the file is known to be something else than the bot's data, such
            as another entrant's code.
    """

    size: int
    modified: int
    digest: str | None
    is_accounted_for: bool

    def has_same_content(self, other: "FileState") -> bool:
        """Compare two states by their hashes if both have one, and otherwise by size and date."""
        if self.digest and other.digest:
            return self.digest == other.digest
        return self.size == other.size and self.modified == other.modified


# The state of each file, by its name from the bot's folder.
FilesBeside = dict[str, FileState]


def paths_beside(bot: LocatedSpec, code: Sequence[Path]) -> dict[str, Path]:
    """List the files that a lone bot may be reading.

    Args:
        bot: A class or a program that is no folder.
        code: The bot's files of code, with the main script first.

    Returns:
        Every file in the main script's folder that is not hidden, and those of `paths_mentioned`,
        by a name that is safe to show.
    """
    paths = paths_mentioned(bot, code)
    with contextlib.suppress(OSError), os.scandir(_bot_folder(bot, code)) as entries:
        for entry in entries:
            if not is_hidden(entry.name) and os.path.isfile(entry):
                paths[safe_text(entry.name)] = Path(entry.path)
    return paths


def paths_mentioned(bot: LocatedSpec, code: Sequence[Path]) -> dict[str, Path]:
    """List the user's files that a lone bot's code or spec mentions, or whose folder it mentions.

    Args:
        bot: A class or a program that is no folder.
        code: The bot's files of code, with the main script first.

    Returns:
        The files, by a name that is safe to show. A path may start from the main script's folder
        or from the folder in which the bot runs.
    """
    names = _names_mentioned(bot, code)
    start_folders = [_bot_folder(bot, code)]
    if bot.spec.kind == "command":  # a class runs in its own folder, and a program in the user's
        start_folders.insert(0, Path(bot.workspace.folder))
    paths = {}
    for start_folder, name in itertools.product(start_folders, names):
        for shown_name, file in _files_at(name, start_folder):
            if not is_hidden(file.name) and is_own(file):
                paths[safe_text(shown_name.as_posix())] = file
    return paths


def mentioned_among(bot: LocatedSpec, code: Sequence[Path], file_names: Sequence[str]) -> list[str]:
    """Pick the files that a lone bot mentions, or whose folder it mentions, even if they are gone.

    Args:
        bot: A class or a program that is no folder.
        code: The bot's files of code, with the main script first.
        file_names: Names that `paths_beside` gives, or once gave.

    Returns:
        Some of those names, in the same order.
    """
    mentioned = {safe_text(name.as_posix()) for name in _names_mentioned(bot, code)} - {"."}
    picked = []
    for file_name in file_names:
        folders = [folder.as_posix() for folder in Path(file_name).parents]
        if not mentioned.isdisjoint([file_name, *folders]):
            picked.append(file_name)
    return picked


def _bot_folder(bot: LocatedSpec, code: Sequence[Path]) -> Path:
    """Return the folder of a lone bot's main script, or the bot's workspace if it has no script."""
    if code:
        return code[0].parent
    return Path(bot.workspace.folder)


def _names_mentioned(bot: LocatedSpec, code: Sequence[Path]) -> list[Path]:
    """Return, as paths, the texts of a bot's spec and the quoted texts in its code.

    A quoted text's folder is listed too, since `nets/v{n}.bin` is read only as far as `nets/v`.
    """
    paths = {Path(str(text)) for text in spec_texts(bot.spec).values()}
    for file in code:
        for text in _quoted_texts(file):
            if not text.startswith(_NETWORK_PATH_PREFIXES):
                paths.add(Path(text))
                paths.add(Path(text).parent)
    return sorted(paths)[:_MOST_NAMES]


def _quoted_texts(file: Path) -> list[str]:
    """List what follows each quotation mark in a file of code, as far as it could be a path."""
    try:
        with open(file, "rb") as content:
            source = content.read(_MOST_CODE_BYTES).decode(errors="replace")
    except OSError:
        return []
    return _TEXT_AFTER_A_QUOTE.findall(source)


def _files_at(name: Path, start_folder: Path) -> Iterator[tuple[Path, Path]]:
    """Yield the name and path of the file that a name leads to, or of each file in that subfolder.

    A folder that does not lie inside `start_folder` yields nothing, since it may be the whole disk.
    """
    path = Path(os.path.abspath(start_folder / os.path.expanduser(name)))
    if os.path.isfile(path):
        yield name, path
    elif start_folder in path.parents and not is_hidden(path.name) and os.path.isdir(path):
        for file in itertools.islice(walk_files(path), _MOST_FILES_IN_A_SUBFOLDER):
            if os.path.isfile(file):
                yield name / file.relative_to(path), file


def states_of(paths: dict[str, Path], accounted_for: Collection[Path]) -> FilesBeside:
    """Record the state of some files. The smallest are hashed, as far as that is quick.

    Args:
        paths: The files, by name.
        accounted_for: Absolute paths of files whose changes say nothing about the bot. A file to
            which this process's own output is redirected counts as one of them.

    Returns:
        The state of each file that still exists, by name.
    """
    stamps = {name: stamp_of(path) for name, path in paths.items()}
    existing = {name: stamp for name, stamp in stamps.items() if stamp is not None}
    hashed_names = _names_to_hash(existing)
    output_inodes = set(_inodes_of_our_output())
    states = {}
    for name, stamp in sorted(existing.items()):
        digest = _digest(paths[name], stamp) if name in hashed_names else None
        is_accounted_for = paths[name] in accounted_for or stamp.inode in output_inodes
        states[name] = FileState(stamp.size, stamp.modified, digest, is_accounted_for)
    return states


def _names_to_hash(stamps: dict[str, Stamp]) -> set[str]:
    """Choose the smallest files, up to the limits on the number and the bytes that are hashed."""
    smallest_first = sorted(stamps, key=lambda name: (stamps[name].size, name))
    names = set()
    total_bytes = 0
    for name in smallest_first[:_MOST_HASHED_FILES]:
        total_bytes += stamps[name].size
        if total_bytes > _MOST_HASHED_BYTES:
            break
        names.add(name)
    return names


@functools.lru_cache(maxsize=4 * _MOST_HASHED_FILES)
def _digest(file: Path, stamp: Stamp) -> str | None:
    """Hash a file, or return None if it cannot be read. The stamp is only the cache's key."""
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    except OSError:
        return None


def _inodes_of_our_output() -> Iterator[int]:
    """Yield the inodes of this process's standard output and error, as for `> results.txt`."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            inode = os.fstat(descriptor).st_ino
            if inode:  # some systems give 0 for everything
                yield inode


def changed_names(old: FilesBeside, new: FilesBeside) -> list[str]:
    """Name the files that are new, are gone or have other content, unless they are accounted for.

    Args:
        old: The files at one moment.
        new: The files at a later moment.

    Returns:
        The names, in alphabetical order.
    """
    names = []
    for name in sorted(old | new):
        states = [files[name] for files in (old, new) if name in files]
        if any(state.is_accounted_for for state in states):
            continue
        is_new_or_gone = len(states) == 1
        if is_new_or_gone or not old[name].has_same_content(new[name]):
            names.append(name)
    return names


def without_files_like(names: Iterable[str], old: FilesBeside, new: FilesBeside) -> list[str]:
    """Leave out the names of the files that were written or removed between two moments.

    Names that differ from those only in their numbers are left out too, since a bot may call its
    log after the time or its process, as in `log-4711.txt`.

    Args:
        names: Names of files beside a bot.
        old: The files at one moment.
        new: The files at a later moment.

    Returns:
        The remaining names, in their order.
    """
    written = [name for name in old | new if old.get(name) != new.get(name)]
    patterns = {_without_numbers(name) for name in written}
    return [name for name in names if _without_numbers(name) not in patterns]


def _without_numbers(name: str) -> str:
    """Replace each run of digits in a file's name with `#`."""
    return re.sub(r"\d+", "#", name)
