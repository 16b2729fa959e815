"""Shut a process into its own folder, on Linux.

Landlock, through nono, limits the files that it can open and the processes that it can signal.
libseccomp refuses the system calls that Landlock does not cover.
"""

import contextlib
import ctypes
import errno
import functools
import glob
import os
import site
import socket
import sys
import sysconfig
from pathlib import Path

from fivecrowns_env._core.compiler.cache import cache_folder
from fivecrowns_env._util import platforms
from fivecrowns_env.agents.outside.loading.own_files import our_folders
from fivecrowns_env.agents.outside.workspace import MOST_WRITTEN, Confinement

_SYSTEM = """
    /bin /sbin /lib* /usr/bin /usr/sbin /usr/lib* /usr/share /usr/include /usr/local/bin
    /usr/local/lib* /usr/local/share /etc/ld.so.* /etc/localtime /etc/passwd /etc/group /etc/java*
    /etc/nsswitch.conf /etc/hosts /etc/resolv.conf /etc/ssl/certs /etc/ssl/openssl.cnf
    /etc/pki/ca-trust /etc/crypto-policies /proc/cpuinfo /proc/meminfo /proc/stat /proc/sys/vm
    /sys/devices/system/cpu /sys/fs/cgroup /dev/random /dev/urandom /dev/zero
"""
_REFUSED = """
    setsid setpgid unshare setns io_uring_setup bpf perf_event_open inotify_add_watch fanotify_init
    add_key request_key keyctl shmget shmat shmctl msgget msgsnd msgrcv msgctl semget semop
    semtimedop semctl mq_open mq_unlink setpriority ioprio_set chown fchown lchown fchownat utime
    utimes futimesat setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr
    removexattrat
"""
_ONLY_ON_ITSELF = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
_IGNORED = "chmod fchmod fchmodat fchmodat2"  # copying a file in its own folder must not fail
_NEWER_CALLS = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466}  # than some libseccomps
_NEW_USERS_AND_MOUNTS = 0x10000000 | 0x00020000
_CAPABILITIES_VERSION = 0x20080522


@functools.cache
def why_unconfinable() -> str | None:
    """None if this system can confine a bot."""
    if not platforms.LINUX:
        return "only Linux can confine bots"
    try:
        import nono_py
        import pyseccomp  # noqa: F401

        if not nono_py.detect_abi().has_scoping:
            return "confining bots needs Linux 6.12 or later"
    except (ImportError, OSError, RuntimeError) as error:
        return f"confining bots needs Landlock and libseccomp ({error})"
    return None


def program_folders() -> list[str]:
    """The folders on PATH that belong to an installation, and not to a project or a home."""
    folders = map(Path, [sysconfig.get_path("scripts"), *os.get_exec_path()])
    installed = (each for each in folders if each.is_absolute() and each.name in ("bin", "sbin"))
    own = Path.home(), Path.cwd()
    return list(dict.fromkeys(str(each) for each in installed if each.parent not in own))


def readable_paths(program: str | None = None) -> list[str]:
    """The system, Python, the installed packages, our compile cache and the bot's program."""
    paths = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib")]
    paths += [*site.getsitepackages(), site.getusersitepackages(), *our_folders()]
    paths += [os.path.join(sys.prefix, "pyvenv.cfg"), str(cache_folder())]
    roots = {sys.base_prefix, sys.prefix}
    if (
        program
        and (found := platforms.find_program(program))
        and os.path.dirname(found) in program_folders()
    ):
        roots.add(str(Path(found).resolve().parent.parent))  # as for a JDK that PATH only links to
    roots.discard(str(Path.home()))
    paths += [
        os.path.join(r, part) for r in roots for part in ("bin", "lib", "lib64", "libexec", "conf")
    ]
    paths += [path for pattern in _SYSTEM.split() for path in glob.glob(pattern)]
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def plain_environment() -> dict[str, str]:
    """What the server that forks confined bots starts with. None of it is the user's own."""
    needed = ("LD_LIBRARY_PATH", "PYTHONPATH", "NUMBA_BOUNDSCHECK")  # to find and run our own code
    return {name: os.environ[name] for name in needed if name in os.environ} | {
        "PATH": os.pathsep.join(program_folders()),
        "LANG": "C.UTF-8",
        "NUMBA_CACHE_DIR": str(cache_folder().absolute()),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def workspace_environment(folder: str, confinement: Confinement) -> dict[str, str]:
    # Java would size its heap by the machine's memory, and keep files in /tmp.
    java = f"-XX:MaxRAM={confinement.memory}m -XX:MaxRAMPercentage=70 -XX:-UsePerfData "
    java += f'"-Djava.io.tmpdir={folder}"'
    return {"HOME": folder, "TMPDIR": folder, "JAVA_TOOL_OPTIONS": java, **confinement.variables}


def _own_shared_memory() -> list[str]:
    """Process pools keep their locks in /dev/shm. Where users may not mount one, they get none."""
    libc, ids = ctypes.CDLL(None), {"uid_map": os.getuid(), "gid_map": os.getgid()}
    with contextlib.suppress(OSError):
        if libc.unshare(_NEW_USERS_AND_MOUNTS) == 0:
            Path("/proc/self/setgroups").write_text("deny")
            for name, number in ids.items():
                Path("/proc/self", name).write_text(f"{number} {number} 1")
            if libc.mount(b"tmpfs", b"/dev/shm", b"tmpfs", ctypes.c_ulong(0), b"size=64m") == 0:
                return ["/dev/shm"]
    return []


def _filter_system_calls(network: bool) -> None:
    import pyseccomp
    from pyseccomp import EQ, MASKED_EQ, NE, Arg

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    refuse, ignore = pyseccomp.ERRNO(errno.EPERM), pyseccomp.ERRNO(0)
    for name in _REFUSED.split():
        rules.add_rule(refuse, _NEWER_CALLS.get(name, name))
    for name in _IGNORED.split():
        rules.add_rule(ignore, _NEWER_CALLS.get(name, name))
    for name in _ONLY_ON_ITSELF.split():
        rules.add_rule(refuse, name, Arg(0, NE, 0))
    rules.add_rule(ignore, "utimensat", Arg(2, NE, 0))
    rules.add_rule(refuse, "utimensat", Arg(2, EQ, 0))  # so that `touch` goes on to make the file
    # The user's other programs listen on Unix sockets, which a pair for datagrams could reach too.
    rules.add_rule(refuse, "socket", *[Arg(0, MASKED_EQ, 0xFFFFFFFF, socket.AF_UNIX)] * network)
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
        rules.add_rule(refuse, "socketpair", Arg(1, MASKED_EQ, 0xF, kind))
    rules.load()


def confine(folder: str, readable: list[str], network: bool) -> None:
    """It cannot be undone, and holds for all that this process starts."""
    import resource

    import nono_py

    allowed, modes = nono_py.CapabilitySet(), nono_py.AccessMode
    writable = [folder, "/dev/null", *_own_shared_memory()]
    for paths, mode in (
        ([*readable, f"/proc/{os.getpid()}"], modes.READ),
        (writable, modes.READ_WRITE),
    ):
        for path in paths:
            (allowed.allow_path if os.path.isdir(path) else allowed.allow_file)(path, mode)
    nono_py.apply_landlock(allowed)
    if ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION), bytes(24)):  # root's
        raise OSError("cannot drop its capabilities")
    resource.setrlimit(resource.RLIMIT_FSIZE, (8 * MOST_WRITTEN << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _filter_system_calls(network)
