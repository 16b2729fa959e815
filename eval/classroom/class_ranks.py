"""The entries' ranks among themselves, in which no baseline and no leaver has a place."""

from collections.abc import Collection
from dataclasses import dataclass

from fivecrowns_env.eval.report.history import History


@dataclass(frozen=True)
class ClassRank:
    """An entry's rank in one of the league's tables.

    Attributes:
        table: The table's place in the league's history, counted from 0.
        date: The day on which the table was made, such as `2027-01-31`.
        rank: The entry's place, counted from 1.
        of: The number of entries that have a place.
    """

    table: int
    date: str
    rank: int
    of: int


def ranks_over_time(history: History, entries: Collection[str]) -> dict[str, list[ClassRank]]:
    """Rank the present entries among themselves, in each table that the league has had.

    Every other name in the history is passed over, whether it is a leaver's, a baseline's, or one
    that a baseline had in an earlier release.

    Args:
        history: The league's tables.
        entries: The names of the present entries, without the baselines.

    Returns:
        Each entry's ranks, oldest first, from those tables in which it had one.
    """
    ranks: dict[str, list[ClassRank]] = {name: [] for name in entries}
    standings = [past for name in entries for past in history.of(name) if past.row.rank]
    for table in range(history.tables):
        in_table = [past for past in standings if past.run == table]
        in_table.sort(key=lambda past: past.row.rank or 0)
        for rank, past in enumerate(in_table, 1):
            date, _, _ = past.time.partition(" ")
            ranks[past.row.name].append(ClassRank(table, date, rank, len(in_table)))
    return ranks
