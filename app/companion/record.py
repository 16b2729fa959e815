"""A real game's file: who plays, and each step that was entered. All else follows from those."""

from typing import Annotated, Any, Literal, Self

import pydantic

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.config_files import Settings, checked_settings
from fivecrowns_env._util.files import PathLike, read_json, write_text
from fivecrowns_env.errors import FileError

FORMAT, VERSION = "fivecrowns-companion", 1
MOST_STEPS = 20_000
MOST_POINTS = 99_999  # in a round
_MOST_BYTES = 5_000_000


class Step(Settings):
    """`RealGame` has a method for each kind, whose parameters are the step's other fields."""

    kind: Literal[
        "deal",
        "put_back",
        "turn_up",
        "draw",
        "take",
        "discard",
        "declare",
        "go_out",
        "show",
        "stop",
        "score",
        "count",
        "done",
        "next_round",
    ]
    card: str | None = None
    seat: pydantic.NonNegativeInt | None = None
    round: pydantic.NonNegativeInt | None = None
    points: Annotated[int, pydantic.Field(ge=-MOST_POINTS, le=MOST_POINTS)] | None = None


class Seating(Settings):
    rules: dict[str, Any]
    names: list[Annotated[str, pydantic.Field(max_length=40)]]  # in the order of play
    seat: pydantic.NonNegativeInt | None = None  # the user's; with none, it only keeps score
    dealer: pydantic.NonNegativeInt  # of the first round

    @pydantic.model_validator(mode="after")
    def _has_those_seats(self) -> Self:
        if max(self.seat or 0, self.dealer) >= len(self.names):
            raise ValueError("you and the dealer must be among the players")
        return self


class Record(Settings):
    seating: Seating
    steps: Annotated[list[Step], pydantic.Field(max_length=MOST_STEPS)]

    def save(self, path: PathLike) -> None:
        fields = self.model_dump_json(exclude_none=True)[1:].replace('{"kind"', '\n{"kind"')
        write_text(path, f'{{"format":"{FORMAT}","version":{VERSION},{fields}\n')


def read_record(path: PathLike) -> Record:
    fields = read_json(path, _MOST_BYTES)
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise FileError(f"{path} is not a companion's game: its 'format' should be {FORMAT!r}")
    if (version := fields.pop("version", None)) != VERSION:
        raise FileError(
            f"{path} has format version {brief(version)}; this release reads version {VERSION}"
        )
    return checked_settings(Record, fields, path, FileError)
