"""A real game's file: who plays, and each step that was entered. All else follows from those."""

from typing import Annotated, Any, Literal, Self

import pydantic

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.config_files import Settings, checked_settings
from fivecrowns_env._util.files import PathLike, read_json, write_text
from fivecrowns_env.app.companion.first_version import upgraded_steps
from fivecrowns_env.errors import FileError
from fivecrowns_env.rules import Rules

FORMAT, VERSION = "fivecrowns-companion", 2
MOST_STEPS = 20_000
MOST_POINTS = 99_999  # in a round
_MOST_BYTES = 5_000_000


Points = Annotated[int, pydantic.Field(ge=-MOST_POINTS, le=MOST_POINTS)]
Part = Literal["dealt", "turned_up", "draw", "take", "missed", "thrown", "lay_down", "shown"]


class Step(Settings):
    """One thing that the user entered. The method that takes it is named after its kind.

    A step that may name a card and names none is about a card that the user did not see.
    """

    kind: Literal[
        # These follow the round, and `FollowedRound` takes them.
        "deal",
        "put_back",
        "turn_up",
        "draw",
        "take",
        "discard",
        "declare",
        "miss",
        "go_out",
        "show",
        "done",
        # `RealGame` takes these.
        "correct",
        "my_turn",
        "stop",
        "score",
        "hand",
        "amend",
        "next_round",
    ]
    card: str | None = None
    cards: Annotated[list[str], pydantic.Field(max_length=13)] | None = None
    seat: pydantic.NonNegativeInt | None = None
    round: pydantic.NonNegativeInt | None = None
    points: Points | None = None
    turn: pydantic.NonNegativeInt | None = None  # its place among the round's turns
    part: Part | None = None  # what a correction changes
    place: pydantic.NonNegativeInt | None = None  # among the cards that were dealt or shown


class Seating(Settings):
    """Who plays, and where the game stood when the user joined it."""

    rules: dict[str, Any]
    names: list[Annotated[str, pydantic.Field(max_length=40)]]  # in the order of play
    seat: pydantic.NonNegativeInt | None = None  # the user's; with none, it only keeps score
    dealer: pydantic.NonNegativeInt  # of the round that is joined
    round: pydantic.NonNegativeInt = 0  # that round's number, from 0
    totals: list[Points] | None = None  # before that round

    @pydantic.model_validator(mode="after")
    def _has_those_seats(self) -> Self:
        if max(self.seat or 0, self.dealer) >= len(self.names):
            raise ValueError("you and the dealer must be among the players")
        if len(self.totals or ()) != (len(self.names) if self.round else 0):
            raise ValueError("a game that is joined after its first round needs everyone's total")
        return self


class Record(Settings):
    """A whole file. `undone` has the steps that can be redone, with the next one last."""

    seating: Seating
    steps: Annotated[list[Step], pydantic.Field(max_length=MOST_STEPS)]
    undone: Annotated[list[Step], pydantic.Field(max_length=MOST_STEPS)] = pydantic.Field([])

    def save(self, path: PathLike) -> None:
        """Write the file, with a line for each step."""
        fields = self.model_dump_json(exclude_none=True)[1:].replace('{"kind"', '\n{"kind"')
        write_text(path, f'{{"format":"{FORMAT}","version":{VERSION},{fields}\n')


def read_record(path: PathLike) -> Record:
    """Read a file of any version so far, or raise `FileError`."""
    fields = read_json(path, _MOST_BYTES)
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise FileError(f"{path} is not a companion's game: its 'format' should be {FORMAT!r}")
    version = fields.pop("version", None)
    if version not in (1, VERSION):
        raise FileError(
            f"{path} has format version {brief(version)}; this release reads version {VERSION}"
        )
    if version == 1:
        try:
            rules = Rules.from_dict(fields["seating"]["rules"])
            fields["steps"] = list(upgraded_steps(fields["steps"], rules))
        except (LookupError, TypeError, ValueError) as error:
            raise FileError(f"{path} is damaged: {error}") from None
    return checked_settings(Record, fields, path, FileError)
