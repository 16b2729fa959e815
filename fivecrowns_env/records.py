"""Game records: the seed and the moves, as versioned JSON, with the scores as a check.

This module knows the file. `Game` makes a record of itself, and replays one.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from fivecrowns_env._util.checks import brief, whole_number
from fivecrowns_env._util.files import PathLike, read_text, write_text
from fivecrowns_env.errors import FileError
from fivecrowns_env.rules import Rules

FORMAT = "fivecrowns-game"
VERSION = 2  # which added faults. Without any, a record is still written as version 1.
MAX_RECORD_BYTES = 20_000_000


class SeatFault(NamedTuple):
    """A bot's failure. From this move on, `random` played its seat."""

    move: int  # how many of the game's actions came before it
    kind: str
    cause: str


Faults: TypeAlias = Mapping[int, SeatFault]  # by seat


class Outcome(NamedTuple):
    """What the actions must lead to."""

    round_scores: list[list[int]]
    went_out: list[int | None]
    capped: list[bool]
    totals: list[int]
    winners: list[int]


class Record(NamedTuple):
    rules: Rules
    players: int
    names: list[str]
    seed: int
    stack: list[str]
    actions: list[str]
    outcome: Outcome
    faults: Faults
    opponents: list[str] | None = None  # the specs with which the table can carry the game on

    def text(self) -> str:
        version = VERSION if self.faults else 1
        fields = {"format": FORMAT, "version": version, **self._asdict(), **self.outcome._asdict()}
        # The seed is text, because JavaScript and jq round integers above 2**53.
        fields |= {"rules": self.rules.to_dict(), "seed": str(self.seed)}
        fields["faults"] = [{"seat": seat, **each._asdict()} for seat, each in self.faults.items()]
        for key in ("outcome", *(key for key in ("faults", "opponents") if not fields[key])):
            del fields[key]
        lines = (f'  "{key}": {json.dumps(value)}' for key, value in fields.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def save(self, path: PathLike) -> None:
        if len(text := self.text()) > MAX_RECORD_BYTES:
            raise FileError(f"the record would pass the limit of {MAX_RECORD_BYTES / 1e6:g} MB")
        write_text(path, text)

    def check_outcome(self, replayed: Outcome) -> None:
        for key, stored, actual in zip(Outcome._fields, self.outcome, replayed, strict=True):
            if stored != actual:
                _refuse_outcome(key, stored, actual)


def _refuse_outcome(key: str, stored: Any, actual: Any) -> None:
    pairs = enumerate(zip(stored, actual, strict=False))
    at = next((i for i, (a, b) in pairs if a != b), min(len(stored), len(actual)))
    said, real = (brief(row[at]) if at < len(row) else "nothing" for row in (stored, actual))
    raise FileError(f"{key}[{at}] says {said}, but the actions give {real}")


def seat_names(players: int) -> tuple[str, ...]:
    return tuple(f"seat {seat}" for seat in range(players))


def read_record(path: PathLike) -> Record:
    """A record whose form is checked. Replaying it checks the rest."""
    text = read_text(path, MAX_RECORD_BYTES)
    try:
        return _parse(json.loads(text))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise FileError(f"{path} is damaged or cut off at {place}: {error.msg}") from None
    except RecursionError:
        raise FileError(f"{path} is not a game record: it is nested too deeply") from None
    except ValueError as error:
        raise FileError(f"{path}: {error}") from None


def _field(fields: dict[str, Any], key: str, *kinds: type) -> Any:
    if key not in fields:
        raise FileError(f"the field {key!r} is missing")
    if type(fields[key]) not in kinds:
        raise FileError(f"the field {key!r} cannot be {brief(fields[key])}")
    return fields[key]


def _are_texts(value: Any, count: int) -> bool:
    return isinstance(value, list) and [type(each) for each in value] == [str] * count


def _faults(rows: list[Any], players: int, moves: int) -> Faults:
    faults = {}
    for row in rows:
        if not isinstance(row, dict):
            raise FileError(f"a fault cannot be {brief(row)}")
        seat = whole_number("a fault's seat", _field(row, "seat", int), 0, players - 1)
        if seat in faults:
            raise FileError(f"seat {seat} has two faults, but a bot plays no more after one")
        move = whole_number("a fault's move", _field(row, "move", int), 0, moves)
        faults[seat] = SeatFault(move, _field(row, "kind", str), _field(row, "cause", str))
    return faults


def _parse(fields: Any) -> Record:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise FileError(f"not a game record: its 'format' field should be {FORMAT!r}")
    if not 1 <= (version := _field(fields, "version", int)) <= VERSION:
        advice = " Upgrade fivecrowns-env." if version > VERSION else ""
        raise FileError(f"record version {version}; this release reads 1 to {VERSION}.{advice}")
    seed, players = _field(fields, "seed", str, int), _field(fields, "players", int)
    names = _field(fields, "names", list)
    if not _are_texts(names, players):
        raise FileError(f"the field 'names' should hold {players} names")
    opponents, actions = fields.get("opponents"), _field(fields, "actions", list)
    if opponents is not None and not _are_texts(opponents, players - 1):
        raise FileError("the field 'opponents' should hold a spec for each seat but the first")
    return Record(
        Rules.from_dict(_field(fields, "rules", dict)),
        players,
        names,
        int(seed) if isinstance(seed, str) and seed.isdecimal() else seed,
        _field(fields, "stack", list),
        actions,
        Outcome(*(_field(fields, key, list) for key in Outcome._fields)),
        _faults(_field(fields, "faults", list), players, len(actions)) if version > 1 else {},
        opponents,
    )
