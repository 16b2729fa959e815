"""The companion's game. The server holds it, so a phone and a laptop show the same one."""

import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env._util.names import printable
from fivecrowns_env.app.companion.page_state import page_state
from fivecrowns_env.app.companion.real_game import RealGame
from fivecrowns_env.app.companion.record import Seating, Step, read_record
from fivecrowns_env.app.kept_games import KeptGames, new_name
from fivecrowns_env.app.web.replies import StaleRequest
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.render.rules_description import counted
from fivecrowns_env.view import View


class Companion:
    """It shows the latest game in its folder, which another table may have written."""

    def __init__(self, games_folder: Path | None) -> None:
        self._kept = KeptGames(games_folder and games_folder / "companion")
        self._game: RealGame | None = None
        self._name, self._trouble = "", None if games_folder else self._kept.whereabouts()
        self._latest_seen: tuple[str, float] | None = None
        self._is_unsaved = False

    def state(self) -> dict[str, Any]:
        self._catch_up()
        game = self._game and page_state(self._game)
        return {"token": self._token(), "game": game, "trouble": self._trouble}

    def own_turn(self, request: dict[str, Any]) -> View:
        self._check_token(request)
        game = self._current()
        if not (game.phase.startswith("own") and (view := game.view())):
            raise FiveCrownsError("it is not your turn")
        return view

    def earlier_games(self) -> dict[str, Any]:
        return {"games": list(self._earlier_games())}

    def handle(self, verb: str, request: dict[str, Any]) -> dict[str, Any]:
        one_of("request", verb, ("new", "resume", "step", "undo"))
        self._check_token(request)
        if verb == "new":
            self._game, self._name = RealGame(checked_settings(Seating, request)), new_name()
        elif verb == "resume":
            self._open(request.get("name"))
        elif verb == "step":
            self._current().enter(checked_settings(Step, request))
        else:
            self._current().undo()
        if self._kept.folder:
            self._trouble = self._kept.save(self._name, self._current())
            self._latest_seen, self._is_unsaved = self._latest(), bool(self._trouble)
        return self.state()

    def _check_token(self, request: dict[str, Any]) -> None:
        self._catch_up()
        if request.pop("token", None) != self._token():
            raise StaleRequest(self.state())

    def _token(self) -> str:
        """It follows from the game, so a page that stays open through a restart loses no tap."""
        steps = self._game.steps if self._game else []
        return f"{self._name}-{zlib.crc32(ascii([vars(step) for step in steps]).encode())}"

    def _current(self) -> RealGame:
        if self._game is None:
            raise FiveCrownsError("start a game first")
        return self._game

    def _latest(self) -> tuple[str, float] | None:
        return next(iter(self._kept.times().items()), None)

    def _open(self, name: Any) -> None:
        self._game, self._name = RealGame.load(self._kept.file_of(name)), name

    def _catch_up(self) -> None:
        if (latest := self._latest()) and latest != self._latest_seen and not self._is_unsaved:
            self._latest_seen = latest
            try:
                self._open(latest[0])
                self._trouble = None
            except FileError as error:
                self._trouble = printable(f"The last game cannot be opened: {error}")

    def _earlier_games(self) -> Iterator[dict[str, str]]:
        for name, seconds in self._kept.times().items():
            if name == self._name:
                continue
            try:
                record = read_record(self._kept.file_of(name))
                done = counted(sum(step.kind == "next_round" for step in record.steps), "round")
                about = f"{', '.join(record.seating.names)}, after {done}"
            except FileError:
                about = "damaged"
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
            yield {"name": name, "about": printable(f"{when}: {about}")}
