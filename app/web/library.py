"""The list of kept games, and their reviews."""

import time
from typing import Any

from fivecrowns_env._util.names import printable
from fivecrowns_env.app.session import HUMAN
from fivecrowns_env.app.web.lobby import Lobby
from fivecrowns_env.coach.review import result_of, review
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import Game
from fivecrowns_env.render.text import round_title

_PAGE, _REVIEWS_REMEMBERED = 20, 16


class Library:
    def __init__(self, lobby: Lobby) -> None:
        self._lobby = lobby
        self._reviews: dict[str, dict[str, Any]] = {}  # by the text of the record

    def review(self, game: Game) -> dict[str, Any]:
        if (found := self._reviews.get(key := game._record().text())) is None:
            found = review(game, search=True)
            self._reviews = dict([*self._reviews.items(), (key, found)][-_REVIEWS_REMEMBERED:])
        return found

    def listing(self, start: int) -> dict[str, Any]:
        times = list(self._lobby.kept.times().items())
        return {
            "whereabouts": printable(self._lobby.kept.whereabouts()),
            "games": [self._entry(*each) for each in times[start : start + _PAGE]],
            "next": start + _PAGE if start + _PAGE < len(times) else None,
        }

    def _entry(self, name: str, seconds: float) -> dict[str, Any]:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
        entry = {"name": printable(name), "time": when}
        try:
            game = self._lobby.kept.load(name)
        except FiveCrownsError as error:
            return entry | {"problem": printable(str(error))}
        view = game.view(HUMAN)
        details: dict[str, Any] = {
            "preset": game.rules.name,
            "names": [printable(each) for each in game.names],
            "totals": game.totals,
            "failed": list(game.faults),
            "over": game.over,
        }
        if game.over:
            return entry | details | {"won": HUMAN in game.winners} | result_of(game, HUMAN)
        reason = self._lobby.why_not_resumable(game._opponents)
        details["round"] = round_title(view.round, view.wild, len(game.rules.rounds))
        details |= {"atTable": name == self._lobby.name, "whyNot": reason and printable(reason)}
        return entry | details
