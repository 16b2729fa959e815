"""Replace a folder whole, so that nothing from an earlier run stays in it."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from fivecrowns_env.errors import FileError


@contextlib.contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Give an empty folder, which takes the place of `folder` once the block has filled it.

    Whenever the process is killed, `folder` is wholly old, wholly new or absent. The next call
    deletes what was left beside it. Only one process may work on the folder at a time.

    Args:
        folder: The folder to replace. It need not exist.

    Yields:
        The empty folder.

    Raises:
        FileError: The folder cannot be written, or is a link or a Git repository.
    """
    check_replaceable(folder)
    new_folder = _hidden_beside(folder, "new")
    try:
        _delete(new_folder)
        new_folder.mkdir()
        yield new_folder
        old_folder = _set_aside(folder)
        new_folder.rename(folder)
        _delete(old_folder)
    except OSError as error:
        raise FileError(f"cannot write {folder}: {error.strerror or error}") from None
    finally:
        shutil.rmtree(new_folder, ignore_errors=True)


def remove_folder(folder: Path) -> None:
    """Delete a folder that `replacing_folder` wrote, if it exists.

    Args:
        folder: The folder.

    Raises:
        FileError: The folder cannot be deleted, or is a link or a Git repository.
    """
    check_replaceable(folder)
    try:
        _delete(_set_aside(folder))
    except OSError as error:
        raise FileError(f"cannot delete {folder}: {error.strerror or error}") from None


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that the user has plainly made their own, since all of it would be lost.

    Args:
        folder: A folder that is to be replaced. It need not exist.

    Raises:
        FileError: The folder is a link, a file or a Git repository.
    """
    if folder.is_symlink() or folder.is_file() or (folder / ".git").exists():
        raise FileError(
            f"{folder} is a link, a file or a Git repository, but each run deletes that folder and "
            "makes it anew. Move it elsewhere, and run the league again."
        )


def _set_aside(folder: Path) -> Path:
    """Move a folder out of sight in one step, if it exists, and return its new path."""
    old_folder = _hidden_beside(folder, "old")
    _delete(old_folder)
    if folder.exists():
        folder.rename(old_folder)
    return old_folder


def _hidden_beside(folder: Path, age: str) -> Path:
    """Name a hidden folder beside this one, such as `.public-new`."""
    return folder.with_name(f".{folder.name}-{age}")


def _delete(folder: Path) -> None:
    """Delete a folder with all that it holds, if it exists."""
    if folder.exists():
        shutil.rmtree(folder)
