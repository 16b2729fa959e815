"""The game at the table. The server holds it, so a reload finds it again."""

import secrets
from collections.abc import Sequence
from typing import Any

from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.actions import action
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.specs import BUILT_IN
from fivecrowns_env.app import console
from fivecrowns_env.app.kept_games import KeptGames, new_name
from fivecrowns_env.app.page_rules import page_rules
from fivecrowns_env.app.session import DEFAULT_OPPONENT, Session
from fivecrowns_env.app.web.replies import StaleRequest
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import Game
from fivecrowns_env.rules import PRESETS, Rules
from fivecrowns_env.view import View

MOST_OPPONENTS = 6


def sent_rules(rules: Any) -> Rules:
    if not isinstance(rules, dict):  # text could name a file
        raise FiveCrownsError("rules must be an object")
    return Rules.from_dict(rules)


class Lobby:
    def __init__(
        self,
        rules: Rules,
        against: Sequence[str],
        seed: int | None,
        kept: KeptGames | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._rules, self._against, self._seed = rules, list(against), seed
        self.kept, self._limits = kept or KeptGames(None), limits
        # A page or a kept game can only pick from these: never a file, command or URL of its own.
        self._offered = {without_passwords(spec): spec for spec in [*BUILT_IN, *against]}
        self._session: Session | None = None
        self.name: str | None = None  # of the game at the table
        self._content: bytes | None = None  # of its file, as this table left it
        self._trouble: str | None = None
        self._token = secrets.token_hex(8)

    def state(self) -> dict[str, Any]:
        game = self._session and self._session.state()
        return {"token": self._token, "game": game, "name": self.name, "trouble": self._trouble}

    def options(self) -> dict[str, Any]:
        return {
            "presets": {name: page_rules(Rules.preset(name)) for name in PRESETS},
            "rules": page_rules(self._rules),
            "offered": list(self._offered),
            "opponents": without_passwords(self._against),
            "mostOpponents": MOST_OPPONENTS,
            "keeps": self.kept.folder is not None and not self._trouble,
        }

    def finished(self, name: str | None = None) -> Game:
        """A kept game, or by default the one at the table."""
        is_current = name in (None, self.name)
        game = self._current().game if is_current else self.kept.load(name)
        if not game.over:
            raise FiveCrownsError("only a finished game has a record: it shows every hidden card")
        return game

    def own_turn(self, request: dict[str, Any]) -> View:
        self._check_token(request)
        return self._current().own_turn()

    def handle(self, verb: str, request: dict[str, Any]) -> dict[str, Any]:
        """Act on a request. Each change spends the token, so that a repeat does nothing."""
        one_of("request", verb, ("new", "resume", "move", "continue"))
        self._check_token(request)
        if verb == "new":
            self._start(sent_rules(request.get("rules")), request.get("opponents"))
        elif verb == "resume":
            self._resume(request.get("name"))
        elif verb == "move":
            self._current().move(action(request.get("action", "")))
        else:
            self._current().carry_on()
        self._token = secrets.token_hex(8)
        self._keep()
        for line in self._current().take_output():
            console.say(line)
        return self.state()

    def resume_latest(self) -> None:
        """Put an unfinished game back on the table, unless a seed asks for its own."""
        latest, rules, against = next(iter(self.kept.times()), None), self._rules, self._against
        try:
            if self._seed is None and latest and not self.kept.load(latest).over:
                self._resume(latest)
                if (rules, against) != (Rules(), [DEFAULT_OPPONENT]):  # flags set the next game
                    self._rules, self._against = rules, against
                console.say("Your unfinished game is on the table. New game starts another.")
        except FiveCrownsError as error:
            console.say(f"Your last game stays in the list: {error}")

    def why_not_resumable(self, opponents: Sequence[str] | None) -> str | None:
        if opponents is None:
            return "it was not played at this table"
        if missing := [
            spec for spec in without_passwords([*opponents]) if spec not in self._offered
        ]:
            return f"to carry it on, start fivecrowns play with --against {missing[0]}"
        return None

    def delete(self, name: object) -> None:
        """Delete a kept game, and take it off the table if it is there."""
        self.kept.delete(name)
        if name == self.name:
            self.close()
            self._session, self.name, self._token = None, None, secrets.token_hex(8)

    def close(self) -> None:
        if self._session is not None:
            self._session.close()

    def _check_token(self, request: dict[str, Any]) -> None:
        if request.get("token") != self._token:
            raise StaleRequest(self.state())

    def _current(self) -> Session:
        if self._session is None:
            raise FiveCrownsError("start a game first")
        return self._session

    def _keep(self) -> None:
        """Save the game. If another table has played on in its file, this one takes a new file."""
        if self.name is None or self.kept.content_of(self.name) not in (None, self._content):
            self.name = new_name()
        self._trouble = self.kept.save(self.name, self._current().game)
        self._content = self.kept.content_of(self.name)

    def _seat(self, session: Session) -> None:
        self.close()
        self._session, self.name = session, None

    def _start(self, rules: Rules, opponents: Any) -> None:
        if not isinstance(opponents, list) or not 1 <= len(opponents) <= MOST_OPPONENTS:
            raise FiveCrownsError(f"choose from 1 to {MOST_OPPONENTS} opponents")
        specs = [self._offered[one_of("opponent", spec, self._offered)] for spec in opponents]
        self._seat(Session(rules, specs, self._seed, self._limits))
        self._rules, self._against = rules, specs
        self._seed = None if self._seed is None else (self._seed + 1) % 2**64

    def _resume(self, name: Any) -> None:
        content, game = self.kept.content_of(name), self.kept.load(name)
        opponents = without_passwords(game._opponents)
        if reason := "it is over" if game.over else self.why_not_resumable(opponents):
            raise FiveCrownsError(reason)
        specs = [self._offered[spec] for spec in opponents or ()]
        self._seat(Session(game.rules, specs, game._seed, self._limits, game))
        self._rules, self._against = game.rules, specs
        self.name, self._content = name, content
