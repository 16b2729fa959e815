"""What a league's pages are written from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fivecrowns_env.eval.classroom.field import LeagueField
from fivecrowns_env.eval.classroom.grades import Grade
from fivecrowns_env.eval.classroom.marks import MarkScale
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.result_types import Results


@dataclass(frozen=True)
class FinishedLeague:
    """A league that has played all its games, and whose stores are still open.

    Attributes:
        folder: The league's folder.
        title: The assignment's title.
        field: Everyone who has entered.
        table: The standings, or None if no table was played.
        store: The table's games, which can be read only if there is a table.
        graded: The games against the baselines, or None if there are none. Their cards are secret.
        grades: Each entry's grade, in order of name.
        scale: The mark for each margin over the first baseline, or None without `--marks`.
        baselines: The baselines' names, in the order of `--agents`.
        rejected: Why each entry or baseline that cannot start is not in the table, by name.
        forfeit: The least that a fault costs, in points.
        workers: How many cores may work on the pages, or None for all.
    """

    folder: Path
    title: str
    field: LeagueField
    table: Results | None
    store: Store
    graded: Store | None
    grades: tuple[Grade, ...]
    scale: MarkScale | None
    baselines: tuple[str, ...]
    rejected: Mapping[str, str]
    forfeit: float
    workers: int | None
