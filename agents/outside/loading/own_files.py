"""Which files are the user's own, and where a user's bot looks for its modules."""

import functools
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/bin", "/usr/bin", "/usr/lib", "/usr/share")
_WINDOWS_FOLDER_VARIABLES = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)")
_PACKAGE_FOLDER_NAMES = {"site-packages", "dist-packages", "node_modules", "__pycache__"}


def our_folders() -> list[str]:
    """Return the folders that hold the code of fivecrowns-env itself.

    In a clone, folders such as `agents` lie beside the package, which has a link to each.
    """
    package = Path(sys.modules["fivecrowns_env"].__path__[0])
    folders = [str(package)]
    for path in package.iterdir():
        # Git on Windows checks a link out as a plain file.
        is_link = path.is_symlink() or (path.is_file() and not path.suffix)
        if is_link:
            folders.append(str(package.parent / path.name))
    return folders


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    """Return the real folders of the system, Python and this package, each ending in a slash."""
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts")]
    folders += [os.path.join(sys.base_prefix, name) for name in ("bin", "DLLs")]
    folders += [site.getusersitepackages(), *_SYSTEM_FOLDERS, *our_folders()]
    # On Windows, Python lies in no `bin`, and other programs lie in folders that variables name.
    folders += [os.path.join(sys.base_prefix, name) for name in ("python.exe", "pythonw.exe")]
    folders += [os.environ[name] for name in _WINDOWS_FOLDER_VARIABLES if os.environ.get(name)]
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)


def is_own(path: str | os.PathLike[str]) -> bool:
    """Say whether a file or folder is the user's own.

    Args:
        path: The file or folder, which need not exist. Links are followed.

    Returns:
        False if the path belongs to the system, to Python or to an installed package.
    """
    real_path = os.path.realpath(path)
    if _PACKAGE_FOLDER_NAMES.intersection(real_path.split(os.sep)):
        return False
    with_final_slash = os.path.join(real_path, "")
    return not with_final_slash.startswith(_installed_folders())


def with_bot_folder(path: Iterable[str], folder: str) -> list[str]:
    """Put a bot's folder into an import path.

    Args:
        path: The import path, such as `sys.path`.
        folder: The bot's folder.

    Returns:
        The installed libraries first, so that a user's `random.py` shadows none of them. Then
        comes the bot's folder, and then the user's other folders.
    """
    entries = [entry for entry in path if entry != folder]
    libraries = [entry for entry in entries if not is_own(entry)]
    users_folders = [entry for entry in entries if entry not in libraries]
    return [*libraries, folder, *users_folders]
