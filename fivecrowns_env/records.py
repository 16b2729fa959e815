"""Game records: the seed and the moves, as versioned JSON, with the scores as a check.

This module knows the file. `Game` makes a record of itself, and replays one.
"""

import json
from typing import Annotated, Any, Self

import pydantic

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.config_files import Settings, checked_settings
from fivecrowns_env._util.files import PathLike, read_json, write_text
from fivecrowns_env.errors import FileError

FORMAT = "fivecrowns-game"
VERSION = 2  # which added faults
MAX_RECORD_BYTES = 20_000_000


class RecordedFault(Settings):
    seat: pydantic.NonNegativeInt
    move: pydantic.NonNegativeInt
    kind: str
    cause: str


class Record(Settings):
    model_config = pydantic.ConfigDict(extra="ignore")

    rules: dict[str, Any]
    players: int
    names: list[str]
    # It is written as text, because JavaScript and jq round integers above 2**53.
    seed: Annotated[int, pydantic.Field(strict=False), pydantic.PlainSerializer(str)]
    stack: list[str]
    actions: list[str]
    faults: list[RecordedFault] = pydantic.Field(default_factory=list)
    opponents: list[str] | None = None  # the specs with which the table can carry the game on
    # What the actions must lead to.
    round_scores: list[list[int]]
    went_out: list[int | None]
    capped: list[bool]
    totals: list[int]
    winners: list[int]

    @pydantic.model_validator(mode="after")
    def _fits_the_table(self) -> Self:
        if len(self.names) != self.players:
            raise ValueError(f"the field 'names' should hold {self.players} names")
        if self.opponents is not None and len(self.opponents) != self.players - 1:
            raise ValueError("the field 'opponents' should hold a spec for each seat but the first")
        possible = (f for f in self.faults if f.seat < self.players and f.move <= len(self.actions))
        if len({fault.seat for fault in possible}) < len(self.faults):
            raise ValueError("each fault needs a seat of its own, and a move of the game")
        return self

    def text(self) -> str:
        fields = {"format": FORMAT, "version": VERSION} | self.model_dump(exclude_none=True)
        lines = (f'  "{key}": {json.dumps(value)}' for key, value in fields.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def save(self, path: PathLike) -> None:
        if len(text := self.text()) > MAX_RECORD_BYTES:
            raise FileError(f"the record would pass the limit of {MAX_RECORD_BYTES / 1e6:g} MB")
        write_text(path, text)

    def check_outcome(self, replayed: "Record") -> None:
        for key in ("round_scores", "went_out", "capped", "totals", "winners"):
            if (rows := (getattr(self, key), getattr(replayed, key)))[0] != rows[1]:
                pairs = enumerate(zip(*rows, strict=False))
                at = next((i for i, (a, b) in pairs if a != b), min(map(len, rows)))
                said, real = (brief(row[at]) if at < len(row) else "nothing" for row in rows)
                raise FileError(f"{key}[{at}] says {said}, but the actions give {real}")


def read_record(path: PathLike) -> Record:
    """A record whose form is checked. Replaying it checks the rest."""
    fields = read_json(path, MAX_RECORD_BYTES)
    if isinstance(fields, dict) and fields.get("format") == "fivecrowns-companion":
        raise FileError(
            f"{path} is a game with real cards, which has no deal to replay. "
            "Review it on the Games page of fivecrowns play."
        )
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise FileError(f"{path} is not a game record: its 'format' field should be {FORMAT!r}")
    if (version := fields.get("version")) not in range(1, VERSION + 1):
        raise FileError(
            f"{path} has format version {brief(version)}; this release reads up to version "
            f"{VERSION}. Upgrade fivecrowns-env."
        )
    return checked_settings(Record, fields, path, FileError)
