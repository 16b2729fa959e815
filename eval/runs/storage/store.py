"""A run's games, kept under who played them, so that entrants can come, change and go.

`Store` is one object in several files. This file opens it and writes to it. Its schedules are in
`schedules.py`, and its queries in `progress.py`, `games.py` and `entrant_games.py`.
"""

import datetime
import hmac
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage import upgrades
from fivecrowns_env.eval.runs.storage.entrant_games import EntrantQueries
from fivecrowns_env.eval.runs.storage.games import StoredDeal
from fivecrowns_env.eval.runs.storage.progress import ProgressQueries
from fivecrowns_env.eval.runs.storage.schedules import PastEntrant

__all__ = ["PastEntrant", "Store", "StoredDeal"]


class Store(ProgressQueries, EntrantQueries):
    """All that a run's database holds. Only the games of the seated schedule can be read.

    Args:
        folder: The run's folder, or None for a temporary store.
        schedule: A schedule that says how the folder's cards are dealt. It needs no entrants.
        writing: Whether the file may be changed.

    Attributes:
        keeps_actions: Whether every game's actions are stored. If not, only the deals with a
            fault can be replayed.

    Raises:
        FileError: The database is damaged, is from a later release, or is another league's.
    """

    def __init__(self, folder: Path | None, schedule: Schedule, *, writing: bool = True) -> None:
        super().__init__(folder, schedule)
        self.keeps_actions = folder is not None
        with self.database.transaction():
            self.database.add_missing_tables(lasting=writing)
            self._check_key(writing)
            if folder and self.database.version == 1:
                self._upgrade_from_version_one(folder)

    def _check_key(self, writing: bool) -> None:
        """Refuse a key that the games were not dealt from. A new league stores its key's digest."""
        digest = hmac.digest(self.schedule.key, b"", "sha256")
        stored_digests = self.database.column("SELECT digest FROM key_check")
        if stored_digests and stored_digests != [digest]:
            raise FileError(
                f"{self.folder} has another league's key. Restore this one's secret.key."
            )
        if self.schedule.key and writing and not stored_digests:
            self.database.rows("INSERT INTO key_check VALUES (?)", digest)

    def _upgrade_from_version_one(self, folder: Path) -> None:
        """Add the schedules and the line-ups' labels, which a database of version 1 lacks."""
        for schedule in upgrades.old_schedules(folder, self.schedule, self.database.rows):
            self._record(schedule)
            if not schedule.key:  # a tournament's games were stored under their line-up's place
                places = range(len(schedule.lineups))
                rows = ((place, schedule.label(place)) for place in places)
                self.database.write("INSERT INTO lineups VALUES (?, ?)", rows)

    def add(self, played: Played, *, only_luck: bool = False) -> None:
        """Store a job's games, with their faults and their luck, whole or not at all.

        Args:
            played: One line-up's games on some deals.
            only_luck: Whether the games are already stored, and only their luck is new.
        """
        lineup_row = self._lineup_rows[played.lineup]
        with self.database.transaction():
            if not only_luck:
                self._add_games(played, lineup_row)
                for entrant, names in played.uses.items():
                    self.add_uses(entrant, names)
            if played.luck is not None:
                rows = (
                    (deal, lineup_row, self.critic, luck.tobytes())
                    for deal, luck in zip(played.deals, played.luck, strict=True)
                )
                self.database.write("INSERT OR REPLACE INTO luck VALUES (?, ?, ?, ?)", rows)

    def _add_games(self, played: Played, lineup_row: int) -> None:
        """Write a job's outcomes, actions, faults and tracebacks under their line-up's row."""
        deals_with_faults = {fault.deal for fault in played.faults}
        rows = []
        for deal, outcomes, actions in zip(
            played.deals, played.outcomes, played.actions, strict=True
        ):
            is_replayable = self.keeps_actions or deal in deals_with_faults
            rows.append((deal, lineup_row, outcomes.tobytes(), actions if is_replayable else b""))
        self.database.write("INSERT INTO deals VALUES (?, ?, ?, ?)", rows)
        faults = (fault._replace(lineup=lineup_row) for fault in played.faults)
        self.database.write("INSERT INTO faults VALUES (?, ?, ?, ?, ?, ?, ?, ?)", faults)
        tracebacks = (
            (deal, lineup_row, rotation, seat, text.encode(errors="backslashreplace").decode())
            for (deal, rotation, seat), text in played.tracebacks.items()
        )
        self.database.write("REPLACE INTO tracebacks VALUES (?, ?, ?, ?, ?)", tracebacks)

    def traceback(self, game: int, seat: int) -> str:
        """Read the traceback of a class that crashed.

        Args:
            game: The game's number in the schedule.
            seat: The class's seat in that game.

        Returns:
            The traceback. It is empty for any other fault, or if an older release played.
        """
        deal, lineup, rotation = self.schedule.place_of(game)
        query = "SELECT text FROM tracebacks WHERE (deal, lineup, rotation, seat) = (?, ?, ?, ?)"
        texts = self.database.column(query, deal, self._lineup_rows[lineup], rotation, seat)
        return texts[0] if texts else ""

    def _version_key(self, entrant: int) -> str:
        """Name an entrant's version by the same fields that its games are stored under."""
        member = self.schedule.entrants[entrant]
        return json.dumps([member.slot, member.version, member.own_limit])

    def uses(self, entrant: int) -> list[str] | None:
        """Read which built-in agents and shipped networks an entrant's version has called.

        Args:
            entrant: The entrant's number.

        Returns:
            The names, in alphabetical order. None means that nothing was recorded, because the
            version has no games, or only those of a release that did not record this.
        """
        query = "SELECT names FROM uses WHERE entrant = ?"
        rows = self.database.documents(query, self._version_key(entrant))
        return rows[0][0] if rows else None

    def add_uses(self, entrant: int, names: Iterable[str]) -> None:
        """Add to the built-in agents and shipped networks that an entrant's version has called.

        Args:
            entrant: The entrant's number.
            names: The names. Even none at all record that the version was watched.
        """
        stored = self.uses(entrant)
        merged = sorted({*(stored or ()), *names})
        if merged != stored:
            key = self._version_key(entrant)
            self.database.rows("REPLACE INTO uses VALUES (?, ?)", key, json.dumps(merged))

    def history(self) -> list[dict[str, Any]]:
        """Return each different table so far, oldest first, with its `time` and `standings`."""
        query = "SELECT json_quote(time), standings FROM standings ORDER BY rowid"
        tables = self.database.documents(query)
        return [{"time": time, "standings": standings} for time, standings in tables]

    def add_standings(self, standings: list[dict[str, Any]]) -> None:
        """Add a table to the history, unless it is the same as the latest table.

        Args:
            standings: A row of JSON for each ranked entrant, best first.
        """
        query = "SELECT standings FROM standings ORDER BY rowid DESC LIMIT 1"
        if self.database.documents(query) != [[standings]]:
            now = datetime.datetime.now().astimezone().isoformat(" ", "seconds")
            self.database.rows("INSERT INTO standings VALUES (?, ?)", now, json.dumps(standings))

    def witness_games(self, key: str) -> list[Any] | None:
        """Read the games that a version of a bot must repeat to be taken for that version.

        Args:
            key: The text that names the version.

        Returns:
            The games as JSON, or None if nothing was stored for that version.
        """
        rows = self.database.documents("SELECT games FROM witnesses WHERE entrant = ?", key)
        return rows[0][0] if rows else None

    def keep_witness_games(self, key: str, games: Sequence[Any]) -> None:
        """Store the games that a version of a bot must repeat, in the place of any earlier ones.

        Args:
            key: The text that names the version.
            games: The games, in any form that JSON can hold.
        """
        self.database.rows("REPLACE INTO witnesses VALUES (?, ?)", key, json.dumps(games))

    def files_beside(self, key: str) -> Any:
        """Read what was noted of the files that lay beside a version of a lone bot.

        Args:
            key: The text that names the version.

        Returns:
            The note as JSON, or None if nothing was stored for that version.
        """
        rows = self.database.documents("SELECT files FROM files_beside WHERE entrant = ?", key)
        return rows[0][0] if rows else None

    def keep_files_beside(self, key: str, files: Any) -> None:
        """Note the files that lie beside a version of a lone bot, in the place of any earlier note.

        Args:
            key: The text that names the version.
            files: The note, in any form that JSON can hold.
        """
        self.database.rows("REPLACE INTO files_beside VALUES (?, ?)", key, json.dumps(files))

    def drawn_lineups(self) -> list[list[int | str]]:
        """Return every line-up that a league has ever drawn, as a list of its members' slots."""
        return [slots for (slots,) in self.database.documents("SELECT names FROM drawn")]

    def add_drawn_lineups(self, lineups: Iterable[Sequence[int | str]]) -> None:
        """Store line-ups that a league has just drawn.

        Args:
            lineups: Each new line-up's members, by their slots.
        """
        rows = ([json.dumps(slots)] for slots in lineups)
        with self.database.transaction():
            self.database.write("INSERT INTO drawn VALUES (?)", rows)
