"""The list of kept games, and their reviews."""

import time
from collections.abc import Callable
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.app.session import HUMAN
from fivecrowns_env.app.web.companion import Companion
from fivecrowns_env.app.web.lobby import Lobby
from fivecrowns_env.coach.review import Progress, result_of, review, review_moves
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import Game
from fivecrowns_env.render.text import round_title

_PAGE, _REVIEWS_REMEMBERED = 20, 16


class Library:
    """The games of the table and of the companion.

    Attributes:
        progress: The share that is done of the latest review.
    """

    def __init__(self, lobby: Lobby, companion: Companion) -> None:
        self._lobby, self._companion = lobby, companion
        self._reviews: dict[object, dict[str, Any]] = {}  # by the game's record
        self.progress = 0.0

    def review(self, game: Game) -> dict[str, Any]:
        """Review a game against bots."""
        return self._remembered(game._record().text(), lambda noted: review(game, progress=noted))

    def review_followed(self, name: str) -> dict[str, Any]:
        """Review the user's moves in a kept game of the companion."""
        content, game = self._companion.kept.content_of(name), self._companion.load(name)
        return self._remembered(content, lambda noted: review_moves(game.own_moves, noted))

    def listing(self, start: int) -> dict[str, Any]:
        """List a page of games, latest first, from this place on."""
        games = [
            (seconds, name, is_followed)
            for is_followed, kept in ((False, self._lobby.kept), (True, self._companion.kept))
            for name, seconds in kept.times().items()
        ]
        games.sort(reverse=True)
        return {
            "whereabouts": printable(self._lobby.kept.whereabouts()),
            "games": [self._entry(*each) for each in games[start : start + _PAGE]],
            "next": start + _PAGE if start + _PAGE < len(games) else None,
        }

    def _remembered(
        self, record: object, make: Callable[[Progress], dict[str, Any]]
    ) -> dict[str, Any]:
        found = self._reviews.get(record)
        if found is None:
            self.progress = 0.0
            found = make(self._note_progress)
            self._reviews[record] = found
            if len(self._reviews) > _REVIEWS_REMEMBERED:
                oldest = next(iter(self._reviews))
                self._reviews.pop(oldest, None)
        return found

    def _note_progress(self, share: float) -> None:
        self.progress = share

    def _entry(self, seconds: float, name: str, is_followed: bool) -> dict[str, Any]:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
        entry = {"name": printable(name), "time": when, "followed": is_followed}
        try:
            return entry | (self._followed_game(name) if is_followed else self._table_game(name))
        except FiveCrownsError as error:
            return entry | {"problem": printable(str(error))}

    def _followed_game(self, name: str) -> dict[str, Any]:
        game = self._companion.load(name)
        pad = game.pad
        return {
            "preset": game.rules.name,
            "names": [printable(each) for each in game.names],
            "totals": pad.totals,
            "failed": [],
            "over": pad.over,
            "round": round_title(len(pad.results), pad.wild, len(game.rules.rounds)),
            "moves": len(game.own_moves),
        }

    def _table_game(self, name: str) -> dict[str, Any]:
        game = self._lobby.kept.load(name)
        view = game.view(HUMAN)
        details: dict[str, Any] = {
            "preset": game.rules.name,
            "names": [printable(each) for each in game.names],
            "totals": game.totals,
            "failed": list(game.faults),
            "over": game.over,
        }
        if game.over:
            return details | {"won": HUMAN in game.winners} | result_of(game, HUMAN)
        reason = self._lobby.why_not_resumable(game._opponents)
        return details | {
            "round": round_title(view.round, view.wild, len(game.rules.rounds)),
            "atTable": name == self._lobby.name,
            "whyNot": reason and printable(reason),
        }
