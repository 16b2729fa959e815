"""A run's games, kept under who played them, so that entrants can come, change and go."""

import dataclasses
import datetime
import hmac
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.errors import FileError, IllegalAction
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.outcomes import (
    Fault,
    Played,
    faulted,
    figures_type,
    luck_type,
    outcome_type,
)
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage import upgrades
from fivecrowns_env.eval.runs.storage.database import Database
from fivecrowns_env.game import Game
from fivecrowns_env.results import SeatFault

_WINDOW_GAMES = 10_000
_IS_PLAYED = "EXISTS (SELECT 1 FROM deals WHERE deal = wanted.deal AND lineup = ?1)"
_HAS_LUCK = "EXISTS (SELECT 1 FROM luck WHERE deal = wanted.deal AND lineup = ?1 AND critic = ?2)"
_SEATED = "deals JOIN seated USING (lineup) LEFT JOIN luck USING (deal, lineup)"


class StoredDeal(NamedTuple):
    """One line-up's games on one deal. The arrays have a row for each rotation."""

    first_game: int  # its number
    deal: int
    seeds: np.ndarray
    outcomes: np.ndarray  # of `figures_type`
    has_luck: bool
    actions: bytes  # of the games, one after another
    faults: list[Fault]


class PastEntrant(NamedTuple):
    entrant: Entrant
    run: int
    number: int  # in that run
    was_withdrawn: bool


