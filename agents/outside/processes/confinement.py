"""Shut a process into its own folder, on Linux.

Landlock, through nono, limits the files that it can open and the processes that it can reach.
`system_calls` refuses what the kernel's version of Landlock does not cover.
"""

import ctypes
import functools
import glob
import os
import site
import sys
import sysconfig
from pathlib import Path

from fivecrowns_env._core.compiler.cache import cache_folder
from fivecrowns_env._core.jit import COMPILER, COMPILER_VARIABLE
from fivecrowns_env._util import platforms
from fivecrowns_env.agents.outside.loading.own_files import our_folders
from fivecrowns_env.agents.outside.processes import seccomp
from fivecrowns_env.agents.outside.processes.system_calls import filter_signals, filter_system_calls
from fivecrowns_env.agents.outside.workspace import MOST_WRITTEN, Confinement

_SYSTEM_PATHS = """
    /bin /sbin /lib* /usr/bin /usr/sbin /usr/lib* /usr/share /usr/include /usr/local/bin
    /usr/local/lib* /usr/local/share /etc/ld.so.* /etc/localtime /etc/passwd /etc/group /etc/java*
    /etc/nsswitch.conf /etc/hosts /etc/resolv.conf /etc/ssl/certs /etc/ssl/openssl.cnf
    /etc/pki/ca-trust /etc/pki/tls/certs /etc/crypto-policies /proc/cpuinfo /proc/meminfo
    /proc/stat /proc/sys/vm /sys/devices/system/cpu /sys/fs/cgroup /dev/random /dev/urandom
    /dev/zero
"""
# conda keeps its certificates in `ssl`. A `private` folder there would hold keys.
_INSTALLATION_PARTS = "bin lib lib64 libexec conf ssl/cacert.pem ssl/cert.pem ssl/openssl.cnf"
_NEW_USER_NAMESPACE = 0x10000000
_NEW_MOUNT_NAMESPACE = 0x00020000
_CAPABILITIES_VERSION = 0x20080522
_LARGEST_FILE_BYTES = 8 * MOST_WRITTEN * 2**20  # a backstop between two checks of a bot's usage


@functools.cache
def why_unconfinable() -> str | None:
    """Return the reason why this system cannot confine a bot, or None if it can."""
    if not platforms.LINUX:
        return "only Linux can confine bots"
    try:
        import nono_py
    except ImportError as error:
        return f"confining bots needs the package nono-py, on x86-64 or aarch64 ({error})"
    try:
        nono_py.detect_abi()
    except RuntimeError:
        return "confining bots needs Linux 5.13 or later, with Landlock turned on"
    try:
        seccomp.library()
    except OSError:
        return "confining bots needs libseccomp, as from `apt install libseccomp2`"
    return None


def program_folders() -> list[str]:
    """List the folders on PATH that belong to an installation, and not to a project or a home."""
    private_parents = (Path.home(), Path.cwd())
    folders = []
    for name in (sysconfig.get_path("scripts"), *os.get_exec_path()):
        folder = Path(name)
        is_installed = folder.is_absolute() and folder.name in ("bin", "sbin")
        if is_installed and folder.parent not in private_parents and str(folder) not in folders:
            folders.append(str(folder))
    return folders


def _installations(program: str | None) -> set[str]:
    """Return the root folders of Python's installation and of a program's, but never the home."""
    roots = {sys.base_prefix, sys.prefix}
    found = platforms.find_program(program) if program else None
    if found is not None and os.path.dirname(found) in program_folders():
        roots.add(str(Path(found).resolve().parent.parent))  # as for a JDK that PATH only links to
    roots.discard(str(Path.home()))
    return roots


