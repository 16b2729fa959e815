"""Web bots: the HTTP protocol of the existing Five Crowns bots, described in docs/bots.md."""

import contextlib
import http.client
import json
import socket
import threading
from typing import Any
from urllib.parse import urlsplit

from fivecrowns_env._core.state import DECLARE, DISCARD, DRAW, TAKE
from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.external.faults import (
    MAX_REPLY_BYTES,
    BotFault,
    Limits,
    OutsideBot,
    too_slow,
)
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules
from fivecrowns_env.scoring import score
from fivecrowns_env.view import View

_SUITS = {"S": "B", "H": "R", "D": "Y", "C": "G", "T": "X"}


def web_code(card: Card) -> str:
    return "*" if card.suit is None else f"{card.rank}-{_SUITS[card.suit]}"


_FROM_WEB = {web_code(card): card for card in Rules().pack()}


class WebAgent(OutsideBot):
    """Each decision is one POST. No proxy is used and no redirect is followed."""

    def __init__(self, url: str, limits: Limits | None = None) -> None:
        super().__init__(limits)
        try:
            self._url = urlsplit(url)
            if not self._url.hostname or self._url.port == 0 or not url.isascii() or " " in url:
                raise ValueError("write it as http://HOST:PORT/PATH")
        except ValueError as error:
            raise AgentError(f"cannot use the URL {brief(url)}: {error}") from None

    def check_rules(self, rules: Rules) -> None:
        if rules.name != "five-crowns":
            raise AgentError(f"web bots know only the five-crowns pack, not {rules.name}")

    def act(self, view: View) -> int:
        self.check_rules(view.rules)
        reply = self._post(
            {
                "action": view.phase,
                "playerCount": view.players,
                "round": view.wild,
                "lastTurn": view.went_out is not None,
                "hand": [web_code(card) for card in view.hand],
                "newestCard": web_code(view.drawn) if view.drawn else "",
                "discard": [web_code(card) for card in reversed(view.discards)],
            }
        )
        key, choices = ("card", _FROM_WEB) if view.drawn else ("stack", ("deck", "discard"))
        choice = reply.get(key) if isinstance(reply, dict) else None
        if not isinstance(choice, str) or choice not in choices:
            raise BotFault("bad reply", f"no valid {key!r} in {brief(reply)}")
        if key == "stack":
            return DRAW if choice == "deck" else TAKE
        return _throw(view, _FROM_WEB[choice])

    def _post(self, request: dict[str, Any]) -> Any:
        url, seconds = self._url, self.limits.move_seconds
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        connection = kind(url.hostname or "", url.port, timeout=seconds)
        sockets: list[socket.socket] = []
        expired = threading.Event()

        def hang_up() -> None:  # a socket's own timeout never ends a reply that trickles in
            expired.set()
            for each in sockets:
                with contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, hang_up)
        timer.start()
        try:
            connection.connect()
            sockets.append(connection.sock)
            if expired.is_set():
                raise TimeoutError
            path = (url.path or "/") + (f"?{url.query}" if url.query else "")
            headers = {"Content-Type": "application/json"}
            connection.request("POST", path, json.dumps(request).encode(), headers)
            with connection.getresponse() as response:
                status, body = response.status, response.read(MAX_REPLY_BYTES + 1)
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            if expired.is_set() or isinstance(error, TimeoutError):
                raise too_slow(seconds) from None
            raise BotFault("unreachable", f"{type(error).__name__}: {error}") from None
        finally:
            timer.cancel()
            connection.close()
        if expired.is_set():
            raise too_slow(seconds)
        return self._decode(status, body)

    def _decode(self, status: int, body: bytes) -> Any:
        if len(body) > MAX_REPLY_BYTES:
            raise BotFault("flood", f"a reply of more than {MAX_REPLY_BYTES:,} bytes")
        if 200 <= status < 300:
            with contextlib.suppress(ValueError, RecursionError):
                return json.loads(body)
        text = body.decode(errors="replace")
        self.note(text + "\n")
        raise BotFault("bad reply", f"HTTP {status}, with the body {brief(text)}")


def _throw(view: View, card: Card) -> int:
    """Declare by the engine's score, because the bots' own `flop` is wrong at times."""
    if DECLARE + card.number in view.legal_actions:
        kept = list(view.hand)
        kept.remove(card)
        if score(kept, view.wild, view.rules).points == 0:
            return DECLARE + card.number
    return DISCARD + card.number
