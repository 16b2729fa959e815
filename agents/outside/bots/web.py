"""Web bots: the HTTP protocol of the existing Five Crowns bots, as in docs/programs.md."""

import contextlib
import json
from collections.abc import Container
from typing import Any

from fivecrowns_env._core.state import DECLARE, DISCARD, DRAW, TAKE
from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.outside.bots.web_client import Reply, WebClient
from fivecrowns_env.agents.outside.faults import MAX_REPLY_BYTES, BotFault, FaultKind
from fivecrowns_env.agents.outside.outside_bot import Limits, OutsideBot
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import AgentError
from fivecrowns_env.render.rules_description import pack_text
from fivecrowns_env.rules import Rules
from fivecrowns_env.scoring import score
from fivecrowns_env.view import View

_WEB_SUITS = {"S": "B", "H": "R", "D": "Y", "C": "G", "T": "X"}


def web_code(card: Card) -> str:
    """Return the web protocol's name for a card, such as "10-R", or "*" for a joker."""
    if card.suit is None:
        return "*"
    return f"{card.rank}-{_WEB_SUITS[card.suit]}"


_FIVE_CROWNS = Rules()
_CARD_OF_CODE = {web_code(card): card for card in _FIVE_CROWNS.pack()}
_ACTION_OF_STACK = {"deck": DRAW, "discard": TAKE}
_OPENING_REQUEST = {
    "action": "draw",
    "playerCount": 2,
    "round": 3,
    "lastTurn": False,
    "hand": ["4-B", "7-R", "10-G"],
    "newestCard": "",
    "discard": ["12-Y"],
}
# The statuses which say that no bot heard the request.
_WHY_NO_BOT = {
    **dict.fromkeys(range(300, 400), "it redirects; give the URL that it leads to"),
    **dict.fromkeys((401, 403), "it wants a valid login, as in http://USER:PASSWORD@HOST/PATH"),
    **dict.fromkeys((404, 410), "nothing is at that path; check the URL"),
    **dict.fromkeys((405, 501), "that path takes no POST; check the URL"),
    **dict.fromkeys((502, 503, 504), "the server behind that address is down"),
}


def _request_for(view: View) -> dict[str, Any]:
    """Return the JSON object that asks a web bot for its move in a view."""
    return {
        "action": view.phase,
        "playerCount": view.players,
        "round": view.wild,
        "lastTurn": view.went_out is not None,
        "hand": [web_code(card) for card in view.hand],
        "newestCard": web_code(view.drawn) if view.drawn else "",
        "discard": [web_code(card) for card in reversed(view.discards)],
    }


def _choice_in(answer: Any, key: str, choices: Container[str]) -> str:
    """Return the value under `key` in a bot's JSON answer, or raise a fault if it is no choice."""
    choice = answer.get(key) if isinstance(answer, dict) else None
    if not isinstance(choice, str) or choice not in choices:
        raise BotFault(FaultKind.BAD_REPLY, f"no valid {key!r} in {brief(answer)}")
    return choice


def _action_that_throws(card: Card, view: View) -> int:
    """Return the action that discards a card, and also goes out if the rest of the hand melds.

    The engine's score decides that, because the bots' own `flop` field is wrong at times.
    """
    declaration = DECLARE + card.number
    if declaration in view.legal_actions:
        rest_of_hand = list(view.hand)
        rest_of_hand.remove(card)
        if score(rest_of_hand, view.wild, view.rules).points == 0:
            return declaration
    return DISCARD + card.number


class WebAgent(OutsideBot):
    """A bot behind a URL, which gets one POST for each decision.

    Args:
        url: The bot's address, which may hold a user name and a password.
        limits: The bot's time limits, or None for the default ones.

    Raises:
        AgentError: If the URL cannot be used.
    """

    def __init__(self, url: str, limits: Limits | None = None) -> None:
        super().__init__(limits)
        self._client = WebClient(url)

    def start(self) -> None:
        """Check that a bot is at the URL, by asking for an opening move. The move is ignored.

        Raises:
            BotFault: If nothing answers in time, or the answer's status says that no bot heard.
        """
        body = json.dumps(_OPENING_REQUEST).encode()
        status = self._client.post(body, self.limits.startup_seconds, status_only=True).status
        if status in _WHY_NO_BOT:
            raise BotFault(FaultKind.UNREACHABLE, f"HTTP {status}: {_WHY_NO_BOT[status]}")

    def check_rules(self, rules: Rules) -> None:
        """Raise `AgentError` unless the rules use the only pack that the protocol can describe.

        A request names no suits or ranks, so a bot would wait for cards that a smaller pack lacks.
        """
        if (rules.suits, rules.ranks) != (_FIVE_CROWNS.suits, _FIVE_CROWNS.ranks):
            raise AgentError(
                f"web bots know only the five-crowns pack, with {pack_text(_FIVE_CROWNS)}, "
                f"but this game of {rules.name} has {pack_text(rules)}"
            )

    def act(self, view: View) -> int:
        """Ask the web bot for its move.

        Args:
            view: What the bot's seat can see.

        Returns:
            The number of the action that the bot chose, which may be illegal.

        Raises:
            BotFault: If the bot cannot be reached, or gives no valid answer in time.
            AgentError: If the game is not played with the five-crowns pack.
        """
        self.check_rules(view.rules)
        body = json.dumps(_request_for(view)).encode()
        answer = self._json_in(self._client.post(body, self.limits.move_seconds))
        if view.drawn:
            code = _choice_in(answer, "card", _CARD_OF_CODE)
            return _action_that_throws(_CARD_OF_CODE[code], view)
        stack = _choice_in(answer, "stack", _ACTION_OF_STACK)
        return _ACTION_OF_STACK[stack]

    def _json_in(self, reply: Reply) -> Any:
        """Parse a reply's body. Raise a fault if it is too long, is not JSON or is no success."""
        if len(reply.body) > MAX_REPLY_BYTES:
            raise BotFault(FaultKind.FLOOD, f"a reply of more than {MAX_REPLY_BYTES:,} bytes")
        if 200 <= reply.status < 300:
            with contextlib.suppress(ValueError, RecursionError):
                return json.loads(reply.body)
        text = reply.body.decode(errors="replace")
        self.note(text + "\n")
        raise BotFault(FaultKind.BAD_REPLY, f"HTTP {reply.status}, with the body {brief(text)}")
