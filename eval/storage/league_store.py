"""A league's games, kept under who played them, so that entries can come, change and go."""

import contextlib
import datetime
import hmac
import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env._util.files import read_text, write_text
from fivecrowns_env._util.folders import read_manifest
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.schedule import Dealing, KeyedDealing, seatings
from fivecrowns_env.eval.settings import Entrant, Seconds, TournamentSettings
from fivecrowns_env.eval.storage.outcomes import Fault
from fivecrowns_env.eval.storage.store import DATABASE, Store
from fivecrowns_env.rules import with_default_rules

KEY_FILE = "secret.key"
_KEY_BYTES = 32
_SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS drawn (names TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS lineups (lineup INTEGER PRIMARY KEY, label BLOB UNIQUE NOT NULL);
CREATE TABLE IF NOT EXISTS fields (field TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS standings (time TEXT NOT NULL, standings TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS key_check (digest BLOB NOT NULL);
CREATE TEMP TABLE seated (lineup INTEGER PRIMARY KEY, place INTEGER NOT NULL);
COMMIT;
"""


class LeagueSettings(TournamentSettings):
    """Its agents are in order of name. It has line-ups once a `LeagueStore` has seated them."""

    deals: Annotated[int, Field(ge=1, le=10**9)] = 20
    fresh_deals: bool = True
    lineups_each: Annotated[int, Field(ge=6)] | None = Field(None, alias="lineups")
    own_limits: dict[str, Seconds] = Field({}, alias="limits")  # for a move, by name
    keyed: Any = Field(None, repr=False)

    def with_entries(self, specs: dict[str, str]) -> "LeagueSettings":
        agents = [
            Entrant(name=name, spec=spec, move_seconds=self.own_limits.get(name))
            for name, spec in sorted(specs.items())
        ]
        return self.model_copy(update={"agents": agents})

    def lineups(self) -> list[tuple[int, ...]]:
        return self.keyed.tables if self.keyed else []

    def dealing(self) -> Dealing:
        return self.keyed or super().dealing()

    def identity(self) -> dict[str, Any]:
        identity = super().identity()
        return {key: identity[key] for key in ("rules", "players", "move_seconds")}


def _league_key(folder: Path) -> bytes:
    path = folder / KEY_FILE
    if not (folder / DATABASE).exists() and not (path.exists() and path.stat().st_size):
        path.touch(0o600)
        write_text(path, secrets.token_hex(_KEY_BYTES) + "\n")
    try:
        key = bytes.fromhex(read_text(path, 1000))
    except (FileError, ValueError):
        key = b""
    if len(key) != _KEY_BYTES:
        raise FileError(
            f"{path} is missing or damaged, and the league's games need it. Restore it."
        )
    return key


class LeagueStore(Store):
    """A *field* is the entries of one run. Only the games among the seated field can be read."""

    def __init__(self, settings: LeagueSettings, folder: Path) -> None:
        self._key, self._unseated = _league_key(folder), settings
        super().__init__(settings, folder)
        with self._explaining():
            self._database.executescript(_SCHEMA)
        self._check_key(folder)

    def _check_key(self, folder: Path) -> None:
        digest, stored = (
            hmac.digest(self._key, b"", "sha256"),
            self._rows("SELECT * FROM key_check"),
        )
        if not stored:
            with self._explaining(), self._database:
                self._database.execute("INSERT INTO key_check VALUES (?)", [digest])
        elif stored != [(digest,)]:
            self.close()
            raise FileError(f"{folder / KEY_FILE} is another league's key. Restore this one's.")

    def _documents(self, query: str) -> list[Any]:
        try:
            return [json.loads(text) for (text,) in self._rows(query)]
        except (TypeError, ValueError) as error:
            raise FileError(f"{self._path} is damaged: {error}") from None

    def last_field(self) -> dict[str, Any] | None:
        """`entries` has each name's spec, identity and own limit. The rest are its settings."""
        fields = self._documents("SELECT field FROM fields ORDER BY rowid DESC LIMIT 1")
        return fields[0] if fields else None

    def drawn_among(self, names: Sequence[str]) -> list[tuple[int, ...]]:
        """Line-ups are drawn by name, so a bot that changes keeps its opponents."""
        places = {name: place for place, name in enumerate(names)}
        drawn = self._documents("SELECT names FROM drawn")
        present = (lineup for lineup in drawn if all(name in places for name in lineup))
        return sorted(tuple(places[name] for name in lineup) for lineup in present)

    def seat(self, field: dict[str, Any], further: Iterable[tuple[int, ...]] = ()) -> None:
        """Make this the field, with the line-ups drawn for it so far and some `further` ones."""
        names, entries, write = sorted(field["entries"]), field["entries"], self._database.execute
        with self._explaining(), self._database:
            for lineup in further:
                write("INSERT INTO drawn VALUES (?)", [json.dumps([names[i] for i in lineup])])
            if without_passwords(field) != self.last_field():
                write("INSERT INTO fields VALUES (?)", [json.dumps(without_passwords(field))])
            tables = self.drawn_among(names)
            keyed = KeyedDealing(
                0,
                self.settings.players,
                len(tables),
                key=self._key,
                entries=[
                    (name, entries[name]["identity"], entries[name]["limit"]) for name in names
                ],
                tables=tables,
            )
            self._labels = [keyed.label(each) for each in range(len(tables))]
            self._numbers = list(map(self._number_of, self._labels))
            write("DELETE FROM seated")
            for place, number in enumerate(self._numbers):
                write("INSERT INTO seated VALUES (?, ?)", [number, place])
        settings = self._unseated.with_entries({name: entries[name]["spec"] for name in names})
        self._take(settings.model_copy(update={"keyed": keyed, "deals": field["deals"]}))
        self._members = np.array(tables)
        self._first_faults: dict[int, dict[int, list[Fault]]] = {}  # by limit, then entrant

    def _number_of(self, label: bytes) -> int:
        execute = self._database.execute
        execute("INSERT OR IGNORE INTO lineups VALUES (NULL, ?)", [label])
        return execute("SELECT lineup FROM lineups WHERE label = ?", [label]).fetchone()[0]

    def _stored_as(self, lineup: int) -> int:
        return self._numbers[lineup]

    def _current(self, table: str) -> str:
        return f"(SELECT * FROM {table} JOIN seated USING (lineup))"

    def _renumbered(self, outcomes: np.ndarray, lineups: Sequence[int]) -> np.ndarray:
        # Entrants are numbered in order of name in every run, so their order in a game holds.
        places = outcomes["entrant"].argsort(axis=-1).argsort(axis=-1)
        outcomes = outcomes.copy()
        outcomes["entrant"] = self._members[np.asarray(lineups)[:, None, None], places]
        return outcomes

    def first_faults(self, entrant: int, limit: int) -> list[Fault]:
        """Each keeps the number that its entrant had then, from which the bot's seed came."""
        if limit not in self._first_faults:  # one pass serves every entrant
            found = self._first_faults[limit] = defaultdict(list)
            query = f"""
                SELECT deal, place, rotation, seat, entrant, move, kind, cause
                FROM {self._current("faults")} WHERE deal < ? ORDER BY deal, place, rotation
            """
            with self._explaining():
                for fault in map(Fault._make, self._database.execute(query, [self.settings.deals])):
                    if len(own := found[self._entrant_of(fault)]) < limit:
                        own.append(fault)
        return self._first_faults[limit][entrant]

    def _entrant_of(self, fault: Fault) -> int:
        places = seatings(self.settings.players, [fault.deal])[0, fault.rotation]
        return self.lineups[fault.lineup][places[fault.seat]]

    def lasting_name(self, game: int) -> str:
        """What a game is called in every run. Its number changes with the field."""
        table, rotation = divmod(game, self.settings.players)
        deal, lineup = divmod(table, len(self.lineups))
        return f"{self._labels[lineup][:6].hex()}-{deal}-{rotation}"

    def lineup_of(self, game: int) -> list[str]:
        lineup = self.lineups[game // self.settings.players % len(self.lineups)]
        return [self.settings.agents[entrant].name or "" for entrant in lineup]

    def history(self) -> list[dict[str, Any]]:
        """Each different table so far, oldest first, with its `time` and its `standings`."""
        times = self._rows("SELECT time FROM standings ORDER BY rowid")
        tables = self._documents("SELECT standings FROM standings ORDER BY rowid")
        return [{"time": at, "standings": rows} for (at,), rows in zip(times, tables, strict=True)]

    def add_standings(self, standings: list[dict[str, Any]]) -> None:
        last = self._documents("SELECT standings FROM standings ORDER BY rowid DESC LIMIT 1")
        if last != [standings]:
            now = datetime.datetime.now().astimezone().isoformat(" ", "seconds")
            with self._explaining(), self._database:
                self._rows("INSERT INTO standings VALUES (?, ?)", now, json.dumps(standings))


@contextlib.contextmanager
def open_league(folder: Path) -> Iterator[LeagueStore]:
    stored = read_manifest(folder, "league", with_default_rules)
    fields = {key: stored.get(key) for key in ("rules", "players")}
    settings = checked_settings(LeagueSettings, fields, folder / "league.json")
    if (folder / DATABASE).is_file():
        with contextlib.closing(LeagueStore(settings, folder)) as store:
            if field := store.last_field():
                store.seat(field)
                yield store
                return
    raise FileError(f"{folder} holds no games yet")
