"""Which files are the user's own, and where a user's bot looks for its modules."""

import functools
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/bin", "/usr/bin", "/usr/lib", "/usr/share")


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts")]
    folders += [os.path.join(sys.base_prefix, name) for name in ("bin", "DLLs")]
    folders += [site.getusersitepackages(), *_SYSTEM]
    package = Path(sys.modules["fivecrowns_env"].__path__[0])
    folders.append(str(package))
    for each in package.iterdir():  # in a clone, some of its folders lie beside it
        if each.is_symlink() or (each.is_file() and not each.suffix):
            folders.append(str(package.parent / each.name))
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
