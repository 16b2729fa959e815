"""The companion's game. The server holds it, so a phone and a laptop show the same one."""

import time
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env._util.names import printable
from fivecrowns_env.app.companion.page_state import page_state
from fivecrowns_env.app.companion.real_game import SCORING, RealGame
from fivecrowns_env.app.companion.record import Seating, Step, read_record
from fivecrowns_env.app.kept_games import KeptGames, new_name
from fivecrowns_env.app.web.replies import StaleRequest
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.render.rules_description import counted
from fivecrowns_env.view import View

_REQUESTS_REMEMBERED = 256


class Companion:
    """It shows the latest game in its folder, which another table may have written."""

    def __init__(self, games_folder: Path | None) -> None:
        self.kept = KeptGames(games_folder and games_folder / "companion")
        self._game: RealGame | None = None
        self._name, self._trouble = "", None if games_folder else self.kept.whereabouts()
        self._latest_seen: tuple[str, float] | None = None
        self._is_unsaved = False
        # A page repeats a request whose reply it lacks, and the repeat must change nothing.
        self._handled: deque[object] = deque(maxlen=_REQUESTS_REMEMBERED)

    def state(self) -> dict[str, Any]:
        """Return the game as the page draws it, with the token that the next request needs."""
        self._catch_up()
        game = self._game and page_state(self._game)
        return {"token": self._token(), "name": self._name, "game": game, "trouble": self._trouble}

    def own_turn(self, request: dict[str, Any]) -> View:
        """Return the user's view, for advice on the position that the request's token names."""
        self._check_token(request)
        game = self._current()
        view = game.view()
        if view is None or game.phase not in ("own_draw", "own_discard"):
            raise FiveCrownsError("it is not your turn")
        return view

    def count(self, request: dict[str, Any]) -> dict[str, Any]:
        """Lay out the cards that a page is counting. Nothing is entered."""
        self._catch_up()
        step = checked_settings(Step, request | {"kind": "hand"})
        return {"layout": vars(self._current().counted_layout(step))}

    def earlier_games(self) -> dict[str, Any]:
        """List the kept games, but for the one that is shown."""
        return {"games": list(self._earlier_games())}

    def load(self, name: object) -> RealGame:
        """Return a kept game, or raise `FileError`."""
        return RealGame.load(self.kept.file_of(name))

    def delete(self, name: object) -> None:
        """Delete a kept game, and stop showing it."""
        self.kept.delete(name)
        if name == self._name:
            self._game, self._name, self._is_unsaved = None, "", False

    def handle(self, verb: str, request: dict[str, Any]) -> dict[str, Any]:
        """Act on a request, unless its `id` says that it has been acted on. Return the state."""
        one_of("request", verb, ("new", "resume", "step", "undo", "redo"))
        request_id = request.pop("id", None)
        if request_id is not None and request_id in self._handled:
            return self.state()
        # A score says which round and seat it is for, so other phones' entries do not outdate it.
        self._check_token(request, same_game_will_do=request.get("kind") in SCORING)
        if verb == "new":
            self._game, self._name = RealGame(checked_settings(Seating, request)), new_name()
        elif verb == "resume":
            self._open(request.get("name"))
        elif verb == "step":
            self._current().enter(checked_settings(Step, request))
        elif verb == "undo":
            self._current().undo()
        else:
            self._current().redo()
        self._handled.append(request_id)
        if self.kept.folder:
            self._trouble = self.kept.save(self._name, self._current())
            self._latest_seen, self._is_unsaved = self._latest(), bool(self._trouble)
        return self.state()

    def _check_token(self, request: dict[str, Any], same_game_will_do: bool = False) -> None:
        self._catch_up()
        token = request.pop("token", None)
        is_same_game = str(token).rpartition("-")[0] == self._name
        if token != self._token() and not (same_game_will_do and is_same_game):
            raise StaleRequest(self.state())

    def _token(self) -> str:
        """It follows from the game, so a page that stays open through a restart loses no tap."""
        lists = [self._game.steps, self._game.undone] if self._game else []
        fields = [[vars(step) for step in steps] for steps in lists]
        return f"{self._name}-{zlib.crc32(ascii(fields).encode())}"

    def _current(self) -> RealGame:
        if self._game is None:
            raise FiveCrownsError("start a game first")
        return self._game

    def _latest(self) -> tuple[str, float] | None:
        return next(iter(self.kept.times().items()), None)

    def _open(self, name: Any) -> None:
        self._game, self._name = self.load(name), name

    def _catch_up(self) -> None:
        if (latest := self._latest()) and latest != self._latest_seen and not self._is_unsaved:
            self._latest_seen = latest
            try:
                self._open(latest[0])
                self._trouble = None
            except FileError as error:
                self._trouble = printable(f"The last game cannot be opened: {error}")

    def _earlier_games(self) -> Iterator[dict[str, str]]:
        for name, seconds in self.kept.times().items():
            if name == self._name:
                continue
            try:
                record = read_record(self.kept.file_of(name))
                scored = sum(step.kind == "next_round" for step in record.steps)
                done = counted(record.seating.round + scored, "round")
                about = f"{', '.join(record.seating.names)}, after {done}"
            except FileError:
                about = "damaged"
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
            yield {"name": name, "about": printable(f"{when}: {about}")}
