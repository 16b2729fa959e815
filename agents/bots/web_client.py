"""A web bot's connection: it is kept between moves, and nothing that the bot does can block us."""

import contextlib
import http.client
import queue
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote_to_bytes, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.bots import bot_clock
from fivecrowns_env.agents.bots.faults import MAX_REPLY_BYTES, BotFault, too_slow
from fivecrowns_env.errors import AgentError

_FAILURES = (OSError, UnicodeError, http.client.HTTPException, urllib3.exceptions.HTTPError)
_ABANDONED_SECONDS = 60  # until an attempt to connect that we gave up on ends too
_LONGEST_TRIAL_SECONDS = 1.0
_Result = TypeVar("_Result")


class Reply(NamedTuple):
    status: int
    body: bytes  # at most one byte more than the limit


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()


def _by_deadline(deadline: float, job: Callable[[], _Result]) -> _Result:
    """A socket's own timeout would run while we are suspended, and never ends a slow trickle."""
    outcomes: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def work() -> None:
        try:
            outcomes.put(job())
        except Exception as error:
            outcomes.put(error)

    threading.Thread(target=work, daemon=True).start()
    for wait in bot_clock.waits(deadline):
        try:
            outcome = outcomes.get(timeout=wait)
        except queue.Empty:
            continue
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
    raise TimeoutError


class WebClient:
    """No proxy is used and no redirect is followed."""

    def __init__(self, url: str, move_seconds: float) -> None:
        try:
            self._url = parts = urlsplit(url)
            usable = parts.hostname and parts.port != 0 and url.isascii() and " " not in url
        except ValueError:
            usable = False
        if not usable:
            shown = re.sub(r"//.*@", "//***@", url)  # a stray / or # may be in the password
            raise AgentError(
                f"cannot use the URL {brief(shown)}: write it as http://HOST:PORT/PATH"
            )
        self._path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        self._headers = {"Content-Type": "application/json"}
        if parts.username is not None:
            login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self._headers |= urllib3.make_headers(basic_auth=login.decode("latin-1"))
        self._kept: HTTPConnection | None = None
        self._may_keep: bool | None = None  # unknown until a trial
        # A trial holds up the moves that other workers ask of a single-threaded server.
        self._trial_seconds = min(_LONGEST_TRIAL_SECONDS, move_seconds / 4)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": None}

    def probe(self, body: bytes, seconds: float) -> int | None:
        """The reply's status, or None if the server hung up, as it may when its bot crashes."""
        self.close()
        deadline = bot_clock.seconds() + seconds
        with _as_faults(seconds), contextlib.closing(self), self._trial(deadline):
            connection = self._open(deadline)
            with contextlib.suppress(ConnectionError):
                return self._exchange(connection, body, deadline, status_only=True).status
        return None

    def post(self, body: bytes, seconds: float) -> Reply:
        deadline = bot_clock.seconds() + seconds
        kept, self._kept = self._kept, None
        with _as_faults(seconds):
            if kept is not None and kept.is_connected:
                # A server may close a kept connection at any time, even as the request leaves.
                with contextlib.suppress(ConnectionError, ssl.SSLError):
                    return self._exchange(kept, body, deadline)
            elif kept is not None:
                kept.close()
            with self._trial(deadline) if self._may_keep is None else contextlib.nullcontext():
                reply = self._exchange(self._open(deadline), body, deadline)
        if not self._may_keep:
            self.close()
        return reply

    def close(self) -> None:
        if self._kept is not None:
            self._kept.close()
            self._kept = None

    @contextlib.contextmanager
    def _trial(self, deadline: float) -> Iterator[None]:
        """Learn whether the server answers while another connection is open and idle.

        If it does not, a kept connection would shut out every other seat and worker. The idle one
        is given up at a fixed time, so several workers' trials overlap and do not add up.
        """
        self._may_keep = None
        ends = time.monotonic() + min(self._trial_seconds, (deadline - bot_clock.seconds()) / 2)
        with contextlib.closing(self._open(deadline)) as idle:
            timer = threading.Timer(ends - time.monotonic(), _hang_up, [idle.sock])
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
                timer.join()
            self._may_keep = _is_open(idle.sock)

    def _open(self, deadline: float) -> HTTPConnection:
        host, port = self._url.hostname or "", self._url.port
        if self._url.scheme == "https":
            connection: HTTPConnection = HTTPSConnection(
                host, port or 443, ssl_context=_tls_context()
            )
        else:
            connection = HTTPConnection(host, port or 80)
        connection.timeout = deadline - bot_clock.seconds() + _ABANDONED_SECONDS
        _by_deadline(deadline, connection.connect)
        connection.timeout = None
        return connection

    def _exchange(
        self, connection: HTTPConnection, body: bytes, deadline: float, status_only: bool = False
    ) -> Reply:
        line = connection.sock
        headers = self._headers | ({"Connection": "close"} if self._may_keep is False else {})

        def talk() -> Reply:
            with contextlib.ExitStack() as unless_finished:
                unless_finished.callback(connection.close)
                with contextlib.suppress(ConnectionError):  # it may have answered, then hung up
                    connection.request("POST", self._path, body, headers, preload_content=False)
                platforms.acknowledge_at_once(line)
                with connection.getresponse() as response:
                    if status_only:
                        with contextlib.suppress(*_FAILURES):
                            line.settimeout(self._trial_seconds)
                            response.read(1)  # takes in a short body; unread, it causes a reset
                        return Reply(response.status, b"")
                    reply = Reply(response.status, response.read(MAX_REPLY_BYTES + 1))
                if len(reply.body) <= MAX_REPLY_BYTES:
                    unless_finished.pop_all()
                return reply

        try:
            reply = _by_deadline(deadline, talk)
        except BaseException:
            _hang_up(line)  # which ends `talk`
            raise
        self._kept = connection
        return reply


def _hang_up(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _is_open(line: socket.socket) -> bool:
    """urllib3's own test would take TLS's session tickets for a hang-up."""
    try:
        line.setblocking(False)
        line.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    return False


@contextlib.contextmanager
def _as_faults(seconds: float) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise too_slow(seconds) from None
    except _FAILURES as error:
        if type(error) is http.client.BadStatusLine:
            raise BotFault("unreachable", f"the reply is not HTTP: {brief(str(error))}") from None
        cause = error.__cause__ or error  # urllib3 wraps the system's plain words
        raise BotFault("unreachable", f"{type(cause).__name__}: {cause}") from None
