"""Requests to a web bot. Nothing that the bot does can block us."""

import contextlib
import http.client
import os
import queue
import re
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.faults import MAX_REPLY_BYTES, BotFault, FaultKind, too_slow
from fivecrowns_env.agents.outside.processes.core_waits import read_thread
from fivecrowns_env.errors import AgentError

NO_STATUS = 0
_NETWORK_ERRORS = (OSError, UnicodeError, http.client.HTTPException, urllib3.exceptions.HTTPError)
_ABANDONED_SECONDS = 60  # until an attempt to connect that we gave up on ends too


class Reply(NamedTuple):
    """A server's answer.

    Attributes:
        status: The HTTP status, or `NO_STATUS` if the server hung up without one.
        body: The body, cut off at one byte more than `MAX_REPLY_BYTES`.
    """

    status: int
    body: bytes


@cache
def _tls_context() -> ssl.SSLContext:
    """Load the system's certificates, once, since that is slow."""
    return ssl.create_default_context()


def _waits_for(thread: threading.Thread, deadline: float) -> Iterator[float]:
    """Yield short waits until a deadline, and then for as long as our thread has lacked a core.

    A server's own waits for a core cannot be measured from here.
    """
    yield from bot_clock.waits(deadline)
    times = read_thread(os.getpid(), thread.native_id or 0)
    if times is not None:
        bot_clock.excuse(times.waiting)
        yield from bot_clock.waits(deadline)
    yield 0.0  # the reply may have come while we were not running


def _reply_by_deadline(deadline: float, fetch: Callable[[], Reply]) -> Reply:
    """Call `fetch` in a thread and return its reply, or raise `TimeoutError` at the deadline.

    A socket's own timeout would run while we are suspended, and never ends a slow trickle.
    """
    outcomes: queue.SimpleQueue[Reply | Exception] = queue.SimpleQueue()

    def fetch_into_queue() -> None:
        """Pass the reply, or the error that came in its place, to the waiting thread."""
        try:
            outcomes.put(fetch())
        except Exception as error:
            outcomes.put(error)

    thread = threading.Thread(target=fetch_into_queue, daemon=True)
    thread.start()
    for wait in _waits_for(thread, deadline):
        try:
            outcome = outcomes.get(timeout=wait)
        except queue.Empty:
            continue
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
    raise TimeoutError


@contextlib.contextmanager
def _network_errors_as_faults(limit_seconds: float) -> Iterator[None]:
    """Raise a `BotFault` in place of a timeout or of any error of the network in the block."""
    try:
        yield
    except TimeoutError:
        raise too_slow(limit_seconds) from None
    except _NETWORK_ERRORS as error:
        if type(error) is http.client.BadStatusLine:  # its subclass means that the server hung up
            detail = f"the reply is not HTTP: {brief(str(error))}"
        else:
            cause = error.__cause__ or error  # urllib3 wraps the system's plain words
            detail = f"{type(cause).__name__}: {cause}"
        raise BotFault(FaultKind.UNREACHABLE, detail) from None


def _split_url(url: str) -> SplitResult:
    """Split a URL into its parts, or raise an `AgentError` that does not show its password."""
    with contextlib.suppress(ValueError):  # as for a port that is no number
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and url.isascii() and " " not in url:
            return parts
    shown = re.sub(r"//.*@", "//***@", url)  # a stray / or # may be in the password
    raise AgentError(f"cannot use the URL {brief(shown)}: write it as http://HOST:PORT/PATH")


def _read_reply(connection: HTTPConnection, *, status_only: bool) -> Reply:
    """Read the answer to a request. With `status_only`, skip the body and allow a hang-up."""
    try:
        with connection.getresponse() as response:
            body = b"" if status_only else response.read(MAX_REPLY_BYTES + 1)
            return Reply(response.status, body)
    except ConnectionError:
        if status_only:
            return Reply(NO_STATUS, b"")
        raise


class WebClient:
    """Sends POST requests to one URL. No proxy is used and no redirect is followed.

    Each request has its own connection, so a server with one thread can serve many seats.

    Args:
        url: The address, which may hold a user name and a password.

    Raises:
        AgentError: If the URL cannot be used.
    """

    def __init__(self, url: str) -> None:
        self._url = _split_url(url)
        self._path = self._url.path or "/"
        if self._url.query:
            self._path += f"?{self._url.query}"
        self._headers = {"Content-Type": "application/json", "Connection": "close"}
        if self._url.username is not None:
            login = unquote_to_bytes(f"{self._url.username}:{self._url.password or ''}")
            self._headers |= urllib3.make_headers(basic_auth=login.decode("latin-1"))

    def _new_connection(self, timeout: float) -> HTTPConnection:
        """Make a connection to the URL's server, which is not yet open."""
        host = self._url.hostname or ""
        if self._url.scheme == "https":
            port = self._url.port or 443
            return HTTPSConnection(host, port, timeout=timeout, ssl_context=_tls_context())
        return HTTPConnection(host, self._url.port or 80, timeout=timeout)

    def post(self, body: bytes, seconds: float, *, status_only: bool = False) -> Reply:
        """Send one request, and wait for the answer.

        Args:
            body: The request's JSON.
            seconds: The time that the server has for its whole answer.
            status_only: Whether to skip the answer's body. A server that hangs up, as it may when
                its bot crashes, then gives `NO_STATUS` and no fault.

        Returns:
            The answer, whatever its status.

        Raises:
            BotFault: If the server cannot be reached, or is too slow.
        """
        deadline = bot_clock.seconds() + seconds
        connection = self._new_connection(timeout=seconds + _ABANDONED_SECONDS)
        opened_sockets = []

        def fetch() -> Reply:
            """Connect, send the request and read the answer, however long that takes."""
            with contextlib.closing(connection):
                connection.connect()
                opened_sockets.append(connection.sock)
                with contextlib.suppress(ConnectionError):  # it may have answered, then hung up
                    connection.request(
                        "POST", self._path, body, self._headers, preload_content=False
                    )
                return _read_reply(connection, status_only=status_only)

        try:
            with _network_errors_as_faults(seconds):
                return _reply_by_deadline(deadline, fetch)
        finally:
            for opened_socket in opened_sockets:  # this ends a `fetch` that is still waiting
                with contextlib.suppress(OSError):
                    opened_socket.shutdown(socket.SHUT_RDWR)
