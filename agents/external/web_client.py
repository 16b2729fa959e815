"""A web bot's connection: it is kept between moves, and nothing that the bot does can block us."""

import contextlib
import http.client
import queue
import re
import socket
import ssl
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote_to_bytes, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.external import bot_clock
from fivecrowns_env.agents.external.faults import MAX_REPLY_BYTES, BotFault, too_slow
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
    """No proxy is used and no redirect is followed."""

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
        self._headers = {"Content-Type": "application/json"}
        if parts.username is not None:
            login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self._headers |= urllib3.make_headers(basic_auth=login.decode("latin-1"))
        self._kept: HTTPConnection | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": None}

    def connect(self, seconds: float) -> None:
        self.close()
        try:
            self._kept = self._open(bot_clock.seconds() + seconds)
        except TimeoutError:
            raise BotFault("unreachable", f"no connection within {seconds:g} s") from None
        except _FAILURES as error:
            raise _unreachable(error) from None

    def post(self, body: bytes, seconds: float) -> Reply:
        deadline = bot_clock.seconds() + seconds
        kept, self._kept = self._kept, None
        try:
            if kept is not None and kept.is_connected:
                # A server may close a kept connection at any time, even as the request leaves.
                with contextlib.suppress(ConnectionError, ssl.SSLError):
                    return self._exchange(kept, body, deadline)
            elif kept is not None:
                kept.close()
            return self._exchange(self._open(deadline), body, deadline)
        except TimeoutError:
            raise too_slow(seconds) from None
        except _FAILURES as error:
            raise _unreachable(error) from None

    def close(self) -> None:
        if self._kept is not None:
            self._kept.close()
            self._kept = None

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

    def _exchange(self, connection: HTTPConnection, body: bytes, deadline: float) -> Reply:
        line = connection.sock

        def talk() -> Reply:
            with contextlib.ExitStack() as unless_finished:
                unless_finished.callback(connection.close)
                connection.request("POST", self._path, body, self._headers, preload_content=False)
                platforms.acknowledge_at_once(line)
                with connection.getresponse() as response:
                    reply = Reply(response.status, response.read(MAX_REPLY_BYTES + 1))
                if len(reply.body) <= MAX_REPLY_BYTES:
                    unless_finished.pop_all()
                return reply

        try:
            reply = _by_deadline(deadline, talk)
        except BaseException:
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)  # which ends `talk`
            raise
        self._kept = connection
        return reply


def _unreachable(error: BaseException) -> BotFault:
    cause = error.__cause__ or error  # urllib3 wraps the system's plain words
    return BotFault("unreachable", f"{type(cause).__name__}: {cause}")
