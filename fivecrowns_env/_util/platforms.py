"""All that differs between Linux, macOS and Windows.

The reaper loads this file by its path, so it imports nothing of ours.
"""

import contextlib
import ctypes
import io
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
# The variable makes Linux start unconfined bots as macOS and Windows must, to test that way.
FORKS_BOTS = LINUX and not os.environ.get("FIVECROWNS_NO_FORK")
_CREATE_NEW_PROCESS_GROUP = 0x200
_CREATE_NO_WINDOW = 0x8000000
_FIRST_WINDOWS_CRASH_STATUS = 0xC0000000
_REPLACE_PAUSE_SECONDS = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0, 3.0)
_PIPE_POLL_SECONDS = 0.005
_WIDE_PIPE_BYTES = 1 << 18  # less than the most, since all of a user's pipes share 64 MB


def split_command(command: str) -> list[str]:
    """Split a command line as a shell would. On Windows a backslash escapes nothing.

    Args:
        command: The command line.

    Returns:
        The words, without their quotes.

    Raises:
        ValueError: If a quote is never closed.
    """
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if WINDOWS:
        lexer.escape = ""
    return list(lexer)


def find_program(program: str) -> str | None:
    """Find the file that starts a program. Windows needs its full name, as in `npx.cmd`.

    Args:
        program: The name of a program on PATH, or a path.

    Returns:
        The file's absolute path, or None if there is no such executable file.
    """
    folder, name = os.path.split(program)
    has_ending = os.path.splitext(name)[1] != ""
    endings = [""]
    if WINDOWS and folder and not has_ending:  # `which` adds these only on PATH
        endings = os.environ.get("PATHEXT", ".EXE;.BAT;.CMD").split(";")
    for ending in endings:
        found = shutil.which(program + ending)
        if found:
            return os.path.join(os.getcwd(), found)
    return None


def own_process_group() -> dict[str, Any]:
    """Return the options for `Popen` that keep the terminal's Ctrl-C and Ctrl-Z from a child."""
    if WINDOWS:
        return {"creationflags": _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW}
    return {"start_new_session": True}


def waiter(reading: Any, *writing: Any) -> Callable[[float], object]:
    """Make a function that waits until one of some `selectable` files is ready.

    Args:
        reading: A file that is ready once it has something to read.
        writing: Files that are ready once they have room to write.

    Returns:
        A function that takes the most milliseconds to wait, and returns a true value if a file
        is ready.
    """
    if isinstance(reading, _PolledPipe):
        return reading.wait
    if WINDOWS:
        return lambda milliseconds: any(select.select([reading], writing, [], milliseconds / 1000))
    poller = select.poll()  # unlike `select`, it has no limit on file numbers
    poller.register(reading, select.POLLIN)
    for file in writing:
        poller.register(file, select.POLLOUT)
    return poller.poll


def selectable(pipe: Any) -> Any:
    """Turn a pipe into a file that never blocks, and that a `waiter` can wait for.

    Windows can wait only for sockets, so there a thread passes the bytes through a socket.

    Args:
        pipe: An unbuffered pipe, which the caller must not use again.

    Returns:
        The file to read or write in the pipe's place.
    """
    if not WINDOWS:
        os.set_blocking(pipe.fileno(), False)
        return pipe
    callers_socket, relays_socket = socket.socketpair()
    with callers_socket, relays_socket:  # each stays open for as long as its file does
        for end in (callers_socket, relays_socket):
            with contextlib.suppress(OSError):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        callers_socket.setblocking(False)
        callers_file = callers_socket.makefile("rwb", 0)
        relays_file = relays_socket.makefile("rwb", 0)
    source_and_target = (pipe, relays_file) if pipe.readable() else (relays_file, pipe)
    threading.Thread(target=_relay, args=source_and_target, daemon=True).start()
    return callers_file


def _relay(source: Any, target: Any) -> None:
    """Copy bytes from one unbuffered file to another until either ends, and then close both."""
    with contextlib.suppress(OSError), source, target:
        while chunk := source.read(1 << 16):
            while chunk:
                written = target.write(chunk)
                chunk = chunk[written:]


