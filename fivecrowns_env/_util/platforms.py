"""All that differs between Linux, macOS and Windows.

The reaper loads this file by its path, so it imports nothing of ours.
"""

import contextlib
import ctypes
import os
import select
import shlex
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

WINDOWS = sys.platform == "win32"
LINUX = sys.platform == "linux"  # where alone it is safe to fork, and bots can be confined
_CREATE_NEW_PROCESS_GROUP, _CREATE_NO_WINDOW = 0x200, 0x8000000
_REPLACE_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0, 3.0)  # in seconds


def split_command(command: str) -> list[str]:
    """The words of a command. On Windows a backslash is part of a path, and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if WINDOWS:
        words.escape = ""
    return list(words)


def find_program(program: str) -> str | None:
    """The file to start. Windows finds `npx.cmd` for `npx`, but starts it only by its full name."""
    folder, name = os.path.split(program)
    endings = [""]
    if WINDOWS and folder and not os.path.splitext(name)[1]:  # `which` adds these only on PATH
        endings = os.environ.get("PATHEXT", ".EXE;.BAT;.CMD").split(";")
    found = next(filter(None, (shutil.which(program + ending) for ending in endings)), None)
    return found and os.path.join(os.getcwd(), found)


def own_process_group() -> dict[str, Any]:
    """Options for `Popen` that keep the terminal's Ctrl-C and Ctrl-Z from the new process."""
    if WINDOWS:
        return {"creationflags": _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW}
    return {"start_new_session": True}


def waiter(reading: Any, *writing: Any) -> Callable[[float], object]:
    """A function that waits some milliseconds for `selectable` files, and says if one is ready."""
    if WINDOWS:
        return lambda wait: any(select.select([reading], writing, [], wait / 1000))
    files = select.poll()  # unlike `select`, it has no limit on file numbers
    files.register(reading, select.POLLIN)
    for file in writing:
        files.register(file, select.POLLOUT)
    return files.poll


def selectable(pipe: Any) -> Any:
    """Take over an unbuffered pipe, and return a file that never blocks and suits a `waiter`.

    Windows can select only sockets, so there a thread passes the bytes on.
    """
    if not WINDOWS:
        os.set_blocking(pipe.fileno(), False)
        return pipe
    near, far = socket.socketpair()
    with near, far:  # each stays open for as long as its file does
        for end in (near, far):
            with contextlib.suppress(OSError):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        near.setblocking(False)
        ours, relayed = near.makefile("rwb", 0), far.makefile("rwb", 0)
    ends = (pipe, relayed) if pipe.readable() else (relayed, pipe)
    threading.Thread(target=_relay, args=ends, daemon=True).start()
    return ours


def widen_pipe(pipe: Any) -> None:
    """Let it hold more, where Linux allows. A user's pipes share 64 MB, so it is not the most."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 18)


def _relay(source: Any, target: Any) -> None:
    with contextlib.suppress(OSError), source, target:
        while chunk := source.read(1 << 16):
            while chunk:
                chunk = chunk[target.write(chunk) :]


def kill_family(mark: str, group: int | None) -> None:
    """Kill the processes with `mark` in their environment, their descendants, and a process group.

    The mark finds orphans that left the group, and all orphans on Windows, which cannot kill one.
    """
    import psutil  # the reaper needs it only at the very end

    killed: set[psutil.Process] = set()
    while True:  # until none was born during the last search
        family = set()
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if mark in process.environ():
                    family.update([process, *process.children(recursive=True)])
        if group is not None and not WINDOWS:
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        if family <= killed:
            return
        for process in family - killed:
            with contextlib.suppress(psutil.Error):
                process.kill()
        killed |= family


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status}"
    crashed = WINDOWS and status >= 0xC0000000  # such codes are looked up in hexadecimal
    return f"exited with status {status:#x}" if crashed else f"exited with status {status}"


def ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextlib.contextmanager
def interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C, here and in the processes that start meanwhile. Windows cannot."""
    if WINDOWS:
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """An interrupt would leave a library half imported, or be lost in one of LLVM's callbacks."""
    before, pressed = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return
    signal.signal(signal.SIGINT, lambda *details: pressed.append(details))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if pressed:
            before(*pressed[0])


def replace_file(source: Path, target: Path) -> None:
    """Windows refuses while either file is open, as in a virus scanner, so wait for a moment."""
    for pause in _REPLACE_PAUSES if WINDOWS else ():
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(pause)
    try:
        os.replace(source, target)
    except PermissionError as error:
        if WINDOWS:
            error.strerror = "it is read-only, or is open in another program"
        raise


def timespec_get_address() -> int | None:
    """Of the C library's clock."""
    function = (
        ctypes.CDLL("ucrtbase")._timespec64_get if WINDOWS else ctypes.CDLL(None).timespec_get
    )
    return ctypes.cast(function, ctypes.c_void_p).value
