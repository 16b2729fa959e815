"""The person's own games, as a folder of files."""

import contextlib
import os
import secrets
import time
from pathlib import Path

import platformdirs

from fivecrowns_env._util.checks import brief
from fivecrowns_env.app.companion.real_game import RealGame
from fivecrowns_env.errors import FileError
from fivecrowns_env.game import Game

_COARSEST_TICK = 2  # seconds, in the file times of a FAT disk


def data_folder() -> Path:
    return platformdirs.user_data_path("fivecrowns-env", appauthor=False)


def new_name() -> str:
    return f"{time.strftime('%Y-%m-%d-%H%M%S')}-{secrets.token_hex(2)}"


class KeptGames:
    """Without a folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def whereabouts(self) -> str:
        if self.folder is None:
            return "Your games are not being kept."
        return f"Your games are kept in {self.folder} (--no-keep turns that off)."

    def times(self) -> dict[str, float]:
        """When each game was last played, by name, latest first."""
        found = {}
        for path in self.folder.glob("[!.]*.json") if self.folder else ():
            with contextlib.suppress(OSError):  # another table may have just moved it
                found[path.stem] = path.stat().st_mtime
        return dict(sorted(found.items(), key=lambda pair: (pair[1], pair[0]), reverse=True))

    def file_of(self, name: object) -> Path:
        """The name comes from a page, so it is never a path."""
        if isinstance(name, str) and self.folder and Path(name).name == name:
            with contextlib.suppress(OSError):
                if (path := self.folder / f"{name}.json").is_file():
                    return path
        raise FileError(f"there is no kept game named {brief(name)}")

    def load(self, name: object) -> Game:
        return Game.load(self.file_of(name))

    def save(self, name: str, game: Game | RealGame) -> str | None:
        """The trouble, if there is any. It is no reason to stop a game."""
        try:
            if self.folder:
                self.folder.mkdir(parents=True, exist_ok=True)
                game.save(self.folder / f"{name}.json")
                self._make_latest(name)
        except (OSError, FileError) as error:
            return f"This game is not being kept: {error}. Choose another folder with --games."
        return None

    def _make_latest(self, name: str) -> None:
        """A game that a wrong clock dated in the future would come back at every start."""
        times = self.times()
        for other, seconds in times.items():
            if seconds > times.get(name, seconds):
                with contextlib.suppress(OSError, FileError):
                    os.utime(self.file_of(other), (times[name] - _COARSEST_TICK,) * 2)

    def delete(self, name: object) -> None:
        """Delete a game's file, or raise `FileError`."""
        try:
            self.file_of(name).unlink()
        except OSError as error:
            raise FileError(f"that game cannot be deleted: {error}") from None

    def content_of(self, name: str) -> bytes | None:
        """Return a game's file as it stands, or None if it cannot be read."""
        try:
            return self.file_of(name).read_bytes()
        except (OSError, FileError):
            return None
