"""An entry's grade, which rests on its games against the baselines and on nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fivecrowns_env.agents.outside.faults import is_between_rounds
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell
from fivecrowns_env.eval.classroom.exports import Student
from fivecrowns_env.eval.runs.storage.logs import file_stem
from fivecrowns_env.eval.stats.figures import Figure

Status = Literal["played", "rejected", "withdrawn"]


@dataclass(frozen=True)
class GradedFault:
    """A fault in a graded game. It has no seed and no moves, since the graded deals are secret.

    Attributes:
        baseline: The name of the baseline that the entry was playing.
        game_name: The game's name, which is the same in every run and in the logs.
        kind: The kind of fault, such as "crash".
        cause: What went wrong.
        traceback: The traceback of a crash, or "" if none was stored.
        seat: The entry's seat.
        round: The round, counting from 0.
        phase: What was to be done next, or "over" if the game had ended.
        hand: The entry's cards.
        position: A line of Python that makes the entry's view, or None if no line can.
    """

    baseline: str
    game_name: str
    kind: str
    cause: str
    traceback: str
    seat: int
    round: int
    phase: str
    hand: tuple[str, ...]
    position: str | None

    @property
    def is_between_rounds(self) -> bool:
        """Whether the entry failed in `round_over`, just before `round`, and so not at a move."""
        return is_between_rounds(self.cause)


@dataclass(frozen=True)
class Grade:
    """All that the teacher is told of one entry. Partners share it, and a baseline has none.

    In a league with no graded games, the status, the cause and the faults are those of the table.

    Attributes:
        entry: The entry's name.
        status: Whether it played its graded games, could not start, or faulted in nearly all.
        cause: Why it was rejected or withdrawn.
        students: Its authors, if it came from a class's export.
        late: Whether the export says that it was late.
        file: The file or the spec that played.
        games: The number of its graded games.
        faults: The number of its faults in those games, or None if it was rejected.
        first_faults: The first few of those faults.
        margins: Its margin over each baseline, by name and in the order of `--agents`.
        mark: Its mark, or None without `--marks` or while anything is `forbidden`.
        uses: The built-in agents and shipped networks that it called while choosing a move.
        forbidden: Those of its `uses` for which its mark is held back.
        same_as: The other entries that made the same moves. No handout may show these.
        plays_like: The built-in agent that would have made nearly all its moves, or "".
        left_out_cells: The cells of its notebook that were not run.
        rank: Its place among the entries in the league's table, or None if it has none there.
        ranked: The number of entries that have such a place.
    """

    entry: str
    status: Status
    cause: str = ""
    students: tuple[Student, ...] = ()
    late: bool = False
    file: str = ""
    games: int = 0
    faults: int | None = None
    first_faults: tuple[GradedFault, ...] = ()
    margins: Mapping[str, Figure] = field(default_factory=dict)
    mark: float | None = None
    uses: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    same_as: tuple[str, ...] = ()
    plays_like: str = ""
    left_out_cells: tuple[LeftOutCell, ...] = ()
    rank: int | None = None
    ranked: int = 0

    @property
    def handout(self) -> str:
        """The name of the entry's page in `handouts/`."""
        return f"{file_stem(self.entry)}.html"
