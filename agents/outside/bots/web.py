"""Web bots: the HTTP protocol of the existing Five Crowns bots, described in docs/bots.md."""

import contextlib
import json
from typing import Any

from fivecrowns_env._core.state import DECLARE, DISCARD, DRAW, TAKE
from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.outside.bots.web_client import Reply, WebClient
from fivecrowns_env.agents.outside.faults import MAX_REPLY_BYTES, BotFault, Limits, OutsideBot
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules
from fivecrowns_env.scoring import score
from fivecrowns_env.view import View

_SUITS = {"S": "B", "H": "R", "D": "Y", "C": "G", "T": "X"}


def web_code(card: Card) -> str:
    return "*" if card.suit is None else f"{card.rank}-{_SUITS[card.suit]}"


_FROM_WEB = {web_code(card): card for card in Rules().pack()}
_PROBE = {
    "action": "draw",
    "playerCount": 2,
    "round": 3,
    "lastTurn": False,
    "hand": ["4-B", "7-R", "10-G"],
    "newestCard": "",
    "discard": ["12-Y"],
}
# The statuses which say that no bot heard the request.
_NO_BOT = {
    **dict.fromkeys(range(300, 400), "it redirects; give the URL that it leads to"),
    **dict.fromkeys((401, 403), "it wants a valid login, as in http://USER:PASSWORD@HOST/PATH"),
    **dict.fromkeys((404, 410), "nothing is at that path; check the URL"),
    **dict.fromkeys((405, 501), "that path takes no POST; check the URL"),
    **dict.fromkeys((502, 503, 504), "the server behind that address is down"),
}


class WebAgent(OutsideBot):
    """Each decision is one POST."""

    def __init__(self, url: str, limits: Limits | None = None) -> None:
        super().__init__(limits)
        self._client = WebClient(url)

    def start(self) -> None:
        """Check that a bot is there, by asking for an opening move. A bad one is no refusal."""
        probe, seconds = json.dumps(_PROBE).encode(), self.limits.startup_seconds
        status = self._client.post(probe, seconds, status_only=True).status
        if status in _NO_BOT:
            raise BotFault("unreachable", f"HTTP {status}: {_NO_BOT[status]}")

    def check_rules(self, rules: Rules) -> None:
        if rules.name != "five-crowns":
            raise AgentError(f"web bots know only the five-crowns pack, not {rules.name}")

    def act(self, view: View) -> int:
        self.check_rules(view.rules)
        answer = self._post(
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
        reply = self._decode(*answer)
        key, choices = ("card", _FROM_WEB) if view.drawn else ("stack", ("deck", "discard"))
        choice = reply.get(key) if isinstance(reply, dict) else None
        if not isinstance(choice, str) or choice not in choices:
            raise BotFault("bad reply", f"no valid {key!r} in {brief(reply)}")
        if key == "stack":
            return DRAW if choice == "deck" else TAKE
        return _throw(view, _FROM_WEB[choice])

    def _post(self, request: dict[str, Any]) -> Reply:
        return self._client.post(json.dumps(request).encode(), self.limits.move_seconds)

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
