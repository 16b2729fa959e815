"""Game records: the seed and the moves, as versioned JSON, with the scores as a check.

This module knows the file. `Game` makes a record of itself, and replays one.
"""

import json
from typing import Any, NamedTuple

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import PathLike, read_text, write_text
from fivecrowns_env.errors import FileError
from fivecrowns_env.rules import Rules

FORMAT = "fivecrowns-game"
VERSION = 1
MAX_RECORD_BYTES = 20_000_000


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

    def text(self) -> str:
        fields = {"format": FORMAT, "version": VERSION, **self._asdict(), **self.outcome._asdict()}
        # The seed is text, because JavaScript and jq round integers above 2**53.
        fields |= {"rules": self.rules.to_dict(), "seed": str(self.seed)}
        del fields["outcome"]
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


def _parse(fields: Any) -> Record:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise FileError(f"not a game record: its 'format' field should be {FORMAT!r}")
    if (version := _field(fields, "version", int)) != VERSION:
        advice = " Upgrade fivecrowns-env." if version > VERSION else ""
        raise FileError(f"record version {version}; this release reads version {VERSION}.{advice}")
    seed, players = _field(fields, "seed", str, int), _field(fields, "players", int)
    names = _field(fields, "names", list)
    if len(names) != players or not all(isinstance(name, str) for name in names):
        raise FileError(f"the field 'names' should hold {players} names")
    return Record(
        Rules.from_dict(_field(fields, "rules", dict)),
        players,
        names,
        int(seed) if isinstance(seed, str) and seed.isdecimal() else seed,
        _field(fields, "stack", list),
        _field(fields, "actions", list),
        Outcome(*(_field(fields, key, list) for key in Outcome._fields)),
    )
