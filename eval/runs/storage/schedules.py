"""The part of a store that knows who has played in its folder, and who is seated now."""

import dataclasses
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.database import Database

# Every stored table of the seated schedule, with its luck if that was measured.
SEATED_DEALS = "deals JOIN seated USING (lineup) LEFT JOIN luck USING (deal, lineup)"
WINDOW_GAMES = 10_000  # the most that are read at once, so that memory stays flat


class PastEntrant(NamedTuple):
    """An entrant as one stored run knew it.

    Attributes:
        entrant: The entrant's stored fields.
        run: The run's number, counting from 1.
        number: The entrant's number in that run.
        was_withdrawn: Whether that run withdrew the entrant.
    """

    entrant: Entrant
    run: int
    number: int
    was_withdrawn: bool


class ScheduleStore:
    """The schedules that a folder has had, of which one is seated.

    Games are stored under their line-up's label, which says who played and with which cards. The
    temporary table `seated` maps each label's row, `lineup`, to its `place` among the seated
    schedule's line-ups. Every query joins that table, and so sees only the seated schedule's games.

    Attributes:
        folder: The run's folder, or None for a run that keeps nothing.
        schedule: The seated schedule. At first it has no entrants, and only says how to deal.
        database: The SQLite file.
        critic: The name of the critic whose luck counts, or None if luck is left in.
    """

    def __init__(self, folder: Path | None, schedule: Schedule) -> None:
        self.folder = folder
        self.schedule = schedule
        self.database = Database(folder)
        self.critic: str | None = None
        self.database.rows(
            "CREATE TEMP TABLE seated (lineup INTEGER PRIMARY KEY, place INT, plays INT)"
        )
        self._members = np.zeros((0, 0), int)  # `[place, member]`: the entrants' numbers
        self._lineup_rows: list[int] = []  # by place: the row that the games are stored under

    def close(self) -> None:
        """Close the database."""
        self.database.close()

    def seat(self, **changes: Any) -> None:
        """Change the seated schedule, and store the new schedule as the folder's latest.

        Args:
            **changes: New values for fields of `Schedule`.
        """
        schedule = dataclasses.replace(self.schedule, **changes)
        labels = ([schedule.label(place)] for place in range(len(schedule.lineups)))
        with self.database.transaction():
            self._record(schedule)
            self.database.write("INSERT OR IGNORE INTO lineups VALUES (NULL, ?)", labels)
        self.look_at(schedule)

    def _record(self, schedule: Schedule) -> None:
        """Store a schedule: as a new run if its entrants or line-ups differ from the last run's."""
        entrants = json.dumps([entrant.record() for entrant in schedule.entrants])
        lineups = json.dumps(schedule.lineups)
        progress = json.dumps([schedule.deals, [*schedule.withdrawn.items()], schedule.screening])
        query = "SELECT rowid, * FROM schedules ORDER BY rowid DESC LIMIT 1"
        if latest := self.database.rows(query):
            run, last_entrants, last_lineups, last_progress = latest[0]
            if (last_entrants, last_lineups) == (entrants, lineups):
                if last_progress != progress:
                    update = "UPDATE schedules SET progress = ? WHERE rowid = ?"
                    self.database.rows(update, progress, run)
                return
        self.database.rows("INSERT INTO schedules VALUES (?, ?, ?)", entrants, lineups, progress)

    def look_at(self, schedule: Schedule) -> None:
        """Seat a schedule, so that its games can be read. Nothing lasting is written.

        Args:
            schedule: The schedule to seat.
        """
        self.schedule = schedule
        self._members = np.array(schedule.lineups)
        row_of_label = dict(self.database.rows("SELECT label, lineup FROM lineups"))
        places = range(len(schedule.lineups))
        # A line-up that was never stored gets a negative row, which no game has.
        self._lineup_rows = [
            row_of_label.get(schedule.label(place), -1 - place) for place in places
        ]
        seated = zip(self._lineup_rows, places, schedule.playing.tolist(), strict=True)
        with self.database.transaction():
            self.database.rows("DELETE FROM seated")
            self.database.write("INSERT INTO seated VALUES (?, ?, ?)", seated)

    def look_at_run(self, run: int | None) -> None:
        """Seat the schedule of a stored run. A new run begins whenever the entrants change.

        Args:
            run: The run's number, counting from 1, or None for the latest run.

        Raises:
            FileError: The folder has no such run.
        """
        latest = self.database.value("SELECT COUNT(*) FROM schedules")
        if not latest:
            raise FileError(f"{self.folder} holds no games yet")
        if run is None:
            run = latest
        if run not in range(1, latest + 1):
            raise FileError(f"{self.folder} has no run {run}. Its latest is run {latest}.")
        query = "SELECT * FROM schedules WHERE rowid = ?"
        entrants, lineups, progress = self.database.documents(query, run)[0]
        deals, withdrawn, screening = progress
        self.look_at(
            dataclasses.replace(
                self.schedule,
                entrants=[Entrant(**fields) for fields in entrants],
                lineups=[tuple(lineup) for lineup in lineups],
                deals=deals,
                withdrawn=dict(withdrawn),
                screening=screening,
            )
        )

    def past_entrants(self) -> list[PastEntrant]:
        """Return the entrants of every stored run, with the latest run's first."""
        query = "SELECT json_quote(rowid), entrants, progress FROM schedules ORDER BY rowid DESC"
        past = []
        for run, entrants, (_, withdrawals, _) in self.database.documents(query):
            withdrawn = dict(withdrawals)
            for number, fields in enumerate(entrants):
                past.append(PastEntrant(Entrant(**fields), run, number, number in withdrawn))
        return past

    def last_entrants(self) -> list[Entrant]:
        """Return the entrants of the latest stored run. A new folder has none."""
        query = "SELECT entrants FROM schedules ORDER BY rowid DESC LIMIT 1"
        latest = self.database.documents(query)
        return [Entrant(**fields) for (entrants,) in latest for fields in entrants]
