"""What the page may ask for. The server holds the one game, so a reload finds it again."""

import secrets
from collections.abc import Sequence
from typing import Any

from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.actions import ACTION_NAMES, action
from fivecrowns_env.agents.specs import BUILT_IN
from fivecrowns_env.app.session import Session
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import record_of
from fivecrowns_env.rules import PRESETS, Rules

MOST_OPPONENTS = 6


class StaleRequest(Exception):
    """The page acted on a position that has since changed."""


class Lobby:
    def __init__(self, rules: Rules, against: Sequence[str], seed: int | None) -> None:
        self._rules, self._against, self._seed = rules, list(against), seed
        # The page can only pick from these: it can never name a file, command or URL.
        self._offered = {without_passwords(spec): spec for spec in [*BUILT_IN, *against]}
        self._session: Session | None = None
        self._token = secrets.token_hex(8)

    def state(self) -> dict[str, Any]:
        return {"token": self._token, "game": self._session and self._session.state()}

    def options(self) -> dict[str, Any]:
        return {
            "presets": {name: Rules.preset(name).to_dict() for name in PRESETS},
            "rules": self._rules.to_dict(),
            "offered": list(self._offered),
            "opponents": without_passwords(self._against),
            "mostOpponents": MOST_OPPONENTS,
        }

    def record(self) -> str:
        if self._session is None or not self._session.game.over:
            raise FiveCrownsError("only a finished game has a record: it shows every hidden card")
        return record_of(self._session.game, self._session.names).text()

    def handle(self, verb: str, request: Any) -> dict[str, Any]:
        """Act on a request. Each change spends the token, so that a repeat does nothing."""
        one_of("request", verb, ("new", "move", "continue", "hint"))
        if not isinstance(request, dict):
            raise FiveCrownsError("the body must be a JSON object")
        if request.get("token") != self._token:
            raise StaleRequest
        if verb == "new":
            self._start(request.get("rules"), request.get("opponents"))
        elif self._session is None:
            raise FiveCrownsError("start a game first")
        elif verb == "hint":
            values = self._session.hint()
            return {"hint": [vars(each) | {"action": ACTION_NAMES[each.action]} for each in values]}
        elif verb == "move":
            self._session.move(action(request.get("action", "")))
        else:
            self._session.carry_on()
        self._token = secrets.token_hex(8)
        return self.state()

    def close(self) -> None:
        if self._session is not None:
            self._session.close()

    def _start(self, rules: Any, opponents: Any) -> None:
        if not isinstance(rules, dict):
            raise FiveCrownsError("rules must be an object")
        if not isinstance(opponents, list) or not 1 <= len(opponents) <= MOST_OPPONENTS:
            raise FiveCrownsError(f"choose from 1 to {MOST_OPPONENTS} opponents")
        specs = [self._offered[one_of("opponent", spec, self._offered)] for spec in opponents]
        session = Session(Rules.from_dict(rules), specs, self._seed)
        self.close()
        self._session, self._rules, self._against = session, session.game.rules, specs
        self._seed = None if self._seed is None else (self._seed + 1) % 2**64