class Store:
    """Only the games of the seated schedule can be read.

    `schedule` begins with no entrants, and says how the folder's cards are dealt.
    """

    def __init__(self, folder: Path | None, schedule: Schedule, *, writing: bool = True) -> None:
        self.folder, self.schedule, self.database = folder, schedule, Database(folder)
        self.critic: str | None = None  # whose luck counts, and replaces any other's
        self.keeps_actions = folder is not None
        rows = self.database.rows
        with self.database.transaction():
            self.database.complete(lasting=writing)
            rows("CREATE TEMP TABLE seated (lineup INTEGER PRIMARY KEY, place INT, plays INT)")
            digest = hmac.digest(schedule.key, b"", "sha256")
            if (stored := rows("SELECT * FROM key_check")) not in ([], [(digest,)]):
                raise FileError(
                    f"{folder} has another league's key. Restore this one's secret.key."
                )
            if schedule.key and writing and not stored:
                rows("INSERT INTO key_check VALUES (?)", digest)
            if folder and self.database.version == 1:
                for old in upgrades.old_schedules(folder, schedule, rows):
                    self._record(old)
                    if not old.key:  # a tournament's line-ups were stored by their numbers
                        labels = enumerate(map(old.label, range(len(old.lineups))))
                        self.database.write("INSERT INTO lineups VALUES (?, ?)", labels)

    def close(self) -> None:
        self.database.close()

    def _record(self, schedule: Schedule) -> None:
        who = (
            json.dumps([each.record() for each in schedule.entrants]),
            json.dumps(schedule.lineups),
        )
        progress = json.dumps([schedule.deals, [*schedule.withdrawn.items()], schedule.screening])
        last = self.database.rows("SELECT rowid, * FROM schedules ORDER BY rowid DESC LIMIT 1")
        if not last or last[0][1:3] != who:
            self.database.rows("INSERT INTO schedules VALUES (?, ?, ?)", *who, progress)
        elif last[0][3] != progress:
            self.database.rows(
                "UPDATE schedules SET progress = ? WHERE rowid = ?", progress, last[0][0]
            )

    def past_entrants(self) -> list[PastEntrant]:
        """The entrants of every run, latest first."""
        query = "SELECT json_quote(rowid), entrants, progress FROM schedules ORDER BY rowid DESC"
        return [
            PastEntrant(Entrant(**fields), run, number, number in dict(withdrawn))
            for run, entrants, (_, withdrawn, _) in self.database.documents(query)
            for number, fields in enumerate(entrants)
        ]

    def last_entrants(self) -> list[Entrant]:
        last = self.database.documents("SELECT entrants FROM schedules ORDER BY rowid DESC LIMIT 1")
        return [Entrant(**fields) for (entrants,) in last for fields in entrants]

    def seat(self, **changes: Any) -> None:
        """Change the schedule, and store it as the latest."""
        schedule = dataclasses.replace(self.schedule, **changes)
        with self.database.transaction():
            self._record(schedule)
            labels = ([schedule.label(each)] for each in range(len(schedule.lineups)))
            self.database.write("INSERT OR IGNORE INTO lineups VALUES (NULL, ?)", labels)
        self.look_at(schedule)

    def look_at(self, schedule: Schedule) -> None:
        self.schedule, self._members = schedule, np.array(schedule.lineups)
        numbers = dict(self.database.rows("SELECT label, lineup FROM lineups"))
        places = range(len(schedule.lineups))
        self._numbers = [numbers.get(schedule.label(place), -1 - place) for place in places]
        with self.database.transaction():
            self.database.rows("DELETE FROM seated")
            seated = zip(self._numbers, places, schedule.playing.tolist(), strict=True)
            self.database.write("INSERT INTO seated VALUES (?, ?, ?)", seated)

    def look_at_run(self, run: int | None) -> None:
        """Runs count from 1, and a new one begins whenever the entrants change."""
        if not (runs := self.database.rows("SELECT COUNT(*) FROM schedules")[0][0]):
            raise FileError(f"{self.folder} holds no games yet")
        if run is not None and run not in range(1, runs + 1):
            raise FileError(f"{self.folder} has no run {run}. Its latest is run {runs}.")
        query = "SELECT * FROM schedules WHERE rowid = ?"
        entrants, lineups, (deals, withdrawn, screening) = self.database.documents(
            query, run or runs
        )[0]
        self.look_at(
            dataclasses.replace(
                self.schedule,
                entrants=[Entrant(**fields) for fields in entrants],
                lineups=list(map(tuple, lineups)),
                deals=deals,
                withdrawn=dict(withdrawn),
                screening=screening,
            )
        )

    def add(self, played: Played, *, only_luck: bool = False) -> None:
        lineup, write = self._numbers[played.lineup], self.database.write
        faulty = {fault.deal for fault in played.faults}
        with self.database.transaction():
            if not only_luck:
                games = zip(played.deals, played.outcomes, played.actions, strict=True)
                rows = (
                    (
                        deal,
                        lineup,
                        outcomes.tobytes(),
                        actions * (self.keeps_actions or deal in faulty),
                    )
                    for deal, outcomes, actions in games
                )
                write("INSERT INTO deals VALUES (?, ?, ?, ?)", rows)
                faults = (fault._replace(lineup=lineup) for fault in played.faults)
                write("INSERT INTO faults VALUES (?, ?, ?, ?, ?, ?, ?, ?)", faults)
            if played.luck is not None:
                lucks = zip(played.deals, played.luck, strict=True)
                measured = ((deal, lineup, self.critic, luck.tobytes()) for deal, luck in lucks)
                write("INSERT OR REPLACE INTO luck VALUES (?, ?, ?, ?)", measured)

    def _count_games(self, condition: str, *values: Any) -> int:
        query = f"SELECT COUNT(*) FROM {_SEATED} WHERE deal < ? AND {condition}"
        return self.database.rows(query, self.schedule.deals, *values)[0][0] * self.schedule.players

    def entrants_with_games(self) -> set[int]:
        query = f"SELECT DISTINCT place FROM {_SEATED}"
        return {
            each for (place,) in self.database.rows(query) for each in self.schedule.lineups[place]
        }

    def deals_stored(self) -> int:
        """Under any schedule."""
        return self.database.rows("SELECT COUNT(*) FROM deals")[0][0]

    def games_wanted(self) -> int:
        return self.schedule.deals * int(self.schedule.playing.sum()) * self.schedule.players

    def games_done(self) -> int:
        return self._count_games("plays")

    def games_without_luck(self) -> int:
        return self._count_games("critic IS NOT ?", self.critic) if self.critic else 0

    def deals_due(self, lineup: int) -> Iterator[int]:
        if self.schedule.playing[lineup]:
            yield from self._deals_where(f"NOT {_IS_PLAYED}", lineup)

    def deals_without_luck(self, lineup: int) -> Iterator[int]:
        return self._deals_where(f"{_IS_PLAYED} AND NOT {_HAS_LUCK}", lineup)

    def _deals_where(self, condition: str, lineup: int) -> Iterator[int]:
        # Each deal is looked up by its key, since a range of deals holds every line-up's rows.
        query = f"""
            WITH RECURSIVE wanted(deal) AS (
                SELECT ?3 UNION ALL SELECT deal + 1 FROM wanted WHERE deal + 1 < ?4
            )
            SELECT deal FROM wanted WHERE {condition}
        """
        size = max(16, _WINDOW_GAMES // len(self._numbers))  # all line-ups hold a window at once
        for start in range(0, self.schedule.deals, size):
            window = start, min(start + size, self.schedule.deals)
            rows = self.database.rows(query, self._numbers[lineup], self.critic, *window)
            yield from (deal for (deal,) in rows)

    def first_unfinished(self, deal: int) -> int:
        """The first deal from this one on that some line-up has yet to play."""
        query = f"SELECT deal, COUNT(*) FROM {_SEATED} WHERE deal >= ? AND plays GROUP BY deal"
        done, lineups = dict(self.database.rows(query, deal)), self.schedule.playing.sum()
        while deal < self.schedule.deals and done.get(deal) == lineups:
            deal += 1
        return deal

    def _decode(self, content: bytes, kind: np.dtype, tables: int) -> np.ndarray:
        if len(content) != tables * self.schedule.players * kind.itemsize:
            raise self.database.damaged("some games cannot be read")
        return np.frombuffer(content, kind).reshape(tables, self.schedule.players)

    def games_of(self, lineup: int, deals: list[int]) -> Played | None:
        """As they were stored, with the numbers that their entrants had then."""
        query = "SELECT outcomes, actions FROM deals WHERE deal = ? AND lineup = ?"
        rows = [
            row for deal in deals for row in self.database.rows(query, deal, self._numbers[lineup])
        ]
        if len(rows) < len(deals):
            return None
        kind = outcome_type(self.schedule.players, len(self.schedule.rules.rounds))
        outcomes = self._decode(b"".join(row[0] for row in rows), kind, len(deals))
        query = (
            "SELECT * FROM faults WHERE entrant = ? AND deal = ? AND lineup = ? AND rotation = ?"
        )
        faults: list[Fault] = []
        for row, rotation, seat in np.argwhere(faulted(outcomes)).tolist():
            key = int(outcomes["entrant"][row, rotation, seat]), deals[row], self._numbers[lineup]
            faults += map(Fault._make, self.database.rows(query, *key, rotation))
        faults = [f._replace(lineup=lineup, cause=safe_text(f.cause)) for f in faults]
        return Played(lineup, deals, outcomes, [row[1] for row in rows], faults, {})

    def renumbered(self, seated: np.ndarray, lineups: np.ndarray) -> np.ndarray:
        """Today's numbers for `[table, rotation, seat]` entrants. Their order never changes."""
        return self._members[lineups[:, None, None], seated.argsort(axis=-1).argsort(axis=-1)]

    def _window(self, start: int, stop: int) -> tuple[np.ndarray, set[tuple[int, int]]]:
        """`[deal, lineup, rotation]` figures, and the deals and line-ups among them with luck."""
        players, rounds = self.schedule.players, len(self.schedule.rules.rounds)
        window = np.zeros(
            (stop - start, len(self._numbers), players), figures_type(players, rounds)
        )
        window["entrant"] = self._members[:, None]
        query = f"SELECT deal, place, outcomes, luck FROM {_SEATED} WHERE deal >= ? AND deal < ?"
        if rows := self.database.rows(query, start, stop):
            deals, lineups = np.array([row[:2] for row in rows]).T
            content, kind = b"".join(row[2] for row in rows), outcome_type(players, rounds)
            outcomes, at = self._decode(content, kind, len(rows)), (deals - start, lineups)
            for name in kind.names or ():
                window[name][at] = outcomes[name]
            window["entrant"][at] = seated = self.renumbered(outcomes["entrant"], lineups)
            window["counts"][at] = self.schedule.counts(deals, lineups, seated)
        if rows := [row for row in rows if row[3]]:
            deals, lineups = np.array([row[:2] for row in rows]).T
            luck = self._decode(b"".join(row[3] for row in rows), luck_type(players), len(rows))
            if not np.isfinite(luck.view(float)).all():
                raise self.database.damaged("some luck cannot be read")
            window["luck"][deals - start, lineups] = luck
        return window, {row[:2] for row in rows}

    def _spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """A window at a time, since an open cursor would lock out a run that is still playing."""
        size = max(1, _WINDOW_GAMES // self._members.size)
        return ((first, min(first + size, stop)) for first in range(start, stop, size))

    def windows(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """`[deal, game]` arrays of `figures_type`, cut the same way on every reading."""
        for span in self._spans(start, self.schedule.deals if stop is None else stop):
            window, _ = self._window(*span)
            if self.critic is None:
                window["luck"] = 0
            yield window.reshape(len(window), -1)

    def counted_deals(self) -> Iterator[StoredDeal]:
        """All that counts, in the order of the games, whether or not the run has finished."""
        stored = self.database.rows("SELECT IFNULL(MAX(deal) + 1, 0) FROM deals")[0][0]
        for start, stop in self._spans(0, min(stored, self.schedule.deals)):
            window, with_luck = self._window(start, stop)
            for row, lineup in np.argwhere(window["counts"].any(axis=(2, 3))).tolist():
                deal = start + row
                played = self.games_of(lineup, [deal])
                assert played is not None
                yield StoredDeal(
                    self.schedule.game_number(deal, lineup),
                    deal,
                    self.schedule.seeds(lineup, [deal])[0],
                    window[row, lineup],
                    (deal, lineup) in with_luck,
                    played.actions[0],
                    played.faults,
                )

    def game(self, number: int, moves: int | None = None) -> Game:
        """A game with its names and faults: whole and checked, or up to a number of moves."""
        schedule, (deal, lineup, rotation) = self.schedule, self.schedule.place_of(number)
        if (played := self.games_of(lineup, [deal])) is None:
            raise FileError(f"{self.folder} holds no game {number}")
        outcomes = played.outcomes[0]
        start, outcome = outcomes["moves"][:rotation].sum(), outcomes[rotation]
        seed = int(schedule.seeds(lineup, [deal])[0, rotation])
        game = Game(schedule.rules, schedule.players, seed)
        try:
            for action in played.actions[0][start : start + outcome["moves"].sum()][:moves]:
                game.apply(action)
        except IllegalAction as error:
            raise self.database.damaged(f"in game {number}, {error}") from None
        if moves is None and not np.array_equal(game.round_scores, outcome["scores"]):
            raise self.database.damaged(f"game {number} does not give its scores")
        seated = self.renumbered(played.outcomes["entrant"], np.array([lineup]))[0, rotation]
        game.names = tuple(schedule.entrants[each].name for each in seated)
        own = (f for f in played.faults if f.rotation == rotation and f.move <= len(game.actions))
        game.faults = {f.seat: SeatFault(f.move, f.kind, f.cause) for f in own}
        return game

    def entrant_then(self, game: int, seat: int) -> int:
        """The number that a seat's entrant had when it played, from which its seed came."""
        deal, lineup, rotation = self.schedule.place_of(game)
        played = self.games_of(lineup, [deal])
        assert played is not None
        return int(played.outcomes["entrant"][0, rotation, seat])

    def _lineups_of(self, entrant: int) -> str:
        return json.dumps(np.flatnonzero((self._members == entrant).any(axis=1)).tolist())

    def first_games(self, entrant: int, most: int) -> list[int]:
        query = """
            SELECT deal, place FROM deals JOIN seated USING (lineup)
            WHERE deal < ?1 AND place IN (SELECT value FROM json_each(?2)) ORDER BY deal, place
            LIMIT ?1
        """
        tables = self.database.rows(query, most, self._lineups_of(entrant))
        turns = range(self.schedule.players)
        games = [self.schedule.game_number(deal, at, turn) for deal, at in tables for turn in turns]
        return games[:most]

    def first_fault(self, entrant: int, but: Sequence[str]) -> list[int]:
        """The first game, if any, in which it had a fault of another kind than these."""
        query = """
            SELECT deal, place, rotation, seat, kind FROM faults JOIN seated USING (lineup)
            WHERE place IN (SELECT value FROM json_each(?)) ORDER BY deal, place, rotation
        """
        for deal, lineup, rotation, seat, kind in self.database.rows(
            query, self._lineups_of(entrant)
        ):
            if kind not in but and (played := self.games_of(lineup, [deal])):
                seated = self.renumbered(played.outcomes["entrant"], np.array([lineup]))
                if seated[0, rotation, seat] == entrant:
                    return [self.schedule.game_number(deal, lineup, rotation)]
        return []

    def history(self) -> list[dict[str, Any]]:
        """Each different table so far, oldest first, with its `time` and its `standings`."""
        query = "SELECT json_quote(time), standings FROM standings ORDER BY rowid"
        return [{"time": at, "standings": rows} for at, rows in self.database.documents(query)]

    def add_standings(self, standings: list[dict[str, Any]]) -> None:
        query = "SELECT standings FROM standings ORDER BY rowid DESC LIMIT 1"
        if self.database.documents(query) != [[standings]]:
            now = datetime.datetime.now().astimezone().isoformat(" ", "seconds")
            self.database.rows("INSERT INTO standings VALUES (?, ?)", now, json.dumps(standings))
