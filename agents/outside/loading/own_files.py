"""Which files are the user's own, and where a user's bot looks for its modules."""

import functools
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/bin", "/usr/bin", "/usr/lib", "/usr/share")


def our_folders() -> list[str]:
    package = Path(sys.modules["fivecrowns_env"].__path__[0])
    # In a clone, some of them lie beside it.
    links = (e for e in package.iterdir() if e.is_symlink() or (e.is_file() and not e.suffix))
    return [str(package), *(str(package.parent / each.name) for each in links)]


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts")]
    folders += [os.path.join(sys.base_prefix, name) for name in ("bin", "DLLs")]
    folders += [site.getusersitepackages(), *_SYSTEM]
    folders += our_folders()
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)


def is_own(path: str | os.PathLike[str]) -> bool:
    """False for what belongs to the system, to Python or to an installed package."""
    real = os.path.realpath(path)
    if {"site-packages", "dist-packages", "node_modules", "__pycache__"} & {*real.split(os.sep)}:
        return False
    return not os.path.join(real, "").startswith(_installed_folders())


def with_bot_folder(path: Iterable[str], folder: str) -> list[str]:
    """The libraries, so that a user's random.py shadows none; then `folder`; then the rest."""
    entries = [entry for entry in path if entry != folder]
    libraries = [entry for entry in entries if not is_own(entry)]
    return [*libraries, folder, *(entry for entry in entries if entry not in libraries)]