def readable_paths(program: str | None = None) -> list[str]:
    """List what a confined bot may read outside its own folder.

    Args:
        program: The program that the bot's command runs, or None for a class.

    Returns:
        The real paths, sorted, of the system's shared files, Python with its packages, our code
        and its compile cache, and the program's installation.
    """
    paths = [
        sysconfig.get_path("stdlib"),
        sysconfig.get_path("platstdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        os.path.join(sys.prefix, "pyvenv.cfg"),
        *our_folders(),
        str(cache_folder()),
    ]
    for root in _installations(program):
        paths += [os.path.join(root, name) for name in _INSTALLATION_PARTS.split()]
    for pattern in _SYSTEM_PATHS.split():
        paths += glob.glob(pattern)
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def plain_environment() -> dict[str, str]:
    """Return the environment of the server that forks confined bots, which holds no secrets."""
    environment = {
        "PATH": os.pathsep.join(program_folders()),
        "LANG": "C.UTF-8",
        "NUMBA_CACHE_DIR": str(cache_folder().absolute()),
        COMPILER_VARIABLE: COMPILER,
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    for name in ("LD_LIBRARY_PATH", "PYTHONPATH", "NUMBA_BOUNDSCHECK"):  # our own code needs these
        if name in os.environ:
            environment[name] = os.environ[name]
    return environment


def workspace_environment(folder: str, confinement: Confinement) -> dict[str, str]:
    """Return the environment variables that one confined bot gets, beside `plain_environment`.

    Args:
        folder: The bot's throwaway copy, which serves as its home and its temporary folder.
        confinement: The bot's limit on memory, and the variables that it was granted.

    Returns:
        The variables by name.
    """
    # Java would size its heap by the machine's memory, and keep files in /tmp.
    java_options = (
        f"-XX:MaxRAM={confinement.memory}m -XX:MaxRAMPercentage=70 -XX:-UsePerfData "
        f'"-Djava.io.tmpdir={folder}"'
    )
    return {
        "HOME": folder,
        "TMPDIR": folder,
        "JAVA_TOOL_OPTIONS": java_options,
        **confinement.variables,
    }


def _mount_private_shared_memory() -> bool:
    """Give this process a /dev/shm of its own, where process pools keep their locks.

    Returns:
        Whether that worked. Some systems do not let users mount anything.
    """
    libc = ctypes.CDLL(None)
    user = os.getuid()
    group = os.getgid()
    if libc.unshare(_NEW_USER_NAMESPACE | _NEW_MOUNT_NAMESPACE) != 0:
        return False
    try:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    except OSError:
        return False
    return libc.mount(b"tmpfs", b"/dev/shm", b"tmpfs", ctypes.c_ulong(0), b"size=64m") == 0


def _limit_files(readable: list[str], writable: list[str]) -> None:
    """Have Landlock keep this process to the given files and folders, and from other processes."""
    import nono_py

    allowed = nono_py.CapabilitySet()
    modes = dict.fromkeys(readable, nono_py.AccessMode.READ)
    modes |= dict.fromkeys(writable, nono_py.AccessMode.READ_WRITE)
    for path, mode in modes.items():
        if os.path.isdir(path):
            allowed.allow_path(path, mode)
        else:
            allowed.allow_file(path, mode)
    nono_py.apply_landlock(allowed)


def _drop_capabilities() -> None:
    """Give up the special powers that this process has if root started it, or raise `OSError`."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION)  # and process 0, which is this one
    no_capabilities = bytes(24)
    if ctypes.CDLL(None).capset(header, no_capabilities) != 0:
        raise OSError("cannot drop its capabilities")


def confine(folder: str, readable: list[str], network: bool) -> int | None:
    """Confine this process and all that it starts. This cannot be undone.

    Args:
        folder: The only folder that the process may write to.
        readable: The other files and folders that it may read.
        network: Whether it may use the network.

    Returns:
        The listener that `signal_guard` must answer, if there is one. The caller must hand it to
        another process and close it, before any of the bot's code runs.

    Raises:
        OSError: If the system refuses a step. The bot's code must not run then.
    """
    import resource

    import nono_py

    writable = [folder, "/dev/null"]
    if _mount_private_shared_memory():
        writable.append("/dev/shm")
    _limit_files([*readable, f"/proc/{os.getpid()}"], writable)
    _drop_capabilities()
    resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE_BYTES, _LARGEST_FILE_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    landlock = nono_py.detect_abi()
    filter_system_calls(network=network, limit_truncating=not landlock.has_truncate)
    return None if landlock.has_scoping else filter_signals()
