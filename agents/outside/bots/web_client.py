"""Requests to a web bot. Nothing that the bot does can block us."""

import contextlib
import http.client
import queue
import re
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote_to_bytes, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.faults import MAX_REPLY_BYTES, BotFault, too_slow
from fivecrowns_env.errors import AgentError

_FAILURES = (OSError, UnicodeError, http.client.HTTPException, urllib3.exceptions.HTTPError)
_ABANDONED_SECONDS = 60  # until an attempt to connect that we gave up on ends too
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
    """Each request has its own connection, so a server with one thread can serve many seats.

    No proxy is used and no redirect is followed.
    """

    def __init__(self, url: str) -> None:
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
        self._headers = {"Content-Type": "application/json", "Connection": "close"}
        if parts.username is not None:
            login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self._headers |= urllib3.make_headers(basic_auth=login.decode("latin-1"))

    def post(self, body: bytes, seconds: float, *, status_only: bool = False) -> Reply:
        """With `status_only`, a server that hangs up, as it may when its bot crashes, gives 0."""
        deadline = bot_clock.seconds() + seconds
        host, port = self._url.hostname or "", self._url.port
        if self._url.scheme == "https":
            connection: HTTPConnection = HTTPSConnection(
                host, port or 443, ssl_context=_tls_context()
            )
        else:
            connection = HTTPConnection(host, port or 80)
        connection.timeout, lines = seconds + _ABANDONED_SECONDS, []

        def talk() -> Reply:
            with contextlib.closing(connection):
                connection.connect()
                lines.append(connection.sock)
                with contextlib.suppress(ConnectionError):  # it may have answered, then hung up
                    connection.request(
                        "POST", self._path, body, self._headers, preload_content=False
                    )
                with (
                    contextlib.suppress(*[ConnectionError] * status_only),
                    connection.getresponse() as response,
                ):
                    return Reply(
                        response.status, b"" if status_only else response.read(MAX_REPLY_BYTES + 1)
                    )
                return Reply(0, b"")

        try:
            with _as_faults(seconds):
                return _by_deadline(deadline, talk)
        finally:
            for line in lines:  # which ends `talk`
                with contextlib.suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)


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