class _PolledPipe:
    """A pipe on Windows that is read only when it holds something, so that a read never blocks."""

    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe

    def close(self) -> None:
        self._pipe.close()

    def _is_ready(self) -> bool:
        if sys.platform != "win32":  # which tells the type checker that these modules exist
            raise NotImplementedError
        import _winapi
        import msvcrt

        try:
            waiting_bytes = _winapi.PeekNamedPipe(msvcrt.get_osfhandle(self._pipe.fileno()))[-2]
        except BrokenPipeError:  # a read gives the pipe's end
            return True
        return waiting_bytes > 0

    def read(self, most_bytes: int) -> bytes | None:
        return self._pipe.read(most_bytes) if self._is_ready() else None

    def wait(self, milliseconds: float) -> bool:
        deadline = time.monotonic() + milliseconds / 1000
        while not self._is_ready():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_PIPE_POLL_SECONDS)
        return True


def unrelayed(pipe: Any) -> Any:
    """Like `selectable`, for a pipe from which a read must get all that has been written so far.

    A relay could still hold some of that. So Windows polls the pipe, which is slower to notice.
    """
    return _PolledPipe(pipe) if sys.platform == "win32" else selectable(pipe)


def take_over_input() -> io.BufferedReader:
    """Move this process's standard input to a new file, which is returned, and leave it empty.

    On Windows, a library such as SciPy never finishes loading while a thread waits for that input.
    """
    requests = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return requests


def widen_pipe(pipe: Any) -> None:
    """Let a pipe hold 256 KB, so that a large request needs fewer writes. Only Linux can."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _WIDE_PIPE_BYTES)


def _marked_processes(mark: str) -> set[Any]:
    """Find the `psutil` processes that have the environment variable `mark`, and their children."""
    import psutil  # the reaper needs it only at the very end

    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if mark in process.environ():
                found.update([process, *process.children(recursive=True)])
    return found


def kill_bot_processes(mark: str, group: int | None) -> None:
    """Kill a bot and every process that it has started.

    Args:
        mark: An environment variable that only the bot's processes have. It finds orphans that
            left the process group, and all orphans on Windows, which cannot kill a group.
        group: The id of the bot's process group, or None if that is not known.
    """
    import psutil

    killed: set[psutil.Process] = set()
    while True:  # until none was born during the last search
        survivors = _marked_processes(mark) - killed
        if group is not None and not WINDOWS:
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        if not survivors:
            return
        for process in survivors:
            with contextlib.suppress(psutil.Error):
                process.kill()
        killed |= survivors


def describe_exit(status: int) -> str:
    """Put an exit status, as `Popen` gives it, into words such as "exited with status 3"."""
    if status < 0:
        return f"was killed by signal {-status}"
    if WINDOWS and status >= _FIRST_WINDOWS_CRASH_STATUS:
        return f"exited with status {status:#x}"  # such codes are looked up in hexadecimal
    return f"exited with status {status}"


def ignore_interrupts() -> None:
    """Make this process ignore Ctrl-C, as a worker does that its parent will stop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextlib.contextmanager
def interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C during the block, also in the processes that it starts. Windows cannot."""
    if WINDOWS:
        yield
        return
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off the handling of Ctrl-C in this process until the block has ended.

    An interrupt would leave a library half imported, or be lost in one of LLVM's callbacks.
    """
    usual_handler = signal.getsignal(signal.SIGINT)
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or not callable(usual_handler):  # then no interrupt is raised here
        yield
        return
    interrupted_frames = []
    signal.signal(signal.SIGINT, lambda _, frame: interrupted_frames.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual_handler)
        if interrupted_frames:
            usual_handler(signal.SIGINT, interrupted_frames[0])


def replace_file(source: Path, target: Path) -> None:
    """Move a file over another in one step.

    Windows refuses while either file is open, as in a virus scanner, so there we try for a while.

    Args:
        source: The file to move.
        target: The file's new path.

    Raises:
        OSError: If the file cannot be moved.
    """
    if not WINDOWS:
        os.replace(source, target)
        return
    for pause in _REPLACE_PAUSE_SECONDS:
        with contextlib.suppress(PermissionError):
            os.replace(source, target)
            return
        time.sleep(pause)
    try:
        os.replace(source, target)
    except PermissionError as error:
        error.strerror = "it is read-only, or is open in another program"
        raise


def timespec_get_address() -> int | None:
    """Return the address of the C library's `timespec_get`, the clock that compiled code calls."""
    if WINDOWS:
        function = ctypes.CDLL("ucrtbase")._timespec64_get
    else:
        function = ctypes.CDLL(None).timespec_get
    return ctypes.cast(function, ctypes.c_void_p).value
